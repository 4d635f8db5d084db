import { inLentNesting, type PauseCheck, type RegistryDescription } from '../base/context';
import { Fault } from '../base/fault';
import { type KubeObject, withFinalizerList } from '../base/object';
import { anyRegistryPauses, type Describe, describerOf } from '../registry/description';
import { eitherPause } from '../registry/pacing/pause';
import type { Finalizer, Reconcile } from '../registry/types';

/** A wrapper taken apart, so that an outer one can drive it. */
export interface Layer<T> {
  finalizers: Finalizer<T>;
  steps: (Layer<T> | Reconcile<T>)[];
}

/** What nested registries must know of each other: whether they clash, and which of them pauses which. */
export class Nest<T extends KubeObject> {
  /** In the order of their cleanup. A registry behind a decorator is known only once it has been called. */
  private readonly describers = new Map<Finalizer<T>, Describe | undefined>();
  private readonly around = new Map<Finalizer<T>, Finalizer<T>[]>();
  private readonly probed = new Set<Finalizer<T>>();
  private checked: (RegistryDescription | undefined)[] = [];
  private readonly pauses = new Map<Finalizer<T>, PauseCheck | undefined>();

  constructor(outermost: Layer<T>) {
    const visit = ({ finalizers, steps }: Layer<T>, outer: Finalizer<T>[]): void => {
      for (const step of steps.toReversed())
        if (typeof step !== 'function') visit(step, [...outer, finalizers]);
      this.describers.set(finalizers, describerOf(finalizers));
      this.around.set(finalizers, [...new Set([...(this.around.get(finalizers) ?? []), ...outer])]);
    };
    visit(outermost, []);
  }

  /** Keys may be registered after the wrapper is made, so this looks again whenever any have been. */
  assertNoClash(): void {
    const descriptions = [...this.describers.values()].map((describe) => describe?.());
    if (descriptions.every((description, index) => description === this.checked[index])) return;
    const distinct = [...new Set(descriptions)].filter((description) => description !== undefined);
    for (const [index, earlier] of distinct.entries()) {
      for (const later of distinct.slice(index + 1)) assertCompatible(earlier, later);
    }
    this.checked = descriptions;
  }

  introduce(finalizers: Finalizer<T>, describe: Describe): void {
    // A loop knows a registry by the `pause` around it, so only those that may have changed are made anew.
    if (this.describers.get(finalizers) !== describe)
      for (const [inner, outer] of this.around) if (outer.includes(finalizers)) this.pauses.delete(inner);
    this.describers.set(finalizers, describe);
    this.assertNoClash();
  }

  /** The `pause` of every wrapper around this registry. */
  pauseAround(finalizers: Finalizer<T>): PauseCheck | undefined {
    if (!this.pauses.has(finalizers)) {
      const outer = (this.around.get(finalizers) ?? []).map((one) => this.describers.get(one)?.().pause);
      this.pauses.set(finalizers, outer.reduce(eitherPause, undefined));
    }
    return this.pauses.get(finalizers);
  }

  hasInner(finalizers: Finalizer<T>): boolean {
    const [innermost] = this.describers.keys();
    return finalizers !== innermost;
  }

  /** False for a hand-made mock and for a registry of release 0.2. */
  isCurrent(finalizers: Finalizer<T>): boolean {
    return 'pause' in (this.describers.get(finalizers)?.() ?? {});
  }

  /**
   * A terminating object reaches an outer registry last, but its `pause` is needed first. So each unknown one is
   * called once, with a copy that holds no key. It introduces itself, and is stopped there.
   */
  async meetDecorated(terminating: T): Promise<void> {
    for (const [finalizers, describer] of anyRegistryPauses() ? this.describers : []) {
      if (describer || this.probed.has(finalizers)) continue;
      const object = withFinalizerList(terminating, []);
      const introduce = (describe: Describe): void => {
        this.introduce(finalizers, describe);
        throw new Fault('ABORTED', 'A wrapper only asked which registry this is.');
      };
      try {
        await inLentNesting({ object, liveOnly: true, introduce }, (copy) => finalizers.finalize(copy));
      } catch (err) {
        // The decorator may throw the result's error. If it failed earlier, its `pause` is still unknown.
        if (!this.describers.get(finalizers)) throw err;
      }
      this.probed.add(finalizers);
    }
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
