// One key's turn in one call: run its handler, and judge what came of it.
import type { ErrorCode } from '../base/fault';
import type { JsonObject } from '../base/json';
import { graceEndsAt, type KubeObject } from '../base/object';
import { publicText } from '../base/text';
import type { Announcer } from '../reporting/announcer';
import { ANSWER_HINT, WAIT_MS } from './answer';
import { type Invocation, invoke } from './invoke';
import type { KeyMemory, ObjectMemory } from './memory';
import type { Registration } from './registration';
import { type Describe, failedSetback, type Setback, stillRunning } from './setback';

export interface TurnContext {
  memory: ObjectMemory;
  announcer: Announcer;
  describe: Describe;
  signal: AbortSignal | undefined;
}

export interface Turn {
  key: string;
  /** Undefined if the handler succeeded. */
  setback: Setback | undefined;
  /** The key may go: its handler succeeded, or has had its last chance. */
  finished: boolean;
  status: JsonObject[];
}

export async function takeTurn(rule: Registration, object: KubeObject, context: TurnContext): Promise<Turn> {
  const { key } = rule;
  const memory = context.memory.of(key);
  if (memory.runningSince !== undefined) {
    const overdue = Date.now() - memory.runningSince >= rule.timeoutMs;
    return { key, status: [], ...againstDeadline(rule, object, stillRunning(key, memory), overdue) };
  }

  const started = performance.now();
  const { answer, status } = await invoke(
    rule,
    memory.status?.over(object) ?? object,
    memory,
    context.signal,
  );
  const setback = setbackOf(answer, rule, memory, context.describe);
  context.announcer.emit({
    type: 'handled',
    object: context.memory.ref,
    key,
    outcome: setback?.reason ?? 'done',
    attempt: memory.attempts,
    durationMs: performance.now() - started,
  });
  if (!setback) return { key, status, setback, finished: true };
  return { key, status, ...againstDeadline(rule, object, setback, answer.kind !== 'aborted') };
}

/** Past `giveUpAfterMs`, a handler that has been fully tried is finished. Before it, no delay reaches past it. */
function againstDeadline(
  { giveUpAfterMs = Infinity }: Registration,
  object: KubeObject,
  setback: Setback,
  tried: boolean,
): Pick<Turn, 'setback' | 'finished'> {
  // NaN on a live object, which has no deadline.
  const graceMs = graceEndsAt(object) + giveUpAfterMs - Date.now();
  const delayMs = graceMs > 0 ? Math.min(setback.delayMs, graceMs) : setback.delayMs;
  return { setback: { ...setback, delayMs }, finished: tried && graceMs <= 0 };
}

function setbackOf(
  answer: Invocation['answer'],
  rule: Registration,
  memory: KeyMemory,
  describe: Describe,
): Setback | undefined {
  const fail = (code: ErrorCode, text: string, cause?: unknown): Setback =>
    failedSetback(rule.key, memory, code, text, cause);
  switch (answer.kind) {
    case 'done':
      return undefined;
    case 'waiting': {
      memory.failures = 0;
      const message = publicText(answer.message ?? '') || 'the handler asked to be called again';
      return { reason: 'waiting', message, delayMs: answer.delayMs ?? WAIT_MS, faults: [] };
    }
    case 'failed': {
      const prefix = answer.message ? `${answer.message}: ` : '';
      const setback = fail('HANDLER_FAILED', prefix + describe(answer.cause), answer.cause);
      return { ...setback, delayMs: Math.max(setback.delayMs, answer.delayMs ?? 0) };
    }
    case 'invalid':
      return fail('INVALID_ANSWER', `the handler returned ${answer.problem}. ${ANSWER_HINT}`);
    case 'timeout': {
      const fix = 'Return { requeue: true } for slow work, or raise `timeoutMs`';
      return fail('HANDLER_TIMEOUT', `the handler timed out after ${rule.timeoutMs} ms. ${fix}`);
    }
    case 'aborted':
      return { reason: 'failed', message: 'the caller aborted the handler', delayMs: WAIT_MS, faults: [] };
  }
}
