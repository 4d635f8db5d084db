// Due times, on the monotonic clock.
import { BoundedMap } from '../../base/bounded-map';
import { backoffMs, MAX_TIMER_MS, SLACK_MS } from '../../base/time';

/** What "at once" means, so that a delay of 0 cannot spin. */
export const SOON_MS = 100;
/** The delay for a handler or a pause that names none, and between looks at what another party must do. */
export const WAIT_MS = 5_000;
/** So many tries may go ahead of their time at once. After that, one may every WAIT_MS. */
const EARLY_TRIES = 6;

/** A delay that the user has named, within what a timer can do. */
export function toDelay(ms: number): number {
  return ms < 1 ? SOON_MS : Math.min(ms, MAX_TIMER_MS);
}

let delaysSet = 0;

/** Stands for this moment, to tell which delays are set after it. */
export function moment(): number {
  return delaysSet;
}

/** When something is tried again. A new one is over. */
export class Retry {
  /** The `Changes.mark` of the object as the last try saw it. */
  mark = 0;
  /** The last try went ahead of its time although `earlyInMs` forbade it, because the caller insisted. */
  wasOverRation = false;
  private dueAt = 0;
  private setAfter = -1;
  private delayMs = 0;
  /** In a row. */
  private failures = 0;
  /** Each early try is paid for with WAIT_MS. This is when all of them will have been paid for. */
  private paidAt = 0;

  get isOver(): boolean {
    return this.leftMs() <= SLACK_MS;
  }

  /** A delay that has been set since that `moment` is given whole, so that a caller gets the very number that was named. */
  leftMs(since = Infinity): number {
    const leftMs = this.setAfter >= since ? this.delayMs : this.dueAt - performance.now();
    return Math.max(1, Math.ceil(leftMs));
  }

  /** How long until a try may go ahead of its time. 0 if one may now. */
  get earlyInMs(): number {
    const leftMs = Math.ceil(this.paidAt - (EARLY_TRIES - 1) * WAIT_MS - performance.now());
    return leftMs > SLACK_MS ? leftMs : 0;
  }

  begin(): void {
    this.wasOverRation = !this.isOver && this.earlyInMs > 0;
    if (this.isOver) return;
    const now = Math.floor(performance.now());
    this.paidAt = Math.min(Math.max(this.paidAt, now) + WAIT_MS, now + EARLY_TRIES * WAIT_MS);
  }

  /** It ends a run of failures. */
  wait(delayMs: number): void {
    this.failures = 0;
    this.set(delayMs);
  }

  /** The next backoff, or `floorMs` if that is longer. A failure ahead of its time adds no backoff. */
  backOff(floorMs = 0, spread = (delayMs: number): number => delayMs): void {
    if (this.isOver || this.failures === 0) {
      const delayMs = backoffMs(++this.failures);
      this.set(floorMs >= delayMs ? floorMs : spread(delayMs));
    } else if (floorMs > this.leftMs()) {
      this.set(floorMs);
    }
  }

  /** Over in this long at the latest. */
  cap(delayMs: number): void {
    if (delayMs < this.leftMs()) this.set(delayMs);
  }

  private set(delayMs: number): void {
    this.dueAt = Math.floor(performance.now() + delayMs);
    this.setAfter = delaysSet++;
    this.delayMs = delayMs;
  }
}

/** Retries that fall due within this long of each other fall due together. */
const WINDOW_MS = 100;
/** So many of them keep their exact time. */
const EXACT_PER_WINDOW = 4;

/** Spreads the retries that would hit a recovering provider all at once. */
export class Spreader {
  private readonly counts = new BoundedMap<string, number>(4096);

  /** The delay, or up to half as much again. Never less: a backoff is a floor. */
  spread(name: string, delayMs: number): number {
    const window = `${name} ${Math.floor((performance.now() + delayMs) / WINDOW_MS)}`;
    const count = this.counts.get(window) ?? 0;
    if (count >= EXACT_PER_WINDOW) return Math.round(delayMs * (1 + Math.random() / 2));
    this.counts.set(window, count + 1);
    return delayMs;
  }
}
