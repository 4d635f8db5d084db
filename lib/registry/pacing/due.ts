// Which of the plan's handlers should run now. This file only reads due times: settle.ts sets them.
import { isTerminating, type KubeObject } from '../../base/object';
import { matches, type Registration } from '../keys/registration';
import type { Plan } from '../plan/types';
import type { PacedCall } from './call';
import { type Fingerprint, fingerprintOf, isNoNewer, type News, newsBetween, versionOf } from './news';

export class DueKeys {
  /** The keys whose handlers have had their run in this call. */
  readonly ran = new Set<string>();
  /** Nothing was due when the call began, and its caller keeps no time. */
  private early: boolean;
  /** The call is early for every key, so it runs them all: its caller must have had a reason. */
  private runsAll = false;
  /** The loop has shown a change while the call rested, and the server has not been asked since. */
  private outdated = false;
  /** The copy on which the keys were last judged. A report's reply may have brought a newer one since. */
  private basis: KubeObject;
  /** The loop's copy and `enqueue` that were last judged. */
  private judged: KubeObject | undefined;
  private enqueued: object | undefined;
  private fingerprinted: { copy: KubeObject; fingerprint: Fingerprint } | undefined;

  constructor(
    private readonly call: PacedCall,
    private object: KubeObject,
  ) {
    this.early = !call.paced && !call.known.schedule.anyDue();
    this.basis = this.judged = object;
    this.enqueued = call.job?.enqueued;
  }

  /** The whole rule. A key that is running has had its run. */
  of(plan: Plan): Registration[] {
    const { known } = this.call;
    this.basis = this.object;
    if (this.ran.size === 0)
      this.runsAll = this.early && plan.run.every(({ key }) => known.schedule.has(key));
    return plan.run.filter(({ key }) => {
      if (this.ran.has(key)) return false;
      const neverRan = !known.peek(key)?.last;
      return neverRan || this.timeHasCome(key) || this.wasEnqueued(key) || this.hasNews(key);
    });
  }

  timeHasCome(key: string): boolean {
    return this.runsAll || this.call.known.schedule.isDue(key);
  }

  /** Whether the server's copy is needed although no handler is due, since only a change can unblock some key. */
  needsLook(plan: Plan): boolean {
    if (this.outdated) return true;
    const polled = [...plan.blocked.filter(({ external }) => external), ...plan.undecided];
    return (
      isTerminating(this.object) && polled.some(({ registration }) => this.timeHasCome(registration.key))
    );
  }

  /** Whether the key should have run in this call, but the call failed first. */
  missedItsTurn(key: string): boolean {
    return !this.ran.has(key) && this.call.known.schedule.isDue(key);
  }

  /** Takes in a copy from the server. */
  saw(object: KubeObject): void {
    this.object = object;
    this.outdated = false;
  }

  /** The call has waited beside a slow handler, so it is no longer early. */
  rested(): void {
    this.early = this.runsAll = false;
  }

  /** Lets a key that has had its run go again beside a slow one, when it is due or on news. */
  allowRerun(key: string): void {
    this.ran.delete(key);
    this.runsAll = false;
  }

  /**
   * While the call rests beside a slow handler: whether the loop has seen something new that is worth a read.
   * `notified` says that it has seen something, which is all that a loop of release 0.2 can tell.
   */
  noticesChange(plan: Plan, notified: boolean): boolean {
    const { job } = this.call;
    if (!job) return false;
    const { latest, enqueued } = job;
    const changed = latest ? latest !== this.judged && this.matters(latest, plan) : notified;
    const worthARead = changed || enqueued !== this.enqueued;
    this.outdated ||= worthARead;
    [this.judged, this.enqueued] = [latest, enqueued];
    return worthARead;
  }

  /** Keys that were shown one copy share its fingerprint. */
  fingerprintFor(copy: KubeObject): Fingerprint {
    if (this.fingerprinted?.copy !== copy)
      this.fingerprinted = { copy, fingerprint: fingerprintOf(copy, this.call.registrations.nameSet) };
    return this.fingerprinted.fingerprint;
  }

  private wasEnqueued(key: string): boolean {
    const enqueued = this.call.job?.enqueued;
    return enqueued !== undefined && enqueued !== this.call.known.of(key).enqueued;
  }

  private hasNews(key: string): boolean {
    const ofKey = this.call.known.of(key);
    if (!ofKey.shown || isNoNewer(this.object, ofKey.shown)) return false;
    const fingerprint = this.fingerprintFor(this.object);
    const news = this.newsBetween(ofKey.shown, fingerprint);
    if (news === 'none') ofKey.shown = fingerprint;
    return news === 'more' || (news === 'status' && this.heedsStatus(key));
  }

  /** A failed handler keeps its backoff however often the status changes. */
  private heedsStatus(key: string): boolean {
    const last = this.call.known.peek(key)?.last;
    return last !== undefined && last.reason !== 'failed';
  }

  private matters(latest: KubeObject, plan: Plan): boolean {
    const { known, registrations } = this.call;
    if (versionOf(latest) <= versionOf(this.basis)) return false;
    const news = this.newsBetween(
      this.fingerprintFor(this.basis),
      fingerprintOf(latest, registrations.nameSet),
    );
    // Someone has added or removed one of our keys.
    const ours = ({ metadata }: KubeObject): string => String(metadata?.finalizers);
    if (news === 'more' || ours(latest) !== ours(this.basis)) return true;
    if (news === 'none') return false;
    const isIdle = (key: string): boolean => known.peek(key)?.runningSince === undefined;
    return (
      known.paused ||
      plan.run.some(({ key }) => isIdle(key) && this.heedsStatus(key)) ||
      registrations.all.some((one) => matches(one, latest) !== matches(one, this.basis))
    );
  }

  private newsBetween(before: Fingerprint, after: Fingerprint): News {
    return newsBetween(before, after, this.call.job?.echoes.statuses ?? this.call.known.ownStatuses);
  }
}
