// A registry's dealings with the loops that call it, other than the work on keys.
import { Fault, toFault } from '../base/fault';
import type { Guest, Host } from '../base/host';
import { identify } from '../base/identity';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import type { Api } from '../cluster/api';
import type { Call, Services } from './call';
import type { Registrations } from './keys/registrations';
import { duplicateKey } from './nesting';
import { lostKeys, NAME_IN_USE, PASSED, Repair } from './repair';
import type { ObjectState } from './state/object';
import { uidAt } from './stores/gone';
import type { FinalizeResult } from './types';

// Only the server's own event shows that a deletion did not wait. In a gap of the watch, anything may have happened.
const VANISHED = 'the object went before it was seen terminating';
const UNSEEN = 'the object left the watch while it held the key, and may have been deleted';
const STOPPED = 'the loop stopped before its cleanup had finished';
const NOT_CALLED = 'the reconcile did not call `finalize` for its last copy';

/** What the registry knows of one loop's object. */
interface Visit {
  /** The keys that it held when it was last seen live, and whether it has been seen terminating since. */
  held: readonly string[];
  terminating: boolean;
  repair?: Repair;
  /** Its lost keys have been reported, so it is too late for a repair. */
  released?: true;
}

export class LoopGuest implements Guest {
  private readonly visits = new WeakMap<Host, Visit>();

  constructor(
    private readonly services: Services,
    private readonly registry: { readonly registrations: Registrations },
  ) {}

  get keys(): Registrations {
    return this.registry.registrations;
  }

  /** Throws if two registries of the reconcile have a key in common. */
  join(host: Host): void {
    for (const other of host.join(this)) {
      if (other !== this)
        host.clash ??= duplicateKey(this.keys, other.keys, 'two registries in one reconcile');
    }
    if (host.clash) throw host.clash;
    // A handler outlasts its reconcile, and a registry that the next one makes would start it again beside it.
    for (const other of host.guests) {
      const key = other !== this && other.isAtWork(host) && duplicateKey(this.keys, other.keys, '')?.key;
      if (!key) continue;
      const fix = 'Make each registry and wrapper once, outside the reconcile';
      throw new Fault('DUPLICATE_KEY', `Another registry is still at work on ${key}. ${fix}.`, { key });
    }
  }

  isAtWork({ object }: Host): boolean {
    const { mutex, memory } = this.services;
    const uid = object.metadata?.uid ?? '';
    return mutex.isBusy(uid) || memory.peek(uid)?.inFlight === true;
  }

  /** So that the loop keeps our due times, whatever the reconcile makes of the result. */
  noteResult(host: Host, { object, state, requeueAfterMs }: FinalizeResult<KubeObject>): void {
    const visit = this.visit(host);
    if (state === 'live') visit.held = finalizersOf(object);
    // A repair's copy is only marked as terminating, and an object that went while it looked live says nothing new.
    if (host.departure !== 'deleted' && (state !== 'gone' || isTerminating(object)))
      visit.terminating = state !== 'live';
    if (requeueAfterMs !== undefined) host.requeue(requeueAfterMs);
  }

  /** For an object that the server deleted while it was live. */
  repairFor(api: Api, host: Host, last: KubeObject, call: Call): Repair | undefined {
    const visit = this.visit(host);
    if (visit.released) return undefined;
    return (visit.repair ??= new Repair(api, last, visit.held, call));
  }

  async release(host: Host): Promise<void> {
    const { mutex, memory } = this.services;
    const uid = host.object.metadata?.uid ?? '';
    const wentLive = host.departure !== undefined && !isTerminating(host.object);
    if (!wentLive && !memory.peek(uid) && !mutex.isBusy(uid)) return;
    await mutex.enter(uid, undefined);
    const state = memory.take(uid);
    let [forgets, gone] = [false, false];
    try {
      gone = await this.reportLostKeys(host, state);
      // A later loop may have taken the object over.
      forgets = gone || state?.host === host;
    } finally {
      if (state && forgets) memory.forget(state, gone);
      else if (state) memory.keep(state);
      mutex.leave(uid);
    }
  }

  /** Reports the keys that a live object has gone with. Gives whether the object is known to be gone. */
  private async reportLostKeys(host: Host, state: ObjectState | undefined): Promise<boolean> {
    const { api, announcer, options } = this.services;
    const { object: last, departure } = host;
    const visit = this.visit(host);
    if (!api || !departure) return false;
    const stopped = host.phase !== 'running';
    const cutShort = stopped ? STOPPED : host.replaced ? NAME_IN_USE : NOT_CALLED;
    visit.repair?.abandon(cutShort);
    const wasLive = !visit.terminating && !visit.repair && !visit.released && !isTerminating(last);
    const lost = wasLive ? lostKeys(this.keys.all, last, visit.held) : [];

    let why = finalizersOf(last).length > 0 ? `${PASSED}, and ${cutShort}` : PASSED;
    let gone = departure === 'deleted';
    const anyOwed = lost.length > 0 || state?.some(({ isOwed }) => isOwed);
    if (!gone && anyOwed && !stopped) {
      // It may only have left the informer's selector.
      const ref = identify(last, options.resource);
      const uid = await uidAt(api, ref, { signal: host.signal }).catch((err: unknown) =>
        Promise.reject(toFault(err)),
      );
      if (uid === ref.uid) return false;
      [gone, why] = [true, VANISHED];
    } else if (!gone) why = `${UNSEEN}, and ${STOPPED}`;
    for (const { key } of lost) announcer.skipped(identify(last, options.resource), key, why);
    visit.released = true;
    return gone;
  }

  private visit(host: Host): Visit {
    let visit = this.visits.get(host);
    if (!visit) this.visits.set(host, (visit = { held: [], terminating: false }));
    return visit;
  }
}
