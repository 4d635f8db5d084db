// A parsed object can take twenty times its size on the wire, and a call has several copies in hand at once.
// So the large parts of an object are shared between copies, until someone asks for their own.
import { clone, field, isPlain, type JsonObject, sameJson } from './json';

const MAX_SMALL_VALUES = 2000;

function isLarge(value: unknown): boolean {
  let budget = MAX_SMALL_VALUES;
  const open = [value];
  while (open.length > 0) {
    const parent = open.pop();
    if (typeof parent !== 'object' || parent === null) continue;
    const children: unknown[] = Array.isArray(parent) ? parent : Object.values(parent);
    if ((budget -= children.length) < 0) return true;
    open.push(...children);
  }
  return false;
}

/** A deep copy, whose large fields are copied when they are first read. */
export function privateCopy<T>(value: T): T {
  if (!isPlain(value) || !isLarge(value)) return clone(value);
  const copy: JsonObject = { ...value };
  for (const [name, child] of Object.entries(copy)) {
    if (!isLarge(child)) {
      copy[name] = clone(child);
      continue;
    }
    let own: { value: unknown } | undefined;
    Object.defineProperty(copy, name, {
      get: () => (own ??= { value: privateCopy(child) }).value,
      set: (replacement: unknown) => void (own = { value: replacement }),
    });
  }
  return copy as T;
}

/** Has a reply, which is ours to change, use the older copy's large fields wherever they are the same. */
export function shareLargeFields<T extends object>(reply: T, older: T): T {
  for (const [name, value] of Object.entries(reply)) {
    const old = field(older, name);
    if (name !== 'metadata' && old !== value && isLarge(value) && sameJson(old, value))
      (reply as JsonObject)[name] = old;
  }
  return reply;
}
