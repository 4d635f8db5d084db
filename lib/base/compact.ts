// A registry may remember 50,000 objects, so what it keeps for each must be small.
import { BoundedMap } from './bounded-map';

export type Table<V> = Record<string, V>;

// An object with no prototype at all is a hash table, and as large as a Map.
const NO_FIELDS = Object.create(null) as object;

/** A map from a few recurring names, in a third of a Map's room. Any name is safe. Deleting one loses the gain. */
export function newTable<V>(): Table<V> {
  return Object.create(NO_FIELDS) as Table<V>;
}

const lists = new BoundedMap<string, readonly string[]>(256);

/** An equal list that other objects share. Most of them hold the same keys, and are stuck for the same reasons. */
export function sharedList(names: readonly string[]): readonly string[] {
  const id = JSON.stringify(names);
  if (!lists.has(id)) lists.set(id, names);
  return lists.get(id) ?? names;
}
