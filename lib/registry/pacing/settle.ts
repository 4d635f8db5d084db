// What the end of a handler, or a failed request, does to a key: it is finished, or gets its next due time.
import type { Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import { graceEndsAt, type KubeObject } from '../../base/object';
import { backoffMs } from '../../base/time';
import type { Registration } from '../keys/registration';
import type { StatusChange } from '../stores/status';
import type { PacedCall } from './call';
import type { DueKeys } from './due';
import { failedReason, type Reason, reasonOfFaults } from './reason';
import { REQUESTS, WAIT_MS } from './schedule';

const MAX_UNSTORED_RUNS = 32;

export interface EndedHandler {
  registration: Registration;
  /** The copy that it was shown. */
  given: KubeObject;
  /** The loop's mark for the last `enqueue` before it started. */
  enqueued: object | undefined;
  /** Its next delay counts from here, though it may then have waited for its siblings. */
  endedAt: number;
  /** Undefined if it succeeded. */
  reason: Reason | undefined;
  /** The delay that it named. */
  delayMs: number | undefined;
  /** An earlier run is still within its timeout, and may yet succeed. */
  premature: boolean;
  status: readonly StatusChange[];
}

export class Settler {
  /** A handler has failed in a new way since the server last answered, perhaps because the object has vanished. */
  mayHaveVanished = false;
  private readonly statusDue = new Set<string>();

  constructor(
    private readonly call: PacedCall,
    private readonly due: DueKeys,
    private readonly storesAtOnce: boolean,
  ) {
    const { known } = call;
    if (!known.keepFinished) known.unfinishAll();
    known.keepFinished = false;
    for (const key of known.finished) this.statusDue.add(key);
  }

  handlerEnded(run: EndedHandler): void {
    const { known } = this.call;
    const { registration, reason, delayMs, endedAt, status } = run;
    const { key, giveUpOn } = registration;
    const ofKey = known.of(key);
    if (reason?.reason === 'failed' && reason.message !== ofKey.last?.message) this.mayHaveVanished = true;
    ofKey.last = reason;
    ofKey.shown = reason && this.due.fingerprintFor(run.given);
    ofKey.enqueued = run.enqueued;
    ofKey.ranUnannounced = true;

    const waiting = reason?.reason === 'waiting';
    const giveUpInMs = !reason || (waiting && giveUpOn === 'failed') ? Infinity : this.giveUpInMs(run);
    if (!reason || (giveUpInMs <= 0 && !run.premature)) known.finish(key);
    else if (waiting) known.schedule.wait(key, delayMs ?? WAIT_MS, endedAt);
    else known.schedule.fail(key, { floorMs: delayMs, from: endedAt });
    if (giveUpInMs > 0) known.schedule.cap(key, giveUpInMs);

    if (status.length > 0) ofKey.unstoredStatus = [...ofKey.unstoredStatus, status];
    if (ofKey.unstoredStatus.length === 0) return;
    const urgent =
      known.finished.has(key) || !this.storesAtOnce || ofKey.unstoredStatus.length > MAX_UNSTORED_RUNS;
    if (urgent || ofKey.statusPace.takeStatus(known.schedule.delayMs(key))) this.statusDue.add(key);
  }

  /** A key whose status must be stored now. */
  nextStatus(): string | undefined {
    for (const key of this.statusDue) {
      if (this.call.known.of(key).unstoredStatus.length > 0) return key;
      this.statusDue.delete(key);
    }
    return undefined;
  }

  /** The object has turned terminating, or back. */
  startAfresh(): void {
    this.statusDue.clear();
  }

  statusRefused(key: string, fault: Fault, object: KubeObject): void {
    const ofKey = this.call.known.of(key);
    const refused = failedReason(key, fault.code, fault.message, fault);
    ofKey.dropUnstoredStatus();
    this.unfinish(
      key,
      reasonOfFaults(refused.message, [...(ofKey.last?.faults ?? []), ...refused.faults]),
      object,
    );
  }

  /** The handlers of the keys that were `leaving` must run again, unless it was throttled or the last key's update. */
  requestFailed(
    fault: Fault,
    leaving: readonly string[],
    object: KubeObject,
    floorMs = fault.retryAfterMs,
  ): void {
    const { known, paced } = this.call;
    known.failedUpdate = fault.details?.verb === 'update' ? fault : undefined;
    if (known.failedUpdate) releaseFrames(fault);
    known.keepFinished = fault.code === 'THROTTLED' || known.failedUpdate !== undefined;
    if (fault === known.schedule.throttled) return;
    // A caller that keeps no time chooses when to try again. A paced one may have been woken by any change.
    if (fault.code !== 'ABORTED')
      known.schedule.fail(REQUESTS, { floorMs, due: !paced || known.schedule.isDue(REQUESTS) });
    known.schedule.obey(fault);
    if (known.keepFinished) return;
    for (const key of known.finished) {
      if (fault.code === 'ABORTED' || leaving.includes(key) || this.statusDue.has(key))
        this.unfinish(key, reasonOfFaults(fault.message, [fault]), object);
    }
  }

  /** How long until the call that ended in this fault should be made again. */
  retryInMs(fault: Fault): number {
    return fault.code === 'ABORTED' ? backoffMs(1) : this.call.known.schedule.delayMs(REQUESTS);
  }

  /** Infinity if the key is never given up, as on a live object. */
  private giveUpInMs({ registration: { key, giveUpAfterMs }, given }: EndedHandler): number {
    const sinceDeletionMs = Date.now() - graceEndsAt(given);
    if (giveUpAfterMs === undefined || Number.isNaN(sinceDeletionMs)) return Infinity;
    if (!this.call.pause) return giveUpAfterMs - sinceDeletionMs;
    // The deletion may have been paused for any time, even before this process began.
    const sinceFirstRunMs = performance.now() - (this.call.known.of(key).firstRunAt ?? performance.now());
    return Math.ceil(giveUpAfterMs - Math.min(sinceDeletionMs, sinceFirstRunMs));
  }

  private unfinish(key: string, reason: Reason, object: KubeObject): void {
    const { known } = this.call;
    const ofKey = known.of(key);
    // An unfinished handler has its due time already.
    if (known.unfinish(key)) known.schedule.fail(key);
    ofKey.last = reason;
    ofKey.shown ??= this.due.fingerprintFor(object);
    this.due.ran.add(key);
  }
}
