// Which of the plan's handlers may run now, and what each outcome does to the object's schedule.
import type { Fault } from '../../base/fault';
import type { Job } from '../../base/job';
import { graceEndsAt, isTerminating, type KubeObject } from '../../base/object';
import { backoffMs, MAX_TIMER_MS } from '../../base/time';
import { WAIT_MS } from '../handlers/answer';
import type { HandlerRun, Handlers } from '../handlers/handlers';
import type { Reason } from '../results/key-states';
import { type Fingerprint, fingerprintOf, isNoNewer, newsBetween } from './news';
import type { Plan } from '../plan/plan';
import { failedReason, reasonFor } from '../results/reasons';
import type { Registration } from '../keys/registration';
import { type Outcome, soonestOf } from '../results/result';
import { type Call, ownJob } from '../services';

/** The schedule's name for what is no one key's: a read or a write that failed. */
const CALL = '';
const MAX_UNSTORED_RUNS = 32;

export class Pacer<T extends KubeObject> {
  /** What stops a key although its handler has not run: a broken `when`, or an earlier run that goes on. */
  readonly obstacles = new Map<string, Reason>();
  /** A handler has failed in a new way since the server was last heard from, perhaps as the object vanished. */
  mayHaveVanished = false;
  private readonly job: Job | undefined;
  /** A direct call at which nothing is due runs every handler. */
  private early: boolean;
  private runsAll = false;
  private woken = false;
  private fingerprint: Fingerprint | undefined;
  /** Keys whose handlers have had their run. */
  private readonly ran = new Set<string>();
  private readonly statusDue = new Set<string>();

  constructor(
    private readonly call: Call<T>,
    private readonly handlers: Handlers<T>,
    private object: T,
  ) {
    this.job = ownJob(call);
    this.saw(object);
    const { known } = call;
    known.schedule.age();
    this.early = !this.job && !call.paced && !known.schedule.anyDue();
    if (!known.keepFinished) known.finished.clear();
    known.keepFinished = false;
    for (const key of known.finished) this.statusDue.add(key);
  }

  /** The handlers whose time has come. */
  due(plan: Plan): Registration[] {
    const { known } = this.call;
    // Decided before the first handler starts, on the newest copy: a key with no due time yet is due.
    if (this.ran.size === 0)
      this.runsAll = this.early && plan.run.every(({ key }) => known.schedule.has(key));
    if (!this.startsHandlers) return [];
    return plan.run.filter(({ key }) => {
      if (this.ran.has(key) || this.handlers.isRunning(key)) return false;
      return !known.peek(key)?.last || this.isDue(key) || this.hasNews(key);
    });
  }

  /** Whether a key that only a change can unblock is due for a look at the server's copy. */
  pollIsDue(plan: Plan): boolean {
    if (this.woken) return true;
    const polled = [...plan.blocked.filter(({ external }) => external), ...plan.undecided];
    return isTerminating(this.object) && polled.some(({ registration }) => this.isDue(registration.key));
  }

  starting(registrations: readonly Registration[]): void {
    const { known } = this.call;
    for (const { key } of registrations) {
      this.ran.add(key);
      if (known.terminating) known.seen.started.add(key);
    }
  }

  saw(object: T): void {
    [this.object, this.fingerprint] = [object, undefined];
    if (!this.call.known.saw(object)) return;
    this.ran.clear();
    this.statusDue.clear();
    this.obstacles.clear();
  }

  heardFromServer(): void {
    this.mayHaveVanished = this.woken = false;
  }

  /** Marks each key as finished, or sets its next due time. Keys that were shown one copy share its fingerprint. */
  settle(runs: readonly HandlerRun[]): void {
    const shown = new Map<KubeObject, Fingerprint>();
    for (const run of runs) {
      const { registration, given } = run;
      this.settleOne(run);
      const memory = this.call.known.of(registration.key);
      if (memory.last && !shown.has(given))
        shown.set(given, fingerprintOf(given, this.call.registrations.nameSet));
      memory.seen = memory.last && shown.get(given);
    }
  }

