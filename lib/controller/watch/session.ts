import { type ErrorCode, Fault, toFault } from '../../base/fault';
import type { Resource } from '../../base/object';
import { sleep } from '../../base/time';
import type { Api } from '../../cluster/api';
import { listPages, scopeOf } from '../../cluster/list';
import { actionOf, refusal } from '../../cluster/refusals';
import { badReply, isSuccess } from '../../cluster/replies';
import type { ApiRequest, Reply, RestMapping } from '../../cluster/transport';
import { watchEventOf } from '../../cluster/watch-events';
import type { WatchCache } from './cache';
import { endsAtOnce, WatchHealth } from './health';

/** Small pages show the first objects early, and each is garbage before the next is read. */
const PAGING = { firstPageSize: 50, pageBytes: 2 ** 19, oneSnapshot: true };
const MAX_RETRY_AFTER_MS = 300_000;
/**
 * A proxy that buffers replies silences every watch, so opening another never helps. After this long without even
 * a bookmark, a list finds what was missed. It is no error, since some kinds are sent no bookmarks.
 */
const MAX_SILENCE_MS = 300_000;
/**
 * After these the watch goes on from where it was. After any other fault it lists again, since that same
 * place may fail for ever; so objects still get through, slowly, while only lists work.
 */
const RESUMABLE = new Set<ErrorCode>(['UNREACHABLE', 'TIMEOUT', 'THROTTLED', 'UNAUTHORIZED', 'LOGIN_FAILED']);

export interface WatchTarget {
  api: Api;
  resource: Resource;
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  metadataOnly: boolean;
  idleTimeoutMs: number;
}

export interface SessionListeners {
  synced: () => void;
  failed: (fault: Fault) => void;
}

/** Keeps a cache in step with the server from one `start()` to its `stop()`: list, watch, and again. */
export class WatchSession {
  private readonly health: WatchHealth;
  /** Where the next watch starts. Undefined when a list must come first. */
  private resourceVersion: string | undefined;
  /** How long watches have been open since the last line or list. */
  private silentMs = 0;

  constructor(
    private readonly target: WatchTarget,
    private readonly cache: WatchCache,
    private readonly listeners: SessionListeners,
    private readonly signal: AbortSignal,
  ) {
    this.health = new WatchHealth(target.idleTimeoutMs);
  }

  /** Resolves when the signal aborts or the client is closed. It never rejects. */
  async run(): Promise<void> {
    for (;;) {
      try {
        const kind = await this.target.api.transport.serve(this.target.resource, this.signal);
        if (this.silentMs >= MAX_SILENCE_MS) this.resourceVersion = undefined;
        this.resourceVersion ??= await this.list(kind);
        await this.watch(kind);
      } catch (err) {
        if (this.signal.aborted) return;
        const fault = this.named(toFault(err));
        if (!RESUMABLE.has(fault.code)) this.resourceVersion = undefined;
        this.listeners.failed(fault);
        if (fault.code === 'CLOSED') return;
        const askedMs = Math.min(fault.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
        await sleep(askedMs + this.health.retryInMs(), this.signal).catch(() => undefined);
      }
    }
  }

  private async list(kind: RestMapping): Promise<string> {
    const { target, signal } = this;
    const found = new Set<string>();
    let resourceVersion: string | undefined;
    for await (const page of listPages(target.api, kind, { ...target, ...PAGING, signal })) {
      resourceVersion ??= page.resourceVersion;
      for (const item of page.items) {
        signal.throwIfAborted();
        found.add(this.cache.put(item));
      }
    }
    signal.throwIfAborted();
    if (!resourceVersion) throw badReply(`watch ${kind.plural}`, 'to its list has no resourceVersion');
    this.silentMs = 0;
    this.cache.keepOnly(found);
    this.listeners.synced();
    return resourceVersion;
  }

  /** Follows one watch to its end. Resolves if the next may start at once. */
  private async watch(kind: RestMapping): Promise<void> {
    const { api, namespace, labelSelector, fieldSelector, metadataOnly, idleTimeoutMs } = this.target;
    let heardAt = performance.now();
    const onLine = (line: unknown): Reply | undefined => {
      this.silentMs = 0;
      heardAt = performance.now();
      return this.receive(request, line);
    };
    const request: ApiRequest = {
      verb: 'watch',
      kind,
      namespace: scopeOf(kind, namespace),
      query: {
        watch: 'true',
        allowWatchBookmarks: 'true',
        resourceVersion: this.resourceVersion,
        // The server checks a login only when a watch opens, and frees a lost client's watch only at its end.
        timeoutSeconds: String(300 + Math.floor(Math.random() * 300)),
        labelSelector,
        fieldSelector,
      },
      metadataOnly,
      signal: this.signal,
      stream: { idleTimeoutMs, onLine },
    };
    this.health.opened();
    const reply = await api.transport.send(request).finally(() => {
      this.silentMs += performance.now() - heardAt;
    });
    const expired = reply.status === 410;
    if (expired) this.resourceVersion = undefined;
    if ((expired || isSuccess(reply)) && this.health.mayReopen()) return;
    throw isSuccess(reply) ? endsAtOnce(actionOf(request)) : refusal(request, reply);
  }

  private receive(request: ApiRequest, line: unknown): Reply | undefined {
    const event = watchEventOf(request, line);
    if (event.type === 'ERROR') return event.reply;
    this.resourceVersion = event.resourceVersion;
    if (event.type === 'DELETED') this.cache.remove(event.object);
    else if (event.type !== 'BOOKMARK') this.cache.put(event.object);
    return undefined;
  }

  /** A process has several watches, and a fault of the connection or the login does not say which it hit. */
  private named(fault: Fault): Fault {
    if (fault.code === 'UNEXPECTED') return fault;
    const { resource, labelSelector, fieldSelector } = this.target;
    const { code, cause, details, retryAfterMs } = fault;
    let message = `Watching ${resource.apiVersion} ${resource.kind}: ${fault.message}`;
    if (details?.status === 400 && (labelSelector ?? fieldSelector)) {
      message += ' Check `labelSelector` and `fieldSelector`: most kinds allow few fields but metadata.name.';
    }
    return new Fault(code, message, { cause, details, retryAfterMs });
  }
}
