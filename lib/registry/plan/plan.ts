// The lifecycle decision: an object and the registrations in, steps out. Nothing here does I/O.
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import type { CatchUpState } from '../../reporting/catch-up';
import { CatchUp, type Seen } from './catch-up';
import { matches, type Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';

export interface Plan {
  /** The list that the object should hold next. */
  keys: string[];
  add: string[];
  remove: string[];
  /** The keys whose end this plan stores, by a removal or by a record. */
  leaving: string[];
  /** Some removal rests on `when`, which may read any field, so it holds only for this exact version. */
  exact: boolean;
  /** The only change is to retired names on a terminating object, which can share the handlers' patch. */
  mayWait: boolean;
  /** The old and retired names that a live object holds. */
  outdated: string[];
  /** Handlers that may start, once the changes are stored. */
  run: Registration[];
  /** Handlers that wait for the keys that `by` lists; `external` if another controller's is among them. */
  blocked: { registration: Registration; by: () => string[]; external: boolean }[];
  /** Keys whose `when` gave no verdict. They are neither added nor removed. */
  undecided: { registration: Registration; cause: unknown }[];

  // The rest is for `catchUp`: see catch-up.ts.
  records: Map<string, CatchUpState>;
  /** Unfinished keys that count as held, though the object lacks them. */
  caughtUp: string[];
  /** A finished key that stays so that the object does, for those. */
  anchor?: string | undefined;
  /** Keys that the object should have had, and that it is too late for. */
  missed: string[];
}

export interface Progress {
  /** Keys whose cleanup has finished, or has been given up. */
  finished: ReadonlySet<string>;
  /** Leave old and retired names on a live object for now. */
  keepOutdated: boolean;
  /** Leave the keys that `when` would drop for now. */
  keepDropped?: boolean;
  seen?: Seen;
}

type Step = 'none' | 'hold' | 'drop' | 'clean';

/** The whole policy for one key. */
function stepFor({ unmatched }: Registration, held: boolean, terminating: boolean, matching: boolean): Step {
  if (!held) return matching && !terminating ? 'hold' : 'none';
  if (!matching && unmatched === 'drop') return 'drop';
  if (terminating) return 'clean';
  return !matching && unmatched === 'cleanup' ? 'clean' : 'hold';
}

export function makePlan(registrations: Registrations, object: KubeObject, progress: Progress): Plan {
  const { finished, keepOutdated, keepDropped } = progress;
  const list = new Set(finalizersOf(object));
  const terminating = isTerminating(object);
  const catchUp = CatchUp.of(registrations, object, list, progress.seen);
  const next = emptyPlan();
  const cleaning: Registration[] = [];
  const swaps = new Map<string, string>();
  /** The keys that hold up later ones, with their names. That lasts until their end is stored. */
  const holding = new Map<Registration, string[]>();

  for (const registration of registrations.all) {
    const { key } = registration;
    const names = registration.names.filter((name) => list.has(name));
    if (catchUp?.hasEnded(registration)) {
      next.remove.push(...names);
      continue;
    }
    const held = names.length > 0 || catchUp?.countsAsHeld(registration) === true;
    if (terminating && !held) continue;
    const matching = matches(registration, object);
    const step =
      typeof matching === 'boolean' ? stepFor(registration, held, terminating, matching) : undefined;
    if (held && step !== 'hold') holding.set(registration, names.length > 0 ? names : [key]);

    if (typeof matching !== 'boolean') {
      next.undecided.push({ registration, cause: matching.cause });
    } else if (step === 'hold') {
      if (!list.has(key)) next.add.push(key);
      for (const old of names.filter((name) => name !== key)) swaps.set(old, key);
    } else if ((step === 'drop' && !keepDropped) || (step === 'clean' && finished.has(key))) {
      next.remove.push(...names);
      next.leaving.push(key);
      next.exact ||= step === 'drop' || !terminating;
    } else if (step === 'clean') {
      cleaning.push(registration);
    }
  }

  const retired = registrations.retired.filter((name) => list.has(name));
  if (!terminating) next.outdated = [...swaps.keys(), ...retired];
  if (terminating || !keepOutdated) next.remove.push(...swaps.keys(), ...retired);
  if (cleaning.length > 0) order(next, cleaning, registrations, holding, terminating ? list : new Set());
  catchUp?.amend(next);
  next.mayWait = terminating && next.leaving.length === 0 && next.records.size === 0;
  next.keys = edit(finalizersOf(object), next, swaps);
  return next;
}

export function changesObject({ add, remove, records }: Plan): boolean {
  return add.length + remove.length + records.size > 0;
}

/** Sorts the keys that need cleaning into those that may run and those that must wait. */
function order(
  next: Plan,
  cleaning: readonly Registration[],
  registrations: Registrations,
  holding: ReadonlyMap<Registration, string[]>,
  others: ReadonlySet<string>,
): void {
  const externalOf = ({ afterExternal }: Registration): string[] =>
    afterExternal.filter((name) => others.has(name));
  const behindOwn = registrations.allAfter([...holding.keys()]);
  const waitingOutside = registrations.all.filter((registration) => externalOf(registration).length > 0);
  const behindExternal = new Set([...waitingOutside, ...registrations.allAfter(waitingOutside)]);
  for (const registration of cleaning) {
    const external = behindExternal.has(registration);
    // Only worked out for a message: in a long chain these lists are most of the work.
    const by = (): string[] => {
      const earlier = registrations.allBefore(registration);
      const own = earlier.flatMap((other) => holding.get(other) ?? []);
      return [...own, ...new Set([registration, ...earlier].flatMap(externalOf))];
    };
    if (external || behindOwn.has(registration)) next.blocked.push({ registration, by, external });
    else next.run.push(registration);
  }
}

/** Others' keys keep their order. A new name takes its old one's place; other additions go last. */
function edit(list: readonly string[], { add, remove }: Plan, swaps: ReadonlyMap<string, string>): string[] {
  const [toPlace, toRemove] = [new Set(add), new Set(remove)];
  const kept: string[] = [];
  for (const name of list) {
    const successor = swaps.get(name);
    if (!toRemove.has(name)) kept.push(name);
    else if (successor !== undefined && toPlace.delete(successor)) kept.push(successor);
  }
  return [...kept, ...toPlace];
}

function emptyPlan(): Plan {
  return {
    keys: [],
    add: [],
    remove: [],
    leaving: [],
    exact: false,
    mayWait: false,
    outdated: [],
    run: [],
    blocked: [],
    undecided: [],
    records: new Map(),
    caughtUp: [],
    missed: [],
  };
}

export function stateOf({ nameSet }: Registrations, object: KubeObject): 'live' | 'finalizing' | 'finalized' {
  if (!isTerminating(object)) return 'live';
  return finalizersOf(object).some((key) => nameSet.has(key)) ? 'finalizing' : 'finalized';
}

/** Whether the plan for a live object would be empty. It runs on every reconcile, so it allocates nothing. */
export function isSteady(registrations: Registrations, object: KubeObject): boolean {
  const list = finalizersOf(object);
  for (const registration of registrations.all) {
    const held = list.includes(registration.key);
    const matching = matches(registration, object);
    if (matching !== held && (matching !== false || registration.unmatched !== 'keep')) return false;
    for (const old of registration.formerly) if (list.includes(old)) return false;
  }
  for (const old of registrations.retired) if (list.includes(old)) return false;
  return true;
}
