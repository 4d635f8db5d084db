import { field, pointerTo } from '../../base/json';
import type { KubeObject } from '../../base/object';
import { changeOps, type PatchOp } from '../../cluster/patches';

const PATH = '/metadata/annotations';

/**
 * Sets or removes one annotation, if it still has the text that was read. A test of the resourceVersion would
 * be shorter, but would lose every race against a busy status writer.
 */
export function swapAnnotation(object: KubeObject, name: string, text: string | undefined): PatchOp[] {
  const annotations = object.metadata?.annotations;
  if (!annotations) return changeOps(PATH, undefined, { [name]: text });
  const path = pointerTo(PATH, name);
  return [
    { op: 'test', path, value: field(annotations, name) ?? null },
    text === undefined ? { op: 'remove', path } : { op: 'add', path, value: text },
  ];
}

/** Fails the patch if the object has been deleted since it was read. */
export const STILL_LIVE: PatchOp = { op: 'test', path: '/metadata/deletionTimestamp', value: null };