  private settleOne({ registration, given, enqueued, ending, endedAt, status }: HandlerRun): void {
    const { known, describe, store } = this.call;
    const { key, giveUpAfterMs = Infinity, giveUpOn } = registration;
    const memory = known.of(key);
    const reason = reasonFor(ending, registration, describe);
    if (reason?.reason === 'failed' && reason.message !== memory.last?.message) this.mayHaveVanished = true;
    Object.assign(memory, { last: reason, enqueued, tried: true });

    // NaN on a live object, which has no deadline.
    const graceMs = graceEndsAt(given) + giveUpAfterMs - Date.now();
    const mayGiveUp = ending.kind !== 'waiting' || giveUpOn !== 'failed';
    const fullyTried = ending.kind !== 'still running' || ending.overdue;
    if (!reason || (mayGiveUp && fullyTried && graceMs <= 0)) known.finished.add(key);
    else if (ending.kind === 'waiting') known.schedule.wait(key, ending.delayMs ?? WAIT_MS, endedAt);
    else known.schedule.fail(key, { floorMs: ending.kind === 'failed' ? ending.delayMs : 0, from: endedAt });
    if (mayGiveUp && graceMs > 0) known.schedule.cap(key, graceMs);

    if (status.length > 0) memory.unstoredStatus.push(status);
    if (memory.unstoredStatus.length === 0) return;
    const urgent =
      known.finished.has(key) || !store.storesAtOnce || memory.unstoredStatus.length > MAX_UNSTORED_RUNS;
    if (urgent || memory.statusPace.takeStatus(this.delayMs(key))) this.statusDue.add(key);
  }

  /** A key whose status must be stored now. */
  nextStatus(): string | undefined {
    for (const key of this.statusDue) {
      if (this.call.known.of(key).unstoredStatus.length > 0) return key;
      this.statusDue.delete(key);
    }
    return undefined;
  }

  statusRefused(key: string, fault: Fault): void {
    const { known } = this.call;
    const memory = known.of(key);
    const refused = failedReason(key, fault.code, fault.message, fault);
    memory.unstoredStatus = [];
    this.unfinish(key, { ...refused, faults: [...(memory.last?.faults ?? []), ...refused.faults] });
  }

  /** A read or a write failed. The handlers of the keys that were `leaving` must run again, unless it was throttled. */
  callFailed(fault: Fault, leaving: readonly string[]): void {
    const { known } = this.call;
    known.keepFinished = fault.code === 'THROTTLED';
    if (fault === known.schedule.throttled) return;
    // A direct caller chooses its own time to try again; the loop may have been woken by any change.
    if (fault.code !== 'ABORTED')
      known.schedule.fail(CALL, {
        floorMs: fault.retryAfterMs,
        due: !this.job || known.schedule.isDue(CALL),
      });
    known.schedule.obey(fault);
    if (known.keepFinished) return;
    const reason: Reason = { reason: 'failed', message: fault.message, faults: [fault] };
    for (const key of [...known.finished]) {
      if (fault.code === 'ABORTED' || leaving.includes(key) || this.statusDue.has(key))
        this.unfinish(key, reason);
    }
  }

  /** Gives a due time to each key that waits for something other than its handler. */
  noteObstacles(plan: Plan, fault: Fault | undefined): void {
    const { known, registrations, describe } = this.call;
    const { schedule } = known;
    const before = new Map(this.obstacles);
    const note = (key: string, reason: Reason | undefined): void => {
      if (!before.has(key)) schedule.fail(key);
      if (reason) this.obstacles.set(key, before.get(key) ?? reason);
    };
    this.obstacles.clear();
    for (const { registration, cause } of plan.undecided) {
      const { key } = registration;
      note(key, failedReason(key, 'WHEN_FAILED', `\`when\` failed: ${describe(cause)}`, cause));
    }
    for (const registration of isTerminating(this.object) ? [] : registrations.all) {
      const { key } = registration;
      // A cleanup that outlived its call could delete what the caller is about to provision.
      if (
        known.peek(key)?.runningSince === undefined ||
        this.handlers.isRunning(key) ||
        this.obstacles.has(key)
      )
        continue;
      if (plan.run.includes(registration) && known.peek(key)?.last) continue;
      note(key, reasonFor({ kind: 'still running', overdue: true }, registration, describe));
    }
    const polled = plan.blocked.filter(({ external }) => external);
    for (const { registration, by } of polled) {
      if (this.isDue(registration.key)) schedule.wait(registration.key, WAIT_MS);
      this.job?.echoes.await(by());
    }
    const active = [...plan.run, ...polled.map(({ registration }) => registration)].map(({ key }) => key);
    known.keepOnly(new Set([...active, ...this.obstacles.keys(), ...plan.leaving, ...(fault ? [CALL] : [])]));
  }

