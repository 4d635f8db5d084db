import { Fault } from '../../base/fault';
import { isRecord } from '../../base/json';
import { cut, isError } from '../../base/text';
import { type Answer, failure, readFields } from './answer';

export type Verdict = Exclude<Answer, { kind: 'invalid' }>;

/**
 * What a reconcile meant. No key goes on its word, so unlike a handler it may return something unrelated,
 * which counts as done. A delay that is misspelt or unusable is an error: ignoring it would lose a requeue.
 */
export function verdictOf(value: unknown): Verdict {
  if (isError(value)) return failure(value);
  if (!isRecord(value)) return { kind: 'done' };
  const misspelt = Object.keys(value).find((name) => /^requeue(?!$|AfterMs$)/.test(name));
  const answer: Answer = misspelt
    ? { kind: 'invalid', problem: `the unknown field "${cut(misspelt, 40)}"` }
    : (readFields(value) ?? { kind: 'done' });
  if (answer.kind !== 'invalid') return answer;
  const message = `A reconcile returned ${answer.problem}. To be called again, return { requeueAfterMs: 5000 }.`;
  return failure(new Fault('INVALID_ANSWER', message, { cause: value.err }));
}
