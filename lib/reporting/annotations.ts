// Stored format: key `K` is explained by the annotation `pending.K: "<reason>: <message>"`.
// An annotation of that name in any other form is the user's: it decides nothing, and is never changed.
import { field, merge } from '../base/json';
import { keyProblem } from '../base/key';
import { hasFinalizer, type KubeObject } from '../base/object';
import { changeOps, type PatchOp, stillHolds } from '../cluster/patches';
import { recordOf, stillCaughtUp } from './catch-up';
import { cutMessage, missingKeyIn } from './missing-key';
import { hasRoomFor } from './room';
import type { Unfinished } from './types';

export const PENDING_PREFIX = 'pending.';
const PATH = '/metadata/annotations';
const FORMAT = /^(waiting|blocked|failed)(:|$)/;
const TELLING = { blocked: 0, waiting: 1, failed: 2, missing: 3 };
/** Goes before the fault of a whole object, for a key that comes after others and has not been started. */
export const YET_TO_RUN = 'its handler has yet to run';
/** What this package says, in every release, of a key that it may never have started. */
const BEFORE_ANY_RUN =
  /^blocked|^waiting: waits for a (slot|worker)|^failed: (its handler has yet to run: |`when` |`pause` |\S+ comes `(after|before)` )/;

export function explanationName(key: string): string {
  return PENDING_PREFIX + key;
}

/** Whatever stands under the name of a key's explanation. It is fit only to be shown. */
export function pendingAnnotation(object: KubeObject, key: string): string | undefined {
  return field(object.metadata?.annotations, explanationName(key)) as string | undefined;
}

/** The stored explanation of a key, such as `waiting: 3 objects left`. */
export function explanationOf(object: KubeObject, key: string): string | undefined {
  const text = pendingAnnotation(object, key);
  return isExplanation(text) ? text : undefined;
}

export function isExplanation(text: string | undefined): text is string {
  return text !== undefined && FORMAT.test(text);
}

/** Whether the explanation shows that the key's handler has been started. */
export function showsRun(explanation: string): boolean {
  return !BEFORE_ANY_RUN.test(explanation);
}

/** Removes these keys' explanations. Empty if they have none. */
export function removeAnnotations(object: KubeObject, keys: readonly string[]): PatchOp[] {
  return annotationOps(object, keys, []);
}

/** Explains each unfinished key that the object holds, and removes the explanations of the other `keys`. */
export function annotationOps(
  object: KubeObject,
  keys: readonly string[],
  unfinished: readonly Unfinished[],
): PatchOp[] {
  const current = object.metadata?.annotations;
  const explained = unfinished.filter(({ heldAs }) => canExplain(object, heldAs));
  if (!current && explained.length === 0) return [];
  const changes: Record<string, string | null> = {};
  for (const key of keys) if (explanationOf(object, key)) changes[explanationName(key)] = null;
  // Keys that share a name share its annotation, and the last one written stands.
  const leastTellingFirst = explained.toSorted((a, b) => tellingOf(a) - tellingOf(b));
  for (const { heldAs, reason, message } of leastTellingFirst) {
    changes[explanationName(heldAs)] = cutMessage(`${reason}: ${message}`);
  }
  if (Object.keys(changes).length === 0) return [];
  const ops = changeOps(PATH, current, merge(current, changes) as Record<string, string>);
  if (ops.length === 0) return ops;
  if (explained.length > 0 && !hasRoomFor(object, changes)) return removeAnnotations(object, keys);
  // A slow report must not explain a key that has gone in the meantime.
  const guards = explained.map(({ heldAs }) =>
    hasFinalizer(object, heldAs) ? stillHolds(object, heldAs) : stillCaughtUp(object, heldAs),
  );
  return [...guards, ...ops];
}

/** A wait for a missing key needs a person, and shows after a restart that its key has not been started. */
function tellingOf({ reason, message }: Unfinished): number {
  return TELLING[reason === 'blocked' && missingKeyIn(message) ? 'missing' : reason];
}

function canExplain(object: KubeObject, key: string): boolean {
  if (!hasFinalizer(object, key) && recordOf(object, key) !== 'pending') return false;
  return !keyProblem(explanationName(key)) && pendingAnnotation(object, key) === explanationOf(object, key);
}
