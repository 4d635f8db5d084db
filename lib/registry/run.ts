// One `finalize` call on an object that needs work. plan/plan.ts says what is to be done; this does it, in order.
import { abortedBy, Fault, isFault, toFault } from '../base/fault';
import { shareLargeFields } from '../base/large';
import { describeRef, isTerminating, type KubeObject } from '../base/object';
import { SlotClaims } from './handlers/claims';
import { Handlers } from './handlers/handlers';
import { DueKeys } from './pacing/due';
import { NO_OBSTACLES, noteObstacles } from './pacing/obstacles';
import { Pause } from './pacing/pause';
import { REQUESTS } from './pacing/schedule';
import { Settler } from './pacing/settle';
import { changesObject, makePlan, type Plan, stateOf } from './plan/plan';
import { Reporter } from './results/reporter';
import { soonestOf, type Summary } from './results/result';
import { describeUnfinished } from './results/unfinished';
import type { Call } from './services';

export class Run<T extends KubeObject> {
  /** The plan for `object`, the newest whole copy. */
  private plan: Plan;
  /** What went wrong that is no handler's fault. */
  private fault: Fault | undefined;
  /** A removal by `unmatched: 'drop'` has lost every race, so this call goes on without it. */
  private keepDropped = false;
  private obstacles = NO_OBSTACLES;
  private readonly changes = {
    added: [] as string[],
    removed: [] as string[],
    recorded: false,
    status: false,
  };
  // A handler passes three gates, in this order: it is due, it has a slot, and `pause` permits it.
  private readonly due: DueKeys;
  private readonly claims: SlotClaims<T>;
  private readonly pause: Pause;
  private readonly handlers: Handlers<T>;
  private readonly settler: Settler;
  private readonly reporter: Reporter<T>;

  /** `copy` is `given` for the caller's, `fresh` for the server's, and `aged` for the server's after a long wait. */
  constructor(
    private object: T,
    private readonly call: Call<T>,
    private copy: 'given' | 'fresh' | 'aged' | 'gone' = 'given',
  ) {
    call.known.saw(object);
    call.known.schedule.startCountdown();
    this.due = new DueKeys(call, object);
    this.claims = new SlotClaims(call);
    this.handlers = new Handlers(call);
    this.pause = new Pause(call, this.handlers.isRunning);
    this.settler = new Settler(call, this.due, call.store.storesAtOnce);
    this.reporter = new Reporter(call);
    this.plan = this.replan();
  }

  /** Never rejects. */
  async toEnd(): Promise<Summary<T>> {
    const { handlers } = this;
    for (;;) {
      try {
        await this.advance();
      } catch (err) {
        this.failed(toFault(err));
      }
      this.claims.tidy();
      if (handlers.idle) break;
      // While a slow handler runs, the other keys are still served.
      if (handlers.onlySlow) await this.restBesideSlowHandlers();
      // Handlers that start together end together, so that their keys share one patch.
      while (handlers.anyPrompt) await handlers.nextChange();
      this.allowReruns();
      // A key that gets its slot only now must not run on the copy from before the wait.
      if (this.claims.queued.size > 0) this.ageCopy();
    }
    if (this.hasSomethingToSay()) await this.report();
    return this.summary();
  }

  /** Takes step after step, each on the newest copy, until handlers have started or nothing is left. */
  private async advance(): Promise<void> {
    const { registrations, store, signal, known } = this.call;
    const { handlers, claims, pause } = this;
    claims.queued.clear();
    this.settleEndedHandlers();
    while (this.copy !== 'gone' && !this.handedOver) {
      if (signal?.aborted) throw abortedBy(signal);
      if (known.schedule.throttled) throw known.schedule.throttled;
      if (known.failedUpdate && this.call.paced && !known.schedule.isDue(REQUESTS)) throw known.failedUpdate;
      const { plan, object } = this;
      // A paused object wants no slot, until `pause` has been asked again.
      const due = handlers.mayStart && !known.paused ? this.due.of(plan) : [];
      const ready = claims.take(
        due.filter(({ key }) => !handlers.isRunning(key)),
        !handlers.idle,
      );
      const asksPause = pause.mustBeAsked(object, plan, ready.length > 0);
      const unstoredStatus = this.settler.nextStatus();
      const sharesHandlersPatch = ready.length > 0 && plan.canShareHandlersPatch;
      // On a terminating object the fault waits for the read, so that it can be reported there.
      if (registrations.unknown[0] && (this.copy !== 'given' || !isTerminating(object)))
        throw registrations.unknown[0];

      if (this.mustRead(ready.length > 0 || asksPause)) this.see(await store.read(object));
      else if (unstoredStatus) await this.writeStatus(unstoredStatus);
      else if (asksPause) this.askPause();
      else if (changesObject(plan) && !sharesHandlersPatch) {
        if (!this.mayAddKeys()) return;
        await this.writeKeys();
      } else {
        if (!pause.concerns(plan, ready.length > 0)) pause.lift();
        for (const { key } of ready) this.due.ran.add(key);
        handlers.start(ready, object, claims);
        return;
      }
    }
  }

