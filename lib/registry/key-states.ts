// Why each unfinished key is so, and when it needs another call. Nothing here has side effects.
import type { Fault } from '../base/fault';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { cut } from '../base/text';
import type { PendingKey } from '../reporting/types';
import { SOON_MS } from './answer';
import type { Pacer } from './pacer';
import type { Plan } from './plan';
import type { Registration } from './registration';
import type { Call } from './services';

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

export function keyStates<T extends KubeObject>(
  { registrations, known, store }: Call<T>,
  object: T,
  plan: Plan,
  pacer: Pacer<T>,
  fault: Fault | undefined,
): KeyState[] {
  const list = new Set([...finalizersOf(object), ...plan.caughtUp]);
  const terminating = isTerminating(object);
  const due = new Set(plan.run);
  const blocked = new Map(plan.blocked.map((entry) => [entry.registration, entry]));
  const failedByCall: Reason | undefined = fault && { reason: 'failed', message: fault.message, faults: [] };

  function stateOf(registration: Registration): (Reason & Pick<KeyState, 'delayMs' | 'quiet'>) | undefined {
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
    const waiting = pacer.waitingState(registration);
    if (waiting) return { ...waiting, ...last };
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
