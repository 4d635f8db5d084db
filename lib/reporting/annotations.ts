// Stored format: key `K` is explained by the annotation `pending.K: "<reason>: <message>"`.
import { field, merge } from '../base/json';
import { keyProblem } from '../base/key';
import { hasFinalizer, type KubeObject } from '../base/object';
import { cut } from '../base/text';
import { changeOps, type PatchOp, stillHolds } from '../cluster/patches';
import { recordOf, stillCaughtUp } from './catch-up';
import type { Unfinished } from './types';

const PATH = '/metadata/annotations';

function annotationName(key: string): string {
  return `pending.${key}`;
}

/** The stored explanation of a key, such as `waiting: 3 objects left`. */
export function pendingAnnotation(object: KubeObject, key: string): string | undefined {
  return field(object.metadata?.annotations, annotationName(key)) as string | undefined;
}

/** Removes these keys' annotations. Empty if they have none. */
export function removeAnnotations(object: KubeObject, keys: readonly string[]): PatchOp[] {
  return annotationOps(object, keys, []);
}

/** Explains each unfinished key that the object holds, and removes the annotations of the other `keys`. */
export function annotationOps(
  object: KubeObject,
  keys: readonly string[],
  unfinished: readonly Unfinished[],
): PatchOp[] {
  const current = object.metadata?.annotations;
  const explained = unfinished.filter(
    ({ heldAs }) =>
      (hasFinalizer(object, heldAs) || recordOf(object, heldAs) === 'pending') &&
      !keyProblem(annotationName(heldAs)),
  );
  if (!current && explained.length === 0) return [];
  const patch: Record<string, string | null> = {};
  for (const key of keys) patch[annotationName(key)] = null;
  for (const { heldAs, reason, message } of explained)
    patch[annotationName(heldAs)] = cut(`${reason}: ${message}`);
  const ops = changeOps(PATH, current, merge(current, patch) as Record<string, string>);
  // A slow report must not explain a key that has gone in the meantime.
  return ops.length === 0
    ? ops
    : [
        ...explained.map(({ heldAs }) =>
          (hasFinalizer(object, heldAs) ? stillHolds : stillCaughtUp)(object, heldAs),
        ),
        ...ops,
      ];
}