  /** No handler runs, and no key goes, on the word of a copy that may be stale. */
  private mustRead(aboutToDestroy: boolean): boolean {
    const { plan, copy } = this;
    if (copy === 'fresh') return false;
    if (aboutToDestroy || this.due.needsLook(plan)) return true;
    if (copy === 'aged') return false;
    return isTerminating(this.object)
      ? changesObject(plan) || this.call.registrations.unknown.length > 0
      : plan.needsExactVersion;
  }

  private ageCopy(): void {
    if (this.copy === 'fresh') this.copy = 'aged';
  }

  private askPause(): void {
    this.pause.ask(this.object);
    this.replan();
  }

  /** Returns when a slow handler ends, another key falls due or gets a slot, or the object changes. */
  private async restBesideSlowHandlers(): Promise<void> {
    const { handlers, due, claims } = this;
    const { schedule } = this.call.known;
    if (this.hasSomethingToSay()) await this.report();
    // Part of each delay has passed while the handlers turned slow.
    schedule.startCountdown();
    const summary = this.summary();
    const idleKeys = summary.keys.filter(({ key }) => !handlers.isRunning(key));
    const keys = summary.keys.map((one) => {
      const turnMs = idleKeys.includes(one) && due.ran.has(one.key) && handlers.untilNextTurnMs(one.key);
      return turnMs ? { ...one, delayMs: turnMs } : one;
    });
    // Where no handler can start, a key would stay due, and the timer would spin.
    const open = summary.state !== 'gone' && !summary.handedOver && handlers.mayStart;
    // On a live object any change may need a key, or be the deletion.
    const heedsChanges = summary.state === 'live' || idleKeys.length > 0 || this.plan.undecided.length > 0;
    const stuck = claims.stuck();
    await handlers.rest(
      open ? soonestOf({ ...summary, keys }) : undefined,
      (notified) =>
        open &&
        (claims.hasTurn() ||
          claims.stuck() > stuck ||
          (heedsChanges && due.noticesChange(this.plan, notified))),
    );
    schedule.startCountdown();
    due.rested();
    this.pause.expire();
    this.ageCopy();
    [this.fault, this.keepDropped, this.obstacles] = [undefined, false, NO_OBSTACLES];
    this.replan();
  }

  /** Beside a slow handler, the keys that have had their run may go again. They then need a new read. */
  private allowReruns(): void {
    const { handlers, due } = this;
    for (const key of due.ran) {
      if (handlers.isRunning(key) || handlers.untilNextTurnMs(key) > 0) continue;
      due.allowRerun(key);
      this.ageCopy();
    }
  }

  /** A key is finished if its handler succeeded or is given up. The next plan then removes it. */
  private settleEndedHandlers(): void {
    // What a handler did for the live object may have been provisioned again before the deletion.
    const ended = this.handlers
      .takeEnded()
      .filter(({ given }) => isTerminating(given) === isTerminating(this.object));
    if (ended.length === 0 || this.call.signal?.aborted) return;
    for (const run of ended) this.settler.handlerEnded(run);
    this.pause.expire();
    // Someone may have paused the object while the handlers ran.
    if (this.call.pause) this.ageCopy();
    this.replan();
  }

  /** A handler's status is stored before its key goes. If that is refused, the key stays. */
  private async writeStatus(key: string): Promise<void> {
    const ofKey = this.call.known.of(key);
    try {
      const written = await this.call.store.writeStatus(this.object, ofKey.unstoredStatus.flat());
      this.changes.status ||= written.changed;
      ofKey.dropUnstoredStatus();
      this.see(written.object);
    } catch (err) {
      if (isFault(err, 'ABORTED') || isFault(err, 'THROTTLED')) throw err;
      this.settler.statusRefused(key, toFault(err), this.object);
      this.replan();
    }
  }

  /** False, with the call failed, if someone keeps removing the keys that the plan adds. */
  private mayAddKeys(): boolean {
    const { memory, known } = this.call;
    const backoff = memory.rewrites.additionDelay(known.ref, this.plan.add);
    if (backoff) this.failed(backoff.fault, backoff.delayMs);
    return !backoff;
  }

  private async writeKeys(): Promise<void> {
    const planFor = (copy: T): Plan => {
      if (copy !== this.object) this.see(copy);
      if (this.pause.mustBeAsked(copy, this.plan, false)) this.askPause();
      this.reporter.beforeWrite(this.plan);
      return this.plan;
    };
    try {
      this.see(await this.call.store.writeKeys(this.object, planFor, (plan) => this.stored(plan)));
    } catch (err) {
      // A drop loses to any other write. That must not stop the keys that do not depend on it.
      if (!isFault(err, 'CONFLICT') || !this.plan.needsExactVersion || !isTerminating(this.object)) throw err;
      this.keepDropped = true;
      this.replan();
      this.fault = err;
      this.settler.requestFailed(err, [], this.object);
    }
  }

