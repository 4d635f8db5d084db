// What a reconcile's answer means for its object's next run, and for `onError`.
import { releaseFrames } from '../base/frames';
import { field } from '../base/json';
import type { KubeObject } from '../base/object';
import { backoffMs } from '../base/time';
import type { ClearAnswer } from '../registry/handlers/answer';
import type { Entry } from './entry';

/** The delay before the next reconcile, if the answer or a registry asks for one. It counts the failures. */
export function nextDelay<T extends KubeObject>(entry: Entry<T>, answer: ClearAnswer): number | undefined {
  const keyDueMs = Math.max(1, Math.ceil(entry.dueAt - performance.now()));
  // A registry paces its own failures, also when the reconcile throws its `err` and so drops the delay.
  const paced = keyDueMs < Infinity && faultsOf(answer).length > 0;
  const backsOff =
    answer.kind === 'failed' ? !paced : answer.kind === 'waiting' && answer.delayMs === undefined;
  entry.failures = backsOff ? entry.failures + 1 : 0;
  const askedMs =
    answer.kind === 'done' ? Infinity : (answer.delayMs ?? (paced ? Infinity : backoffMs(entry.failures)));
  // A key keeps its due time even if the result is dropped, but it does not hurry an `apply` that is failing.
  const delayMs = answer.kind === 'failed' && !paced ? askedMs : Math.min(askedMs, keyDueMs);
  return delayMs < Infinity ? delayMs : undefined;
}

/** A registry repeats the same fault in each result until it tries again, and `onError` hears it once. */
export function isRepeatedFailure<T extends KubeObject>(entry: Entry<T>, answer: ClearAnswer): boolean {
  const [faults, { reported }] = [faultsOf(answer), entry];
  if (faults.length === 0) return false;
  faults.forEach(releaseFrames);
  entry.reported = faults;
  return faults.every((fault) => reported?.includes(fault));
}

/** The faults of a FinalizeError. */
function faultsOf(answer: ClearAnswer): readonly unknown[] {
  if (answer.kind !== 'failed') return [];
  try {
    const errors = field(answer.cause, 'name') === 'FinalizeError' && field(answer.cause, 'errors');
    return Array.isArray(errors) ? [...(errors as unknown[])] : [];
  } catch {
    // Anything can be thrown, even a value that throws when it is looked at.
    return [];
  }
}
