import type { Fault } from '../base/fault';
import { isRecord } from '../base/json';
import { isTerminating, type KubeObject } from '../base/object';
import { WAIT_MS } from './answer';
import { FinalizeError } from './error';
import type { ObjectMemory } from './memory';
import type { FinalizeResult } from './types';

type State = FinalizeResult<unknown>['state'];

/** The result of a call that changed nothing and needs no other. */
export function quietResult<T>(object: T, state: State): FinalizeResult<T> {
  const proceed = state === 'live';
  return {
    proceed,
    requeue: false,
    state,
    object,
    updated: false,
    statusUpdated: false,
    added: [],
    removed: [],
    pending: [],
  };
}

/** The result of a call that could not start. Its object may not be one at all. */
export function refusedResult<T extends KubeObject>(object: T, fault: Fault): FinalizeResult<T> {
  const state = isRecord(object) && isTerminating(object) ? 'finalizing' : 'live';
  return withTrouble(quietResult(object, state), [WAIT_MS], [fault]);
}

/** The answer to a live copy of an object that is known to be past that. */
export function lastKnownResult<T>(
  object: T,
  state: Exclude<State, 'live'>,
  known: ObjectMemory,
): FinalizeResult<T> {
  const result = quietResult(object, state);
  if (state !== 'finalizing') return result;
  result.pending = known.pending.map((entry) => ({ ...entry }));
  return withTrouble(result, [known.requeueAfterMs ?? WAIT_MS], []);
}

/** Adds the shortest delay and the faults, if there are any, to a result. */
export function withTrouble<T>(
  result: FinalizeResult<T>,
  delays: readonly number[],
  faults: readonly Fault[],
): FinalizeResult<T> {
  if (delays.length > 0) Object.assign(result, { requeue: true, requeueAfterMs: Math.min(...delays) });
  if (faults.length > 0) Object.assign(result, { proceed: false, err: new FinalizeError(faults) });
  return result;
}
