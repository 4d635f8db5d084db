// Outside a loop, nobody has to say that an object went. A caller that stays away is the only sign.
import { AsyncResource } from 'node:async_hooks';
import { isFault } from '../../base/fault';
import { forEachBounded } from '../../base/pool';
import { MAX_TIMER_MS } from '../../base/time';
import type { Api } from '../../cluster/api';
import { uidAt } from '../stores/gone';
import type { Memory } from './memory';
import type { ObjectState } from './object';

const PATIENCE_MS = 20_000;
/** Each check goes through every remembered object, so checks are at least this far apart. */
const CHECK_GAP_MS = 1000;
/** An object that was still there may yet go while its caller stays away, as one that has lost the lead does. */
const AGAIN_MS = 900_000;
const READS_AT_ONCE = 8;

/** Reads an object if no call has come well after one was due, and forgets it if it is gone. */
export class OverdueCheck {
  private timer: { handle: NodeJS.Timeout; at: number } | undefined;

  constructor(
    private readonly api: Api,
    private readonly memory: Memory,
  ) {}

  expectCall(state: ObjectState, delayMs: number): void {
    state.expectedAt = Math.ceil(performance.now() + delayMs + PATIENCE_MS);
    this.checkAt(state.expectedAt);
  }

  /** So that a registry with nothing left to do has no timer. */
  stopIfIdle(): void {
    if (!this.timer || this.memory.direct.size > 0) return;
    clearTimeout(this.timer.handle);
    this.timer = undefined;
  }

  // Bound, so that the timer keeps no caller's trace alive, and its reads join none.
  private readonly checkAt = AsyncResource.bind((at: number): void => {
    if (at >= (this.timer?.at ?? Infinity)) return;
    clearTimeout(this.timer?.handle);
    const delayMs = Math.min(Math.max(at - performance.now(), CHECK_GAP_MS), MAX_TIMER_MS);
    this.timer = { at, handle: setTimeout(() => void this.check(), delayMs).unref() };
  });

  private async check(): Promise<void> {
    const now = performance.now();
    const overdue = [...this.memory.direct.values()].filter(({ expectedAt }) => expectedAt <= now);
    await forEachBounded(overdue, READS_AT_ONCE, (state) => this.lookAt(state));
    clearTimeout(this.timer?.handle);
    this.timer = undefined;
    let next = Infinity;
    for (const { expectedAt } of this.memory.direct.values()) next = Math.min(next, expectedAt);
    this.checkAt(next);
  }

  private async lookAt(state: ObjectState): Promise<void> {
    const { api, memory } = this;
    // A call may have come meanwhile.
    if (state.expectedAt > performance.now()) return;
    const expectedAt = (state.expectedAt = performance.now() + AGAIN_MS);
    try {
      const uid = await uidAt(api, state.ref, { report: true });
      if (uid === state.ref.uid || state.expectedAt !== expectedAt) return;
      memory.take(state.id);
      // Another replica may have finished it, so no key is reported as skipped.
      memory.forget(state, false);
    } catch (err) {
      if (isFault(err, 'CLOSED')) state.expectedAt = Infinity;
    }
  }
}
