// Why a key runs when it does. The plan says which handlers are allowed to run. One of those starts when
//
//   1. it is due: it has never run, or a call finds its retry due (`whyDue`);
//   2. it has a slot (`readyKeys`);
//   3. the caller's own checks have been made on the object as it is now (`callerHasSeen`);
//   4. `pause` allows it, on a copy that has just come from the server (sync.ts).
import { logger } from '../../base/log';
import { describeRef, type KubeObject } from '../../base/object';
import type { Call } from '../call';
import type { Registration } from '../keys/registration';
import { type Change, changeBetween, fingerprintOf, versionOf } from '../state/fingerprint';
import { DUE, type Key } from '../state/key';
import type { ObjectState } from '../state/object';
import type { Retry } from '../state/retry';
import { Slots } from '../state/slots';
import type { View } from './view';

const log = logger('decision');

/** A retry, and the least change that brings it forward. */
export interface Waiter {
  retry: Retry;
  heeds: 'status' | 'more';
}

type Why =
  'its time has come' | 'the caller asked' | 'the object has changed' | 'the object may have changed';

/** A failure keeps its backoff however often the status changes. */
export function waiterOf({ retry, reason }: Key): Waiter {
  return { retry, heeds: reason?.reason === 'waiting' ? 'status' : 'more' };
}

export function obstacleWaiter({ obstacle }: ObjectState): Waiter | undefined {
  return obstacle && { retry: obstacle.retry, heeds: obstacle.is === 'pause' ? 'status' : 'more' };
}

/** The whole rule for a retry. Early tries are rationed, or two writers could answer each other for ever. */
export function whyDue(waiter: Waiter, { state }: Call, view: View<KubeObject>): Why | undefined {
  const { retry } = waiter;
  if (retry.isOver) return 'its time has come';
  if (state.changes.promptedSince(retry.mark)) return 'the caller asked';
  if (retry.earlyInMs > 0) return undefined;
  if (heeds(waiter, state.changes.since(retry.mark))) return 'the object has changed';
  return heeds(waiter, view.hintedChange) ? 'the object may have changed' : undefined;
}

/** How long until `whyDue` has an answer. */
export function dueInMs(waiter: Waiter, { state }: Call, view: View<KubeObject>, since: number): number {
  const { retry } = waiter;
  if (state.changes.promptedSince(retry.mark)) return 1;
  const changed = heeds(waiter, state.changes.since(retry.mark)) || heeds(waiter, view.hintedChange);
  return Math.min(retry.leftMs(since), changed ? retry.earlyInMs || 1 : Infinity);
}

function heeds(waiter: Waiter, change: Change): boolean {
  return change === 'more' || change === waiter.heeds;
}

export function noteEnqueues(state: ObjectState): void {
  if (!state.host || state.host.enqueues === state.enqueues) return;
  state.enqueues = state.host.enqueues;
  state.changes.prompt();
}

/** With `paced: false`, a call at which nothing is due tries everything, since its caller must have had a reason. */
export function promptIfNothingIsDue(state: ObjectState): void {
  const anyDue = state.obstacle?.retry.isOver || state.some(({ reason, retry }) => !!reason && retry.isOver);
  if (!anyDue) state.changes.prompt();
}

/**
 * Begins each retry that is due, but for the keys in `tried`. A key that has finished only has its removal tried
 * again. True if the server's copy is needed to decide on some key.
 */
export function beginRetries(call: Call, view: View<KubeObject>, tried: ReadonlySet<string>): boolean {
  let undecided = false;
  for (const [name, key] of call.state.keys) {
    const waits = key.state.is === 'waiting' || (key.finished && key.reason !== undefined);
    const why = waits && !tried.has(name) ? whyDue(waiterOf(key), call, view) : undefined;
    undecided ||= why === 'the object may have changed';
    if (!why || why === 'the object may have changed') continue;
    log(() => `${describeRef(call.state.ref)}: ${name} is due, as ${why}`);
    key.retry.begin();
    if (key.finished) key.reason = undefined;
    else key.state = DUE;
  }
  return undecided;
}

/** Puts each due key of the plan in line, and gives those that have a slot. `sure` says that they will use it. */
export function readyKeys(call: Call, runnable: readonly Registration[], sure: boolean): Registration[] {
  const { state, host, services } = call;
  return runnable.filter(({ key: name, concurrency }) => {
    const key = state.of(name);
    if (key.state.is === 'due') {
      // Beside an earlier run no other starts, so that try needs no slot.
      if (services.stragglers.since(state.id, name) !== undefined) return true;
      const slots = services.slots.get(name) ?? new Slots();
      services.slots.set(name, slots);
      const ticket = slots.enter(concurrency ?? host?.workers ?? Infinity, () => state.progress());
      key.state = { is: 'queued', ticket };
    }
    if (key.state.is !== 'queued') return false;
    const { ticket } = key.state;
    if (sure && key.lostTurn && ticket.stage === 'in line') ticket.slots.overtake(ticket);
    if (sure && ticket.stage === 'offered') ticket.stage = 'taken';
    if (ticket.stage === 'in line') key.queuedAt ??= performance.now();
    return ticket.stage !== 'in line';
  });
}

/**
 * Whether the server's copy is, but for our own writes, the one that `finalize` was last given. A reconcile may
 * decide not to call `finalize`, as for an object that is on hold, and a handler that starts later must respect that.
 */
export function callerHasSeen(given: KubeObject, current: KubeObject, { registrations }: Call): boolean {
  if (versionOf(given) === versionOf(current)) return true;
  const { nameSet } = registrations;
  return changeBetween(fingerprintOf(given, nameSet), fingerprintOf(current, nameSet)) === 'none';
}
