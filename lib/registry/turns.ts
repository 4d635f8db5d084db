// The work on one object comes in turns, one at a time. A call takes one. Under a loop, the registry takes another
// by itself whenever a handler answers or a slot comes free.
import { AsyncResource } from 'node:async_hooks';
import { abortedBy, toFault } from '../base/fault';
import { hosts } from '../base/host';
import { identify, identifyDetached } from '../base/identity';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { following } from '../base/time';
import type { Call, Caller, Services } from './call';
import { runDirectly } from './direct';
import type { LoopGuest } from './guest';
import { stateOf } from './plan/plan';
import { toldError } from './results/failures';
import { conclude } from './results/report';
import { lastKnownResult, postponedResult, quietResult } from './results/result';
import { versionOf } from './state/fingerprint';
import { ObjectState } from './state/object';
import { OverdueCheck } from './state/overdue';
import { ClusterStore } from './stores/cluster';
import { DetachedStore } from './stores/detached';
import { noteEnqueues, promptIfNothingIsDue } from './sync/due';
import { Sync, type SyncInput } from './sync/sync';
import type { FinalizeResult } from './types';

export class Turns {
  private readonly overdue: OverdueCheck | undefined;

  constructor(
    private readonly services: Services,
    private readonly guest: LoopGuest,
  ) {
    this.overdue = services.api && new OverdueCheck(services.api, services.memory);
  }

  /** `listener` is what started a turn that nobody asked for. Never rejects. */
  async take<T extends KubeObject>(
    input: SyncInput<T>,
    caller: Caller,
    listener?: () => void,
  ): Promise<FinalizeResult<T>> {
    const { services } = this;
    const { api, options, memory, mutex, failures } = services;
    const { host, signals, registrations } = caller;
    const both = signals.length > 1 ? following(...signals) : undefined;
    const signal = both?.controller.signal ?? signals[0];
    let result: FinalizeResult<T>;
    try {
      const ref = (api ? identify : identifyDetached)(input.object, options.resource);
      const id = ref.uid || (ref.name && `${ref.kind}/${ref.namespace ?? ''}/${ref.name}`);
      if (input.asked && isTerminating(input.object)) memory.noteDeleted(ref.uid, versionOf(input.object));
      // A turn that nobody asked for goes ahead even after an abort, to give back its slot.
      if (input.asked && signal?.aborted) throw abortedBy(signal);
      if (id) await mutex.enter(id, input.asked ? signal : undefined);
      try {
        // A call may have come first, and dealt with the progress.
        if (listener && memory.peek(id)?.onProgress !== listener) return postponedResult(input.object);
        const state = memory.take(id) ?? new ObjectState(id, ref, registrations.nameSet);
        const call = { ...caller, services, state, signal, goesOn: host !== undefined && api !== undefined };
        const listenerBefore = begin(call, input.asked);
        result = await this.advance(input, call).catch((err: unknown) => {
          // Only a bug comes here. It must not keep a slot for ever.
          memory.forget(state, false);
          throw err;
        });
        this.end(call, result, call.goesOn ? () => this.resumer(input, result, call) : () => listenerBefore);
      } finally {
        if (id) mutex.leave(id);
      }
    } catch (err) {
      const fault = toFault(err);
      failures.tellLasting([fault], input.object, host);
      result = { ...postponedResult(input.object), err: toldError([fault]) };
    } finally {
      both?.detach();
    }
    if (host) this.guest.noteResult(host, result);
    if (result.object === input.object) return result;
    // The caller may pass the newer copy on to another registry.
    const carried = host ?? hosts.on(input.object);
    return carried ? { ...result, object: hosts.attach(result.object, carried.sealed) } : result;
  }

