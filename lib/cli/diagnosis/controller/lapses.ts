// Signs that a controller runs, and will not come back to an object. Silence alone is no such sign, since a slow
// cleanup is silent too.
import {
  deletedAt,
  describeRef,
  groupOf,
  isTerminating,
  type KubeObject,
  type Resource,
} from '../../../base/object';
import { publicText } from '../../../base/text';
import { createdAt, listAt, numberAt, ownersOf, textAt } from '../../fields';
import { typeName } from '../../kinds';
import type { Found } from '../../session';
import { eventsAbout } from '../events';
import { podsIn } from '../pods';
import type { ClusterReader } from '../reader';
import { keysOf } from '../summary';
import { clusterTime } from './leases';
import { domainOf, projectOf } from './names';
import { RECENT_MS, senders, writesTo } from './signs';
import type { Workload } from './workloads';

const REPLICA_SET = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };

export interface Lapse {
  message: string;
  /** What the reader must check before the key is removed. Undefined while only a restart can tell. */
  condition: string | undefined;
}

interface Relative {
  uid: string;
  owner: string;
  created: number;
  isLive: boolean;
  keys: string[];
}

/** Undefined if the controller has touched the object since its deletion, or if a look-up failed. */
export async function lapseOf(
  reader: ClusterReader,
  found: Found,
  key: string,
  workloads: readonly Workload[],
): Promise<Lapse | undefined> {
  const events = (await eventsAbout(reader, [found]))?.(found.object);
  const signs = [...writesTo(found.object, key), ...senders(events ?? [], key)];
  if (!events || signs.some(({ time }) => time >= deletedAt(found.object))) return undefined;
  return (await lostOwner(reader, found, key, workloads)) ?? retiredKey(reader, found, key, workloads);
}

/**
 * An operator usually looks at its children only while it reconciles their owner. A child of the operator's own
 * kinds is different: it has a controller to itself, and outlives its owner in every ordinary deletion.
 */
async function lostOwner(
  reader: ClusterReader,
  { kind, object }: Found,
  key: string,
  workloads: readonly Workload[],
): Promise<Lapse | undefined> {
  const isOwn = ({ apiVersion }: Resource): boolean =>
    projectOf(groupOf(apiVersion)) === projectOf(domainOf(key));
  const [owner, ...others] = ownersOf(object).filter(isOwn);
  if (!owner || others.length > 0 || isOwn(kind)) return undefined;
  const existing = await relatives(reader, owner, object, 'uid');
  if (!existing || existing.has(owner.uid)) return undefined;
  return {
    message: `its owner ${publicText(describeRef(owner))} has gone, and the controller may see it only through that`,
    // Owners go first in any background deletion, so the child may only be waiting for its turn.
    condition: (await ranAfreshSince(reader, workloads, deletedAt(object)))
      ? 'its log shows no work on the object since its restart, and no backlog of others'
      : undefined,
  };
}

/** Whether all of its Pods were started after this time, and long enough ago to have seen every object. */
async function ranAfreshSince(
  reader: ClusterReader,
  workloads: readonly Workload[],
  time: number,
): Promise<boolean> {
  const longAgo = (await clusterTime(reader)) - RECENT_MS;
  const pods = await Promise.all(workloads.map((one) => podsIn(reader, one.namespace ?? '', one.selector)));
  return pods.every((all) => all?.length && all.every(({ created }) => created > time && created < longAgo));
}

/** A controller may give its key to only some objects of a kind, so only those of the same owner are compared. */
async function retiredKey(
  reader: ClusterReader,
  { kind, object }: Found,
  key: string,
  [workload, ...others]: readonly Workload[],
): Promise<Lapse | undefined> {
  const [owner] = ownersOf(object);
  if (!owner || !workload || others.length > 0) return undefined;
  const upgraded = await upgradedAt(reader, workload);
  if (upgraded <= createdAt(object)) return undefined;
  const isRetired = await reader.once(
    `retired ${key} ${typeName(kind)} ${owner.uid} ${upgraded}`,
    async () => {
      const siblings = (await relatives(reader, kind, object, 'owner'))?.get(owner.uid) ?? [];
      const newer = siblings.filter(({ created }) => created > upgraded);
      const longAgo = (await clusterTime(reader)) - RECENT_MS;
      const isPassedOver = newer.some(({ created, isLive }) => isLive && created < longAgo);
      return isPassedOver && !newer.some(({ keys }) => keys.includes(key));
    },
  );
  if (!isRetired) return undefined;
  return {
    message: `${describeRef(workload)} has been upgraded, and no longer gives this key to new objects of the same owner`,
    condition:
      'its release notes show that it has dropped the key, and you cannot go back to a version that has it',
  };
}

/** When a Deployment went from other images to those that it runs. 0 if nothing shows that. */
async function upgradedAt(reader: ClusterReader, { namespace, uid }: Workload): Promise<number> {
  const options = { namespace: reader.scopeFor(namespace, 'revisions') };
  const byOwner = await reader.index(REPLICA_SET, options, toRevision, 'owner');
  const revisions = byOwner?.get(uid)?.toSorted((a, b) => a.created - b.created) ?? [];
  const images = revisions.find(({ isInUse }) => isInUse)?.images;
  // A restart makes a new ReplicaSet too, so the first with these images counts.
  const first = revisions.findIndex((revision) => revision.images === images);
  return first > 0 ? (revisions[first]?.created ?? 0) : 0;
}

/** The objects of a kind that are in this one's namespace. */
function relatives(
  reader: ClusterReader,
  kind: Resource,
  { metadata }: KubeObject,
  by: 'uid' | 'owner',
): Promise<Map<string, Relative[]> | undefined> {
  return reader.index(
    kind,
    { namespace: reader.scopeFor(metadata?.namespace), metadataOnly: true },
    toRelative,
    by,
  );
}

function toRelative(object: KubeObject): Relative {
  const [uid, owner] = [object.metadata?.uid ?? '', ownersOf(object)[0]?.uid ?? ''];
  return { uid, owner, created: createdAt(object), isLive: !isTerminating(object), keys: keysOf(object) };
}

function toRevision(set: KubeObject): Relative & { isInUse: boolean; images: string } {
  const images = listAt(set, 'spec', 'template', 'spec', 'containers').map((one) => textAt(one, 'image'));
  return { ...toRelative(set), isInUse: Boolean(numberAt(set, 'spec', 'replicas')), images: images.join() };
}
