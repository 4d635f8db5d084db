// The lifecycle decision: an object and the registrations in, steps out. Nothing here does I/O.
import { ignoreRejection } from '../base/callback';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { quote } from '../base/text';
import type { Registration } from './registration';
import type { Registrations } from './registrations';

export interface Plan {
  /** The list that the object should hold next. */
  keys: string[];
  add: string[];
  remove: string[];
  /** Some removal rests on `when`, which may read any field, so it holds only for this exact version. */
  exact: boolean;
  /** The old and retired names that a live object holds. */
  outdated: string[];
  /** Handlers that may start now. */
  run: Registration[];
  /** Handlers that wait for the keys in `by`; `external` if another controller's is among them. */
  blocked: { rule: Registration; by: string[]; external: boolean }[];
  /** Keys whose `when` gave no verdict. They are neither added nor removed. */
  undecided: { rule: Registration; cause: unknown }[];
}

export interface Progress {
  /** Keys whose cleanup has finished in this call, or has been given up. */
  finished: ReadonlySet<string>;
  /** Leave old and retired names on a live object for now. */
  keepOutdated: boolean;
  /** Leave the keys that `when` would drop for now. */
  keepDropped?: boolean;
}

type Step = 'none' | 'hold' | 'drop' | 'clean';

/** The whole policy for one key. */
function stepFor(rule: Registration, held: boolean, terminating: boolean, matches: boolean): Step {
  if (!held) return matches && !terminating ? 'hold' : 'none';
  if (!matches && rule.unmatched === 'drop') return 'drop';
  if (terminating) return 'clean';
  return !matches && rule.unmatched === 'cleanup' ? 'clean' : 'hold';
}

export function plan(book: Registrations, object: KubeObject, progress: Progress): Plan {
  const { finished, keepOutdated, keepDropped } = progress;
  const list = finalizersOf(object);
  const terminating = isTerminating(object);
  const next: Plan = {
    keys: [],
    add: [],
    remove: [],
    exact: false,
    outdated: [],
    run: [],
    blocked: [],
    undecided: [],
  };
  const heldAs = (rule: Registration): string[] => rule.names.filter((name) => list.includes(name));
  const cleaning: Registration[] = [];
  const swaps = new Map<string, string>();

  for (const rule of book.rules) {
    const names = heldAs(rule);
    if (terminating && names.length === 0) continue;
    const matches = verdict(rule, object);
    if (typeof matches !== 'boolean') {
      next.undecided.push({ rule, cause: matches.cause });
      continue;
    }
    const step = stepFor(rule, names.length > 0, terminating, matches);
    if (step === 'hold') {
      if (!names.includes(rule.key)) next.add.push(rule.key);
      for (const old of names.filter((name) => name !== rule.key)) swaps.set(old, rule.key);
    } else if ((step === 'drop' && !keepDropped) || (step === 'clean' && finished.has(rule.key))) {
      next.remove.push(...names);
      next.exact ||= step === 'drop' || !terminating;
    } else if (step === 'clean') {
      cleaning.push(rule);
    }
  }

  const retired = book.retired.filter((name) => list.includes(name));
  if (!terminating) next.outdated = [...swaps.keys(), ...retired];
  if (terminating || !keepOutdated) next.remove.push(...swaps.keys(), ...retired);
  next.keys = edit(list, next, swaps);

  // A key holds up later ones until its removal is stored, so this looks at the list and not at `finished`.
  const holdsUp = (rule: Registration): boolean =>
    terminating ||
    cleaning.includes(rule) ||
    rule.names.some((name) => next.remove.includes(name)) ||
    next.undecided.some((entry) => entry.rule === rule);
  for (const rule of cleaning) {
    const earlier = book.predecessors(rule);
    const own = earlier.filter(holdsUp).flatMap(heldAs);
    const awaited = terminating ? [rule, ...earlier].flatMap(({ afterExternal }) => afterExternal) : [];
    const external = [...new Set(awaited)].filter((name) => list.includes(name));
    if (own.length + external.length === 0) next.run.push(rule);
    else next.blocked.push({ rule, by: [...own, ...external], external: external.length > 0 });
  }
  return next;
}

/** Others' keys keep their order. A new name takes its old one's place; other additions go last. */
function edit(list: readonly string[], { add, remove }: Plan, swaps: ReadonlyMap<string, string>): string[] {
  const toPlace = new Set(add);
  const kept = list.flatMap((name) => {
    if (!remove.includes(name)) return name;
    const successor = swaps.get(name);
    return successor !== undefined && toPlace.delete(successor) ? successor : [];
  });
  return [...kept, ...toPlace];
}

export function stateOf({ names }: Registrations, object: KubeObject): 'live' | 'finalizing' | 'finalized' {
  if (!isTerminating(object)) return 'live';
  return finalizersOf(object).some((key) => names.includes(key)) ? 'finalizing' : 'finalized';
}

/** Whether the plan for a live object would be empty. It runs on every reconcile, so it allocates nothing. */
export function isSteady(book: Registrations, object: KubeObject): boolean {
  const list = finalizersOf(object);
  for (const rule of book.rules) {
    const held = list.includes(rule.key);
    const matches = verdict(rule, object);
    if (matches !== held && (matches !== false || rule.unmatched !== 'keep')) return false;
    for (const old of rule.formerly) if (list.includes(old)) return false;
  }
  for (const old of book.retired) if (list.includes(old)) return false;
  return true;
}

// Only a boolean counts: a forgotten `return` would drop every key, and a promise is always truthy.
function verdict({ when }: Registration, object: KubeObject): boolean | { cause: unknown } {
  if (!when) return true;
  try {
    const answer = when(object);
    if (typeof answer === 'boolean') return answer;
    ignoreRejection(answer);
    const got = typeof answer === 'string' ? 'a string' : quote(answer);
    return { cause: new TypeError(`it must return true or false, without a promise, but returned ${got}`) };
  } catch (cause) {
    return { cause };
  }
}
