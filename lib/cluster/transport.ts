import type { Resource } from '../base/object';

/** A kind as the server serves it. */
export interface RestMapping extends Resource {
  plural: string;
  namespaced: boolean;
  /** Whether status is written through `<plural>/status`. */
  hasStatus: boolean;
  /** Names the version that it is stored in. A CRD has none while that version is not served. */
  storageVersionHash?: string | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Ask for metadata alone, so that a Secret's data is never fetched. */
  metadataOnly?: boolean | undefined;
  /** A report. These have connections of their own, so that stalled ones cannot hold up a removal. */
  report?: boolean | undefined;
  /** Do not wait for a free connection. For a Lease, which stalled writes must not cost its leader. */
  urgent?: boolean | undefined;
}

/** Where a watch's events go. The request resolves when the watch ends. */
export interface Stream {
  /** After this long with no line, the watch ends as if the server had ended it. */
  idleTimeoutMs: number;
  /** Gets each line, parsed; undefined if it is not JSON. It ends the watch by returning a reply, or by throwing. */
  onLine(line: unknown): Reply | undefined;
}

export interface ApiRequest extends CallOptions {
  verb: 'get' | 'list' | 'watch' | 'create' | 'patch' | 'update' | 'delete';
  kind: RestMapping;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: 'status' | 'finalize' | undefined;
  /** Such as `labelSelector`, `limit`, `continue`, `fieldManager` or `dryRun`. */
  query?: Record<string, string | undefined> | undefined;
  /** An object for `create` and `update`, JSON patch operations for `patch`, DeleteOptions for `delete`. */
  body?: unknown;
  /** JSON to send in place of `body`, which may then hold only metadata. JavaScript rounds integers above 2^53. */
  bodyText?: string | undefined;
  /** Ask for the reply's `text`. */
  keepText?: boolean | undefined;
  /** A lower limit than the client's own. */
  maxReplyBytes?: number | undefined;
  /** For `watch`. */
  stream?: Stream | undefined;
}

export interface Reply {
  status: number;
  /** Parsed JSON; undefined if the reply was anything else. */
  body: unknown;
  /** The body as it was sent, if the request asked for it and the transport deals in text. */
  text?: string | undefined;
  /** The body's size, once it is inflated, if the transport deals in text. */
  bytes?: number | undefined;
  retryAfterMs?: number | undefined;
  /** For a watch: the server ended it, so all that the server sent has arrived. */
  complete?: boolean | undefined;
}

/** The seam between this package and a cluster. `connect` and `fakeCluster` each provide one. */
export interface Transport {
  /**
   * How the kind is served. Rejects with UNKNOWN_KIND if it is not. `namespaced` is the scope that an object
   * shows: a remembered answer that differs is asked for again, since the CRD may have been replaced.
   */
  serve(resource: Resource, signal?: AbortSignal, namespaced?: boolean): Promise<RestMapping>;
  /** One attempt. Any status resolves; it rejects with a Fault when no reply came. */
  send(request: ApiRequest): Promise<Reply>;
  /** Reads a path that is no object, such as `/apis`, with retries. The fake has none. */
  getPath?(path: string, accept?: string, signal?: AbortSignal): Promise<Reply>;
  /** Waits before a retry. The fake does not, so that it works under fake timers. */
  pause(ms: number, signal?: AbortSignal): Promise<void>;
  close(): void;
}
