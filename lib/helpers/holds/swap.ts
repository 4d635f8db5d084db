import { field, pointerTo } from '../../base/json';
import type { KubeObject } from '../../base/object';
import { changeOps, type PatchOp, unchanged } from '../../cluster/patches';

const PATH = '/metadata/annotations';
const LONG_TEXT = 2048;

/** Sets or removes one annotation, if it still has the text that was read. */
export function swapAnnotation(object: KubeObject, name: string, text: string | undefined): PatchOp[] {
  const annotations = object.metadata?.annotations;
  if (!annotations)
    return text ? changeOps(PATH, undefined, { [name]: text }) : [{ op: 'test', path: PATH, value: null }];
  const [path, old] = [pointerTo(PATH, name), field(annotations, name)];
  const test: PatchOp = { op: 'test', path, value: old ?? null };
  if (text === old) return [test];
  return [test, text === undefined ? { op: 'remove', path } : { op: 'add', path, value: text }];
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
