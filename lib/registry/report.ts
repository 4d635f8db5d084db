import type { KubeObject } from '../base/object';
import { explain, type ExplainSettings } from '../reporting/explain';
import { SOON_MS } from './answer';
import { outlookOf } from './outlook';
import type { Pass } from './pass';
import { plan, stateOf } from './plan';
import { quietResult, withTrouble } from './result';
import type { FinalizeResult } from './types';

/** Tells the outcome of a pass: first to whoever looks at the object, then to the caller. */
export async function report<T extends KubeObject>(
  pass: Pass<T>,
  settings: ExplainSettings,
): Promise<FinalizeResult<T>> {
  const { book, memory, announcer, store, signal, detached } = pass.context;
  const { ref, reportPace: pace } = memory;
  const { unfinished, faults, delays } = outlookOf(pass);
  const [added, removed] = [[...pass.added], [...pass.removed]];
  announcer.changed(ref, 'Added', added);
  announcer.changed(ref, 'Removed', removed);

  let { object, statusUpdated, gone } = pass;
  const reachable = pass.fresh || !pass.fault;
  if (!gone && reachable && !signal?.aborted) {
    const delayMs = delays.length > 0 ? Math.min(...delays) : 0;
    const explained = await explain(settings, object, {
      ref,
      names: book.names,
      unfinished,
      delayMs,
      pace,
      signal,
    });
    // After our own last removal a missing object is no news.
    gone = !explained.object && stateOf(book, object) !== 'finalized';
    object = explained.object ?? object;
    statusUpdated ||= explained.statusUpdated;
    // With no report to write, only a read can tell.
    if (pass.inDoubt && explained.object === pass.object)
      gone = !(await store.read(object).catch(() => object));
  }

  const state = gone ? 'gone' : stateOf(book, object);
  const updated = added.length + removed.length > 0;
  const result = { ...quietResult(object, state), updated, statusUpdated, added, removed };
  if (gone) return result;
  if (state !== 'finalized')
    result.pending = unfinished.map(({ key, reason, message }) => ({ key, reason, message }));
  // The reply to a report may carry someone else's change, which no plan has seen.
  if (state === 'live' && object !== pass.object) {
    const { add, undecided } = plan(book, object, { finished: new Set(), keepOutdated: true });
    if (add.length + undecided.length > 0) {
      result.proceed = false;
      if (faults.length === 0) delays.push(SOON_MS);
    }
  }
  const unstored = detached && (updated || statusUpdated);
  if (unstored && updated) result.proceed = false;
  if (delays.length === 0 && (unstored || state === 'finalizing')) delays.push(SOON_MS);
  return withTrouble(result, delays, faults);
}
