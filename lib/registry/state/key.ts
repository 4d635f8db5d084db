import type { StatusChange } from '../stores/status';
import type { Reason } from './reason';
import { Retry } from './retry';
import type { Ticket } from './slots';

/** Where one key of one object stands. sync/due.ts moves it towards `running`, and handlers/settle.ts moves it on. */
export type KeyState =
  /** Its handler starts as soon as the plan allows, and a slot is free. */
  | { is: 'due' }
  | { is: 'queued'; ticket: Ticket }
  | { is: 'running'; since: number; abort: (reason: unknown) => void }
  /** Its last run asked for time, or failed. */
  | { is: 'waiting' }
  | { is: 'succeeded' }
  | { is: 'given up'; reason: Reason }
  /** The terminating object no longer holds it. */
  | { is: 'removed' };

export const DUE: KeyState = { is: 'due' };
export const WAITING: KeyState = { is: 'waiting' };
export const SUCCEEDED: KeyState = { is: 'succeeded' };
export const REMOVED: KeyState = { is: 'removed' };
export const NO_STATUS: readonly StatusChange[] = [];

/** One key of one object: its state, and the history that its delays and reports rest on. */
export class Key {
  state = DUE;
  /** Why its last run, or the last try to remove it, left it in place. `retry` says when to try again. */
  reason: Reason | undefined = undefined;
  retry = new Retry();
  /** What its handler gave to `setStatus`, until that is stored. */
  status = NO_STATUS;
  attempts = 0;
  /** When it was first tried since the deletion, or since the last pause. */
  firstTriedAt: number | undefined = undefined;
  /** When it first found no slot free, until it runs. */
  queuedAt: number | undefined = undefined;
  /** It gave up a slot because the object had changed. Without a way ahead, an object that keeps changing would never run. */
  lostTurn = false;

  /** For the order of keys: what this process has seen since the deletion. */
  wasHeld = false;
  wasStarted = false;

  /** It has been tried since it was last reported. */
  unreported = false;
  /** `owed`: its going now would be someone else's doing. `reported`: it has been reported as skipped or given up. */
  loss: 'owed' | 'reported' | undefined = undefined;

  /** Its handler is running, or may start at any moment. */
  get inFlight(): boolean {
    return this.state.is === 'queued' || this.state.is === 'running';
  }

  /** Its handler need not run again. */
  get finished(): boolean {
    return this.state.is === 'succeeded' || this.state.is === 'given up';
  }

  /** If it went now, its cleanup would have been skipped. */
  get isOwed(): boolean {
    return this.loss === 'owed' && this.state.is !== 'succeeded';
  }

  leaveLine(): void {
    if (this.state.is !== 'queued') return;
    const { ticket } = this.state;
    this.state = DUE;
    ticket.slots.release(ticket);
  }

  /** Forgets how the earlier runs ended. A handler that is running goes on. */
  startAfresh(): void {
    this.leaveLine();
    if (this.state.is !== 'running') this.state = DUE;
    this.reason = this.firstTriedAt = this.queuedAt = undefined;
    this.retry = new Retry();
  }
}
