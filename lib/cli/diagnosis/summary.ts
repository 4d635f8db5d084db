// What one object says about itself. These types are the command's JSON output.
import { field } from '../../base/json';
import { finalizersOf, type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { pendingAnnotation } from '../../reporting/annotations';
import { isKind } from '../kinds';
import type { Found } from '../session';
import { knownKey } from './known-keys';

export interface KeySummary {
  key: string;
  manager: string | null;
  reason: string | null;
}

export interface Summary extends ObjectRef {
  deletionTimestamp: string | null;
  finalizers: KeySummary[];
}

export function summarize({ kind, object }: Found): Summary {
  const inSpec = isKind(kind, 'Namespace') ? listAt(object, 'spec', 'finalizers').map(String) : [];
  return {
    ...refTo(kind, object),
    deletionTimestamp: (object.metadata?.deletionTimestamp as string | undefined) ?? null,
    finalizers: [...new Set([...finalizersOf(object), ...inSpec])].map((key) => summarizeKey(object, key)),
  };
}

export function summarizeKey(object: KubeObject, key: string): KeySummary {
  const reason = pendingAnnotation(object, key) ?? knownKey(key)?.reason ?? null;
  return { key, manager: managerOf(object, key), reason };
}

/** Terminating before live, oldest first, and then by name so that two runs agree. */
export function oldestFirst(a: Summary, b: Summary): number {
  const rank = ({ deletionTimestamp, namespace = '', kind, name }: Summary): string =>
    [deletionTimestamp ?? 'live', namespace, kind, name].join(' ');
  const [first, second] = [rank(a), rank(b)];
  return first < second ? -1 : Number(first > second);
}

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce(field, value);
}

export function textAt(value: unknown, ...path: string[]): string {
  const found = valueAt(value, ...path);
  return typeof found === 'string' ? found : '';
}

export function listAt(value: unknown, ...path: string[]): unknown[] {
  const found = valueAt(value, ...path);
  return Array.isArray(found) ? found : [];
}

/** The server records which field manager wrote each item of the list. */
function managerOf(object: KubeObject, key: string): string | null {
  const item = `v:${JSON.stringify(key)}`;
  const owner = listAt(object, 'metadata', 'managedFields').find((entry) =>
    valueAt(entry, 'fieldsV1', 'f:metadata', 'f:finalizers', item),
  );
  return textAt(owner, 'manager') || null;
}
