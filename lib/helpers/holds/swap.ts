import { field, pointerTo } from '../../base/json';
import type { KubeObject } from '../../base/object';
import { changeOps, type PatchOp, unchanged } from '../../cluster/patches';

const PATH = '/metadata/annotations';
const LONG_TEXT = 2048;

/** Sets or removes one annotation, if it still has the text that was read. */
export function swapAnnotation(object: KubeObject, name: string, text: string | undefined): PatchOp[] {
  const annotations = object.metadata?.annotations;
  if (!annotations) return changeOps(PATH, undefined, { [name]: text });
  const path = pointerTo(PATH, name);
  return [
    { op: 'test', path, value: field(annotations, name) ?? null },
    text === undefined ? { op: 'remove', path } : { op: 'add', path, value: text },
  ];
}

/**
 * Tests the resourceVersion in place of a long text, which halves the request. It is for a first try only,
 * since it loses every race against a busy status writer.
 */
export function shorten(ops: readonly PatchOp[], object: KubeObject): PatchOp[] {
  return ops.map((op) =>
    op.op === 'test' && typeof op.value === 'string' && op.value.length > LONG_TEXT ? unchanged(object) : op,
  );
}
