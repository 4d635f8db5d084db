// Stored format: on a terminating object, the annotation `catch-up.K: "<state> <uid>"` records key `K`.
// The uid keeps a record that was copied to another object from counting there.
import { field, pointerTo } from '../base/json';
import { keyProblem } from '../base/key';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { changeOps, type PatchOp } from '../cluster/patches';

/**
 * `pending`: the key counts as held, though the object lacks it. `done`: its cleanup has ended.
 * `skipped`: it will not be caught up, because that is too late or someone said so.
 */
export type CatchUpState = 'pending' | 'done' | 'skipped';

/** The state to store for each key. Undefined erases its record. */
type Records = ReadonlyMap<string, CatchUpState | undefined>;

export const CATCH_UP_PREFIX = 'catch-up.';
const STATES: readonly CatchUpState[] = ['pending', 'done', 'skipped'];
const PATH = '/metadata/annotations';

function textOf(object: KubeObject, state: CatchUpState): string {
  return `${state} ${object.metadata?.uid ?? ''}`;
}

export function canRecord(key: string): boolean {
  return !keyProblem(CATCH_UP_PREFIX + key);
}

export function recordOf(object: KubeObject, key: string): CatchUpState | undefined {
  const text = field(object.metadata?.annotations, CATCH_UP_PREFIX + key);
  return text === undefined ? undefined : STATES.find((state) => text === textOf(object, state));
}

/** Whether the text is a record, of this object or of another. */
export function isRecordText(text: string): boolean {
  return /^(pending|done|skipped) \S*$/.test(text);
}

/** Whether the object has another object's record, which shows that its annotations were copied from there. */
export function hasCopiedRecord(object: KubeObject): boolean {
  return Object.entries(object.metadata?.annotations ?? {}).some(
    ([name, text]) =>
      name.startsWith(CATCH_UP_PREFIX) &&
      isRecordText(text) &&
      !recordOf(object, name.slice(CATCH_UP_PREFIX.length)),
  );
}

/** Whether any annotation is named like a record. */
export function hasRecords(object: KubeObject): boolean {
  return Object.keys(object.metadata?.annotations ?? {}).some((name) => name.startsWith(CATCH_UP_PREFIX));
}

/** The merge patch of the annotations that stores these records. */
export function recordAnnotations(object: KubeObject, records: Records): Record<string, string | null> {
  return Object.fromEntries(
    [...records].map(([key, state]) => [CATCH_UP_PREFIX + key, state ? textOf(object, state) : null]),
  );
}

/** Stores the records, unless another replica or a person has decided otherwise since the object was read. */
export function recordOps(object: KubeObject, records: Records): PatchOp[] {
  if (records.size === 0) return [];
  const current = object.metadata?.annotations;
  const wanted = recordAnnotations(object, records);
  if (!current) return changeOps(PATH, current, wanted);
  return Object.entries(wanted).flatMap(([name, value]): PatchOp[] => [
    { op: 'test', path: pointerTo(PATH, name), value: field(current, name) ?? null },
    value === null
      ? { op: 'remove', path: pointerTo(PATH, name) }
      : { op: 'add', path: pointerTo(PATH, name), value },
  ]);
}

/** Fails the patch unless the key is still being caught up. */
export function stillCaughtUp(object: KubeObject, key: string): PatchOp {
  return { op: 'test', path: pointerTo(PATH, CATCH_UP_PREFIX + key), value: textOf(object, 'pending') };
}

/** The keys that are being caught up: they hold the object without being in its list. */
export function caughtUpKeys(object: KubeObject): string[] {
  if (!isTerminating(object)) return [];
  return Object.keys(object.metadata?.annotations ?? {})
    .filter((name) => name.startsWith(CATCH_UP_PREFIX))
    .map((name) => name.slice(CATCH_UP_PREFIX.length))
    .filter((key) => recordOf(object, key) === 'pending');
}

/** Calls off a key that is being caught up. Empty if it is not. */
export function cancelCatchUp(object: KubeObject, key: string): PatchOp[] {
  return caughtUpKeys(object).includes(key) ? recordOps(object, new Map([[key, 'skipped']])) : [];
}

/** Goes with a forced removal, so that the key is not caught up afterwards. Empty if it could not be. */
export function forcedOps(object: KubeObject, key: string): PatchOp[] {
  const outlives = isTerminating(object) && finalizersOf(object).some((other) => other !== key);
  if (!outlives || !key.includes('/') || !canRecord(key) || recordOf(object, key)) return [];
  return recordOps(object, new Map([[key, 'skipped']]));
}
