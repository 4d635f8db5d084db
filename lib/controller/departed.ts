import { Fault } from '../base/fault';
import type { Loop, Repair } from '../base/job';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { some } from '../base/text';
import { backoffMs, timestamp } from '../base/time';
import type { ClearAnswer } from '../registry/handlers/answer';
import type { Entry, Member } from './entry';

/** How often a reconcile may fail before it reaches `finalize` with a posthumous copy. */
const MAX_POSTHUMOUS_TRIES = 8;

export interface DepartureListeners<T> {
  onGone: ((last: T) => unknown) | undefined;
  onError: (err: unknown, object: T) => void;
}

/** Whether the last copy shows that a deletion did not wait for the object's keys. */
export function wentWithItsKeys(last: KubeObject): boolean {
  return !isTerminating(last) && finalizersOf(last).length > 0;
}

/** What is left to do for an object that the informer no longer sees: the registries' repairs, and `onGone`. */
export class Departed<T extends KubeObject> {
  private readonly repairs = new Map<Member, Repair>();
  /** A nested wrapper's key was skipped, and the outer wrappers' keys come after it. */
  private innerSkipped = false;
  private onGoneDone = false;
  private failures = 0;
  private posthumousTries = MAX_POSTHUMOUS_TRIES;
  /** How the last reconcile of a posthumous copy ended. */
  private posthumousAnswer: ClearAnswer['kind'] | undefined;

  constructor(
    readonly entry: Entry<T>,
    private readonly loop: Loop,
    private readonly listeners: DepartureListeners<T>,
  ) {}

  /**
   * Only the reconcile knows which registries look after an object. If the object went with a key whose registry
   * may not have been called yet, the reconcile is shown this terminating copy, on which nothing is provisioned.
   */
  posthumousCopy(): T | undefined {
    if (!this.isSearching()) return undefined;
    const { object } = this.entry;
    this.posthumousTries--;
    return { ...object, metadata: { ...object.metadata, deletionTimestamp: timestamp() } };
  }

  reconciled({ kind }: ClearAnswer): void {
    this.posthumousAnswer = kind;
  }

  /** One try. Resolves to the delay before the next, if one is needed. Never rejects. An abort is no failure. */
  async run(signal: AbortSignal | undefined): Promise<number | undefined> {
    const { entry, repairs } = this;
    const [searching, inDoubt] = [this.isSearching(), this.mayMissInnerWrapper()];
    let innerUnfinished = searching && inDoubt;
    const delays: (number | undefined)[] = searching ? [undefined] : [];
    for (const member of this.tellMembers()) {
      const { nested } = member;
      const repair = repairs.get(member);
      if (!repair || (nested && innerUnfinished)) continue;
      if (nested && (this.innerSkipped || inDoubt)) {
        repair.abandon(`an inner wrapper's key ${this.innerSkipped ? 'was' : 'may have been'} skipped`);
      } else {
        const { requeueAfterMs, err } = await repair.run();
        if (err && !signal?.aborted) this.listeners.onError(err, entry.object);
        this.innerSkipped ||= nested && repair.skipped;
        if (requeueAfterMs !== undefined || err) {
          delays.push(requeueAfterMs);
          innerUnfinished ||= nested;
          continue;
        }
      }
      repairs.delete(member);
    }
    if (!this.onGoneDone && !(this.onGoneDone = await this.callOnGone())) delays.push(undefined);
    if (delays.includes(undefined)) this.failures++;
    return delays.length > 0
      ? Math.min(...delays.map((delay) => delay ?? backoffMs(this.failures)))
      : undefined;
  }

  abandon(): void {
    if (this.isSearching()) this.listeners.onError(untold(this.entry.object), this.entry.object);
    this.tellMembers();
    for (const repair of this.repairs.values())
      repair.abandon('the loop stopped before its cleanup had finished');
    this.repairs.clear();
  }

  /** Whether a registry may be missing, and one more posthumous copy could find it. */
  private isSearching(): boolean {
    const { posthumousAnswer: answer, entry } = this;
    if (this.posthumousTries === 0 || !this.hasUnknownKey()) return false;
    if (answer === undefined || answer === 'failed') return true;
    if (entry.members.some(({ posthumous }) => posthumous)) return false;
    // A reconcile that finishes without a call has no registry for the object, unless a wrapper shows otherwise.
    return answer !== 'done' || this.mayMissInnerWrapper();
  }

  /** Its cleanup would have to come first. */
  private mayMissInnerWrapper(): boolean {
    return this.entry.members.findLast(({ nested }) => nested)?.hasInner === true && this.hasUnknownKey();
  }

  private hasUnknownKey(): boolean {
    const { object, presence, members } = this.entry;
    if (presence !== 'deleted' || !wentWithItsKeys(object)) return false;
    return finalizersOf(object).some((key) =>
      members.every(({ participant }) => participant.knowsKey?.(key) === false),
    );
  }

  /** Gives them last to first, the order of nested wrappers' cleanup. A call that was not awaited may join late. */
  private tellMembers(): Member[] {
    const { entry, loop, repairs } = this;
    const { object: last, presence } = entry;
    const members = entry.members.toReversed();
    for (const member of members) {
      const { participant, held, told } = member;
      member.told = 'yes';
      try {
        const repair =
          told === 'no' && participant.departed({ last, held, witnessed: presence === 'deleted', loop });
        if (repair) repairs.set(member, repair);
        if (told === 'outdated' && !repairs.has(member)) entry.forget(member, loop);
      } catch (err) {
        this.listeners.onError(err, last);
      }
    }
    return members;
  }

  private async callOnGone(): Promise<boolean> {
    try {
      await this.listeners.onGone?.(this.entry.object);
      return true;
    } catch (err) {
      this.listeners.onError(err, this.entry.object);
      return false;
    }
  }
}

/** Only a registry can report a key as skipped, and the loop may no longer call the reconcile to find one. */
function untold(last: KubeObject): Fault {
  const what = `The object was deleted without waiting for ${some(finalizersOf(last))}`;
  const fix = 'A cleanup may have been skipped: look for leaks with findOrphans';
  return new Fault('ABORTED', `${what}, and the loop stopped before it could tell every registry. ${fix}.`);
}
