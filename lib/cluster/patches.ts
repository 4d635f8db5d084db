// JSON patches, as pure functions. `Api.patch` puts a test of the uid before each.
import { field, isRecord, type JsonObject, pointerTo, sameJson } from '../base/json';
import { finalizersOf, type KubeObject } from '../base/object';

export type PatchOp = { op: 'test' | 'add'; path: string; value: unknown } | { op: 'remove'; path: string };

const LIST = '/metadata/finalizers';

/**
 * Replaces the list, if it is still the one that was read. A blind append would make duplicates, and a
 * blind replace would lose or resurrect other controllers' keys.
 */
export function setKeys(object: KubeObject, keys: readonly string[]): PatchOp[] {
  return [sameKeys(object), { op: 'add', path: LIST, value: keys }];
}

/** Removes every occurrence of the keys, if each is still where it was read. Empty if none is held. */
export function removeKeys(object: KubeObject, keys: readonly string[]): PatchOp[] {
  const unwanted = new Set(keys);
  const ops: PatchOp[] = [];
  for (const [index, key] of finalizersOf(object).entries()) {
    if (!unwanted.has(key)) continue;
    const path = `${LIST}/${index}`;
    ops.push({ op: 'remove', path }, { op: 'test', path, value: key });
  }
  // Highest index first, so that no removal moves a key that is still to come.
  return ops.reverse();
}

/** Fails the patch unless the whole list is as it was read. */
export function sameKeys(object: KubeObject): PatchOp {
  const held = finalizersOf(object);
  // The server stores an empty list as no field, which only `null` matches.
  return { op: 'test', path: LIST, value: held.length > 0 ? held : null };
}

export function isAboutMetadata({ path }: PatchOp): boolean {
  return path.startsWith('/metadata/');
}

export function isAboutKeys({ path }: PatchOp): boolean {
  return path === LIST || path.startsWith(`${LIST}/`);
}

export function setsAllKeys({ op, path }: PatchOp): boolean {
  return op === 'add' && path === LIST;
}

/** Fails the patch unless the key is still where it was read. */
export function stillHolds(object: KubeObject, key: string): PatchOp {
  return { op: 'test', path: `${LIST}/${finalizersOf(object).indexOf(key)}`, value: key };
}

/** Fails the patch if the object has been deleted since it was read. */
export const STILL_LIVE: PatchOp = { op: 'test', path: '/metadata/deletionTimestamp', value: null };

/** Fails the patch if anything has changed since the object was read. */
export function unchanged(object: KubeObject): PatchOp {
  return { op: 'test', path: '/metadata/resourceVersion', value: object.metadata?.resourceVersion ?? '' };
}

/**
 * The operations that turn the value at `path` from `current` into `wanted`, touching only the fields that
 * differ. A merge patch would be shorter, but cannot test the uid, so it could land on a namesake.
 */
export function changeOps(path: string, current: unknown, wanted: JsonObject): PatchOp[] {
  if (!isRecord(current)) {
    // The test keeps us from overwriting a map that someone else has just created.
    return [
      { op: 'test', path, value: current ?? null },
      { op: 'add', path, value: wanted },
    ];
  }
  return Object.keys({ ...current, ...wanted }).flatMap((name): PatchOp[] => {
    const child = pointerTo(path, name);
    const [old, value] = [field(current, name), field(wanted, name)];
    if (sameJson(old, value)) return [];
    if (value === undefined) return [{ op: 'remove', path: child }];
    return isRecord(value) ? changeOps(child, old, value) : [{ op: 'add', path: child, value }];
  });
}
