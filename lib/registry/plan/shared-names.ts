// One former name can stand for several keys, after an operator has split its one finalizer. The name stays until
// the last of them no longer needs it. On a terminating object, each that ends sooner has a record instead.
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { recordOf } from '../../reporting/catch-up';
import type { Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';
import type { Plan } from './types';

/** The names in the list that stand for this key. */
export function heldNames(
  registrations: Registrations,
  { key, names }: Registration,
  object: KubeObject,
  list: ReadonlySet<string>,
): string[] {
  const held = names.filter((name) => list.has(name));
  if (!registrations.sharesNames || !isTerminating(object)) return held;
  const record = recordOf(object, key);
  return record === 'done' || record === 'skipped'
    ? held.filter((name) => !registrations.isShared(name))
    : held;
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
    const holders = registrations.all
      .filter((registration) => heldNames(registrations, registration, object, list).includes(name))
      .map(({ key }) => key);
    if (holders.some((key) => !plan.leaving.includes(key) && !getsOwnName(key))) {
      plan.remove = plan.remove.filter((other) => other !== name);
      for (const key of terminating ? holders : [])
        if (plan.leaving.includes(key)) plan.records.set(key, 'done');
    } else if (holders.length === 0) {
      (keepKeys ? plan.kept : plan.remove).push(name);
    }
  }
  plan.remove = [...new Set(plan.remove)];
}
