// One key's turn in one call: run its handler, and judge what came of it.
import { ignoreRejection } from '../base/callback';
import { type ErrorCode, Fault } from '../base/fault';
import type { JsonObject } from '../base/json';
import type { KubeObject } from '../base/object';
import { messageOf } from '../base/describe-error';
import { publicText } from '../base/text';
import { backoffMs } from '../base/time';
import { ANSWER_HINT, WAIT_MS } from './answer';
import { invoke } from './invoke';
import type { KeyMemory } from './memory';
import type { Rule } from './rule';

export const STILL_RUNNING = 'the handler is still running from an earlier call. Make it honour `signal`';

/** Why a key stays, and when to look again. */
export interface Setback {
  reason: 'waiting' | 'failed';
  message: string;
  delayMs: number;
  faults: Fault[];
}

export interface Turn {
  /** Undefined if the handler succeeded. */
  setback: Setback | undefined;
  status: JsonObject[];
  /** The handler has had its full chance, so a deadline may release the key. */
  tried: boolean;
  /** Undefined if the handler was not started. */
  durationMs: number | undefined;
}

export type Describe = (err: unknown) => string;

/** The text that others may read of a user's error. A broken `describeError` must not expose the raw one. */
export function describer(describeError: Describe = messageOf): Describe {
  return (err) => {
    try {
      const text: unknown = describeError(err);
      if (typeof text === 'string') return text;
      ignoreRejection(text);
    } catch {
      // Falls through to the neutral text.
    }
    return 'an error that describeError could not describe';
  };
}

export function failedSetback(
  key: string,
  memory: KeyMemory,
  code: ErrorCode,
  text: string,
  cause?: unknown,
): Setback {
  const message = publicText(text);
  const fault = new Fault(code, `${key}: ${message}`, { key, cause });
  return { reason: 'failed', message, delayMs: backoffMs(++memory.failures), faults: [fault] };
}

export async function takeTurn(
  rule: Rule,
  object: KubeObject,
  memory: KeyMemory,
  describe: Describe,
  signal: AbortSignal | undefined,
): Promise<Turn> {
  const fail = (code: ErrorCode, text: string, cause?: unknown): Setback =>
    failedSetback(rule.key, memory, code, text, cause);
  if (memory.runningSince !== undefined) {
    const setback = fail('HANDLER_TIMEOUT', STILL_RUNNING);
    return {
      setback,
      status: [],
      tried: Date.now() - memory.runningSince >= rule.timeoutMs,
      durationMs: undefined,
    };
  }

  const started = performance.now();
  const { answer, status } = await invoke(rule, memory.status?.over(object) ?? object, memory, signal);
  const turn: Turn = { setback: undefined, status, tried: true, durationMs: performance.now() - started };
  switch (answer.kind) {
    case 'done':
      break;
    case 'waiting': {
      memory.failures = 0;
      const message = publicText(answer.message ?? '') || 'the handler asked to be called again';
      turn.setback = { reason: 'waiting', message, delayMs: answer.delayMs ?? WAIT_MS, faults: [] };
      break;
    }
    case 'failed': {
      const prefix = answer.message ? `${answer.message}: ` : '';
      turn.setback = fail('HANDLER_FAILED', prefix + describe(answer.cause), answer.cause);
      turn.setback.delayMs = Math.max(turn.setback.delayMs, answer.delayMs ?? 0);
      break;
    }
    case 'invalid':
      turn.setback = fail('INVALID_ANSWER', `the handler returned ${answer.problem}. ${ANSWER_HINT}`);
      break;
    case 'timeout':
      turn.setback = fail(
        'HANDLER_TIMEOUT',
        `the handler timed out after ${rule.timeoutMs} ms. Return { requeue: true } for slow work, or raise \`timeoutMs\``,
      );
      break;
    case 'aborted':
      turn.setback = {
        reason: 'failed',
        message: 'the caller aborted the handler',
        delayMs: WAIT_MS,
        faults: [],
      };
      turn.tried = false;
  }
  return turn;
}
