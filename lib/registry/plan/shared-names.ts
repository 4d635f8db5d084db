// One former name can stand for several keys, after an operator has split its one finalizer. The name stays until
// the last of them no longer needs it. On a terminating object, each that ends sooner has a record instead.
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { canRecord, recordOf } from '../../reporting/catch-up';
import type { Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';
import type { Plan } from './types';

/** The names in the list that stand for this key. */
export function heldNames(
  registrations: Registrations,
  registration: Registration,
  object: KubeObject,
  list: ReadonlySet<string>,
): string[] {
  const held = registration.names.filter((name) => list.has(name));
  if (!registrations.sharesNames || !isTerminating(object)) return held;
  const hasEnded = recordNames(registrations, registration)
    .map((name) => recordOf(object, name))
    .some((record) => record === 'done' || record === 'skipped');
  return hasEnded ? held.filter((name) => !registrations.isShared(name)) : held;
}

/** Every name that is the key's alone. A release on the other side of a rename would otherwise run it again. */
function recordNames(registrations: Registrations, { names }: Registration): string[] {
  return names.filter((name) => !registrations.isShared(name) && canRecord(name));
}

/** Amends a plan that has been made for each key on its own. */
export function keepSharedNames(
  plan: Plan,
  registrations: Registrations,
  object: KubeObject,
  keepKeys = false,
): void {
  const list = new Set(finalizersOf(object));
  const terminating = isTerminating(object);
  const getsOwnName = (key: string): boolean => !terminating && (list.has(key) || plan.add.includes(key));
  for (const name of [...list].filter((one) => registrations.isShared(one))) {
    const holders = registrations.all.filter((one) =>
      heldNames(registrations, one, object, list).includes(name),
    );
    if (holders.some(({ key }) => !plan.leaving.includes(key) && !getsOwnName(key))) {
      plan.remove = plan.remove.filter((other) => other !== name);
      const ended = holders.filter(({ key }) => terminating && plan.leaving.includes(key));
      for (const one of ended) {
        for (const own of recordNames(registrations, one))
          plan.records.set(own, plan.dropped.has(one.key) ? 'skipped' : 'done');
      }
    } else if (holders.length === 0) {
      (keepKeys ? plan.kept : plan.remove).push(name);
    }
  }
  plan.remove = [...new Set(plan.remove)];
}
