// What a registry remembers of one unfinished object. Losing it only makes handlers run again, or a key wait.
import type { Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import type { Host } from '../../base/host';
import type { ObjectRef } from '../../base/object';
import type { Pruned } from '../../reporting/pruned';
import type { PendingKey } from '../../reporting/types';
import type { Paused } from '../pause';
import { Changes } from './changes';
import { Key } from './key';
import { Retry } from './retry';

/** What holds up the object rather than one handler. */
export type Obstacle =
  | { is: 'failed request'; fault: Fault }
  | { is: 'pause'; paused: Paused }
  /** A key waits for another controller's key, or for a missing one. */
  | { is: 'other party' }
  | { is: 'broken when' };

/** A pending key as it was last reported. A `quiet` one was not worth an annotation. */
export type Reported = PendingKey & { quiet: boolean };

const NOTHING: readonly never[] = [];

export class ObjectState {
  readonly keys = new Map<string, Key>();
  readonly changes: Changes;
  terminating = false;
  obstacle: (Obstacle & { retry: Retry }) | undefined = undefined;

  /** The loop that last called, and its count of enqueues then. */
  host: Host | undefined = undefined;
  enqueues = 0;
  /** The version in which someone's change kept a handler from starting. None starts until a caller has seen it. */
  unseenVersion: number | undefined = undefined;
  /** What the last result asked for. */
  requeueAfterMs: number | undefined = undefined;
  /** Outside a loop: when the caller should have come back. */
  expectedAt = Infinity;
  /** A handler has answered, or a slot has come free, and no step has been taken since. */
  progressed = false;
  /** Hears of that progress: a direct call that waits, or else the work that goes on under a loop. */
  onProgress: (() => void) | undefined = undefined;

  reported: readonly Reported[] = NOTHING;
  /** The lasting faults that `onError` has been told of. */
  told: readonly string[] = NOTHING;
  /** A report is being written. */
  reporting = false;
  pruned: Pruned | undefined = undefined;
  private throttle: { retry: Retry; fault: Fault } | undefined = undefined;

  /** `id` is the uid. A detached object may have only a name, or before its creation not even that. */
  constructor(
    readonly id: string,
    readonly ref: ObjectRef,
    ours: ReadonlySet<string>,
  ) {
    this.changes = new Changes(ours);
  }

  of(name: string): Key {
    let key = this.keys.get(name);
    if (!key) this.keys.set(name, (key = new Key()));
    return key;
  }

  some(test: (key: Key) => boolean): boolean {
    for (const key of this.keys.values()) if (test(key)) return true;
    return false;
  }

  get inFlight(): boolean {
    return this.some((key) => key.inFlight);
  }

  progress(): void {
    this.progressed = true;
    this.onProgress?.();
  }

  /** What a cleanup did for the live object may have been provisioned again before the deletion. */
  setTerminating(terminating: boolean): void {
    if (terminating === this.terminating) return;
    this.terminating = terminating;
    this.obstacle = undefined;
    for (const key of this.keys.values()) {
      key.startAfresh();
      key.wasHeld = key.wasStarted = false;
      key.loss = undefined;
    }
  }

  /** The server's Retry-After is a floor under every delay. */
  obey(fault: Fault): void {
    if (!fault.retryAfterMs || fault === this.throttled) return;
    releaseFrames(fault);
    this.throttle = { retry: new Retry(), fault };
    this.throttle.retry.wait(fault.retryAfterMs);
  }

  /** The refusal that still forbids any request. */
  get throttled(): Fault | undefined {
    return this.throttle?.retry.isOver === false ? this.throttle.fault : undefined;
  }

  throttledMs(since: number): number {
    return this.throttle?.retry.isOver === false ? this.throttle.retry.leftMs(since) : 0;
  }
}
