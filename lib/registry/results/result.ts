// From what a run found and did to what the caller is told. Nothing here has side effects.
import type { Paused } from '../../base/context';
import type { Fault } from '../../base/fault';
import { isRecord } from '../../base/json';
import { isTerminating, type KubeObject } from '../../base/object';
import type { PendingKey } from '../../reporting/types';
import { SOON_MS, WAIT_MS } from '../pacing/schedule';
import { FinalizeError } from './error';
import type { UnfinishedKey } from './unfinished';
import type { ObjectMemory } from '../pacing/memory';
import type { FinalizeResult } from '../types';

type State = FinalizeResult<unknown>['state'];

/** What one call found and did. */
export type Summary<T> = Readonly<{
  object: T;
  state: State;
  /** A wrapper asked for the live half only, and the object is terminating. */
  handedOver: boolean;
  /** One for each key that needs another call. */
  keys: readonly UnfinishedKey[];
  /** The faults and the delay that are no one key's. */
  faults: readonly Fault[];
  delayMs: number | undefined;
  added: readonly string[];
  removed: readonly string[];
  updated: boolean;
  statusUpdated: boolean;
  /** False if the caller has yet to store the changes. */
  stored: boolean;
  holdsItsKeys: boolean;
}>;

export function resultOf<T>(summary: Summary<T>): FinalizeResult<T> {
  const { object, state, keys, updated, statusUpdated, stored } = summary;
  const faults = [...new Set([...keys.flatMap((key) => key.faults), ...summary.faults])];
  const keysReady = summary.holdsItsKeys && (stored || !updated);
  const unfinished =
    state === 'finalizing' || (state === 'live' && !keysReady) || (!stored && (updated || statusUpdated));
  const delays = state === 'live' && !summary.holdsItsKeys && faults.length === 0 ? [SOON_MS] : [];
  const delayMs = soonestOf(summary, ...delays) ?? (unfinished ? SOON_MS : undefined);
  return {
    proceed: state === 'live' && keysReady && faults.length === 0,
    requeue: delayMs !== undefined,
    ...(delayMs !== undefined && { requeueAfterMs: delayMs }),
    ...(faults.length > 0 && { err: new FinalizeError(faults) }),
    state,
    object,
    updated,
    statusUpdated,
    added: [...summary.added],
    removed: [...summary.removed],
    pending: pendingOf(summary),
  };
}

/** The time until something falls due, if anything will. */
export function soonestOf<T>({ keys, delayMs }: Summary<T>, ...others: number[]): number | undefined {
  const soonest = Math.min(delayMs ?? Infinity, ...keys.map((key) => key.delayMs ?? Infinity), ...others);
  return soonest < Infinity ? soonest : undefined;
}

export function pendingOf<T>({ keys }: Summary<T>): PendingKey[] {
  return keys.flatMap(({ key, reason, message, heldAs }) =>
    heldAs === undefined ? [] : { key, reason, message },
  );
}

/** The result of a call that changed nothing and needs no other. */
export function quietResult<T>(object: T, state: State): FinalizeResult<T> {
  return {
    proceed: state === 'live',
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

/** The result of a call that did not start. Its object may not be one at all. */
export function postponedResult<T extends KubeObject>(object: T): FinalizeResult<T> {
  const state = isRecord(object) && isTerminating(object) ? 'finalizing' : 'live';
  return { ...quietResult(object, state), proceed: false, requeue: true, requeueAfterMs: WAIT_MS };
}

export function refusedResult<T extends KubeObject>(object: T, fault: Fault): FinalizeResult<T> {
  return { ...postponedResult(object), err: new FinalizeError([fault]) };
}

/** The result for a terminating object that a wrapper's `pause` keeps from its registry. */
export function pausedResult<T>(object: T, { fault, delayMs = WAIT_MS }: Paused): FinalizeResult<T> {
  const result = { ...quietResult(object, 'finalizing'), requeue: true, requeueAfterMs: delayMs };
  return fault ? { ...result, err: new FinalizeError([fault]) } : result;
}

/** The answer to a live copy of an object that is known to be past that. */
export function lastKnownResult<T>(
  object: T,
  state: Exclude<State, 'live'>,
  known: ObjectMemory,
): FinalizeResult<T> {
  const result = quietResult(object, state);
  if (state !== 'finalizing') return result;
  const pending = known.pending.map(({ key, reason, message }) => ({ key, reason, message }));
  return { ...result, pending, requeue: true, requeueAfterMs: known.requeueAfterMs ?? WAIT_MS };
}
