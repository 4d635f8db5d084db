export type JsonObject = Record<string, unknown>;

export function isRecord(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** A field of the value itself, so that a user's `constructor` or `__proto__` is a name like any other. */
export function field(value: unknown, name: string): unknown {
  return isRecord(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** The JSON pointer (RFC 6901) to a field of the value at `path`. */
export function pointerTo(path: string, name: string): string {
  return `${path}/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/** A deep copy of JSON-like data. Strings are shared, so a large Secret costs little. */
export function clone<T>(value: T): T {
  // No recursion: the server takes objects that are nested deeper than the stack allows.
  const root: JsonObject = { value };
  const open = [root];
  for (let parent = open.pop(); parent; parent = open.pop()) {
    for (const name of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      const child = parent[name];
      if (typeof child !== 'object' || child === null) continue;
      if (Array.isArray(child)) open.push((parent[name] = child.slice()) as unknown as JsonObject);
      else if (isPlain(child)) open.push((parent[name] = { ...child }));
      else parent[name] = structuredClone(child);
    }
  }
  return root.value as T;
}

/** Not a Date, a Buffer or the like. */
export function isPlain(value: unknown): value is JsonObject {
  return Object.prototype.toString.call(value) === '[object Object]';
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
export function sameJson(one: unknown, other: unknown): boolean {
  const open = [one, other];
  while (open.length > 0) {
    const b = open.pop();
    const a = open.pop();
    if (a === b) continue;
    if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
      for (const [index, item] of a.entries()) open.push(item, b[index]);
    } else if (isRecord(a) && isRecord(b) && Object.keys(a).length === Object.keys(b).length) {
      for (const name of Object.keys(a)) open.push(a[name], field(b, name));
    } else {
      return false;
    }
  }
  return true;
}
