// An operator usually looks at a Pod or a Secret only while it reconciles the owner. Once that has gone, it may
// never come back. Silence alone shows no such thing, since a slow cleanup is silent too.
import { deletedAt, type KubeObject, type ObjectRef } from '../../base/object';
import { ownersOf } from '../fields';
import type { Found } from '../session';
import { isOfProject } from './controller/clues';
import { clusterTime } from './controller/leases';
import { RECENT_MS, signsOn } from './controller/signs';
import type { Workload } from './controller/workloads';
import { eventsAbout } from './events';
import { podsIn } from './pods';
import type { ClusterReader } from './reader';

/** Undefined if the controller has touched the object since its deletion, or if a look-up failed. */
export async function lostOwnerOf(
  reader: ClusterReader,
  found: Found,
  key: string,
): Promise<ObjectRef | undefined> {
  const { kind, object } = found;
  const [owner, ...others] = ownersOf(object).filter((one) => isOfProject(one, key));
  // A child of the operator's own kinds has a controller to itself, and outlives its owner in every deletion.
  if (!owner || others.length > 0 || isOfProject(kind, key)) return undefined;
  const events = (await eventsAbout(reader, [found]))?.(object);
  if (!events || signsOn(object, events, key).some(({ time }) => time >= deletedAt(object))) return undefined;
  const options = { namespace: reader.scopeFor(object.metadata?.namespace), metadataOnly: true };
  const existing = await reader.index(
    owner,
    options,
    ({ metadata }) => ({ uid: metadata?.uid ?? '' }),
    'uid',
  );
  return existing?.has(owner.uid) === false ? owner : undefined;
}

/** Whether all of its Pods were started after the deletion, and long enough ago to have seen every object. */
export async function hasRunAfresh(
  reader: ClusterReader,
  workloads: readonly Workload[],
  object: KubeObject,
): Promise<boolean> {
  const [since, until] = [deletedAt(object), (await clusterTime(reader)) - RECENT_MS];
  const pods = await Promise.all(workloads.map((one) => podsIn(reader, one.namespace ?? '', one.selector)));
  return pods.every((all) => all?.length && all.every(({ created }) => created > since && created < until));
}
