import type { PendingKey } from './types';

/** How many changes of reason may be written ahead of time in one delay. */
const MAX_EARLY_REASONS = 4;

// Each write is a watch event, and a caller that reconciles on every event then runs the handler again. If its
// text differs every time, that never ends. So repeated writes wait for the delay that the caller was given.

export function dueAfter(delayMs: number): number {
  // A timer can fire a little before the clock says so.
  return Date.now() + delayMs * 0.9;
}

/** When an object's annotations and condition may next be rewritten. */
export class ReportPace {
  private dueAt = 0;
  private written: string[] = [];
  /** A report is under way. */
  busy = false;

  /** Whether to write now. A new reason is news and goes ahead; a new message for an old reason waits. */
  take(pending: readonly PendingKey[], delayMs: number): boolean {
    const reasons = pending.map(({ key, reason }) => `${key} ${reason}`).join();
    if (Date.now() >= this.dueAt) {
      this.written = [reasons];
      this.dueAt = dueAfter(delayMs);
      return true;
    }
    if (pending.length === 0) return true;
    if (this.written.includes(reasons) || this.written.length > MAX_EARLY_REASONS) return false;
    this.written.push(reasons);
    this.dueAt = Math.min(this.dueAt, dueAfter(delayMs));
    return true;
  }

  /** A write that failed made no watch event, so the next call may try again. */
  failed(): void {
    this.dueAt = 0;
  }
}
