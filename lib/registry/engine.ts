import { abortedBy, Fault, toFault } from '../base/fault';
import { identify, resourceOf, shapeProblem } from '../base/identity';
import { listenForDepartures } from '../base/noticeboard';
import { finalizersOf, isTerminating, type KubeObject, type ObjectRef, refTo } from '../base/object';
import type { Api } from '../cluster/api';
import { apiOf } from '../cluster/client';
import { Announcer } from '../reporting/announcer';
import { type Describe, describer } from './setback';
import { Memory, ObjectMemory } from './memory';
import type { RegistryOptions } from './options';
import { Pass } from './pass';
import { isSteady, stateOf } from './plan';
import { report } from './report';
import { lastKnownResult, quietResult, refusedResult } from './result';
import { Registrations } from './registrations';
import { ClusterStore, DetachedStore } from './store';
import { KeyedMutex } from './keyed-mutex';
import type { FinalizeResult } from './types';

/** For wrappers only: see `PassContext.liveOnly`. */
export const LIVE_ONLY = Symbol('live only');

export interface FinalizeOptions {
  signal?: AbortSignal | undefined;
  [LIVE_ONLY]?: boolean;
}

/** `finalize` for one registry: answers from memory where it can, and otherwise runs a Pass. */
export class Engine<T extends KubeObject> {
  book = new Registrations();
  private readonly settings: RegistryOptions & { api: Api | undefined };
  private readonly announcer: Announcer;
  private readonly describe: Describe;
  private readonly memory: Memory;
  private readonly mutex = new KeyedMutex();

  constructor(options: RegistryOptions) {
    this.settings = { ...options, api: options.client && apiOf(options.client) };
    this.announcer = new Announcer(this.settings);
    this.describe = describer(options.describeError);
    this.memory = new Memory(this.announcer);
    listenForDepartures(this.memory);
  }

  finalize(object: T, options?: FinalizeOptions): Promise<FinalizeResult<T>> {
    try {
      const signal = options?.signal;
      if (options) assertOptions(options);
      if (!signal?.aborted && this.needsNothing(object)) return Promise.resolve(quietResult(object, 'live'));
      return this.enqueue(object, options ?? {}).catch((err: unknown) => refusedResult(object, toFault(err)));
    } catch (err) {
      return Promise.resolve(refusedResult(object, toFault(err)));
    }
  }

  /** The common case: a live object that holds its keys, and of which nothing is remembered. */
  private needsNothing(object: T): boolean {
    const { memory, book, settings } = this;
    const metadata = (object as T | null | undefined)?.metadata;
    if (!metadata?.uid || !metadata.name || metadata.deletionTimestamp) return false;
    if (!Array.isArray(finalizersOf(object)) || book.unknown.length > 0) return false;
    if (settings.api && !resourceOf(object, settings.resource)) return false;
    return !memory.knows(metadata.uid) && !this.mutex.isBusy(metadata.uid) && isSteady(book, object);
  }

  private enqueue(object: T, options: FinalizeOptions): Promise<FinalizeResult<T>> {
    const ref = this.identify(object);
    // A detached object may have no uid, and before its creation not even a name.
    const id = ref.uid || (ref.name && `${ref.kind}/${ref.namespace ?? ''}/${ref.name}`);
    if (isTerminating(object)) this.memory.sawTerminating(ref);
    const work = (): Promise<FinalizeResult<T>> =>
      this.work(object, this.memory.recall(id) ?? new ObjectMemory(id, ref), options);
    return id ? this.mutex.run(id, options.signal, work) : work();
  }

  private async work(object: T, known: ObjectMemory, options: FinalizeOptions): Promise<FinalizeResult<T>> {
    const { book, memory, settings } = this;
    const { signal } = options;
    const ended = memory.endOf(known.ref);
    if (ended && !isTerminating(object)) return lastKnownResult(object, ended, known);
    if (stateOf(book, object) === 'finalized')
      return memory.remember(known, quietResult(object, 'finalized'));
    if (signal?.aborted) throw abortedBy(signal);

    const { api, name: fieldManager } = settings;
    const pass = new Pass(object, {
      book,
      signal,
      store: api ? new ClusterStore<T>(api, known.ref, { fieldManager, signal }) : new DetachedStore<T>(),
      detached: !api,
      memory: known,
      announcer: this.announcer,
      describe: this.describe,
      outdatedDelayMs: memory.migrationDelay(known.id),
      liveOnly: options[LIVE_ONLY] === true,
    });
    await pass.run();
    if (pass.revived) memory.revive(known.ref);
    if (pass.migrated) memory.migrated(known.id);
    const result = pass.handedOver
      ? lastKnownResult(pass.object, 'finalizing', known)
      : await report(pass, settings);
    // A terminating copy may have come in while this call was at work on a live one.
    const overtaken = result.state === 'live' && memory.endOf(known.ref);
    if (!overtaken) return memory.remember(known, result);
    const { proceed, requeue, requeueAfterMs, state } = lastKnownResult(result.object, overtaken, known);
    return memory.remember(known, { ...result, proceed, requeue, requeueAfterMs, state });
  }

  private identify(object: T): ObjectRef {
    const { api, resource } = this.settings;
    if (api) return identify(object, resource);
    const problem = shapeProblem(object);
    if (problem) throw new Fault('INVALID_OBJECT', problem);
    return refTo(resourceOf(object, resource) ?? { apiVersion: '', kind: object.kind ?? '' }, object);
  }
}

function assertOptions(options: FinalizeOptions): void {
  const isSignal = (value: unknown): boolean =>
    typeof (value as Partial<AbortSignal> | null)?.addEventListener === 'function';
  if (options.signal === undefined ? !isSignal(options) : isSignal(options.signal)) return;
  throw new Fault('INVALID_OPTION', 'finalize: pass an AbortSignal as { signal: controller.signal }.');
}
