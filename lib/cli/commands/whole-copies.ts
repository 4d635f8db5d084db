// A last key goes by an update, which sends the whole object. For many, one list is far cheaper than a read each.
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { listPages, type ListOptions } from '../../cluster/list';
import { groupBy } from '../fields';
import { typeName } from '../kinds';
import type { Found, Session } from '../session';

const MIN_OBJECTS = 50;
/** How many unwanted objects may be fetched for each read that is saved. */
const MAX_WASTE = 4;

interface WithCopy extends Found {
  whole?: KubeObject;
}

/**
 * Each of `chosen` once, and no other, with a whole copy where a list pays. `listed` is how many objects the
 * list would hold. Only a page of copies is in memory at a time.
 */
export async function* withWholeCopies(
  session: Session,
  chosen: readonly Found[],
  scope: ListOptions,
  listed: number,
): AsyncGenerator<WithCopy> {
  const left = new Map(chosen.map((found) => [found.object.metadata?.uid, found]));
  const last = chosen.filter(({ object }) => isTerminating(object) && finalizersOf(object).length === 1);
  const pays = last.length >= MIN_OBJECTS && listed <= last.length * (1 + MAX_WASTE);
  for (const [{ kind }] of groupBy(pays ? last : [], (found) => typeName(found.kind)).values()) {
    try {
      for await (const { items } of listPages(session.api, kind, scope)) {
        for (const item of items) {
          const found = left.get(item.metadata?.uid);
          if (!found) continue;
          left.delete(item.metadata?.uid);
          yield { ...found, whole: { apiVersion: kind.apiVersion, kind: kind.kind, ...item } };
        }
      }
    } catch {
      // The rest are read one by one, and report their own errors.
    }
  }
  yield* left.values();
}

/** The object's JSON, unless parsing may have rounded an integer in it. */
export function exactJson(object: KubeObject): string | undefined {
  const rounded: number[] = [];
  const text = JSON.stringify(object, (_, value: unknown) => {
    if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) rounded.push(value);
    return value;
  });
  return rounded.length > 0 ? undefined : text;
}
