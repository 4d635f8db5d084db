import { clone, field, isRecord, sameJson } from '../base/json';
import type { PatchOp } from './patches';

/** The patched copy, or undefined if an operation fails. As on the server, `null` matches a missing field. */
export function applyPatch<T>(document: T, ops: readonly PatchOp[]): T | undefined {
  const copy = clone(document);
  return ops.every((op) => apply(copy, op)) ? copy : undefined;
}

function apply(root: unknown, op: PatchOp): boolean {
  const steps = op.path
    .split('/')
    .map((step) => (step.includes('~') ? step.replaceAll('~1', '/').replaceAll('~0', '~') : step));
  const last = steps.pop() ?? '';
  const parent = steps.slice(1).reduce(child, root);
  const old = child(parent, last);

  if (Array.isArray(parent)) {
    const index = Number(last);
    if (!(index < parent.length + (op.op === 'add' ? 1 : 0))) return false;
    if (op.op === 'add') parent.splice(index, 0, clone(op.value));
    if (op.op === 'remove') parent.splice(index, 1);
  } else if (!isRecord(parent)) {
    return false;
  } else if (op.op === 'add') {
    // Defined, not assigned, so that `__proto__` is a name like any other.
    Object.defineProperty(parent, last, {
      value: clone(op.value),
      enumerable: true,
      writable: true,
      configurable: true,
    });
  } else if (op.op === 'remove') {
    return old !== undefined && Reflect.deleteProperty(parent, last);
  }
  return op.op !== 'test' || sameJson(old ?? null, op.value);
}

function child(parent: unknown, step: string): unknown {
  return Array.isArray(parent) ? parent[Number(step)] : field(parent, step);
}
