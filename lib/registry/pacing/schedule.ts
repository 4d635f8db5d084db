// An object's due times, on a monotonic clock. settle.ts, obstacles.ts and pause.ts set them, and due.ts reads them.
import { BoundedMap } from '../../base/bounded-map';
import { newTable, sharedList } from '../../base/compact';
import type { Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import { backoffMs, MAX_TIMER_MS } from '../../base/time';

/** What "at once" means, so that a delay of 0 cannot spin. */
export const SOON_MS = 100;
/** The delay for a handler or a pause that names none, and between looks at another controller's key. */
export const WAIT_MS = 5_000;

/** The due times that are no one key's: for trying a failed request again, and for asking `pause` again. */
export const [REQUESTS, PAUSE] = ['(requests)', '(pause)'];

/** A delay that the user has named, within what a timer can do. */
export function toDelay(ms: number): number {
  return ms < 1 ? SOON_MS : Math.min(ms, MAX_TIMER_MS);
}

/** A timer can fire a little before the clock says so. */
export const SLACK_MS = 5;
/** How many writes may go ahead of their time. Each is a watch event, which may bring the next early call. */
const MAX_EARLY_WRITES = 4;

/** Retries that fall due within this long of each other fall due together. */
const WINDOW_MS = 100;
/** So many of them keep their exact time. */
const EXACT_PER_WINDOW = 4;

interface Clock {
  setAt: number;
  delayMs: number;
  fresh: boolean;
  /** In a row. */
  failures: number;
}

interface FailOptions {
  floorMs?: number | undefined;
  due?: boolean;
  /** When it happened. */
  from?: number;
}

/** Spreads retries that would hit a recovering provider all at once. A registry has one. */
export class Spreader {
  private readonly windows = new BoundedMap<string, Set<string>>(4096);

  /** The delay, or up to half as much again. Never less: a backoff is a floor. */
  spread(owner: string, name: string, delayMs: number): number {
    const window = `${name} ${Math.floor((performance.now() + delayMs) / WINDOW_MS)}`;
    const owners = this.windows.get(window) ?? new Set();
    if (owners.size >= EXACT_PER_WINDOW && !owners.has(owner))
      return Math.round(delayMs * (1 + Math.random() / 2));
    this.windows.set(window, owners.add(owner));
    return delayMs;
  }
}

/** A due time for each name. A name that has none is due. */
export class Schedule {
  private clocks = newTable<Clock>();
  private throttle: { until: number; fault: Fault } | undefined;

  constructor(
    private readonly spreader: Spreader,
    private readonly id: string,
  ) {}

  has(name: string): boolean {
    return name in this.clocks;
  }

  isDue(name: string): boolean {
    return this.remainingMs(name) <= SLACK_MS;
  }

  anyDue(): boolean {
    return Object.keys(this.clocks).some((name) => this.isDue(name));
  }

  /** From now on, the delays that have been set count as partly over. */
  startCountdown(): void {
    for (const clock of Object.values(this.clocks)) clock.fresh = false;
  }

  /** How long a caller should wait. A delay that has just been set is given whole, and so stays exact. */
  delayMs(name: string): number {
    const clock = this.clocks[name];
    const own = clock?.fresh ? clock.delayMs : Math.ceil(this.remainingMs(name));
    return Math.max(own, this.throttledMs(), 1);
  }

  /** Due after exactly this long. It ends a run of failures. */
  wait(name: string, delayMs: number, from = performance.now()): void {
    this.clocks[name] = { setAt: from, delayMs, fresh: true, failures: 0 };
  }

  /** Due after the next backoff, or `floorMs` if that is longer. A failure ahead of its time adds no backoff. */
  fail(
    name: string,
    { floorMs = 0, due = this.isDue(name), from = performance.now() }: FailOptions = {},
  ): void {
    const before = this.clocks[name]?.failures ?? 0;
    const early = before > 0 && !due;
    if (early && from + floorMs <= performance.now() + this.remainingMs(name)) return;
    const failures = early ? before : before + 1;
    const backoff = backoffMs(failures);
    const delayMs = early || floorMs >= backoff ? floorMs : this.spreader.spread(this.id, name, backoff);
    this.clocks[name] = { setAt: from, delayMs, fresh: true, failures };
  }

  /** Due in this long at the latest. */
  cap(name: string, delayMs: number): void {
    const clock = this.clocks[name];
    if (clock && delayMs < this.remainingMs(name))
      this.clocks[name] = { ...clock, setAt: performance.now(), delayMs, fresh: true };
  }

  keepOnly(keep: (name: string) => boolean): void {
    const kept = newTable<Clock>();
    for (const [name, clock] of Object.entries(this.clocks)) if (keep(name)) kept[name] = clock;
    this.clocks = kept;
  }

  /** The server's Retry-After is a floor under every due time. */
  obey(fault: Fault): void {
    if (!fault.retryAfterMs) return;
    releaseFrames(fault);
    this.throttle = { until: performance.now() + fault.retryAfterMs, fault };
  }

  /** The refusal that still forbids any request. */
  get throttled(): Fault | undefined {
    return this.throttledMs() > SLACK_MS ? this.throttle?.fault : undefined;
  }

  private throttledMs(): number {
    return this.throttle ? Math.ceil(this.throttle.until - performance.now()) : 0;
  }

  private remainingMs(name: string): number {
    const clock = this.clocks[name];
    return clock ? clock.delayMs - (performance.now() - clock.setAt) : 0;
  }
}

/**
 * When something that we write on the object may change again. A caller that reconciles on every event runs
 * the handler again after each write, and if its text differs every time, that never ends.
 */
export class WritePace {
  private dueAt = 0;
  private early: readonly string[] = [];

  /** For a report. A new set of reasons goes ahead; a new message for the old ones waits. */
  takeReport(reasons: string, delayMs: number): boolean {
    if (this.isDue()) {
      this.early = sharedList([reasons]);
      this.dueAt = dueAfter(delayMs);
      return true;
    }
    if (reasons === '') return true;
    if (this.early.includes(reasons) || this.early.length > MAX_EARLY_WRITES) return false;
    this.early = [...this.early, reasons];
    this.dueAt = Math.min(this.dueAt, dueAfter(delayMs));
    return true;
  }

  /** For a status. The first few early ones go ahead. */
  takeStatus(delayMs: number): boolean {
    if (!this.isDue()) {
      if (this.early.length >= MAX_EARLY_WRITES) return false;
      this.early = [...this.early, ''];
    }
    this.dueAt = dueAfter(delayMs);
    return true;
  }

  /** A write that failed made no watch event, so the next call may try again. */
  failed(): void {
    this.dueAt = 0;
  }

  private isDue(): boolean {
    return performance.now() >= this.dueAt;
  }
}

// The caller's delay began when the handler ended, which was a write or two ago.
function dueAfter(delayMs: number): number {
  return performance.now() + delayMs * 0.9;
}
