// One `finalize` call on an object that needs work. plan.ts says what is to be done; this does it, in order.
import { abortedBy, Fault, isFault, toFault } from '../base/fault';
import { shareLargeFields } from '../base/large';
import { describeRef, isTerminating, type KubeObject } from '../base/object';
import { Admission } from './handlers/admission';
import { Handlers, type HandlerRun } from './handlers/handlers';
import { keyStates } from './results/key-states';
import { Pacer } from './pacing/pacer';
import { changesObject, makePlan, type Plan, stateOf } from './plan/plan';
import { Reporter } from './results/reporter';
import type { Outcome } from './results/result';
import type { Call } from './services';

export class Run<T extends KubeObject> {
  /** The plan for `object`, the newest whole copy. */
  private plan: Plan;
  /** `given`: the caller's copy. `fresh`: the server's. `aged`: the server's, before a long wait. */
  private copy: 'given' | 'fresh' | 'aged' | 'gone' = 'given';
  /** What went wrong that is no handler's fault. */
  private fault: Fault | undefined;
  /** A removal by `unmatched: 'drop'` has lost every race, so this call goes on without it. */
  private keepDropped = false;
  private readonly changes = {
    added: new Set<string>(),
    removed: new Set<string>(),
    recorded: false,
    status: false,
  };
  private readonly handlers: Handlers<T>;
  /** Says which handlers are due: each key has its own time, and someone else's change brings it forward. */
  private readonly pacer: Pacer<T>;
  /** Says which of those have a slot, and their turn in the loop. */
  private readonly admission: Admission<T>;
  private readonly reporter: Reporter<T>;

  constructor(
    private object: T,
    private readonly call: Call<T>,
  ) {
    this.handlers = new Handlers(call);
    this.pacer = new Pacer(call, this.handlers, object);
    this.admission = new Admission(call);
    this.reporter = new Reporter(call);
    this.plan = this.planFor(object);
  }

  /** Never rejects. */
  async toEnd(): Promise<Outcome<T>> {
    for (;;) {
      await this.advance().catch((err: unknown) => this.failed(toFault(err)));
      this.admission.releaseUnused();
      if (this.handlers.idle) break;
      await this.waitForHandlers();
    }
    await this.report();
    return this.outcome();
  }

  /** Takes step after step, each on the newest copy, until handlers have started or nothing is left. */
  private async advance(): Promise<void> {
    const { registrations, store, signal, known } = this.call;
    this.settle(this.handlers.takeEnded());
    while (this.copy !== 'gone' && !this.handedOver) {
      if (signal?.aborted) throw abortedBy(signal);
      if (known.schedule.throttled) throw known.schedule.throttled;
      const { plan, object } = this;
      const terminating = isTerminating(object);
      const ready = this.admission.admit(this.pacer.due(plan));
      const unstoredStatus = this.pacer.nextStatus();
      const sharesHandlersPatch = ready.length > 0 && plan.mayWait;
      // On a terminating object the fault waits for the read, so that it can be reported there.
      if (registrations.unknown[0] && (this.copy !== 'given' || !terminating)) throw registrations.unknown[0];

      if (this.mustRead(ready.length > 0)) this.see(await store.read(object));
      else if (unstoredStatus) await this.writeStatus(unstoredStatus);
      else if (changesObject(plan) && !sharesHandlersPatch) await this.writeKeys();
      else {
        this.pacer.starting(ready);
        this.handlers.start(ready, object, this.admission);
        return;
      }
    }
  }

  /** No handler runs, and no key goes, on the word of a copy that may be stale. */
  private mustRead(handlersReady: boolean): boolean {
    const { plan, copy } = this;
    if (copy === 'fresh') return false;
    if (handlersReady || this.pacer.pollIsDue(plan)) return true;
    if (copy === 'aged') return false;
    return isTerminating(this.object)
      ? changesObject(plan) || this.call.registrations.unknown.length > 0
      : plan.exact;
  }

  /**
   * Handlers that start together end together, so that their keys share one patch. A slow one is not waited
   * for: the call goes on round it, and comes back here.
   */
  private async waitForHandlers(): Promise<void> {
    if (this.handlers.onlySlow) {
      await this.report();
      await this.pacer.sleep(() => this.outcome(), this.plan);
      if (this.copy === 'fresh') this.copy = 'aged';
      [this.fault, this.keepDropped] = [undefined, false];
      this.plan = this.planFor(this.object);
    }
    await this.handlers.untilEndedOrSlow();
    if (this.pacer.allowReruns() && this.copy === 'fresh') this.copy = 'aged';
  }

  /** A key is finished if its handler succeeded or is given up. The next plan then removes it. */
  private settle(ended: readonly HandlerRun[]): void {
    // What a handler did for the live object may have been provisioned again before the deletion.
    const current = ended.filter(({ given }) => isTerminating(given) === isTerminating(this.object));
    if (current.length === 0 || this.call.signal?.aborted) return;
    this.pacer.settle(current);
    this.plan = this.planFor(this.object);
  }

