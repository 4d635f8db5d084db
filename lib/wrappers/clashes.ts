import type { RegistryDescription } from '../base/context';
import { Fault } from '../base/fault';
import { type Describe, describerOf } from '../registry/description';
import type { Finalizer } from '../registry/types';

/** Checks that nested registries, given in the order of their cleanup, do not get in each other's way. */
export class ClashCheck<T> {
  private readonly describers: (Describe | undefined)[];
  private checked: (RegistryDescription | undefined)[] = [];

  constructor(private readonly registries: readonly Finalizer<T>[]) {
    this.describers = registries.map(describerOf);
  }

  /** Keys may be registered after the wrapper is made, so this looks again whenever any have been. */
  assert(): void {
    const descriptions = this.describers.map((describe) => describe?.());
    if (descriptions.every((description, index) => description === this.checked[index])) return;
    const distinct = [...new Set(descriptions)].filter((description) => description !== undefined);
    for (const [index, earlier] of distinct.entries()) {
      for (const later of distinct.slice(index + 1)) assertCompatible(earlier, later);
    }
    this.checked = descriptions;
  }

  /** A registry behind a decorator is known only once it is called. */
  introduce(finalizers: Finalizer<T>, describe: Describe): void {
    this.describers[this.registries.indexOf(finalizers)] = describe;
    this.assert();
  }
}

function assertCompatible(earlier: RegistryDescription, later: RegistryDescription): void {
  const shared = earlier.names.find((name) => later.names.includes(name));
  if (shared !== undefined) {
    const why = "The first cleanup would remove it and skip the other's. Give each its own key";
    throw new Fault('DUPLICATE_KEY', `${shared} is claimed by two nested wrappers. ${why}.`, { key: shared });
  }
  for (const { key, afterExternal } of earlier.all) {
    const awaited = afterExternal.find((name) => later.names.includes(name));
    if (awaited === undefined) continue;
    const why =
      'whose wrapper is cleaned up after its own. Remove that `afterExternal`, or nest them the other way';
    throw new Fault('KEY_CYCLE', `${key} waits for ${awaited}, ${why}.`, { key });
  }
}
