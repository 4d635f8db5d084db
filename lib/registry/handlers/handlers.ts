// The handlers that one call has started.
import type { JsonObject } from '../../base/json';
import type { KubeObject } from '../../base/object';
import type { Admission } from './admission';
import { type Ending, invoke } from './invoke';
import type { Registration } from '../keys/registration';
import { type Call, ownJob } from '../services';

/** A handler that has run for this long is slow, and its siblings no longer wait for it. */
const SLOW_MS = 900;

export interface HandlerRun {
  registration: Registration;
  /** The copy that it was shown. */
  given: KubeObject;
  /** The loop's mark for the last `enqueue` before it started. */
  enqueued: object | undefined;
  ending: Ending;
  /** Its next delay counts from here, though it may then have waited for its siblings. */
  endedAt: number;
  /** The merge patches given to `setStatus`, in order. */
  status: JsonObject[];
}

export class Handlers<T extends KubeObject> {
  private readonly running = new Map<string, { slow: boolean; first: boolean; since: number }>();
  private ended: HandlerRun[] = [];
  private readonly started = new Set<string>();
  /** Each key's longest slow run. */
  private readonly longestMs = new Map<string, number>();
  private notify: (() => void) | undefined;

  constructor(private readonly call: Call<T>) {}

  get idle(): boolean {
    return this.running.size === 0 && this.ended.length === 0;
  }

  /** There is nothing to do but wait for slow handlers. */
  get onlySlow(): boolean {
    return this.ended.length === 0 && !this.anyPrompt();
  }

  isRunning(key: string): boolean {
    return this.running.has(key);
  }

  /**
   * How long until the key may run once more beside a slow one. Two slow keys must not keep a call open by turns,
   * so a slow key runs again only beside a first run, or one that has lasted twice as long as any of its own.
   */
  untilNextTurnMs(key: string): number {
    const ownMs = this.longestMs.get(key) ?? 0;
    const waits = [...this.running.values()].map(({ first, since }) =>
      first ? 0 : Math.ceil(since + 2 * ownMs - performance.now()),
    );
    return Math.max(0, Math.min(...waits));
  }

  start(registrations: readonly Registration[], object: T, admission: Admission<T>): void {
    const job = ownJob(this.call);
    if (registrations.length > 0) this.call.store.handlersStarted();
    for (const registration of registrations) {
      const { key } = registration;
      // A sibling's first lines may have called `stop()`.
      if (this.call.job?.stopping) return;
      const run = { slow: false, first: !this.started.has(key), since: performance.now() };
      const enqueued = job?.enqueued;
      this.started.add(key);
      this.running.set(key, run);
      const timer = setTimeout(() => {
        run.slow = true;
        job?.handlerSlow(key);
        this.notify?.();
      }, SLOW_MS);
      void invoke(registration, object, this.call, admission.takeSlot(key)).then(({ ending, status }) => {
        const endedAt = performance.now();
        clearTimeout(timer);
        this.running.delete(key);
        if (run.slow) this.longestMs.set(key, Math.max(this.longestMs.get(key) ?? 0, endedAt - run.since));
        this.ended.push({ registration, given: object, enqueued, ending, endedAt, status });
        if (ending.kind !== 'still running') job?.handlerEnded(key, run.slow || ending.kind === 'timeout');
        this.notify?.();
      });
    }
  }

  /** In the order of registration. */
  takeEnded(): HandlerRun[] {
    const { all } = this.call.registrations;
    const { ended } = this;
    this.ended = [];
    return ended.sort((a, b) => all.indexOf(a.registration) - all.indexOf(b.registration));
  }

  async untilEndedOrSlow(): Promise<void> {
    while (this.anyPrompt()) await this.nextChange();
  }

  /** Resolves when a handler ends or turns slow. Only the latest caller is told. */
  nextChange(): Promise<void> {
    return new Promise((resolve) => (this.notify = resolve));
  }

  private anyPrompt(): boolean {
    for (const { slow } of this.running.values()) if (!slow) return true;
    return false;
  }
}
