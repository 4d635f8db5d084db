// A copy that contradicts what the registry remembers of its object's end. Usually the copy is stale, and nothing
// must be provisioned, run or reported on its word. But a restore of etcd can make it true again.
import { toFault } from '../base/fault';
import { isTerminating, type KubeObject } from '../base/object';
import type { End } from './pacing/registry-memory';
import { WAIT_MS } from './pacing/schedule';
import { stateOf } from './plan/plan';
import { lastKnownResult, quietResult, refusedResult } from './results/result';
import type { Call } from './services';
import type { FinalizeResult } from './types';

/** The end that the copy contradicts, if any. A detached registry has nobody to ask, and trusts a terminating copy. */
export function contradictedEnd<T extends KubeObject>(object: T, call: Call<T>): End | undefined {
  const end = call.memory.endOf(call.known.ref);
  if (!end || !isTerminating(object)) return end;
  return call.api && end !== 'finalizing' && stateOf(call.registrations, object) === 'finalizing'
    ? end
    : undefined;
}

/** The call's result if the copy is stale. Otherwise the server's copy, to work on. */
export async function checkStale<T extends KubeObject>(
  object: T,
  end: End,
  { api, memory, known, store, registrations }: Call<T>,
): Promise<{ result: FinalizeResult<T> } | { fresh: T }> {
  const { ref, schedule } = known;
  const live = !isTerminating(object);
  if (live && (!api || !memory.mayBeRestored(ref, object) || schedule.throttled))
    return { result: lastKnownResult(object, end, known) };

  let fresh: T | undefined;
  try {
    fresh = await store.read(object);
  } catch (err) {
    const fault = toFault(err);
    schedule.obey(fault);
    const requeueAfterMs = Math.max(WAIT_MS, fault.retryAfterMs ?? 0);
    return { result: { ...refusedResult(object, fault), state: 'finalizing', requeueAfterMs } };
  }
  const state = fresh ? stateOf(registrations, fresh) : 'gone';
  if (!fresh || state === 'finalized')
    return { result: memory.remember(known, quietResult(fresh ?? object, state)) };
  if (state === 'live' || end !== 'finalizing') memory.revive(ref);
  if (state === 'live') return { fresh };
  memory.sawTerminating(ref, fresh);
  return live ? { result: lastKnownResult(object, 'finalizing', known) } : { fresh };
}