  /** A handler's status is stored before its key goes. If that is refused, the key stays. */
  private async writeStatus(key: string): Promise<void> {
    const ofKey = this.call.known.of(key);
    try {
      const written = await this.call.store.writeStatus(this.object, ofKey.unstoredStatus.flat());
      this.changes.status ||= written.changed;
      ofKey.unstoredStatus = [];
      this.see(written.object);
    } catch (err) {
      if (isFault(err, 'ABORTED') || isFault(err, 'THROTTLED')) throw err;
      this.pacer.statusRefused(key, toFault(err));
      this.plan = this.planFor(this.object);
    }
  }

  private async writeKeys(): Promise<void> {
    const { changes, reporter } = this;
    const replan = (copy: T): Plan => {
      if (copy !== this.object) this.see(copy);
      reporter.beforeWrite(this.plan);
      return this.plan;
    };
    const onStored = (stored: Plan): void => {
      for (const key of stored.add) changes.added.add(key);
      for (const key of stored.remove) changes.removed.add(key);
      changes.recorded ||= stored.records.size > 0;
      reporter.afterWrite(stored);
      if (stored.outdated.some((name) => stored.remove.includes(name)))
        this.call.memory.migrated(this.call.known);
    };
    try {
      this.see(await this.call.store.writeKeys(this.object, replan, onStored));
    } catch (err) {
      // A drop loses to any other write. That must not stop the keys that do not depend on it.
      if (!isFault(err, 'CONFLICT') || !this.plan.exact || !isTerminating(this.object)) throw err;
      this.keepDropped = true;
      this.plan = this.planFor(this.object);
      this.fault = err;
      this.pacer.callFailed(err, []);
    }
  }

  /** Takes in a copy from the server, or the news that there is none, and plans again. */
  private see(copy: T | undefined): void {
    this.copy = copy ? 'fresh' : 'gone';
    this.pacer.heardFromServer();
    if (!copy || copy === this.object) return;
    const revived = isTerminating(this.object) && !isTerminating(copy);
    this.object = shareLargeFields(copy, this.object);
    this.pacer.saw(copy);
    this.plan = this.planFor(copy);
    if (!revived) return;
    this.call.memory.revive(this.call.known.ref);
    const fix = 'Delete it on the server; do not set deletionTimestamp by hand';
    const subject = describeRef(this.call.known.ref);
    throw new Fault(
      'INVALID_OBJECT',
      `This copy of ${subject} is terminating, but the server's is not. ${fix}.`,
    );
  }

  private failed(fault: Fault): void {
    this.fault = fault;
    this.pacer.callFailed(fault, this.plan.leaving);
    this.plan = this.planFor(this.object);
  }

  /** Explains the unfinished keys on the object. The reply is a newer copy like any other. */
  private async report(): Promise<void> {
    if (this.copy === 'gone' || this.handedOver) return;
    if (!this.fault && this.reporter.hasNothingToSay(this.plan, this.object)) return;
    this.pacer.noteObstacles(this.plan, this.fault);
    const heard = this.copy !== 'given';
    const written = await this.reporter.explain(this.outcome(), {
      heard,
      mayHaveVanished: this.pacer.mayHaveVanished,
    });
    this.pacer.mayHaveVanished = false;
    this.changes.status ||= written.statusUpdated;
    // After our own last removal a missing object is no news.
    if (written.object !== this.object && (written.object || this.outcome().state !== 'finalized')) {
      this.see(written.object);
      if (written.object) this.pacer.noteObstacles(this.plan, this.fault);
    }
    this.reporter.announce(this.outcome());
  }

  /** An outer wrapper's call has found the object terminating. The wrapper will call its inner ones first. */
  private get handedOver(): boolean {
    return this.call.liveOnly && isTerminating(this.object);
  }

  private planFor(object: T): Plan {
    const { registrations, known, memory } = this.call;
    return makePlan(registrations, object, {
      finished: known.finished,
      seen: known.seen,
      keepOutdated: memory.migrationDelay(known) > 0,
      keepDropped: this.keepDropped,
    });
  }

  private outcome(): Outcome<T> {
    const { object, plan, changes, call, pacer, handlers, admission } = this;
    const own = this.copy === 'gone' ? 'gone' : stateOf(call.registrations, object);
    // A terminating copy may have come in while this call was at work on a live one.
    const state = (own === 'live' && call.memory.endOf(call.known.ref)) || own;
    const { fault, handedOver } = this;
    const keys = own === 'gone' ? [] : keyStates(call, object, plan, { pacer, handlers, admission }, fault);
    return {
      object,
      state,
      handedOver,
      keys,
      ...pacer.callState(plan, own === 'gone' ? undefined : fault),
      added: [...changes.added],
      removed: [...changes.removed],
      updated: changes.added.size + changes.removed.size > 0 || changes.recorded,
      statusUpdated: changes.status,
      stored: call.store.storesAtOnce,
      holdsItsKeys: plan.add.length === 0,
    };
  }
}
