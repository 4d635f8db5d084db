import { Fault } from '../base/fault';
import { rulebookOf } from '../registry/finalizers';
import type { Registrations } from '../registry/registrations';
import type { Finalizer } from '../registry/types';

/**
 * A check that nested registries, given in the order of their cleanup, do not get in each other's way.
 * Keys may be registered after the wrapper is made, so it looks again whenever one of them has changed.
 */
export function clashCheck<T>(registries: readonly Finalizer<T>[]): () => void {
  let checked: (Registrations | undefined)[] = [];
  return () => {
    const books = registries.map(rulebookOf);
    if (books.every((book, index) => book === checked[index])) return;
    const distinct = [...new Set(books)].filter((book) => book !== undefined);
    for (const [index, earlier] of distinct.entries()) {
      for (const later of distinct.slice(index + 1)) assertCompatible(earlier, later);
    }
    checked = books;
  };
}

function assertCompatible(earlier: Registrations, later: Registrations): void {
  const shared = earlier.names.find((name) => later.names.includes(name));
  if (shared !== undefined) {
    const why = "The first cleanup would remove it and skip the other's. Give each its own key";
    throw new Fault('DUPLICATE_KEY', `${shared} is claimed by two nested wrappers. ${why}.`, { key: shared });
  }
  for (const { key, afterExternal } of earlier.rules) {
    const awaited = afterExternal.find((name) => later.names.includes(name));
    if (awaited === undefined) continue;
    const why =
      'whose wrapper is cleaned up after its own. Remove that `afterExternal`, or nest them the other way';
    throw new Fault('KEY_CYCLE', `${key} waits for ${awaited}, ${why}.`, { key });
  }
}
