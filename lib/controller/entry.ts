import type { Guest, Host } from '../base/host';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { seal } from '../base/versions';

/** The loop, as its entries see it. */
export interface EntryOwner<T extends KubeObject> {
  readonly phase: Host['phase'];
  readonly options: {
    signal: AbortSignal | undefined;
    workers: number;
    onError: (err: unknown, object: T) => void;
  };
  /** Puts the entry in the work queue. */
  wake(entry: Entry<T>): void;
  /** Work for the entry has begun, or the last of it has ended. */
  busyChanged(entry: Entry<T>): void;
  watches(id: string): boolean;
}

/** What the loop knows of one object, from its first event until the work for its end is done. */
export class Entry<T extends KubeObject> implements Host {
  readonly sealed: Host['sealed'] = seal<Host>(this);
  departure: Host['departure'] = undefined;
  clash: Host['clash'] = undefined;
  reconciling = false;
  enqueues = 0;
  /** It is in the work queue. */
  queued = false;
  /** A reconcile has been asked for, now or later. */
  wanted = false;
  /** The tries in a row that have ended in a backoff. */
  failures = 0;
  lastFault: WeakRef<Error> | undefined = undefined;
  /** Since it departed, a reconcile has ended without failing, and so has reached whichever registries it has. */
  shown = false;
  /** What those reconciles are given. It is made once, since another timestamp would look like a change. */
  markedCopy: T | undefined = undefined;
  toldOnGone = false;
  /** The registries that have been called for it and not yet released, and those of the current reconcile. */
  guests: readonly Guest[] = [];
  called: readonly Guest[] = [];
  /** How many reconciles, calls and handlers are under way for it. */
  private busyWith = 0;
  private timer: { handle: NodeJS.Timeout; at: number } | undefined = undefined;

  constructor(
    readonly id: string,
    public object: T,
    private readonly loop: EntryOwner<T>,
  ) {}

  get signal(): AbortSignal | undefined {
    return this.loop.options.signal;
  }

  get workers(): number {
    return this.loop.options.workers;
  }

  get phase(): Host['phase'] {
    return this.loop.phase;
  }

  get replaced(): boolean {
    return this.departure !== undefined && this.loop.watches(this.id);
  }

  /** The server deleted it without waiting for its keys, so it is still reconciled. */
  get wentWithKeys(): boolean {
    return (
      this.departure === 'deleted' && !isTerminating(this.object) && finalizersOf(this.object).length > 0
    );
  }

  get busy(): boolean {
    return this.busyWith > 0;
  }

  get hasTimer(): boolean {
    return this.timer !== undefined;
  }

  join(guest: Guest): readonly Guest[] {
    if (!this.called.includes(guest)) this.called = [...this.called, guest];
    if (!this.guests.includes(guest)) this.guests = [...this.guests, guest];
    return this.called;
  }

  requeue(delayMs: number): void {
    if (this.departure && !this.wentWithKeys) return;
    this.wanted = true;
    this.wakeIn(delayMs);
  }

  /** An earlier time stands. */
  wakeIn(delayMs: number): void {
    const at = performance.now() + delayMs;
    if (this.phase !== 'running') return;
    if (delayMs === 0) this.loop.wake(this);
    if (this.queued || (this.timer && this.timer.at <= at)) return;
    this.cancelTimer();
    this.timer = { at, handle: setTimeout(() => this.loop.wake(this), delayMs) };
  }

  cancelTimer(): void {
    clearTimeout(this.timer?.handle);
    this.timer = undefined;
  }

  track(work: Promise<unknown>): void {
    void this.busyDuring(() => work);
  }

  /** The work must not reject. */
  async busyDuring(work: () => Promise<unknown>): Promise<void> {
    if (this.busyWith++ === 0) this.loop.busyChanged(this);
    await work();
    if (--this.busyWith === 0) this.loop.busyChanged(this);
  }

  report(err: unknown, object: KubeObject): void {
    this.loop.options.onError(err, object as T);
  }
}
