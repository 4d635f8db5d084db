// The server refuses new keys on a terminating object, so a deletion can overtake a key. With `catchUp` such
// a key counts as held. With `catchUp` unset, the keys that come after it wait for a person to decide. The list
// of keys cannot tell "finished" from "never held", so records on the object do.
import { isTerminating, type KubeObject } from '../../base/object';
import { canRecord, hasRecords, recordAnnotations, recordOf } from '../../reporting/catch-up';
import { hasRoomFor } from '../../reporting/room';
import { explanationName } from '../../reporting/annotations';
import { matches, type Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';
import { Evidence } from './evidence';
import type { Plan, Progress } from './types';

/**
 * What to do about a key that the object lacks. `seen to go` and `forced` both had their turn: the
 * first while this process watched, and the second for all that an annotation says.
 */
type Decision = 'catch up' | 'wait' | 'undecided' | 'unwanted' | 'seen to go' | 'forced' | 'too late';

/** The decisions that skip a cleanup which nobody has reported yet. */
const MISSED: Partial<Record<Decision, string>> = {
  forced: 'not caught up: its `pending.` annotation says that someone else removed it',
  'too late': 'too late to catch up: a later key may have started',
};

export class CatchUp {
  private readonly decisions = new Map<Registration, Decision>();
  private readonly evidence: Evidence;

  /** Undefined where there is nothing to decide, as on every live object. */
  static of(
    registrations: Registrations,
    object: KubeObject,
    list: ReadonlySet<string>,
    progress: Progress,
  ): CatchUp | undefined {
    if (!isTerminating(object) || !(registrations.keepsRecords || hasRecords(object))) return undefined;
    const isHeld = [...registrations.names, ...(progress.nested?.later ?? [])].some((name) => list.has(name));
    return isHeld ? new CatchUp(registrations, object, list, progress) : undefined;
  }

  private constructor(
    private readonly registrations: Registrations,
    private readonly object: KubeObject,
    private readonly list: ReadonlySet<string>,
    private readonly progress: Progress,
  ) {
    this.evidence = new Evidence(registrations, object, list, progress.seen);
    for (const registration of registrations.all) {
      const decision = this.decide(registration);
      if (decision) this.decisions.set(registration, decision);
    }
  }

  /** Its end is on record. If the object still holds it, that is only to keep the object. */
  hasEnded(registration: Registration): boolean {
    return this.evidence.recordOf(registration) === 'done';
  }

  /** Whether the key's cleanup is owed, although the object lacks the key. */
  countsAsHeld(registration: Registration): boolean {
    const decision = this.decisions.get(registration);
    return decision === 'catch up' || decision === 'undecided';
  }

  /** The missing keys that any of these must wait for. */
  awaitedBy(cleaning: readonly Registration[]): Registration[] {
    const missing = [...this.decisions].filter(([, decision]) => decision === 'wait').map(([one]) => one);
    return missing.filter((one) => this.isBeforeAny(one, cleaning));
  }

  /** Adds the records that the plan needs, and keeps one of our keys while any caught-up key is unfinished. */
  amend(plan: Plan): void {
    const { all, names } = this.registrations;
    const caughtUp = all.filter((registration) => this.countsAsHeld(registration));
    plan.caughtUp = caughtUp.map(({ key }) => key);
    const unfinished = plan.caughtUp.some((key) => !plan.leaving.includes(key));
    const staying = names.some((name) => this.list.has(name) && !plan.remove.includes(name));
    const last = !unfinished && !staying && !this.isHeldForLaterWrapper();
    for (const [{ key }, decision] of last || !this.progress.keepKeys ? this.decisions : []) {
      const message = MISSED[decision];
      if (message) plan.missed.push({ key, message });
    }

    if (!last) {
      this.recordDecisions(plan);
      this.recordEnds(plan);
      if (unfinished && !staying) this.keepOneKey(plan);
      this.trimRecords(plan);
      this.addReceipts(plan);
    } else if ([...this.list].some((name) => !names.includes(name))) {
      // The object outlives our keys, and must not go on showing one as pending.
      for (const one of caughtUp) if (this.evidence.recordOf(one)) plan.records.set(one.key, 'done');
    }
  }

  /** Undefined for a key that is held, has ended, or is not to be caught up. */
  private decide(registration: Registration): Decision | undefined {
    const { evidence } = this;
    if (evidence.isHeld(registration)) return undefined;
    const record = evidence.recordOf(registration);
    if (!record && !registration.catchUp) return this.isAwaited(registration) ? 'wait' : undefined;
    if (record && record !== 'pending') return undefined;
    // The record of its end has been wiped, or an older record has been put back.
    const passed = evidence.sawLaterStart(registration);
    if (passed && evidence.sawStart(registration)) return 'seen to go';
    if (record) return passed ? 'too late' : 'catch up';

    if (evidence.sawHeld(registration)) return 'seen to go';
    const matching = matches(registration, this.object);
    if (matching === false) return 'unwanted';
    // Our own removals take the explanation with the key. Other people's leave it.
    if (evidence.explanationsOf(registration).length > 0 && !evidence.sawStart(registration)) return 'forced';
    // A backup after the drop would overwrite the good one.
    if (this.mayBeTooLateFor(registration)) return matching === true ? 'too late' : 'unwanted';
    return matching === true ? 'catch up' : 'undecided';
  }

  /** A missing key was never added, and must run, or was removed by hand, and must not. Nothing here can tell which. */
  private isAwaited(registration: Registration): boolean {
    const { evidence, registrations } = this;
    if (registration.catchUp !== undefined || !registrations.comesBeforeAny(registration)) return false;
    if (evidence.isHeld(registration) || evidence.recordOf(registration) || evidence.sawHeld(registration))
      return false;
    if (evidence.explanationsOf(registration).length > 0 || matches(registration, this.object) === false)
      return false;
    return ![...registrations.allAfter([registration])].some((later) => evidence.hasStarted(later));
  }

  private mayBeTooLateFor(registration: Registration): boolean {
    const { evidence } = this;
    if (evidence.showsStartOf(this.progress.nested?.later ?? [])) return true;
    const later = [...this.registrations.allAfter([registration])];
    // The order has been kept so far, so a later key that is missing has not finished: it was overtaken too.
    if (later.some((other) => evidence.saysItWaits(other) || this.isAwaited(other)))
      return later.some((other) => evidence.hasStarted(other));
    return later.some((other) => evidence.mayHaveStarted(other));
  }

  private isHeldForLaterWrapper(): boolean {
    return this.progress.nested?.later.some((name) => this.list.has(name)) === true;
  }

  private recordDecisions(plan: Plan): void {
    const handsOver = this.isHeldForLaterWrapper() && plan.run.length + plan.blocked.length === 0;
    for (const [registration, decision] of this.decisions) {
      if (decision === 'catch up') {
        if (!this.evidence.recordOf(registration)) plan.records.set(registration.key, 'pending');
      } else if (decision === 'wait') {
        if (!plan.missing.includes(registration) || !this.progress.finished.has(registration.key)) continue;
        plan.leaving.push(registration.key);
        plan.records.set(registration.key, 'skipped');
      } else if (decision !== 'undecided' && !this.progress.keepKeys) {
        // An unwanted key may come to be wanted, until a later key starts.
        const open = decision === 'unwanted' && !handsOver && !this.isBeforeAny(registration, plan.run);
        if (!open) plan.records.set(registration.key, 'skipped');
      }
    }
  }

  private recordEnds({ leaving, dropped, records }: Plan): void {
    for (const registration of this.registrations.all) {
      const { key, catchUp } = registration;
      // Without it, the key would look overtaken, or a `pending` would bring it back.
      if (leaving.includes(key) && (catchUp || this.evidence.claimOf(registration) === 'pending'))
        records.set(key, dropped.has(key) ? 'skipped' : 'done');
    }
  }

  /** So that after a restart the later keys need not wait for a person. A key never stays for want of one. */
  private addReceipts(plan: Plan): void {
    const { registrations, object } = this;
    const needsReceipt = (key: string): boolean => {
      const registration = registrations.get(key);
      return !!registration && registrations.comesBeforeAny(registration) && canRecord(key);
    };
    const ended = plan.leaving
      .filter((key) => needsReceipt(key) && !plan.records.has(key) && key !== plan.anchor)
      .map((key) => [key, plan.dropped.has(key) ? 'skipped' : 'done'] as const);
    const all: Plan['records'] = new Map([...plan.records, ...ended]);
    if (!hasRoomFor(object, recordAnnotations(object, all), plan.remove.map(explanationName))) return;
    // Whatever refuses these would refuse the other records too.
    if (plan.records.size > 0) plan.records = all;
    else plan.receipts = new Map(ended);
  }

  private keepOneKey(plan: Plan): void {
    const held = this.registrations.all.filter((registration) => this.evidence.isHeld(registration));
    const anchor = held.find(({ key }) => canRecord(key)) ?? held[0];
    const kept = anchor?.names ?? plan.remove.slice(0, 1);
    plan.remove = plan.remove.filter((name) => !kept.includes(name));
    plan.anchor = anchor?.key;
    if (!anchor || !canRecord(anchor.key)) return;
    // A `done` with no other record beside it would not be believed. Without it the handler runs again.
    const isRecorded = (other: Registration): boolean =>
      plan.records.has(other.key) || this.evidence.claimOf(other) !== undefined;
    if (this.evidence.mayBeKeptFor(anchor).some(isRecorded)) plan.records.set(anchor.key, 'done');
    else plan.records.delete(anchor.key);
  }

  /** Leaves out the records that are stored already or have no room, and erases those that are false. */
  private trimRecords(plan: Plan): void {
    const { object, evidence } = this;
    const { records } = plan;
    const asked = new Set(records.keys());
    for (const [key, state] of records) if (recordOf(object, key) === state) records.delete(key);
    if (!hasRoomFor(object, recordAnnotations(object, records), plan.remove.map(explanationName))) {
      for (const key of asked) if (this.canDoWithoutRecord(key, plan)) records.delete(key);
    }
    if (records.size === 0) return;
    // Beside the new records, a false `done` could pass for an anchor's.
    for (const registration of this.registrations.all) {
      if (evidence.claimOf(registration) !== 'done' || this.hasEnded(registration)) continue;
      for (const name of registration.names) {
        if (recordOf(object, name) && !asked.has(name)) records.set(name, undefined);
      }
    }
  }

  /** A key that still holds up later ones cannot: nothing else would say when those may start. */
  private canDoWithoutRecord(key: string, { records, anchor, remove }: Plan): boolean {
    // A record that replaces another takes no more room.
    if (recordOf(this.object, key)) return false;
    const registration = this.registrations.get(key);
    const stays = (name: string): boolean => this.list.has(name) && !remove.includes(name);
    // Under a shared name, only its record says that it has ended.
    if (registration?.names.some((name) => this.registrations.isShared(name) && stays(name))) return false;
    const holdsUp = key === anchor || records.get(key) === 'pending';
    return !holdsUp || !registration || this.registrations.allAfter([registration]).size === 0;
  }

  private isBeforeAny(registration: Registration, others: readonly Registration[]): boolean {
    const later = this.registrations.allAfter([registration]);
    return others.some((other) => later.has(other));
  }
}
