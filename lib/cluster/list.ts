import { isFault } from '../base/fault';
import type { KubeObject, Resource } from '../base/object';
import { type Api, pathSegment } from './api';
import { actionOf, refusal } from './refusals';
import { badReply, bodyOf, isSuccess, listSchema, statusOf } from './replies';
import type { ApiRequest, Reply, RestMapping } from './transport';

const MAX_PAGE_SIZE = 500;
const PAGE_BYTES = 2 ** 21;
/** A page of several objects that grows past this is dropped, and asked for again with fewer. */
const MAX_PAGE_BYTES = 2 ** 23;
/** How many tokens in a row may expire with no new object between them. */
const MAX_EXPIRIES = 5;
/** A selector can leave a page empty, but no server sends this many in a row with nothing new. */
const MAX_IDLE_PAGES = 1000;

export interface ListOptions {
  /** Default: every namespace. Ignored for a cluster-scoped kind. */
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface PageOptions extends ListOptions {
  metadataOnly?: boolean | undefined;
  /** How many objects the first page asks for. Default: 500, which no page exceeds. */
  firstPageSize?: number | undefined;
  /** The size that later pages aim for, going by the page before. Default: 2 MiB. */
  pageBytes?: number | undefined;
  /** Reject with EXPIRED rather than go on in a newer snapshot, as a list that a watch follows must. */
  oneSnapshot?: boolean | undefined;
  /** Ask for everything in one reply, which has no token to expire. */
  unpaged?: boolean | undefined;
}

export interface Page {
  /** They may lack their apiVersion and kind. */
  items: KubeObject[];
  resourceVersion: string | undefined;
}

/**
 * Every matching object, a page at a time. Only uids are kept from one page to the next. An object that
 * exists from start to end is yielded exactly once, even if a continue token expires.
 */
export async function* listPages(
  api: Api,
  resource: Resource | RestMapping,
  options: PageOptions = {},
): AsyncGenerator<Page> {
  const { labelSelector, fieldSelector, metadataOnly, signal, unpaged, pageBytes = PAGE_BYTES } = options;
  const kind = 'plural' in resource ? resource : await api.transport.serve(resource, signal);
  const namespace = scopeOf(kind, options.namespace);
  const seen = new Set<string>();
  const tokens = new Set<string>();
  let limit = options.firstPageSize ?? MAX_PAGE_SIZE;
  let growth = MAX_PAGE_SIZE;
  let expiries = 0;
  let idlePages = 0;
  let token: string | undefined;
  for (;;) {
    const query = {
      labelSelector,
      fieldSelector,
      limit: unpaged ? undefined : String(limit),
      continue: token,
    };
    const request: ApiRequest = { verb: 'list', kind, namespace, query, metadataOnly, signal };
    const mayShrink = !unpaged && limit > 1;
    if (mayShrink) request.maxReplyBytes = MAX_PAGE_BYTES;
    let reply: Reply;
    try {
      reply = await api.send(request);
    } catch (err) {
      // Annotations can make metadata large too: up to 256 KiB an object.
      if (!isFault(err, 'REPLY_TOO_LARGE') || !mayShrink) throw err;
      limit = Math.ceil(limit / 10);
      growth = 2;
      continue;
    }
    if (reply.status === 410 && token && !options.oneSnapshot && expiries++ < MAX_EXPIRIES) {
      // The server offers a token that goes on from the same place in a newer snapshot. Without one, start over.
      token = statusOf(reply)?.metadata?.continue;
      tokens.clear();
      continue;
    }
    if (!isSuccess(reply)) throw refusal(request, reply);
    const page = bodyOf(reply, listSchema, () => actionOf(request));
    const items = ((page.items ?? []) as KubeObject[]).filter((item) => addNew(seen, idOf(item)));
    if (items.length > 0) expiries = idlePages = 0;
    if (reply.bytes && page.items?.length) {
      const fitting = Math.ceil((page.items.length * pageBytes) / reply.bytes);
      limit = Math.min(fitting, limit * growth, MAX_PAGE_SIZE);
    }
    token = page.metadata.continue;
    if (token && (!addNew(tokens, token) || ++idlePages > MAX_IDLE_PAGES)) {
      throw badReply(actionOf(request), 'has a `continue` token that leads to no further objects');
    }
    const { resourceVersion } = page.metadata as { resourceVersion?: unknown };
    yield { items, resourceVersion: typeof resourceVersion === 'string' ? resourceVersion : undefined };
    if (!token) return;
  }
}

/** Every matching object's metadata, as `listPages` finds it. Items do not carry their real apiVersion or kind. */
export async function* listMetadata(
  api: Api,
  resource: Resource | RestMapping,
  options: ListOptions = {},
): AsyncGenerator<KubeObject> {
  for await (const { items } of listPages(api, resource, { ...options, metadataOnly: true })) yield* items;
}

/** The namespace that goes in the URL of a list or a watch. */
export function scopeOf(kind: RestMapping, namespace: string | undefined): string | undefined {
  return kind.namespaced && namespace !== undefined ? pathSegment(namespace, 'namespace') : undefined;
}

function idOf({ metadata = {} }: KubeObject): string {
  return metadata.uid ?? `${metadata.namespace ?? ''}/${metadata.name ?? ''}`;
}

function addNew(set: Set<string>, value: string): boolean {
  return set.size < set.add(value).size;
}