  /** Whether the key should have run in this call, but the call failed first. */
  missedItsTurn(key: string): boolean {
    return !this.ran.has(key) && this.call.known.schedule.isDue(key);
  }

  delayMs(key: string): number {
    return this.call.known.schedule.delayMs(key);
  }

  /** The faults and the delay that are no one key's. */
  callState(plan: Plan, fault: Fault | undefined): Pick<Outcome<T>, 'faults' | 'delayMs'> {
    const { registrations, memory, known } = this.call;
    const migrationMs = plan.outdated.length > 0 ? memory.migrationDelay(known) : 0;
    if (!fault) return { faults: [], delayMs: migrationMs || undefined };
    const faults = registrations.unknown.includes(fault) ? registrations.unknown : [fault];
    const delayMs = fault.code === 'ABORTED' ? backoffMs(1) : this.delayMs(CALL);
    return { faults, delayMs };
  }

  /** Beside slow handlers: waits until one of them ends, another key falls due, or the object changes. */
  async sleep(outcomeOf: () => Outcome<T>, plan: Plan): Promise<void> {
    const { handlers, job } = this;
    // Part of each delay has passed while the handlers turned slow.
    this.call.known.schedule.age();
    const outcome = outcomeOf();
    const keys = outcome.keys.map((state) => {
      const turnMs =
        this.ran.has(state.key) && !handlers.isRunning(state.key) && handlers.untilNextTurnMs(state.key);
      return turnMs ? { ...state, delayMs: turnMs } : state;
    });
    // Where no handler can start, a key would stay due, and the timer would spin.
    const closed = outcome.state === 'gone' || outcome.handedOver || !this.startsHandlers;
    const delayMs = closed ? undefined : soonestOf({ ...outcome, keys });
    // On a live object any change may need a key, or be the deletion.
    const waiting =
      outcome.state === 'live' ||
      outcome.keys.some(({ key }) => !handlers.isRunning(key)) ||
      plan.undecided.length > 0;
    let timer: NodeJS.Timeout | undefined;
    let forget: (() => void) | undefined;
    if (handlers.onlySlow && !handlers.idle) {
      await new Promise<void>((resolve) => {
        void handlers.nextChange().then(resolve);
        if (delayMs !== undefined) timer = setTimeout(resolve, Math.min(delayMs, MAX_TIMER_MS));
        if (!waiting) return;
        forget = job?.onWake(() => {
          this.woken = true;
          resolve();
        });
      });
    }
    clearTimeout(timer);
    forget?.();
    this.call.known.schedule.age();
    this.early = this.runsAll = false;
    this.obstacles.clear();
  }

  /** Lets keys that have had their run go again beside a slow one, when due or on news. True if any may. */
  allowReruns(): boolean {
    const { handlers, ran } = this;
    const keys = [...ran].filter((key) => !handlers.isRunning(key) && handlers.untilNextTurnMs(key) === 0);
    for (const key of keys) ran.delete(key);
    if (keys.length > 0) this.runsAll = false;
    return keys.length > 0;
  }

  private get startsHandlers(): boolean {
    return this.call.store.acceptsHandlers && !this.call.job?.stopping;
  }

  private isDue(key: string): boolean {
    return this.runsAll || this.call.known.schedule.isDue(key);
  }

  /** For a failed key, a change of status alone is no news. */
  private hasNews(key: string): boolean {
    const { object } = this;
    const { known, registrations } = this.call;
    const memory = known.of(key);
    if (this.job?.enqueued && this.job.enqueued !== memory.enqueued) return true;
    if (!memory.seen || isNoNewer(object, memory.seen)) return false;
    this.fingerprint ??= fingerprintOf(object, registrations.nameSet);
    const news = newsBetween(memory.seen, this.fingerprint, this.job?.echoes.statuses ?? known.ownStatuses);
    if (news === 'none') memory.seen = this.fingerprint;
    return news === 'more' || (news === 'status' && memory.last?.reason !== 'failed');
  }

  private unfinish(key: string, reason: Reason): void {
    const { known } = this.call;
    const memory = known.of(key);
    // An unfinished handler has its due time already.
    if (known.finished.delete(key)) known.schedule.fail(key);
    memory.last = reason;
    memory.seen ??= fingerprintOf(this.object, this.call.registrations.nameSet);
    this.ran.add(key);
  }
}
