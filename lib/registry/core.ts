// Where a `finalize` call starts. Read on in sync/sync.ts (the order of the steps) and plan/plan.ts (what they are).
import { type Fault, toFault } from '../base/fault';
import { type Host, hostOf, hosts } from '../base/host';
import { resourceOf } from '../base/identity';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { isError } from '../base/text';
import { type Caller, type Services, servicesFor } from './call';
import { LoopGuest } from './guest';
import { Registrations } from './keys/registrations';
import { applyingTo, type Description, nestingOf } from './nesting';
import { type RegistryOptions, signalOf } from './options';
import { eitherPause, type PauseCheck, toPauseCheck } from './pause';
import { isSteady } from './plan/plan';
import { toldError } from './results/failures';
import { postponedResult, quietResult } from './results/result';
import { Turns } from './turns';
import type { FinalizeResult } from './types';

export class RegistryCore implements Description {
  registrations = new Registrations();
  inUse = false;
  calledOutsideApply = false;
  readonly pause: PauseCheck | undefined;
  private readonly services: Services;
  private readonly guest: LoopGuest;
  private readonly turns: Turns;

  constructor(options: RegistryOptions) {
    this.services = servicesFor(options);
    this.pause = options.pause && toPauseCheck(options.pause, this.services.describe);
    this.guest = new LoopGuest(this.services, this);
    this.turns = new Turns(this.services, this.guest);
  }

  /** Never rejects. */
  finalize<T extends KubeObject>(
    object: T,
    options?: { signal?: AbortSignal | undefined },
  ): Promise<FinalizeResult<T>> {
    let host: Host | undefined;
    try {
      host = hostOf(object);
      const nesting = nestingOf(object);
      nesting?.introduce(this);
      if (nesting?.probe) return Promise.resolve(postponedResult(object));
      this.inUse = true;
      const applying = applyingTo(object);
      if (applying) applying.calledRegistry(this);
      else this.calledOutsideApply = true;
      if (host) this.guest.join(host);

      // A call for another object, as for a child, stops with the loop too.
      const loop = host ?? hosts.current();
      const own = signalOf(options);
      const doubted = nesting?.doubted === true;
      const mayBeQuick = !doubted && host?.departure !== 'deleted' && !own?.aborted && !loop?.signal?.aborted;
      if (mayBeQuick && this.needsNothing(object)) {
        const result = quietResult(object, 'live');
        if (host) this.guest.noteResult(host, result);
        return Promise.resolve(result);
      }
      if (host?.departure === 'deleted' && !isTerminating(object))
        return Promise.resolve(quietResult(object, 'gone'));
      // Work that a reconcile left behind must not keep its loop from stopping.
      if (host?.phase === 'stopping' && !host.reconciling && !host.signal?.aborted)
        return Promise.resolve(postponedResult(object));

      const caller: Caller = {
        registrations: this.registrations,
        host,
        signals: [...new Set([own, loop?.signal])].filter((signal) => signal !== undefined),
        pause: eitherPause(nesting?.pause(), this.pause),
        nested: nesting?.keys(),
        liveOnly: nesting?.liveOnly === true,
      };
      const result = this.turns.take({ object, given: object, asked: true, doubted }, caller);
      // The reconcile may not await it.
      loop?.track(result);
      return result;
    } catch (err) {
      return Promise.resolve({ ...postponedResult(object), err: this.refuse(toFault(err), object, host) });
    }
  }

  refuse(
    fault: Fault,
    object: KubeObject | null | undefined,
    host: Host | undefined,
  ): ReturnType<typeof toldError> {
    this.services.failures.tellLasting([fault], object, host);
    return toldError([fault]);
  }

  tell(err: unknown, object: KubeObject): void {
    this.services.failures.tell(
      isError(err) ? err : new Error('`apply` failed', { cause: err }),
      object,
      undefined,
    );
  }

  /** The common case: a live object that holds its keys, and of which nothing is remembered. */
  private needsNothing(object: KubeObject | null | undefined): boolean {
    const { registrations } = this;
    const { memory, mutex, stragglers, api, options } = this.services;
    const uid = object?.metadata?.uid;
    if (!uid || !object.metadata?.name || isTerminating(object)) return false;
    if (!Array.isArray(finalizersOf(object)) || registrations.unknown.length > 0) return false;
    if (api && !resourceOf(object, options.resource)) return false;
    if (memory.predatesRelease(uid, object)) return false;
    return (
      !memory.knows(uid) && !mutex.isBusy(uid) && !stragglers.has(uid) && isSteady(registrations, object)
    );
  }
}
