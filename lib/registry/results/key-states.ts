// Why each unfinished key is so, and when it needs another call. Nothing here has side effects.
import type { Fault } from '../../base/fault';
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { cut } from '../../base/text';
import type { PendingKey } from '../../reporting/types';
import type { Admission } from '../handlers/admission';
import { SOON_MS } from '../handlers/answer';
import type { Handlers } from '../handlers/handlers';
import type { Pacer } from '../pacing/pacer';
import type { Plan } from '../plan/plan';
import { waitingReason } from './reasons';
import type { Registration } from '../keys/registration';
import { type Call, ownJob } from '../services';

/** How soon a direct call should look for a free slot again. The loop is woken, so its delay is a fallback. */
const SLOT_DELAY_MS = { direct: 1000, loop: 300_000 };
/** A handler that has run for this long is explained on the object. It is just past the default timeout. */
const EXPLAIN_AFTER_MS = 30_500;

/** Why a key stays. */
export interface Reason {
  reason: PendingKey['reason'];
  message: string;
  faults: readonly Fault[];
}

export interface KeyState extends Reason {
  key: string;
  /** The name under which the object holds it. Undefined if it has no cleanup to wait for, and so is not pending. */
  heldAs: string | undefined;
  delayMs?: number | undefined;
  /** Not worth a request: the key waits its turn, or its handler has not been running for long. */
  quiet?: boolean;
}

type State = Omit<KeyState, 'key' | 'heldAs'>;

export function keyStates<T extends KubeObject>(
  call: Call<T>,
  object: T,
  plan: Plan,
  { pacer, handlers, admission }: { pacer: Pacer<T>; handlers: Handlers<T>; admission: Admission<T> },
  fault: Fault | undefined,
): KeyState[] {
  const { registrations, known, store } = call;
  const list = new Set([...finalizersOf(object), ...plan.caughtUp]);
  const terminating = isTerminating(object);
  const due = new Set(plan.run);
  const blocked = new Map(plan.blocked.map((entry) => [entry.registration, entry]));
  const failedByCall: Reason | undefined = fault && { reason: 'failed', message: fault.message, faults: [] };

  function stateOf(registration: Registration): State | undefined {
    const { key } = registration;
    const obstacle = pacer.obstacles.get(key);
    if (obstacle) return { ...obstacle, delayMs: pacer.delayMs(key) };
    const blockers = blocked.get(registration);
    if (blockers) {
      // A report's reply can show that the key ahead is to be dropped, which is left to the next call.
      const soon = plan.remove.length > 0 && !fault ? SOON_MS : undefined;
      const delayMs = blockers.external ? pacer.delayMs(key) : soon;
      return { reason: 'blocked', message: `waits for ${blockers.by().join(', ')}`, faults: [], delayMs };
    }
    if (key === plan.anchor) {
      return { reason: 'blocked', message: `holds the object for ${plan.caughtUp.join(', ')}`, faults: [] };
    }
    if (!due.has(registration)) return terminating ? failedByCall : undefined;

    const last = known.peek(key)?.last;
    // The last run's reason stands until the next has ended, so that the annotation does not flap.
    if (handlers.isRunning(key)) return { ...runningState(known.of(key).runningSince), ...last };
    if (admission.queued.has(key)) return { ...queuedState(registration, call), ...last };
    if (last && !(fault && pacer.missedItsTurn(key))) return { ...last, delayMs: pacer.delayMs(key) };
    if (failedByCall) return failedByCall;
    const message = store.storesAtOnce
      ? 'its handler has yet to run'
      : 'waits for the removal of earlier keys to be stored';
    return { reason: 'blocked', message, faults: [], delayMs: SOON_MS, quiet: store.storesAtOnce };
  }

  const states: KeyState[] = [];
  for (const registration of registrations.all) {
    const { key, names } = registration;
    const heldAs = names.find((name) => list.has(name));
    if (heldAs === undefined && !pacer.obstacles.has(key)) continue;
    const state = stateOf(registration);
    if (!state) continue;
    const pending = terminating || due.has(registration) || blocked.has(registration);
    states.push({ ...state, key, heldAs: pending ? heldAs : undefined, message: cut(state.message) });
  }
  for (const key of terminating && failedByCall ? registrations.retired : []) {
    if (list.has(key) && failedByCall)
      states.push({ ...failedByCall, key, heldAs: key, message: cut(failedByCall.message) });
  }
  // An explanation beside no record would read as a sign that the key has run, or was removed by force.
  return plan.records.size > 0 ? states.map((state) => ({ ...state, quiet: true })) : states;
}

function runningState(since = 0): State {
  const leftMs = Math.ceil(since + EXPLAIN_AFTER_MS - performance.now());
  return {
    ...waitingReason('the handler is running'),
    delayMs: leftMs > 0 ? leftMs : undefined,
    quiet: leftMs > 0,
  };
}

function queuedState<T>({ concurrency }: Registration, call: Call<T>): State {
  const message = concurrency ? `waits for a slot: \`concurrency\` is ${concurrency}` : 'waits for a worker';
  return { ...waitingReason(message), delayMs: SLOT_DELAY_MS[ownJob(call) ? 'loop' : 'direct'], quiet: true };
}
