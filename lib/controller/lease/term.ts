import type { Fault } from '../../base/fault';
import { checkedOnRead } from '../../base/time';

/** A signal that aborts when its deadline, on the monotonic clock, has passed. */
export class Term {
  private readonly controller = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  readonly signal = checkedOnRead(this.controller.signal, () => this.check());

  constructor(
    private deadline: number,
    private readonly expired: () => Fault,
  ) {
    this.extend(deadline);
  }

  /** Moves the deadline. A term that has ended stays ended. */
  extend(deadline: number): void {
    if (this.signal.aborted) return;
    this.deadline = deadline;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.end(this.expired()), deadline - performance.now());
  }

  end(reason?: unknown): void {
    clearTimeout(this.timer);
    // Before the listeners run, since they may read the signal.
    this.deadline = Infinity;
    this.controller.abort(reason);
  }

  private check(): void {
    if (performance.now() >= this.deadline) this.end(this.expired());
  }
}
