// The server refuses new keys on a terminating object, so a deletion can overtake a key. With `catchUp` such
// a key counts as held. The list of keys cannot tell "finished" from "never held", so records on the object do.
import { isTerminating, type KubeObject } from '../../base/object';
import { pendingAnnotation } from '../../reporting/annotations';
import { canRecord, CATCH_UP_PREFIX, type CatchUpState, recordOf } from '../../reporting/catch-up';
import type { Plan } from './plan';
import { matches, type Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';

/** What this process has seen of the deletion, beside what the object shows. */
export interface Seen {
  held: ReadonlySet<string>;
  started: ReadonlySet<string>;
}

/** What to do about a `catchUp` key that is neither held nor recorded. */
type Decision = 'catch up' | 'undecided' | 'unwanted' | 'forced' | 'too late';

export class CatchUp {
  private readonly decisions = new Map<Registration, Decision>();

  /** Undefined where there is nothing to decide, as on every live object. */
  static of(
    registrations: Registrations,
    object: KubeObject,
    list: ReadonlySet<string>,
    seen?: Seen,
  ): CatchUp | undefined {
    if (!isTerminating(object)) return undefined;
    const recorded = Object.keys(object.metadata?.annotations ?? {}).some((name) =>
      name.startsWith(CATCH_UP_PREFIX),
    );
    if (!recorded && !registrations.catchesUp) return undefined;
    const anchored = registrations.names.some((name) => list.has(name));
    return anchored ? new CatchUp(registrations, object, list, seen) : undefined;
  }

  private constructor(
    private readonly registrations: Registrations,
    private readonly object: KubeObject,
    private readonly list: ReadonlySet<string>,
    private readonly seen: Seen | undefined,
  ) {
    for (const registration of registrations.all) {
      if (registration.catchUp && !this.isHeld(registration) && !this.recordOf(registration)) {
        this.decisions.set(registration, this.decide(registration));
      }
    }
  }

  /** Its end is on record. If the object still holds it, that is only to keep the object. */
  hasEnded(registration: Registration): boolean {
    return this.recordOf(registration) === 'done';
  }

  countsAsHeld(registration: Registration): boolean {
    const decision = this.decisions.get(registration);
    return decision === 'catch up' || decision === 'undecided' || this.recordOf(registration) === 'pending';
  }

  /** Adds the records that the plan needs, and keeps one of our keys while any caught-up key is unfinished. */
  amend(plan: Plan): void {
    const { all, names } = this.registrations;
    const { records, leaving } = plan;
    const absent = all.filter(
      (registration) => !this.isHeld(registration) && this.countsAsHeld(registration),
    );
    plan.caughtUp = absent.map(({ key }) => key);
    const unfinished = plan.caughtUp.some((key) => !leaving.includes(key));
    const staying = names.some((name) => this.list.has(name) && !plan.remove.includes(name));
    if (!unfinished && !staying) {
      // With the last of our keys gone nothing can be caught up. But an object that others hold must not go on
      // showing a key as pending.
      if ([...this.list].every((name) => names.includes(name))) return;
      for (const one of absent) if (this.recordOf(one)) records.set(one.key, 'done');
      return;
    }

    for (const [registration, decision] of this.decisions) {
      const { key } = registration;
      const closing = (): boolean =>
        plan.run.some((later) => this.registrations.allBefore(later).includes(registration));
      if (decision === 'catch up') records.set(key, 'pending');
      else if (decision === 'unwanted' ? closing() : decision !== 'undecided') records.set(key, 'skipped');
      if (decision === 'too late') plan.missed.push(key);
    }
    for (const registration of all) {
      const { key, catchUp } = registration;
      if (leaving.includes(key) && (catchUp || absent.includes(registration))) records.set(key, 'done');
    }
    if (!staying) this.keepOneKey(plan);
  }

  private keepOneKey(plan: Plan): void {
    const held = this.registrations.all.filter((registration) => this.isHeld(registration));
    const anchor =
      held.find((registration) => this.hasEnded(registration)) ??
      held.find(({ key }) => canRecord(key)) ??
      held[0];
    const kept = anchor?.names ?? plan.remove.slice(0, 1);
    plan.remove = plan.remove.filter((name) => !kept.includes(name));
    plan.anchor = anchor?.key;
    if (anchor && !this.hasEnded(anchor) && canRecord(anchor.key)) plan.records.set(anchor.key, 'done');
  }

  private decide(registration: Registration): Decision {
    // Our own removals take the explanation with the key. Other people's leave it.
    const wasHeld = registration.names.some(
      (name) => this.seen?.held.has(name) || pendingAnnotation(this.object, name),
    );
    if (wasHeld) return 'forced';
    const matching = matches(registration, this.object);
    if (matching === false) return 'unwanted';
    // A backup after the drop would overwrite the good one.
    if ([...this.registrations.allAfter([registration])].some((later) => this.mayHaveStarted(later))) {
      return matching === true ? 'too late' : 'unwanted';
    }
    return matching === true ? 'catch up' : 'undecided';
  }

  /** Judged from traces, since the version that began the deletion may have kept no records. */
  private mayHaveStarted(registration: Registration): boolean {
    const record = this.recordOf(registration);
    if (record === 'done' || this.hasRun(registration)) return true;
    if (!this.isHeld(registration) && record !== 'pending') {
      if (registration.names.some((name) => this.seen?.held.has(name))) return true;
      if (record === 'skipped' || matches(registration, this.object) === false) return false;
      // It has finished, unless it was overtaken too.
      return !registration.catchUp || this.registrations.all.some((other) => this.hasRun(other));
    }
    const earlier = this.registrations.allBefore(registration);
    const isUnfinished = (other: Registration): boolean =>
      this.recordOf(other) === 'pending' || (this.isHeld(other) && !this.hasEnded(other));
    if (earlier.some(isUnfinished)) return false;
    return record === 'pending' || earlier.some((other) => this.recordOf(other) !== undefined);
  }

  private hasRun({ key, names }: Registration): boolean {
    const explained = names.some((name) =>
      /^(waiting|failed): /.test(pendingAnnotation(this.object, name) ?? ''),
    );
    return explained || this.seen?.started.has(key) === true;
  }

  private isHeld({ names }: Registration): boolean {
    return names.some((name) => this.list.has(name));
  }

  private recordOf({ names }: Registration): CatchUpState | undefined {
    return names.map((name) => recordOf(this.object, name)).find(Boolean);
  }
}
