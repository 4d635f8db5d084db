// The lifecycle decision: an object and the registrations in, steps out. Nothing here does I/O.
import { finalizersOf, isTerminating, type KubeObject } from '../../base/object';
import { isExplanation } from '../../reporting/annotations';
import { matches, type Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';
import { CatchUp } from './catch-up';
import { heldNames, keepSharedNames } from './shared-names';
import type { Plan, Progress } from './types';

export type { Plan };

type Step = 'none' | 'hold' | 'drop' | 'clean';

/** The whole policy for one key. */
function stepFor({ unmatched }: Registration, held: boolean, terminating: boolean, matching: boolean): Step {
  if (!held) return matching && !terminating ? 'hold' : 'none';
  if (!matching && unmatched === 'drop') return 'drop';
  if (terminating) return 'clean';
  return !matching && unmatched === 'cleanup' ? 'clean' : 'hold';
}

export function makePlan(registrations: Registrations, object: KubeObject, progress: Progress): Plan {
  const { finished, keepOutdated, keepDropped, keepKeys } = progress;
  const list = new Set(finalizersOf(object));
  const terminating = isTerminating(object);
  const catchUp = CatchUp.of(registrations, object, list, progress);
  const next = emptyPlan();
  const cleaning: Registration[] = [];
  /** The names of a key that has ended, and was kept only so that the object would stay. */
  const ended: string[] = [];
  /** Each former name that a live object holds, with the key that replaces it. */
  const swaps = new Map<string, string>();
  /** The keys that hold up later ones, with their names. That lasts until their end is stored. */
  const holding = new Map<Registration, string[]>();

  for (const registration of registrations.all) {
    const { key } = registration;
    const names = heldNames(registrations, registration, object, list);
    if (catchUp?.hasEnded(registration)) {
      ended.push(...names);
      continue;
    }
    const held = names.length > 0 || catchUp?.countsAsHeld(registration) === true;
    if (terminating && !held) continue;
    const matching = matches(registration, object);
    let step = typeof matching === 'boolean' ? stepFor(registration, held, terminating, matching) : undefined;
    // The other keys are about to take the name that they share, so this one needs its own first.
    if (step === 'clean' && !terminating && names.every((name) => registrations.isShared(name)))
      step = 'hold';
    const own = names.filter((name) => !registrations.isShared(name));
    if (held && step !== 'hold') holding.set(registration, own.length > 0 ? own : [key]);

    if (typeof matching !== 'boolean') {
      next.undecided.push({ registration, cause: matching.cause });
    } else if (step === 'hold') {
      if (!list.has(key)) next.add.push(key);
      for (const old of names.filter((name) => name !== key)) swaps.set(old, key);
    } else if (step === 'drop' && progress.running?.has(key)) {
      continue;
    } else if (step === 'drop' && keepKeys) {
      next.kept.push(...names);
    } else if ((step === 'drop' && !keepDropped) || (step === 'clean' && finished.has(key))) {
      next.remove.push(...names);
      next.leaving.push(key);
      if (!finished.has(key)) next.dropped.add(key);
      next.needsExactVersion ||= step === 'drop' || !terminating;
    } else if (step === 'clean') {
      cleaning.push(registration);
    }
  }

  const retired = registrations.retired.filter((name) => list.has(name));
  if (!terminating) next.outdated = [...swaps.keys(), ...retired];
  if (terminating || !keepOutdated) {
    next.remove.push(...swaps.keys());
    (keepKeys ? next.kept : next.remove).push(...retired);
  }
  (keepKeys && next.leaving.length === 0 ? next.kept : next.remove).push(...ended);
  if (registrations.sharesNames) keepSharedNames(next, registrations, object, keepKeys);
  // A name that a pause or another key keeps has that one's delay.
  if (!keepOutdated) next.outdated = next.outdated.filter((name) => next.remove.includes(name));
  if (cleaning.length > 0) next.missing = catchUp?.awaitedBy(cleaning) ?? [];
  if (cleaning.length > 0) order(next, cleaning, registrations, holding, terminating ? list : new Set());
  for (const { key } of [...holding.keys(), ...next.missing]) next.active.add(key);
  catchUp?.amend(next);
  next.canShareHandlersPatch = terminating && next.leaving.length === 0 && next.records.size === 0;
  next.keys = edit(finalizersOf(object), next, swaps);
  return next;
}

export function changesObject({ add, remove, records }: Plan): boolean {
  return add.length + remove.length + records.size > 0;
}

/** Whether this key's cleanup is still to come. A retired key, a dropped one and an anchor have none. */
export function owesCleanup({ run, blocked, undecided }: Plan, key: string): boolean {
  const waiting = [...blocked, ...undecided].map(({ registration }) => registration);
  return [...run, ...waiting].some((registration) => registration.key === key);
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
  const behindMissing = next.missing.map((one) => ({ key: one.key, later: registrations.allAfter([one]) }));
  for (const registration of cleaning) {
    const external = behindExternal.has(registration);
    // Only worked out for a message: in a long chain these lists are most of the work.
    const by = (): string[] => {
      const earlier = registrations.allBefore(registration);
      const own = earlier.flatMap((other) => holding.get(other) ?? []);
      return [...own, ...new Set([registration, ...earlier].flatMap(externalOf))];
    };
    const missing = behindMissing.find(({ later }) => later.has(registration))?.key;
    if (external || missing || behindOwn.has(registration))
      next.blocked.push({ registration, by, external, missing });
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
    dropped: new Set(),
    kept: [],
    needsExactVersion: false,
    canShareHandlersPatch: false,
    outdated: [],
    run: [],
    blocked: [],
    missing: [],
    active: new Set(),
    undecided: [],
    records: new Map(),
    receipts: new Map(),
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
  return !hasExplanations(registrations, object);
}

/** On a live object, a saved manifest may have put them there. They would be misread once it is deleted. */
export function hasExplanations({ explanationNames }: Registrations, object: KubeObject): boolean {
  const annotations = object.metadata?.annotations;
  return !!annotations && explanationNames.some((name) => isExplanation(annotations[name]));
}
