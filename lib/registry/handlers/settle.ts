// What a handler's answer does to its key: it has succeeded, gets its next delay, or is given up.
import type { Fault } from '../../base/fault';
import { graceEndsAt, isTerminating, type KubeObject } from '../../base/object';
import type { Call } from '../call';
import type { Registration } from '../keys/registration';
import type { Plan } from '../plan/types';
import { FinalizeError } from '../results/error';
import { type Key, SUCCEEDED, WAITING } from '../state/key';
import { blockedReason } from '../state/reason';
import { WAIT_MS } from '../state/retry';
import type { Answer, NoAnswer } from './answer';
import { reasonFor } from './reasons';

/** A key that cannot succeed needs no more than this in one process, or restarts could put its end off for ever. */
const ENOUGH_FAILING_MS = 3_600_000;

/** Gives the fault of a run that has failed, which `onError` has then been told of. */
export function settle(
  registration: Registration,
  object: KubeObject,
  answer: Answer | NoAnswer,
  { state, services, host }: Call,
): Fault | undefined {
  const { key: name, giveUpOn } = registration;
  const key = state.of(name);
  const reason = reasonFor(answer, registration, services.describe);
  key.unreported = true;
  key.reason = reason;
  key.state = reason ? WAITING : SUCCEEDED;
  if (!reason) return undefined;

  const failed = answer.kind !== 'waiting';
  const namedMs = 'delayMs' in answer ? answer.delayMs : undefined;
  if (failed) key.retry.backOff(namedMs, (delayMs) => services.spreader.spread(name, delayMs));
  else key.retry.wait(namedMs ?? WAIT_MS);

  const leftMs =
    failed || giveUpOn === 'unfinished' ? giveUpInMs(registration, object, key, failed) : Infinity;
  // An earlier run that is still within its timeout may yet succeed.
  const premature = answer.kind === 'still running' && !answer.overdue;
  if (leftMs > 0) key.retry.cap(leftMs);
  else if (!premature) [key.state, key.reason] = [{ is: 'given up', reason }, undefined];

  const { faults } = reason;
  if (failed) services.failures.tell(new FinalizeError(faults), object, host);
  return faults[0];
}

/** The wait for a missing key ends with that key's own `giveUpAfterMs`. */
export function giveUpMissingKeys(
  { state }: Call,
  { plan, object }: { plan: Plan; object: KubeObject },
): void {
  for (const registration of plan.missing) {
    const key = state.of(registration.key);
    key.firstTriedAt ??= performance.now();
    if (key.finished || giveUpInMs(registration, object, key, true) > 0) continue;
    key.state = { is: 'given up', reason: blockedReason('the key was missing, so its handler never ran') };
  }
}

/**
 * The time counts from the deletion, and also from the key's first try in this process. Before that the
 * controller may have been down, or the key blocked or paused, and its handler had no chance.
 */
function giveUpInMs({ giveUpAfterMs }: Registration, object: KubeObject, key: Key, failing: boolean): number {
  if (giveUpAfterMs === undefined || !isTerminating(object)) return Infinity;
  const triedMs = performance.now() - (key.firstTriedAt ?? performance.now());
  const neededMs = failing ? Math.min(giveUpAfterMs, ENOUGH_FAILING_MS) : giveUpAfterMs;
  const leftMs = Math.ceil(Math.max(graceEndsAt(object) + giveUpAfterMs - Date.now(), neededMs - triedMs));
  // A timestamp that cannot be read is a doubt.
  return Number.isNaN(leftMs) ? Infinity : leftMs;
}
