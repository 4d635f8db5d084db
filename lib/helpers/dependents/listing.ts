// Lists one kind's children, and decides when a refused list still proves that there are none.
import { Fault, isFault, toFault } from '../../base/fault';
import { field } from '../../base/json';
import { groupOf, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { quote } from '../../base/text';
import { orAbort } from '../../base/time';
import type { Api } from '../../cluster/api';
import { listMetadata } from '../../cluster/list';
import { refusalOf } from '../../cluster/refusals';
import { badReply, isSuccess } from '../../cluster/replies';
import { isCopy } from './child-label';
import { type Child, IN_FLIGHT, toChild } from './children';
import { uidValueOn } from './marks';
import type { ChildKind, Settings } from './settings';

export interface Listing {
  children: Child[];
  /** With `uid`, the uid label of the one child at fault. Without, the list may be incomplete. */
  faults: { fault: Fault; uid?: unknown }[];
}

/** The selected children, without objects that only carry a copy of a mark. Never rejects. */
export async function listChildren(
  { api, namespaces }: Settings,
  kind: ChildKind,
  labelSelector: string,
  signal: AbortSignal | undefined,
): Promise<Listing> {
  const listing: Listing = { children: [], faults: [] };

  async function listIn(namespace: string | undefined): Promise<void> {
    for await (const object of listMetadata(api, kind, { namespace, labelSelector, signal })) {
      if (isCopy(object, kind)) continue;
      try {
        listing.children.push(toChild(kind, object));
      } catch (err) {
        listing.faults.push({ fault: toFault(err), uid: uidValueOn(object) });
      }
    }
  }

  async function failed(err: unknown, namespace?: string): Promise<void> {
    try {
      if (kind.optional && isFault(err, 'UNKNOWN_KIND')) await assertNoOtherVersion(api, kind, signal);
      else if (namespace && isFault(err, 'FORBIDDEN')) await assertGone(api, namespace, err, signal);
      else throw err;
    } catch (doubt) {
      listing.faults.push({ fault: toFault(doubt) });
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
  return listing;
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
  const reply = await orAbort(api.transport.getPath(`/apis/${group}`), signal);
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
