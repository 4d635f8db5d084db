import { Fault } from '../base/fault';
import { assertRemovable } from '../base/key';
import type { Registration } from './registration';

const MAX_NAMES = 256;

/** All of a registry's registrations. Immutable, so a call in flight is not disturbed by `register`. */
export class Registrations {
  /** Every name that is ours: keys, former names and retired keys. */
  readonly names: readonly string[];
  /** `after` entries that name nothing. Teams register in any order, so only `finalize` can object. */
  readonly unknown: readonly Fault[];
  private readonly byName: ReadonlyMap<string, Registration>;
  private readonly predecessorCache = new Map<Registration, readonly Registration[]>();

  constructor(
    readonly rules: readonly Registration[] = [],
    readonly retired: readonly string[] = [],
  ) {
    this.byName = new Map(rules.flatMap((rule) => rule.names.map((name) => [name, rule] as const)));
    this.names = [...this.byName.keys(), ...retired];
    this.unknown = rules.flatMap(({ key, after }) =>
      after
        .filter((name) => !this.byName.has(name) && !retired.includes(name))
        .map((name) => unknownKey(key, name)),
    );
  }

  with(rule: Registration): Registrations {
    this.assertFree(rule.names, rule.key);
    const next = new Registrations([...this.rules, rule], this.retired);
    next.assertNotExternal();
    const cycle = next.routeTo(rule, rule, new Set());
    if (!cycle) return next;
    const route = [rule, ...cycle].map(({ key }) => key).join(' after ');
    throw new Fault('KEY_CYCLE', `These keys wait for each other: ${route}. Remove one \`after\`.`, {
      key: rule.key,
    });
  }

  withRetired(key: unknown): Registrations {
    assertRemovable(key);
    this.assertFree([key], key);
    const next = new Registrations(this.rules, [...this.retired, key]);
    next.assertNotExternal();
    return next;
  }

  /** Every rule that must finish before this one, directly or through others. */
  predecessors(rule: Registration): readonly Registration[] {
    let found = this.predecessorCache.get(rule);
    if (!found) {
      const all = new Set(this.directlyBefore(rule));
      for (const earlier of all) for (const next of this.directlyBefore(earlier)) all.add(next);
      this.predecessorCache.set(rule, (found = [...all]));
    }
    return found;
  }

  private directlyBefore(rule: Registration): Registration[] {
    return rule.after.flatMap((name) => this.byName.get(name) ?? []);
  }

  private routeTo(
    goal: Registration,
    from: Registration,
    visited: Set<Registration>,
  ): Registration[] | undefined {
    for (const earlier of this.directlyBefore(from)) {
      if (earlier === goal) return [goal];
      if (visited.has(earlier)) continue;
      const rest = this.routeTo(goal, earlier, visited.add(earlier));
      if (rest) return [earlier, ...rest];
    }
    return undefined;
  }

  private assertFree(names: readonly string[], key: string): void {
    for (const [index, name] of names.entries()) {
      const owner = names.indexOf(name) < index ? key : this.byName.get(name)?.key;
      if (owner === undefined && !this.retired.includes(name)) continue;
      const claim =
        owner === undefined ? 'retired' : owner === name ? 'registered' : `a former name of ${owner}`;
      const subject = name === key ? name : `${name}, a former name of ${key},`;
      throw new Fault('DUPLICATE_KEY', `${subject} is already ${claim}. Each name can be claimed once.`, {
        key,
      });
    }
    if (this.names.length + names.length <= MAX_NAMES) return;
    const fix = 'Use one key for each kind of cleanup, not for each resource';
    throw new Fault('INVALID_KEY', `${key}: a registry holds at most ${MAX_NAMES} names. ${fix}.`, { key });
  }

  // Cycles are found through `after` alone, so one that ran through `afterExternal` would hang unseen.
  private assertNotExternal(): void {
    for (const { key, afterExternal } of this.rules) {
      const own = afterExternal.find((name) => this.names.includes(name));
      if (own === undefined) continue;
      const message = `${key} has ${own} in \`afterExternal\`, but that key is this registry's. Use \`after\`.`;
      throw new Fault('INVALID_OPTION', message, { key });
    }
  }
}

function unknownKey(key: string, name: string): Fault {
  const fix = "Register it, or use `afterExternal` if it is another controller's";
  return new Fault('UNKNOWN_KEY', `${key} comes \`after\` ${name}, which is not registered. ${fix}.`, {
    key,
  });
}
