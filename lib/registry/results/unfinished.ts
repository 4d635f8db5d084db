// Why each unfinished key is so, and when it needs another call. Nothing here has side effects.
import type { Fault } from '../../base/fault';
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { cut } from '../../base/text';
import type { SlotClaims } from '../handlers/claims';
import type { Handlers } from '../handlers/handlers';
import type { Registration } from '../keys/registration';
import type { DueKeys } from '../pacing/due';
import type { Obstacles } from '../pacing/obstacles';
import { blockedReason, NO_FAULTS, plain, type Reason, waitingReason } from '../pacing/reason';
import { PAUSE, SOON_MS } from '../pacing/schedule';
import type { Plan } from '../plan/types';
import type { Call } from '../services';

/** How soon a direct call should look for a free slot again. The loop is woken, so its delay is a fallback. */
const SLOT_DELAY_MS = { direct: 1000, loop: 300_000 };
/** A handler that has run for this long is explained on the object. It is just past the default timeout. */
const EXPLAIN_AFTER_MS = 30_500;

interface KeyReason extends Reason {
  delayMs?: number | undefined;
  /** Not worth a request: the key waits its turn, or its handler has not been running for long. */
  quiet?: boolean;
  paused?: boolean;
}

export interface UnfinishedKey extends KeyReason {
  key: string;
  /** The name under which the object holds it. Undefined if it has no cleanup to wait for, and so is not pending. */
  heldAs: string | undefined;
}

/** Where a call stands. */
export interface Standing<T extends KubeObject> {
  object: T;
  plan: Plan;
  due: DueKeys;
  handlers: Handlers<T>;
  claims: SlotClaims<T>;
  obstacles: Obstacles;
  /** What `pause` has answered. */
  paused: Reason | undefined;
  /** A request that failed. */
  fault: Fault | undefined;
}

export function describeUnfinished<T extends KubeObject>(
  call: Call<T>,
  standing: Standing<T>,
): UnfinishedKey[] {
  const { registrations, known, store } = call;
  const { object, plan, due, handlers, claims, obstacles, paused, fault } = standing;
  const list = new Set([...finalizersOf(object), ...plan.caughtUp]);
  const terminating = isTerminating(object);
  const runnable = new Set(plan.run);
  const blocked = new Map(plan.blocked.map((entry) => [entry.registration, entry]));
  const byFault: Reason | undefined = fault && {
    reason: 'failed',
    message: fault.message,
    faults: NO_FAULTS,
  };
  const byPause = paused && {
    ...paused,
    // If a request failed before `pause` could be asked again, that request's backoff says when to try.
    delayMs: fault && known.schedule.isDue(PAUSE) ? undefined : known.schedule.delayMs(PAUSE),
    paused: paused.reason !== 'failed',
  };

  function explain(registration: Registration, pending: boolean): KeyReason | undefined {
    const { key } = registration;
    const delayMs = known.schedule.delayMs(key);
    const ofKey = known.peek(key);
    const obstacle = obstacles.get(key);
    // On a live object an obstacle also stops the caller from proceeding, which a pause must not change.
    if (byPause && pending && !handlers.isRunning(key) && (terminating || !obstacle)) return byPause;
    if (obstacle) return { ...plain(obstacle), delayMs };
    const blockers = blocked.get(registration);
    if (blockers) {
      // A report's reply can show that the key ahead is to be dropped, which is left to the next call.
      const soon = plan.remove.length + plan.kept.length > 0 && !fault ? SOON_MS : undefined;
      return {
        ...blockedReason(`waits for ${blockers.by().join(', ')}`),
        delayMs: blockers.external ? delayMs : soon,
      };
    }
    if (key === plan.anchor) return blockedReason(`holds the object for ${plan.caughtUp.join(', ')}`);
    if (!runnable.has(registration)) return terminating ? byFault : undefined;

    const last = ofKey?.last && plain(ofKey.last);
    const slots = claims.queued.get(key);
    // The last run's reason stands until the next has ended, so that the annotation does not flap.
    if (handlers.isRunning(key)) return { ...running(ofKey?.runningSince), ...last };
    if (slots) {
      const inLine = queued(registration, slots.allStuck, claims.takesPlaces);
      return { ...inLine, ...last, ...(slots.allStuck && { message: inLine.message }) };
    }
    if (last && !(fault && due.missedItsTurn(key))) return { ...last, delayMs };
    if (byFault) return byFault;
    const message = store.storesAtOnce
      ? 'its handler has yet to run'
      : 'waits for the removal of earlier keys to be stored';
    return { ...blockedReason(message), delayMs: SOON_MS, quiet: store.storesAtOnce };
  }

  const keys: UnfinishedKey[] = [];
  const add = (key: string, heldAs: string | undefined, explained: KeyReason | undefined): void => {
    if (explained) keys.push({ ...explained, key, heldAs, message: cut(explained.message) });
  };
  for (const registration of registrations.all) {
    const { key, names } = registration;
    const heldAs = names.find((name) => list.has(name));
    if (heldAs === undefined && !obstacles.has(key)) continue;
    const kept = heldAs !== undefined && plan.kept.includes(heldAs);
    const pending = terminating || runnable.has(registration) || blocked.has(registration) || kept;
    add(key, pending ? heldAs : undefined, explain(registration, pending));
  }
  for (const key of registrations.retired) {
    if (list.has(key))
      add(key, key, (plan.kept.includes(key) && byPause) || (terminating ? byFault : undefined));
  }
  // An explanation beside no record would read as a sign that the key has run, or was removed by force.
  return plan.records.size > 0 ? keys.map((key) => ({ ...key, quiet: true })) : keys;
}

function running(since = 0): KeyReason {
  const leftMs = Math.ceil(since + EXPLAIN_AFTER_MS - performance.now());
  return {
    ...waitingReason('the handler is running'),
    delayMs: leftMs > 0 ? leftMs : undefined,
    quiet: leftMs > 0,
  };
}

function queued({ concurrency }: Registration, stuck: boolean, hasPlace: boolean): KeyReason {
  const wait = concurrency ? `waits for a slot: \`concurrency\` is ${concurrency}` : 'waits for a worker';
  const why = ', and each is kept by a handler that has ignored its timeout. Make it honour `signal`';
  return {
    ...waitingReason(stuck ? wait + why : wait),
    delayMs: SLOT_DELAY_MS[hasPlace ? 'loop' : 'direct'],
    quiet: !stuck,
  };
}
