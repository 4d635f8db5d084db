// After a sync: tells the object, the observers, `onError` and the caller where things stand.
import { toFault } from '../../base/fault';
import { deletedAt, type KubeObject } from '../../base/object';
import { hasExplanations, owesCleanup, stateOf } from '../plan/plan';
import type { Key } from '../state/key';
import type { Reported } from '../state/object';
import { noteObstacle } from '../sync/obstacle';
import type { Sync } from '../sync/sync';
import type { FinalizeResult } from '../types';
import { faultsOf, interimResult, resultOf } from './result';
import { type UnfinishedKey, unfinishedKeys } from './unfinished';

/** Never rejects. */
export async function conclude<T extends KubeObject>(sync: Sync<T>): Promise<FinalizeResult<T>> {
  const { view, call } = sync;
  const { state, services, host, signal } = call;
  let keys = unfinishedKeys(sync);
  const isSound = (): boolean => view.source === 'gone' || !(view.contradicted || sync.handedOver);
  // A shutdown says nothing about the keys, and must not raise a Warning for each.
  const mayReport = (): boolean => isSound() && view.source !== 'gone' && !signal?.aborted;
  if (mayReport() && isWorthWriting(sync, keys) && (await explain(sync, keys))) keys = unfinishedKeys(sync);
  if (mayReport() && state.id) announce(sync, keys);
  if (!state.progressed) for (const key of state.keys.values()) key.unreported = false;
  if (!isSound()) keys = [];
  services.failures.tellLasting(faultsOf(sync, keys), view.object, host, state);
  return isSound() ? resultOf(sync, keys) : interimResult(sync);
}

/** Each report is a watch event, and so may bring the next call. That must not bring the next report. */
function isWorthWriting({ view, call }: Sync<KubeObject>, keys: readonly UnfinishedKey[]): boolean {
  const { state, services, registrations } = call;
  if (state.throttled) return false;
  if (view.source === 'given' && state.obstacle?.is === 'failed request') return false;
  const now = reportedOf(keys);
  const isSame = (matches: (one: Reported, before: Reported) => boolean): boolean =>
    now.length === state.reported.length &&
    now.every((one, index) => {
      const before = state.reported[index];
      return (
        before?.key === one.key &&
        before.reason === one.reason &&
        before.quiet === one.quiet &&
        matches(one, before)
      );
    });
  // A caller that prompts at every event runs the handlers again after each report, so new messages must wait.
  const isHurried = state.some(({ unreported, retry }) => unreported && retry.wasOverRation);
  if (isHurried && isSame(() => true)) return false;
  if (!state.terminating && now.length + state.reported.length === 0) {
    // Whoever put old explanations on a live object may put them back.
    if (!hasExplanations(registrations, view.object) || services.rewrites.migrationDelay(state.id) > 0)
      return false;
    services.rewrites.migrated(state.id);
    return true;
  }
  if (view.source !== 'given') return true;
  // An object that only waits its turn costs no request.
  if (now.some(({ quiet }) => quiet) && !state.some(({ unreported }) => unreported) && !state.some(isRunning))
    return false;
  return !isSame((one, before) => one.message === before.message);
}

/** Brings the annotations and the condition in line. True if that has shown a newer copy, or none. */
async function explain<T extends KubeObject>(
  sync: Sync<T>,
  keys: readonly UnfinishedKey[],
): Promise<boolean> {
  const { view, call, store, writer } = sync;
  const { registrations } = call;
  const unfinished = keys.flatMap(({ heldAs, ...key }) => (heldAs === undefined ? [] : { ...key, heldAs }));
  const untouched = new Set(unfinished.filter(({ quiet }) => quiet).map(({ heldAs }) => heldAs));
  const names = registrations.names.filter((name) => !untouched.has(name));
  const explained = await store.explain(view.object, { names, unfinished });
  writer.statusUpdated ||= explained.statusUpdated;
  const object =
    explained.object === view.object && (await failedForVanishing(sync)) ? undefined : explained.object;
  // After our own last removal, a missing object is to be expected.
  if (
    object === view.object ||
    (!object && stateOf(registrations, view.object) === 'finalized' && keys.length === 0)
  )
    return false;
  try {
    view.see(object);
  } catch (err) {
    noteObstacle(call, view, { fault: toFault(err), wasDue: true });
  }
  view.age();
  return true;
}

/** A handler may have begun to fail because its object is gone. With no report to write, only a read can tell. */
async function failedForVanishing({ view, call, store }: Sync<KubeObject>): Promise<boolean> {
  const { keys, reported, throttled } = call.state;
  const failedBefore = (name: string): boolean =>
    reported.some(({ key, reason }) => key === name && reason === 'failed');
  const isNew = ([name, key]: [string, Key]): boolean =>
    key.state.is === 'waiting' && key.reason?.reason === 'failed' && !failedBefore(name);
  if (call.services.options.annotate || throttled || ![...keys].some(isNew)) return false;
  try {
    return (await store.read(view.object)) === undefined;
  } catch (err) {
    call.state.obey(toFault(err));
    return false;
  }
}

function announce({ view, call }: Sync<KubeObject>, keys: readonly UnfinishedKey[]): void {
  const { state, services, host } = call;
  const { announcer, memory, options } = services;
  const before = state.reported;
  if (before.length + keys.length === 0) return;
  memory.setReported(state, reportedOf(keys));
  const since = state.terminating ? deletedAt(view.object) : undefined;
  // A repair reports its own losses, and a loop that is stopping reads nothing to find out.
  const watchesLosses =
    state.terminating && (!host || (host.departure !== 'deleted' && host.phase === 'running'));
  for (const { key: name, reason, message, heldAs, quiet, paused, faults } of keys) {
    if (heldAs === undefined) continue;
    const key = state.of(name);
    const same = before.some((old) => old.key === name && old.reason === reason && old.message === message);
    const tried = key.unreported || (faults.length === 0 && reason === 'failed');
    if (watchesLosses && key.loss !== 'reported')
      key.loss = owesCleanup(view.plan, name) ? 'owed' : undefined;
    // A retry that ends as the last one did costs no request for its Event.
    const repeat = !tried ? 'none' : options.paced || host ? 'count' : 'write';
    const silent = state.throttled !== undefined || (quiet && reason !== 'failed');
    const event = {
      type: 'pending',
      object: state.ref,
      key: name,
      reason,
      message,
      deletedAt: since,
    } as const;
    announcer.pending(paused ? { ...event, paused } : event, silent ? 'none' : same ? repeat : 'write');
  }
}

function isRunning({ state }: Key): boolean {
  return state.is === 'running';
}

function reportedOf(keys: readonly UnfinishedKey[]): Reported[] {
  return keys.flatMap(({ key, reason, message, heldAs, quiet = false }) =>
    heldAs === undefined ? [] : { key, reason, message, quiet },
  );
}
