import type { Loop, Repair } from '../base/job';
import { finalizersOf, isTerminating, type KubeObject } from '../base/object';
import { backoffMs, timestamp } from '../base/time';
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

  constructor(
    readonly entry: Entry<T>,
    private readonly loop: Loop,
    private readonly listeners: DepartureListeners<T>,
  ) {}

  /**
   * Only the reconcile knows which registries look after an object. If the object went with its keys before any
   * of them had been called, the reconcile is shown this terminating copy, on which nothing is provisioned.
   */
  posthumousCopy(): T | undefined {
    const { object, presence, members } = this.entry;
    if (members.length > 0 || presence !== 'deleted' || !wentWithItsKeys(object)) return undefined;
    if (this.posthumousTries-- <= 0) return undefined;
    this.entry.posthumous = true;
    return { ...object, metadata: { ...object.metadata, deletionTimestamp: timestamp() } };
  }

  /** Takes in how the reconcile of the posthumous copy ended. */
  reconciled(finished: boolean): void {
    if (finished) this.posthumousTries = 0;
  }

  /** One try. Resolves to the delay before the next, if one is needed. Never rejects. An abort is no failure. */
  async run(signal: AbortSignal | undefined): Promise<number | undefined> {
    const { entry, repairs } = this;
    const delays: (number | undefined)[] = [];
    let innerUnfinished = false;
    this.tellMembers();
    for (const [member, repair] of repairs) {
      const { nested } = member;
      if (nested && innerUnfinished) continue;
      if (nested && this.innerSkipped) {
        repair.abandon("an inner wrapper's key was skipped");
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
    if (entry.posthumous && entry.members.length === 0 && this.posthumousTries > 0) delays.push(undefined);
    if (delays.includes(undefined)) this.failures++;
    return delays.length > 0
      ? Math.min(...delays.map((delay) => delay ?? backoffMs(this.failures)))
      : undefined;
  }

  abandon(): void {
    this.tellMembers();
    for (const repair of this.repairs.values())
      repair.abandon('the loop stopped before its cleanup had finished');
    this.repairs.clear();
  }

  /** Last to first, which is the order of nested wrappers' cleanup. A call that was not awaited may join late. */
  private tellMembers(): void {
    const { entry, loop, repairs } = this;
    const { object: last, presence } = entry;
    for (const member of entry.members.toReversed()) {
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
