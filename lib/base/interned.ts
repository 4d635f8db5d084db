import { BoundedMap } from './bounded-map';

const values = new BoundedMap<string, unknown>(256);

/** An equal value that others share. A registry may remember 50,000 objects, most of them stuck for the same reasons. */
export function interned<V extends string | readonly object[]>(value: V): V {
  const id = JSON.stringify(value);
  if (!values.has(id)) values.set(id, value);
  return values.get(id) as V;
}