  private stored(plan: Plan): void {
    const { changes } = this;
    const { memory, known, store } = this.call;
    changes.added.push(...plan.add);
    changes.removed.push(...plan.remove);
    changes.recorded ||= plan.records.size > 0;
    this.reporter.afterWrite(plan);
    if (plan.leaving.length > 0) memory.rewrites.forget(known.id);
    if (plan.add.length > 0 && store.storesAtOnce) memory.rewrites.added(known.id, plan.add);
    if (plan.outdated.some((name) => plan.remove.includes(name))) memory.rewrites.migrated(known.id);
  }

  /** Takes in a copy from the server, or the fact that there is none, and plans again. */
  private see(copy: T | undefined): void {
    const { known, memory } = this.call;
    this.copy = copy ? 'fresh' : 'gone';
    this.settler.mayHaveVanished = false;
    this.due.saw(copy ?? this.object);
    if (!copy || copy === this.object) return;
    const revived = isTerminating(this.object) && !isTerminating(copy);
    this.object = shareLargeFields(copy, this.object);
    if (known.saw(copy)) {
      this.due.ran.clear();
      this.settler.startAfresh();
      this.obstacles = NO_OBSTACLES;
    }
    this.replan();
    if (!revived) return;
    memory.revive(known.ref);
    const fix = 'Delete it on the server; do not set deletionTimestamp by hand';
    const message = `This copy of ${describeRef(known.ref)} is terminating, but the server's is not. ${fix}.`;
    throw new Fault('INVALID_OBJECT', message);
  }

  private failed(fault: Fault, floorMs?: number): void {
    this.fault = fault;
    // A place in line would bring the next call ahead of the backoff.
    this.claims.queued.clear();
    this.settler.requestFailed(fault, this.plan.leaving, this.object, floorMs);
    this.replan();
  }

  private hasSomethingToSay(): boolean {
    if (this.copy === 'gone' || this.handedOver) return false;
    return this.fault !== undefined || !this.reporter.hasNothingToSay(this.plan, this.object);
  }

  /** Explains the unfinished keys on the object. The reply is a newer copy like any other. */
  private async report(): Promise<void> {
    const { settler, reporter } = this;
    this.noteObstacles();
    const written = await reporter.explain(this.summary(), {
      serverAnswered: this.copy !== 'given',
      mayHaveVanished: settler.mayHaveVanished,
    });
    settler.mayHaveVanished = false;
    this.changes.status ||= written.statusUpdated;
    // After our own last removal, a missing object is to be expected.
    if (written.object !== this.object && (written.object || this.summary().state !== 'finalized')) {
      try {
        this.see(written.object);
      } catch (err) {
        this.failed(toFault(err));
      }
      if (written.object) this.noteObstacles();
    }
    reporter.announce(this.summary(), this.plan);
  }

  private noteObstacles(): void {
    const { object, plan, handlers } = this;
    const situation = { object, plan, failed: this.fault !== undefined, isRunning: handlers.isRunning };
    this.obstacles = noteObstacles(this.call, this.due, situation, this.obstacles);
  }

  /** An outer wrapper's call has found the object terminating. The wrapper will call its inner ones first. */
  private get handedOver(): boolean {
    return this.call.liveOnly && isTerminating(this.object);
  }

  private replan(): Plan {
    const { registrations, known, memory } = this.call;
    const keepKeys = !this.pause.permits(this.object);
    return (this.plan = makePlan(registrations, this.object, {
      finished: keepKeys ? this.pause.succeeded() : known.finished,
      seen: known.seen,
      keepOutdated: memory.rewrites.migrationDelay(known.id) > 0,
      keepDropped: this.keepDropped,
      keepKeys,
    }));
  }

  private summary(): Summary<T> {
    const { object, plan, changes, call, due, handlers, claims, obstacles, handedOver } = this;
    const { registrations, memory, known } = call;
    const own = this.copy === 'gone' ? 'gone' : stateOf(registrations, object);
    const fault = own === 'gone' ? undefined : this.fault;
    const standing = { object, plan, due, handlers, claims, obstacles, paused: this.pause.reason, fault };
    const migrationMs = plan.outdated.length > 0 ? memory.rewrites.migrationDelay(known.id) : 0;
    return {
      object,
      // A terminating copy may have come in while this call was at work on a live one.
      state: (own === 'live' && memory.endOf(known.ref)) || own,
      handedOver,
      keys: own === 'gone' ? [] : describeUnfinished(call, standing),
      faults: !fault ? [] : registrations.unknown.includes(fault) ? registrations.unknown : [fault],
      delayMs: fault ? this.settler.retryInMs(fault) : migrationMs || undefined,
      added: [...new Set(changes.added)],
      removed: [...new Set(changes.removed)],
      updated: changes.added.length + changes.removed.length > 0 || changes.recorded,
      statusUpdated: changes.status,
      stored: call.store.storesAtOnce,
      holdsItsKeys: plan.add.length === 0,
    };
  }
}
