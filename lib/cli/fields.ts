// Reads of objects that no schema has checked: a field that is missing or of another type counts as empty.
import { field } from '../base/json';
import type { ObjectRef } from '../base/object';

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce(field, value);
}

export function textAt(value: unknown, ...path: string[]): string {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
}

export function numberAt(value: unknown, ...path: string[]): number | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'number' ? found : undefined;
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found : [];
}

export function nameOf(object: unknown): string {
  return textAt(object, 'metadata', 'name');
}

export function createdAt(object: unknown): number {
  return Date.parse(textAt(object, 'metadata', 'creationTimestamp'));
}

/** `blocks` says whether a foreground deletion of that owner waits for the object. */
export function ownersOf(object: unknown): (ObjectRef & { blocks: boolean })[] {
  return listAt(object, 'metadata', 'ownerReferences').map((owner) => ({
    apiVersion: textAt(owner, 'apiVersion'),
    kind: textAt(owner, 'kind'),
    name: textAt(owner, 'name'),
    uid: textAt(owner, 'uid'),
    blocks: valueAt(owner, 'blockOwnerDeletion') === true,
  }));
}

export function conditionOf(object: unknown, type: string): unknown {
  return listAt(object, 'status', 'conditions').find((condition) => textAt(condition, 'type') === type);
}

/** Items by group, with the groups in the order of their first items. */
export function groupBy<T>(items: Iterable<T>, groupOf: (item: T) => string): Map<string, [T, ...T[]]> {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const name = groupOf(item);
    const group = groups.get(name);
    if (group) group.push(item);
    else groups.set(name, [item]);
  }
  return groups;
}
