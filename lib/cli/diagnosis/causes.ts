// What each key is waiting for.
import { isTerminating, type KubeObject, refTo } from '../../base/object';
import { publicText } from '../../base/text';
import { listAt, nameOf, textAt } from '../fields';
import { API_SERVICE, CLAIM, deletableKinds, isCrd, isJob, isKind, NAMESPACE, pluralName } from '../kinds';
import type { Found } from '../session';
import { conversionNotes, unavailableApis } from './apis';
import { type Detailed, withDetails } from './details';
import { holdersOf } from './holds';
import type { Inventory } from './inventory';
import { cleanupJobNotes } from './jobs';
import { CRD_KEY, knownKey, NAMESPACE_KEY, VOLUME_KEY } from './known-keys';
import { drainNotes } from './nodes';
import type { Causes } from './notes';
import { ownedClaimNotes } from './stakes';
import { USERS } from './users';

const MAX_CONDITION_LENGTH = 500;

export async function causesOf(inventory: Inventory, found: Detailed, key: string): Promise<Causes> {
  const { kind, object } = found;
  if (key === NAMESPACE_KEY && isKind(kind, 'Namespace')) return ofNamespace(inventory, object);
  // With Kubernetes' own key gone, any other in the spec is all that keeps what is left from being stranded.
  if (found.specKeys?.includes(key) && !found.specKeys.includes(NAMESPACE_KEY))
    return { blockers: await inventory.contents(nameOf(object)), manual: true };
  if (key === CRD_KEY && isCrd(kind)) return ofCrd(inventory, object);
  const users = USERS.get(key);
  if (users) return { blockers: await inventory.usersOf(object, users), manual: true };
  if (key === VOLUME_KEY && isKind(kind, 'PersistentVolume')) return ofVolume(inventory, found);
  if (key === 'foregroundDeletion') return { blockers: await inventory.dependentsOf(object) };
  if (knownKey(key)) return { blockers: [] };
  const hold = await holdersOf(inventory, found, key);
  if (hold) return hold;
  // A controller often deletes what its object owns, and keeps its key until that has gone.
  const dependents = await inventory.notableDependentsOf(object);
  const live = dependents.filter((one) => !isTerminating(one.object));
  const claims = live.flatMap((one) => (isJob(one.kind) ? [] : one.object));
  const jobs = await cleanupJobNotes(inventory.reader, object, live);
  const drain = isKind(kind, 'Node') ? await drainNotes(inventory.reader, nameOf(object)) : [];
  return {
    blockers: dependents.filter((one) => isTerminating(one.object)),
    notes: [...drain, ...jobs, ...(await ownedClaimNotes(inventory.reader, claims))],
    released: true,
    hasJob: jobs.length > 0,
  };
}

async function ofNamespace(inventory: Inventory, object: KubeObject): Promise<Causes> {
  const { reader } = inventory;
  const name = nameOf(object);
  const [blockers, apis, whole] = await Promise.all([
    inventory.contents(name),
    unavailableApis(reader),
    reader.get({ ...NAMESPACE, name }),
  ]);
  inventory.needs(API_SERVICE);
  // The two "Remaining" conditions only count the objects, so they matter only if we cannot see those.
  const conditions = listAt(whole, 'status', 'conditions')
    .filter((condition) => textAt(condition, 'status') === 'True')
    .map((condition) => ({ type: textAt(condition, 'type'), message: textAt(condition, 'message') }))
    .filter(({ type }) => blockers.length === 0 || !type.endsWith('Remaining'));
  const podsFirst =
    isTerminating(object) &&
    blockers.some((found) => isKind(found.kind, 'Pod') && isTerminating(found.object)) &&
    blockers.some((found) => !isKind(found.kind, 'Pod') && !isTerminating(found.object));
  return {
    blockers,
    notes: [
      ...(podsFirst ? [{ message: 'Pods go first: nothing else is deleted until they have gone' }] : []),
      ...apis,
      ...(await conversionNotes(reader)),
      ...conditions.map(({ type, message }) => ({
        message: `${type}: ${publicText(message, MAX_CONDITION_LENGTH)}`,
      })),
    ],
  };
}

async function ofCrd(inventory: Inventory, crd: KubeObject): Promise<Causes> {
  const { reader } = inventory;
  const kind = deletableKinds(reader.session.catalog).find((served) => pluralName(served) === nameOf(crd));
  if (!kind) {
    return {
      blockers: [],
      notes: [{ message: 'no version of this kind is served, so its objects cannot be listed' }],
    };
  }
  return { blockers: [...(await inventory.instances(kind)).values()], notes: await conversionNotes(reader) };
}

async function ofVolume(inventory: Inventory, { kind, object }: Found): Promise<Causes> {
  const { reader } = inventory;
  const volume = await reader.get(refTo(kind, object));
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((part) =>
    textAt(volume, 'spec', 'claimRef', part),
  );
  const claim = name && (await reader.get({ ...CLAIM, namespace, name }));
  inventory.needs(kind, CLAIM);
  const bound = claim && claim.metadata?.uid === uid ? [{ kind: CLAIM, object: claim }] : [];
  return { blockers: await withDetails(reader, bound), manual: true };
}
