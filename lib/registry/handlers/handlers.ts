import type { KubeObject } from '../../base/object';
import { MAX_TIMER_MS } from '../../base/time';
import type { Registration } from '../keys/registration';
import type { EndedHandler } from '../pacing/settle';
import type { Call } from '../services';
import type { SlotClaims } from './claims';
import { invoke } from './invoke';
import { reasonFor } from './reasons';

/** The handlers that one call has started. */
export class Handlers<T extends KubeObject> {
  private readonly running = new Map<string, { slow: boolean; first: boolean; since: number }>();
  private ended: EndedHandler[] = [];
  /** For each key that has been started, its longest slow run. */
  private readonly longestMs = new Map<string, number>();
  private notify: (() => void) | undefined;

  constructor(private readonly call: Call<T>) {}

  get idle(): boolean {
    return this.running.size === 0 && this.ended.length === 0;
  }

  /** There is nothing to do but wait for slow handlers. */
  get onlySlow(): boolean {
    return this.running.size > 0 && this.ended.length === 0 && !this.anyPrompt;
  }

  get anyPrompt(): boolean {
    for (const { slow } of this.running.values()) if (!slow) return true;
    return false;
  }

  /** False once the loop is stopping, or the caller of a detached registry has something to store first. */
  get mayStart(): boolean {
    return this.call.store.acceptsHandlers && this.call.host?.startsHandlers !== false;
  }

  readonly isRunning = (key: string): boolean => this.running.has(key);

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

  start(registrations: readonly Registration[], given: T, claims: SlotClaims<T>): void {
    const { call, running, longestMs } = this;
    if (registrations.length > 0) call.store.handlersStarted();
    for (const registration of registrations) {
      const { key } = registration;
      // A sibling's first lines may have called `stop()`.
      if (call.host?.startsHandlers === false) return;
      const run = { slow: false, first: !longestMs.has(key), since: performance.now() };
      const enqueued = call.job?.enqueued;
      if (run.first) longestMs.set(key, 0);
      running.set(key, run);
      call.known.of(key).started ||= call.known.terminating;
      invoke(registration, given, call, claims.use(key), {
        slow: () => {
          run.slow = true;
          this.notify?.();
        },
        ended: (answer, status) => {
          const endedAt = performance.now();
          running.delete(key);
          if (run.slow) longestMs.set(key, Math.max(longestMs.get(key) ?? 0, endedAt - run.since));
          const reason = reasonFor(answer, registration, call.describe);
          const delayMs = 'delayMs' in answer ? answer.delayMs : undefined;
          const premature = answer.kind === 'still running' && !answer.overdue;
          this.ended.push({ registration, given, enqueued, endedAt, reason, delayMs, premature, status });
          this.notify?.();
        },
      });
    }
  }

  /** In the order of registration. */
  takeEnded(): EndedHandler[] {
    const { all } = this.call.registrations;
    const { ended } = this;
    this.ended = [];
    return ended.sort((a, b) => all.indexOf(a.registration) - all.indexOf(b.registration));
  }

  /** Resolves when a handler ends or turns slow. Only the latest caller is told. */
  nextChange(): Promise<void> {
    return new Promise((resolve) => (this.notify = resolve));
  }

  /** Waits until a slow handler ends, the delay is over, or the loop has something to which `resumes` says yes. */
  async rest(delayMs: number | undefined, resumes: (notified: boolean) => boolean): Promise<void> {
    if (!this.onlySlow || resumes(false)) return;
    const changed = this.nextChange();
    const resume = (): void => this.notify?.();
    const timer = delayMs === undefined ? undefined : setTimeout(resume, Math.min(delayMs, MAX_TIMER_MS));
    const endRest = this.call.job?.rest(() => resumes(true) && (resume(), true));
    await changed;
    clearTimeout(timer);
    endRest?.();
  }
}
