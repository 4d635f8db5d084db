import { isFault } from '../base/fault';
import type { KubeObject, Resource } from '../base/object';
import { type Api, pathSegment } from './api';
import { actionOf, refusal } from './refusals';
import { bodyOf, isSuccess, listSchema, statusOf } from './replies';
import type { ApiRequest, Reply, RestMapping } from './transport';

const PAGE_SIZE = 500;
/** How many tokens in a row may expire with no new object between them. */
const MAX_EXPIRIES = 5;

export interface ListOptions {
  /** Default: every namespace. Ignored for a cluster-scoped kind. */
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  signal?: AbortSignal | undefined;
}

/**
 * Every matching object's metadata, a page at a time. Items do not carry their real apiVersion or kind.
 * An object that exists from start to end is yielded exactly once, even if a continue token expires.
 */
export async function* listMetadata(
  api: Api,
  resource: Resource | RestMapping,
  { namespace, labelSelector, fieldSelector, signal }: ListOptions = {},
): AsyncGenerator<KubeObject> {
  const kind = 'plural' in resource ? resource : await api.transport.serve(resource, signal);
  const scope = kind.namespaced && namespace !== undefined ? pathSegment(namespace, 'namespace') : undefined;
  const seen = new Set<string>();
  let limit = PAGE_SIZE;
  let expiries = 0;
  let token: string | undefined;
  for (;;) {
    const query = { labelSelector, fieldSelector, limit: String(limit), continue: token };
    const request: ApiRequest = { verb: 'list', kind, namespace: scope, query, metadataOnly: true, signal };
    let reply: Reply;
    try {
      reply = await api.send(request);
    } catch (err) {
      // Annotations can make metadata large too: up to 256 KiB an object.
      if (!isFault(err, 'REPLY_TOO_LARGE') || limit === 1) throw err;
      limit = Math.ceil(limit / 10);
      continue;
    }
    if (reply.status === 410 && token && expiries++ < MAX_EXPIRIES) {
      // The server offers a token that goes on from the same place in a newer snapshot. Without one, start over.
      token = statusOf(reply)?.metadata?.continue;
      continue;
    }
    if (!isSuccess(reply)) throw refusal(request, reply);
    const page = bodyOf(reply, listSchema, () => actionOf(request));
    for (const item of page.items ?? []) {
      const { uid, name } = item.metadata;
      const id = uid ?? `${item.metadata.namespace ?? ''}/${name}`;
      if (seen.has(id)) continue;
      seen.add(id);
      expiries = 0;
      yield item as KubeObject;
    }
    token = page.metadata.continue;
    if (!token) return;
  }
}
