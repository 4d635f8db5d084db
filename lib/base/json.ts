export type JsonObject = Record<string, unknown>;

export function isRecord(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A field of the value itself, so that a user's `constructor` or `__proto__` is a name like any other. */
export function field(value: unknown, name: string): unknown {
  return isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** A deep copy of JSON-like data. Strings are shared, so a large Secret costs little. */
export function clone<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(clone) as T;
  if (Object.prototype.toString.call(value) !== '[object Object]') return structuredClone(value);
  const copy = { ...value } as JsonObject;
  for (const name of Object.keys(copy)) {
    if (typeof copy[name] === 'object') copy[name] = clone(copy[name]);
  }
  return copy as T;
}

/** The target after a JSON merge patch (RFC 7386). Neither argument changes. */
export function merge(target: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const fields = new Map(isRecord(target) ? Object.entries(target) : []);
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) fields.delete(name);
    else fields.set(name, merge(fields.get(name), value));
  }
  return Object.fromEntries(fields);
}

/** Equality of JSON values, whatever the order of their fields or the realm that made them. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  if (!isRecord(a) || !isRecord(b)) return a === b;
  const names = Object.keys(a);
  return names.length === Object.keys(b).length && names.every((name) => sameJson(a[name], field(b, name)));
}
