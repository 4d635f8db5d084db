// The `pause` option. Nothing is destroyed until it has been asked about the very copy that the plan rests on.
import { ignoreRejection } from '../../base/callback';
import type { Paused, PauseCheck } from '../../base/context';
import { Fault } from '../../base/fault';
import { isRecord } from '../../base/json';
import type { KubeObject } from '../../base/object';
import { cut, publicText, quote } from '../../base/text';
import type { Plan } from '../plan/types';
import type { PacedCall } from './call';
import { blockedReason, type Reason } from './reason';
import { PAUSE, toDelay, WAIT_MS } from './schedule';

/** One call's dealings with `pause`. */
export class Pause {
  /** Why nothing may start or go, as of the last answer in this call. */
  reason: Reason | undefined;
  private askedAbout: KubeObject | undefined;

  constructor(
    private readonly call: PacedCall,
    private readonly isRunning: (key: string) => boolean,
  ) {}

  /** Whether handlers may start, and keys go, on the word of this copy. */
  permits(copy: KubeObject): boolean {
    return !this.call.pause || (this.askedAbout === copy && !this.reason);
  }

  /** The finished keys that may go whatever the pause says. One that was given up is not among them. */
  succeeded(): ReadonlySet<string> {
    const { known } = this.call;
    return new Set([...known.finished].filter((key) => !known.of(key).last));
  }

  /** Whether the next step waits for an answer about this copy. */
  mustBeAsked(copy: KubeObject, plan: Plan, handlersReady: boolean): boolean {
    return this.askedAbout !== copy && this.concerns(plan, handlersReady);
  }

  /** Whether a handler would start or a key would go. Once paused, any key that waits to run counts. */
  concerns(plan: Plan, handlersReady: boolean): boolean {
    const { known, pause } = this.call;
    if (!pause) return false;
    const heldUp = (key: string): boolean =>
      known.finished.has(key) || (known.paused && !this.isRunning(key));
    return handlersReady || plan.kept.length > 0 || plan.run.some(({ key }) => heldUp(key));
  }

  ask(copy: KubeObject): void {
    const { known, pause } = this.call;
    const paused = pause?.(copy);
    this.lift();
    this.askedAbout = copy;
    if (!paused) return;
    const { message, delayMs, fault } = paused;
    this.reason = fault ? { reason: 'failed', message, faults: [fault] } : blockedReason(message);
    if (fault) known.schedule.fail(PAUSE);
    else known.schedule.wait(PAUSE, delayMs ?? WAIT_MS);
    known.paused = true;
    // A key that was about to be given up gets its whole time again once the pause is over.
    known.finished = this.succeeded();
    known.restartGiveUpClocks();
  }

  /** Time has passed, so the last answer permits nothing more. */
  expire(): void {
    this.askedAbout = undefined;
  }

  lift(): void {
    this.reason = undefined;
    this.call.known.paused = false;
  }
}

/** The user's function, made safe to call: it never throws, and anything doubtful pauses. */
export function toPauseCheck(
  pause: (object: KubeObject) => unknown,
  describe: (err: unknown) => string,
): PauseCheck {
  const failed = (text: string, cause?: unknown): Paused => {
    const message = publicText(text);
    return { message, fault: new Fault('PAUSE_FAILED', message, { cause }) };
  };
  return (object) => {
    try {
      const answer = pause(object);
      if (answer === undefined) return undefined;
      ignoreRejection(answer);
      const problem = problemWith(answer);
      if (problem)
        return failed(`\`pause\` returned ${problem}. Return undefined to go on, or { message } to pause`);
      const { message, requeueAfterMs } = answer as { message: string; requeueAfterMs?: number };
      const delayMs = requeueAfterMs === undefined ? undefined : toDelay(requeueAfterMs);
      return { message: publicText(message) || 'paused', delayMs };
    } catch (cause) {
      return failed(`\`pause\` failed: ${describe(cause)}`, cause);
    }
  };
}

function problemWith(answer: unknown): string | undefined {
  if (!isRecord(answer)) return typeof answer === 'string' ? 'a string' : quote(answer);
  if (typeof answer.then === 'function') return 'a promise';
  const stray = Object.keys(answer).find((name) => name !== 'message' && name !== 'requeueAfterMs');
  if (stray !== undefined) return `an object with the unknown field "${cut(stray, 40)}"`;
  if (typeof answer.message !== 'string') return 'an object with no `message`';
  const { requeueAfterMs = 0 } = answer;
  if (typeof requeueAfterMs === 'number' && requeueAfterMs >= 0) return undefined;
  return 'a `requeueAfterMs` that is negative or not a number';
}

/** The outer one is asked first. */
export function eitherPause(
  outer: PauseCheck | undefined,
  inner: PauseCheck | undefined,
): PauseCheck | undefined {
  return outer && inner ? (object) => outer(object) ?? inner(object) : (outer ?? inner);
}
