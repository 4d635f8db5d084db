// What a terminating object and this process's memory say has happened to each key. Whoever can edit the object
// can write its annotations, so the list of keys counts for more than a record does.
import type { KubeObject } from '../../base/object';
import { explanationOf, showsRun } from '../../reporting/annotations';
import { type CatchUpState, hasCopiedRecord, recordOf } from '../../reporting/catch-up';
import { missingKeyIn } from '../../reporting/missing-key';
import { matches, type Registration } from '../keys/registration';
import type { Registrations } from '../keys/registrations';
import { heldNames } from './shared-names';
import type { Seen } from './types';

export class Evidence {
  /** The one held key, if any, whose record of being done is believed. */
  private readonly anchor: Registration | undefined;
  /** An explanation names no uid, so among copied annotations it may be about another object. */
  private copied: boolean | undefined;
  /** A plan asks for each several times. */
  private readonly claims = new Map<Registration, CatchUpState | undefined>();

  constructor(
    private readonly registrations: Registrations,
    private readonly object: KubeObject,
    private readonly list: ReadonlySet<string>,
    private readonly seen: Seen | undefined,
  ) {
    this.anchor = this.findAnchor();
  }

  isHeld(registration: Registration): boolean {
    return heldNames(this.registrations, registration, this.object, this.list).length > 0;
  }

  /** What the key's record says, true or not. */
  claimOf(registration: Registration): CatchUpState | undefined {
    if (!this.claims.has(registration))
      this.claims.set(
        registration,
        registration.names.map((name) => recordOf(this.object, name)).find(Boolean),
      );
    return this.claims.get(registration);
  }

  /** The key's record, if it can be believed. We give a held key no record but an anchor's `done`. */
  recordOf(registration: Registration): CatchUpState | undefined {
    if (registration === this.anchor) return 'done';
    return this.isHeld(registration) ? undefined : this.claimOf(registration);
  }

  /** The key's `pending.` annotations, under any name that is its alone. */
  explanationsOf({ names }: Registration): string[] {
    return this.explanationsUnder(names.filter((name) => !this.registrations.isShared(name)));
  }

  /** Whether a key has left an explanation that it could give only before its start: it waits for a missing one. */
  saysItWaits({ names }: Registration): boolean {
    return this.explanationsUnder(names).some((text) => missingKeyIn(text) !== undefined);
  }

  /** Whether the handler of one of these keys, which are other registries', has been started. */
  showsStartOf(names: readonly string[]): boolean {
    return (
      this.explanationsUnder(names).some(showsRun) ||
      names.some((name) => recordOf(this.object, name) === 'done')
    );
  }

  sawHeld({ key }: Registration): boolean {
    return this.seen?.held(key) === true;
  }

  sawStart({ key }: Registration): boolean {
    return this.seen?.started(key) === true;
  }

  sawLaterStart(registration: Registration): boolean {
    return [...this.registrations.allAfter([registration])].some((later) => this.sawStart(later));
  }

  /** A key that is dropped can have a `done` without a run: as the anchor, or from format 2. */
  hasStarted(registration: Registration): boolean {
    if (this.hasRun(registration)) return true;
    const dropped = registration.unmatched === 'drop' && matches(registration, this.object) !== true;
    return !dropped && this.recordOf(registration) === 'done';
  }

  /** This is judged from traces, since the version that began the deletion may have kept no records. */
  mayHaveStarted(registration: Registration): boolean {
    const record = this.recordOf(registration);
    // A name that it shares may have been explained by the handler that it was split from.
    if (record === 'done' || this.sawStart(registration)) return true;
    if (this.explanationsUnder(registration.names).some(showsRun)) return true;
    const earlier = this.registrations.allBefore(registration);
    if (earlier.some((other) => this.isUnfinished(other))) return false;
    if (record === 'pending') return true;
    // It is free to run, but the first process to catch up would have decided on every earlier key at once.
    if (this.isHeld(registration))
      return earlier.some((other) => other.catchUp && this.recordOf(other) !== undefined);
    if (this.sawHeld(registration)) return true;
    if (record === 'skipped' || matches(registration, this.object) === false) return false;
    // It has finished, unless it was overtaken too.
    return !registration.catchUp || this.registrations.all.some((other) => this.hasRun(other));
  }

  /**
   * The keys for which this one could be the anchor. It cannot finish before those that it waits for. A key that is
   * not caught up needs none, so the record of its end lends no weight to a forged one.
   */
  mayBeKeptFor(anchor: Registration): Registration[] {
    const earlier = anchor.unmatched === 'drop' ? [] : this.registrations.allBefore(anchor);
    return this.registrations.all.filter(
      (other) =>
        (other.catchUp === true || this.claimOf(other) === 'pending') &&
        !this.isHeld(other) &&
        !earlier.includes(other),
    );
  }

  private isUnfinished(registration: Registration): boolean {
    if (this.isHeld(registration)) return registration !== this.anchor;
    return this.recordOf(registration) === 'pending';
  }

  private hasRun(registration: Registration): boolean {
    return this.explanationsOf(registration).some(showsRun) || this.sawStart(registration);
  }

  private explanationsUnder(names: readonly string[]): string[] {
    const texts = names.flatMap((name) => explanationOf(this.object, name) ?? []);
    return texts.length > 0 && (this.copied ??= hasCopiedRecord(this.object)) ? [] : texts;
  }

  /**
   * A finished key stays in the list only as the last of ours, to keep the object for a key that has a
   * record too. Any other held key is owed its cleanup, whatever its record says.
   */
  private findAnchor(): Registration | undefined {
    const { all } = this.registrations;
    const [held, ...others] = all.filter((registration) => this.isHeld(registration));
    if (!held || others.length > 0) return undefined;
    // This process saw it end, even if the record has been wiped since.
    if (this.sawStart(held) && this.sawLaterStart(held)) return held;
    if (this.claimOf(held) !== 'done') return undefined;
    return this.mayBeKeptFor(held).some((other) => this.claimOf(other)) ? held : undefined;
  }
}