  private async advance<T extends KubeObject>(input: SyncInput<T>, call: Call): Promise<FinalizeResult<T>> {
    const { object, asked } = input;
    const { state, host, services, registrations, nested } = call;
    const { api, memory, options } = services;
    const { uid } = state.ref;
    if (host?.departure === 'deleted') {
      const repairs = api && isTerminating(object) && !isTerminating(host.object);
      const repair = repairs ? this.guest.repairFor(api, host, object, call) : undefined;
      return repair ? repair.run(object, call, asked) : quietResult(object, 'gone');
    }
    const mayCatchUp =
      registrations.catchesUp && nested?.later.some((name) => finalizersOf(object).includes(name));
    if (stateOf(registrations, object) === 'finalized' && !mayCatchUp && !state.inFlight)
      return quietResult(object, 'finalized');
    const live = !isTerminating(object);
    const holdsKeys = stateOf(registrations, object) === 'finalizing';
    const doubted = live
      ? input.doubted || memory.wasDeleted(uid)
      : !!api && holdsKeys && memory.hasEnded(uid);
    // A detached registry has nobody to ask.
    const end = asked ? memory.recentEnd(uid, versionOf(object), !api) : undefined;
    if (live && end === 'finalizing') return lastKnownResult(object, state);
    // Under a loop, the events of our own writes come after the work is over.
    if (end && end !== 'finalizing' && (live || call.goesOn) && !state.inFlight)
      return quietResult(object, end);

    const store = api ? new ClusterStore<T>(api, call) : new DetachedStore<T>(options);
    const sync = new Sync({ ...input, doubted }, call, store);
    const result = call.goesOn ? await sync.advance().then(() => conclude(sync)) : await runDirectly(sync);
    if (result.state === 'gone' || result.state === 'finalized')
      memory.noteEnd(uid, result.state, versionOf(result.object));
    return result;
  }

  /** Keeps the state if it is still needed. `listen` gives whoever is to hear of its handlers and slots. */
  private end(
    { state, services: { memory, api } }: Call,
    result: FinalizeResult<KubeObject>,
    listen: () => (() => void) | undefined,
  ): void {
    if (result.state === 'gone' || (result.state === 'finalized' && !state.inFlight)) {
      memory.forget(state, true);
      this.overdue?.stopIfIdle();
      return;
    }
    // The caller of a detached registry may fail to store a handler's status, so its success counts only for this call.
    for (const key of api ? [] : state.keys.values()) if (key.finished) key.startAfresh();
    state.onProgress = state.inFlight || state.progressed ? listen() : undefined;
    if (!state.onProgress) for (const key of state.keys.values()) key.leaveLine();
    if (result.requeue || state.onProgress || state.some(({ reason }) => reason !== undefined))
      memory.keep(state);
    state.requeueAfterMs = result.requeueAfterMs;
    if (!state.host && state.reported.length > 0) this.overdue?.expectCall(state, result.requeueAfterMs ?? 0);
    if (state.progressed) state.onProgress?.();
  }

  /** Takes one more turn, with the same signals and in the same async context, so that a trace stays whole. */
  private resumer<T extends KubeObject>(
    input: SyncInput<T>,
    last: FinalizeResult<T>,
    call: Call,
  ): () => void {
    const { host, registrations, signals, pause, nested, liveOnly } = call;
    // A repair's result has only the keys that are left.
    const object = host?.departure === 'deleted' ? input.object : last.object;
    const next = { object, given: input.given, asked: false, doubted: false };
    const resume = async (): Promise<void> => {
      // Slots are passed on synchronously, and a long line must not become a deep stack.
      await Promise.resolve();
      const { state } = await this.take(
        next,
        { registrations, host, signals, pause, nested, liveOnly },
        listener,
      );
      // The reconcile may be waiting to provision, or to go on to another registry's repair.
      if (state === 'live' || host?.departure === 'deleted') host?.requeue(0);
    };
    const context = new AsyncResource('kube-finalizers');
    let resumed = false;
    const listener = (): void => {
      if (!resumed) host?.track(context.runInAsyncScope(resume));
      resumed = true;
    };
    return listener;
  }
}

/** Gives the listener that the turn has taken the place of. */
function begin({ state, host, services }: Call, asked: boolean): (() => void) | undefined {
  const { onProgress } = state;
  state.onProgress = undefined;
  state.progressed = false;
  state.expectedAt = Infinity;
  if (!host && !services.options.paced) promptIfNothingIsDue(state);
  if (host && asked && host !== state.host) [state.host, state.enqueues] = [host, 0];
  noteEnqueues(state);
  return onProgress;
}
