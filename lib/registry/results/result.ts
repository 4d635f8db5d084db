// From what a sync found and did to what the caller is told. Nothing here has side effects.
import type { Fault } from '../../base/fault';
import type { KubeObject } from '../../base/object';
import { backoffMs } from '../../base/time';
import type { PendingKey } from '../../reporting/types';
import { hasExplanations, stateOf } from '../plan/plan';
import type { ObjectState } from '../state/object';
import { SOON_MS, WAIT_MS } from '../state/retry';
import type { Sync } from '../sync/sync';
import type { FinalizeResult } from '../types';
import { toldError } from './failures';
import type { UnfinishedKey } from './unfinished';

export function resultOf<T extends KubeObject>(
  sync: Sync<T>,
  keys: readonly UnfinishedKey[],
): FinalizeResult<T> {
  const { view, writer, store, call } = sync;
  const { plan, object } = view;
  const { services, state: known } = call;
  const state = stateAfter(sync);
  const faults = faultsOf(sync, keys);
  const unstored = !store.storesAtOnce && (writer.updated || writer.statusUpdated);
  const keysStored = plan.add.length === 0 && (store.storesAtOnce || !writer.updated);

  const delays = keys.flatMap(({ delayMs }) => delayMs ?? []);
  // An old explanation that is still there would be misread once the object is deleted.
  const misleads =
    state === 'live' &&
    store.storesAtOnce &&
    keys.length === 0 &&
    hasExplanations(call.registrations, object);
  if (plan.outdated.length > 0 || misleads)
    delays.push(services.rewrites.migrationDelay(known.id) || SOON_MS);
  if (state === 'live' && plan.add.length > 0) delays.push(SOON_MS);
  if (delays.length === 0 && (state === 'finalizing' || unstored)) delays.push(SOON_MS);
  const delayMs = state === 'gone' ? undefined : withBackoff(sync, Math.min(...delays));
  return {
    // Nothing is provisioned beside a cleanup that is running, or may start at any moment.
    proceed:
      state === 'live' &&
      keysStored &&
      faults.length === 0 &&
      !known.inFlight &&
      !services.stragglers.has(known.id),
    requeue: delayMs !== undefined,
    ...(delayMs !== undefined && { requeueAfterMs: delayMs }),
    ...(faults.length > 0 && { err: toldError(faults) }),
    state,
    object,
    updated: writer.updated,
    statusUpdated: writer.statusUpdated,
    added: [...writer.added],
    removed: [...writer.removed],
    pending: pendingOf(keys.filter(({ heldAs }) => heldAs !== undefined)),
  };
}

/** For a terminating object that the sync could not work on: it says what was last known. */
export function interimResult<T extends KubeObject>(sync: Sync<T>): FinalizeResult<T> {
  const faults = faultsOf(sync, []);
  return {
    ...lastKnownResult(sync.view.object, sync.call.state),
    ...(faults.length > 0 && { err: toldError(faults) }),
    requeueAfterMs: withBackoff(sync, WAIT_MS) ?? WAIT_MS,
  };
}

/** The answer to a live copy of an object that is known to be terminating. */
export function lastKnownResult<T extends KubeObject>(
  object: T,
  { reported, requeueAfterMs = WAIT_MS }: ObjectState,
): FinalizeResult<T> {
  return { ...postponedResult(object), state: 'finalizing', requeueAfterMs, pending: pendingOf(reported) };
}

export function faultsOf({ view, call }: Sync<KubeObject>, keys: readonly UnfinishedKey[]): Fault[] {
  const { obstacle } = call.state;
  const { unknown } = call.registrations;
  const fault = obstacle?.is === 'failed request' && view.source !== 'gone' ? obstacle.fault : undefined;
  const shared = !fault ? [] : unknown.includes(fault) ? unknown : [fault];
  return [...new Set([...keys.flatMap((key) => key.faults), ...shared])];
}

function stateAfter({ view, call }: Sync<KubeObject>): FinalizeResult<unknown>['state'] {
  if (view.source === 'gone') return 'gone';
  const state = stateOf(call.registrations, view.object);
  // A terminating copy may have come in while this call was at work on a live one.
  if (state === 'live' && call.services.memory.wasDeleted(call.state.ref.uid)) return 'finalizing';
  return state === 'finalized' && view.plan.caughtUp.length > 0 ? 'finalizing' : state;
}

/** After a failed request, nothing can be done before that is tried again. */
function withBackoff({ call: { state }, since }: Sync<KubeObject>, keysMs: number): number | undefined {
  const { obstacle } = state;
  let delayMs = keysMs;
  if (obstacle?.is === 'failed request')
    delayMs = obstacle.fault.code === 'ABORTED' ? backoffMs(1) : obstacle.retry.leftMs(since);
  return delayMs < Infinity ? Math.max(delayMs, state.throttledMs(since)) : undefined;
}

function pendingOf(keys: readonly PendingKey[]): PendingKey[] {
  return keys.map(({ key, reason, message }) => ({ key, reason, message }));
}

/** The result of a call that changed nothing and needs no other. */
export function quietResult<T>(object: T, state: FinalizeResult<T>['state']): FinalizeResult<T> {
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
  const state = (object as T | null | undefined)?.metadata?.deletionTimestamp ? 'finalizing' : 'live';
  return { ...quietResult(object, state), proceed: false, requeue: true, requeueAfterMs: WAIT_MS };
}
