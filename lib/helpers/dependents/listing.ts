// Lists one kind's children, and decides when a refused list still proves that there are none.
import { Fault, isFault, toFault } from '../../base/fault';
import { field } from '../../base/json';
import { groupOf, type KubeObject, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { quote } from '../../base/text';
import type { Api } from '../../cluster/api';
import { listMetadata } from '../../cluster/list';
import { actionOf, refusal, refusalOf } from '../../cluster/refusals';
import { badReply, bodyOf, isSuccess, listSchema } from '../../cluster/replies';
import type { ApiRequest } from '../../cluster/transport';
import { IN_FLIGHT } from '../limits';
import { NUMBER } from '../versions';
import { isCopy } from './child-label';
import { type Child, toChild } from './children';
import { onlyMark } from './marks';
import type { ChildKind, Settings } from './settings';

interface Scan {
  /** Why the list may be incomplete. */
  faults: Fault[];
  /** The resourceVersions of the cache's answers, one for each namespace listed. Absent unless each gave a number. */
  versions?: { oldest: bigint; newest: bigint } | undefined;
}

export interface Listing extends Scan {
  children: Child[];
  /** The objects that were selected, but that cannot be treated as children. */
  unusable: { object: KubeObject; fault: Fault }[];
}

/** `cache` is whatever the API server has in memory, however old. */
export type Source = 'current' | 'cache';

/** The selected children, without objects that only carry a copy of a mark. Never rejects. */
export async function listChildren(
  settings: Settings,
  kind: ChildKind,
  labelSelector: string,
  signal: AbortSignal | undefined,
  source: Source = 'current',
): Promise<Listing> {
  const children: Child[] = [];
  const unusable: Listing['unusable'] = [];
  const scan = await scanKind(settings, kind, { labelSelector, signal, source }, (object) => {
    if (isCopy(object, kind)) return;
    try {
      children.push(toChild(kind, object));
    } catch (err) {
      unusable.push({ object: onlyMark(object), fault: toFault(err) });
    }
  });
  return { ...scan, children, unusable };
}

/** Shows `visit` the metadata of each selected object in the children's namespaces. Never rejects. */
export async function scanKind(
  { api, namespaces }: Settings,
  kind: ChildKind,
  {
    labelSelector,
    signal,
    source,
  }: { labelSelector?: string; signal: AbortSignal | undefined; source?: Source },
  visit: (object: KubeObject) => void,
): Promise<Scan> {
  const faults: Fault[] = [];
  const versions: unknown[] = [];

  async function* listCached(namespace: string | undefined): AsyncGenerator<KubeObject> {
    // The cache does not page. A reply that is too large is a fault, and the caller asks for a current list.
    const query = { labelSelector, resourceVersion: '0' };
    const served = await api.transport.serve(kind, signal);
    const request: ApiRequest = { verb: 'list', kind: served, namespace, query, metadataOnly: true, signal };
    const reply = await api.send(request);
    if (!isSuccess(reply)) throw refusal(request, reply);
    const { metadata, items } = bodyOf(reply, listSchema, () => actionOf(request));
    versions.push(metadata.continue ? undefined : field(metadata, 'resourceVersion'));
    yield* (items ?? []) as KubeObject[];
  }

  async function listIn(namespace: string | undefined): Promise<void> {
    const objects =
      source === 'cache'
        ? listCached(namespace)
        : listMetadata(api, kind, { namespace, labelSelector, signal });
    for await (const object of objects) visit(object);
  }

  async function failed(err: unknown, namespace?: string): Promise<void> {
    // Children that went with their namespace or their kind do not show how new the other answers are.
    versions.push(undefined);
    try {
      if (kind.optional && isFault(err, 'UNKNOWN_KIND')) await assertNoOtherVersion(api, kind, signal);
      else if (namespace && isFault(err, 'FORBIDDEN')) await assertGone(api, namespace, err, signal);
      else throw err;
    } catch (doubt) {
      faults.push(toFault(doubt));
    }
  }

  try {
    const narrowed = namespaces && (await api.transport.serve(kind, signal)).namespaced;
    if (!narrowed) await listIn(undefined);
    else
      await forEachBounded(namespaces, IN_FLIGHT, (name) =>
        listIn(name).catch((err: unknown) => failed(err, name)),
      );
  } catch (err) {
    await failed(err);
  }
  return { faults, versions: rangeOf(versions) };
}

function rangeOf(versions: unknown[]): Listing['versions'] {
  if (!versions.every((text): text is string => typeof text === 'string' && NUMBER.test(text)))
    return undefined;
  const sorted = versions.map(BigInt).sort((a, b) => Number(a - b));
  const [oldest, newest] = [sorted[0], sorted.at(-1)];
  return oldest && newest ? { oldest, newest } : undefined;
}

/** A Role goes with its namespace, so a list there is forbidden for ever after. */
async function assertGone(api: Api, name: string, forbidden: Fault, signal?: AbortSignal): Promise<void> {
  const found = await api
    .get({ apiVersion: 'v1', kind: 'Namespace', name }, { metadataOnly: true, signal })
    .catch((err: unknown) => {
      if (!isFault(err, 'FORBIDDEN')) throw err;
      const fix = 'If the namespace is gone, grant "get" on that Namespace in a ClusterRole';
      throw new Fault('FORBIDDEN', `${forbidden.message} ${fix}.`, { cause: forbidden.cause });
    });
  if (found) throw forbidden;
}

/** An add-on that has moved to another API version still has its objects. */
async function assertNoOtherVersion(
  api: Api,
  { apiVersion, kind }: Resource,
  signal?: AbortSignal,
): Promise<void> {
  const group = groupOf(apiVersion);
  if (!group || !api.transport.getPath) return;
  const action = `discover the versions of ${group}`;
  const reply = await api.transport.getPath(`/apis/${group}`, undefined, signal);
  if (reply.status === 404) return;
  if (!isSuccess(reply)) throw refusalOf(action, reply);
  const versions = field(reply.body, 'versions');
  if (!Array.isArray(versions)) throw badReply(action, 'lists no versions');
  for (const other of versions.map((entry) => String(field(entry, 'groupVersion')))) {
    const served = await api.transport.serve({ apiVersion: other, kind }, signal).catch((err: unknown) => {
      if (!isFault(err, 'UNKNOWN_KIND')) throw err;
    });
    if (!served) continue;
    throw new Fault(
      'UNKNOWN_KIND',
      `Could not list the optional kind ${kind} in ${apiVersion}, but the server has it in ${quote(other)}. ` +
        'Name that version in `kinds`.',
    );
  }
}
