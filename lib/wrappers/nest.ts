// Nested wrappers as one flat list, and what their registries must know of each other.
import { shallowCopy } from '../base/context';
import { Fault } from '../base/fault';
import { hostOf, hosts } from '../base/host';
import { isTerminating, type KubeObject, withFinalizerList } from '../base/object';
import { seal } from '../base/versions';
import type { Registrations } from '../registry/keys/registrations';
import {
  type Description,
  descriptionOf,
  duplicateKey,
  type Nesting,
  nestings,
  nestsMatter,
} from '../registry/nesting';
import { eitherPause, type PauseCheck } from '../registry/pause';
import { toldError } from '../registry/results/failures';
import { quietResult } from '../registry/results/result';
import { WAIT_MS } from '../registry/state/retry';
import type { FinalizeResult, Finalizer, Reconcile } from '../registry/types';

/** A wrapper taken apart, so that an outer one can drive it. */
export interface Layer<T> {
  finalizers: Finalizer<T>;
  steps: (Layer<T> | Reconcile<T>)[];
  /** False for an object that gets no key here, and so must get none of the plain steps. */
  applies?: ((object: T) => boolean) | undefined;
}

/** A registry of the nest. Nothing inside it runs until its keys are stored. */
export interface Gate<T> {
  finalizers: Finalizer<T>;
  /** The gates of the wrappers around it, outermost first. */
  around: readonly Gate<T>[];
  /** A registry behind a decorator is known only once it has been called. A hand-made mock never is. */
  description: Description | undefined;
  probed: boolean;
}

export interface PlainStep<T> {
  apply: Reconcile<T>;
  applies: Layer<T>['applies'];
}

export class Nest<T extends KubeObject> {
  /** In the order of a live object. Cleanup goes through the gates backwards. */
  readonly steps: (Gate<T> | PlainStep<T>)[] = [];
  readonly gates: Gate<T>[] = [];
  private checked: (Registrations | undefined)[] = [];

  constructor(outermost: Layer<T>) {
    this.add(outermost, []);
  }

  /** Keys may be registered after the wrapper is made, so this looks again whenever any have been. */
  assertNoClash(): void {
    const all = this.gates.map(({ description }) => description?.registrations);
    if (all.every((one, index) => one === this.checked[index])) return;
    const inOrder = [...new Set(all.toReversed())].filter((one) => one !== undefined);
    for (const [index, earlier] of inOrder.entries())
      for (const later of inOrder.slice(index + 1)) assertCompatible(earlier, later);
    this.checked = all;
  }

  /** Calls one registry. Its place in the nest travels with a copy, since a decorator may drop arguments. */
  async call(gate: Gate<T>, object: T, doubted = false): Promise<FinalizeResult<T>> {
    if (this.gates.length === 1 && gate.description) return gate.finalizers.finalize(object);
    // A mock knows nothing of `pause`, so it is not called while one answers.
    const paused = !gate.description && isTerminating(object) && this.pauseAround(gate)?.(object);
    if (paused) {
      const result = {
        ...quietResult(object, 'finalizing'),
        requeue: true,
        requeueAfterMs: paused.delayMs ?? WAIT_MS,
      };
      return paused.fault ? { ...result, err: toldError([paused.fault]) } : result;
    }
    return this.callWith(gate, { ...this.nesting(gate, object), doubted });
  }

  /**
   * A terminating object reaches an outer registry last, but its `pause` and its keys are needed first. So each
   * unknown one is called once, with a copy that holds no key. It introduces itself, and is stopped there.
   * Gives the answer of a decorator that put the call off instead.
   */
  async meetDecorated(terminating: T): Promise<FinalizeResult<T> | undefined> {
    for (const gate of nestsMatter.toSomeRegistry && this.gates.length > 1 ? this.gates : []) {
      if (isKnown(gate)) continue;
      const probe = { ...this.nesting(gate, withFinalizerList(terminating, [])), probe: true };
      const result = (await this.callWith(gate, probe)) as FinalizeResult<T> | undefined;
      gate.probed = !result?.requeue || gate === this.gates.at(-1);
      if (!isKnown(gate)) return result;
    }
    return undefined;
  }

  private add({ finalizers, steps, applies }: Layer<T>, around: readonly Gate<T>[]): void {
    const gate = { finalizers, around, description: descriptionOf(finalizers), probed: false };
    this.gates.push(gate);
    this.steps.push(gate);
    for (const step of steps) {
      if (typeof step === 'function') this.steps.push({ apply: step, applies });
      else this.add(step, [...around, gate]);
    }
  }

  private nesting(gate: Gate<T>, object: T): Nesting & { object: T } {
    const { gates } = this;
    const namesOf = (some: readonly Gate<T>[]): string[] =>
      some.flatMap(({ description }) =>
        description === gate.description ? [] : (description?.registrations.names ?? []),
      );
    return {
      object,
      liveOnly: gates.length > 1 && !isTerminating(object),
      doubted: false,
      probe: false,
      introduce: (description) => {
        gate.description = description;
        this.assertNoClash();
      },
      pause: () => this.pauseAround(gate),
      keys: () => ({
        earlier: namesOf(gates.slice(gates.indexOf(gate) + 1)),
        later: namesOf(gates.slice(0, gates.indexOf(gate))),
      }),
    };
  }

  private async callWith(
    { finalizers }: Gate<T>,
    nesting: Nesting & { object: T },
  ): Promise<FinalizeResult<T>> {
    const { object } = nesting;
    const host = hostOf(object);
    const copy = nestings.attach(shallowCopy(object), seal(nesting));
    if (host) hosts.attach(copy, host.sealed);
    const result = await nestings.during(nesting, () => finalizers.finalize(copy));
    // The copy stands for this one call, so it must not reach the next gate. A mock may give no object.
    if ((result as Partial<typeof result> | undefined)?.object?.metadata !== copy.metadata) return result;
    return {
      ...result,
      object: result.object === copy ? object : { ...result.object, metadata: object.metadata },
    };
  }

  private pauseAround({ around }: Gate<T>): PauseCheck | undefined {
    return around.map(({ description }) => description?.pause).reduce(eitherPause, undefined);
  }
}

function isKnown<T>({ description, probed }: Gate<T>): boolean {
  return description !== undefined || probed;
}

function assertCompatible(earlier: Registrations, later: Registrations): void {
  const duplicate = duplicateKey(earlier, later, 'two nested wrappers');
  if (duplicate) throw duplicate;
  for (const { key, afterExternal } of earlier.all) {
    const awaited = afterExternal.find((name) => later.nameSet.has(name));
    if (awaited === undefined) continue;
    const why =
      'whose wrapper is cleaned up after its own. Remove that `afterExternal`, or nest them the other way';
    throw new Fault('KEY_CYCLE', `${key} waits for ${awaited}, ${why}.`, { key });
  }
}
