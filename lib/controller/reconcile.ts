// One run of the user's function, and what its answer means for the next.
import { outlineOf } from '../base/describe-error';
import { Fault, isFault } from '../base/fault';
import { hosts } from '../base/host';
import { logger } from '../base/log';
import type { KubeObject } from '../base/object';
import { backoffMs, timestamp } from '../base/time';
import { type ClearAnswer, failure, readReconcileAnswer } from '../registry/handlers/answer';
import { wasTold } from '../registry/results/failures';
import type { Reconcile } from '../registry/types';
import type { Entry } from './entry';

const log = logger('loop');

const HANG_MS = 60_000;
/** How often the reconcile of an object that went with its keys may fail to reach its registries. */
const MAX_TRIES_AFTER_DELETE = 8;

/** Never rejects. */
export async function runReconcile<T extends KubeObject>(
  reconcile: Reconcile<T>,
  entry: Entry<T>,
): Promise<void> {
  const { departure } = entry;
  const object = departure ? (entry.markedCopy ??= asTerminating(entry.object)) : entry.object;
  const watchdog = setTimeout(() => entry.report(hung(), object), HANG_MS);
  entry.cancelTimer();
  entry.wanted = false;
  entry.called = [];
  entry.reconciling = true;
  let answer: ClearAnswer;
  try {
    answer = readReconcileAnswer(
      await hosts.during(entry, () => reconcile(hosts.attach(object, entry.sealed))),
    );
  } catch (err) {
    answer = failure(err);
  }
  entry.reconciling = false;
  clearTimeout(watchdog);
  log(() => `${entry.id}: ${answer.kind === 'failed' ? `failed (${outlineOf(answer.cause)})` : answer.kind}`);

  // A registry tells and paces its own failures, also when the reconcile throws its `err` and so drops the delay.
  const isRegistrys = answer.kind === 'failed' && wasTold(answer.cause);
  // One of our own faults that lasts, such as a fight over a hold, is thrown again and again.
  const fault = answer.kind === 'failed' && isFault(answer.cause) ? answer.cause : undefined;
  const isTold = isRegistrys || (fault !== undefined && fault === entry.lastFault?.deref());
  entry.lastFault = fault && new WeakRef(fault);
  if (answer.kind === 'failed' && !isTold && !entry.signal?.aborted) entry.report(answer.cause, object);
  if (departure) afterDeparted(entry, answer, isRegistrys);
  else if (!entry.departure) afterWatched(entry, answer, isRegistrys && entry.wanted);
}

function afterWatched<T extends KubeObject>(entry: Entry<T>, answer: ClearAnswer, paced: boolean): void {
  const backsOff =
    answer.kind === 'failed' ? !paced : answer.kind === 'waiting' && answer.delayMs === undefined;
  entry.failures = backsOff ? entry.failures + 1 : 0;
  // A key does not hurry an `apply` that is failing.
  if (answer.kind === 'failed' && !paced) entry.cancelTimer();
  if (answer.kind !== 'done' && !paced) entry.requeue(answer.delayMs ?? backoffMs(entry.failures));
}

/** An object that is gone is reconciled only for its registries' sake, and they ask for what they need. */
function afterDeparted<T extends KubeObject>(
  entry: Entry<T>,
  answer: ClearAnswer,
  isRegistrys: boolean,
): void {
  const stoppedShort =
    answer.kind === 'failed' ? !isRegistrys : answer.kind === 'waiting' && entry.called.length === 0;
  entry.shown ||= !stoppedShort && entry.phase === 'running';
  if (stoppedShort && ++entry.failures < MAX_TRIES_AFTER_DELETE) entry.requeue(backoffMs(entry.failures));
}

/** Nothing is provisioned on such a copy. */
function asTerminating<T extends KubeObject>(last: T): T {
  return { ...last, metadata: { ...last.metadata, deletionTimestamp: timestamp() } };
}

function hung(): Fault {
  const fix = 'Its object waits meanwhile. Give everything that it calls a deadline';
  return new Fault('TIMEOUT', `The reconcile has been running for ${HANG_MS / 1000} s. ${fix}.`);
}
