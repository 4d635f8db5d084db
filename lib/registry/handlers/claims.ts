import type { Registration } from '../keys/registration';
import { REQUESTS } from '../pacing/schedule';
import type { Call } from '../services';
import type { Slot, Slots } from './slots';

/** The slots that one call has taken, and those that it waits for. */
export class SlotClaims<T> {
  /** The keys that found no slot free when they last asked. */
  readonly queued = new Map<string, Slots>();
  private readonly unused = new Map<string, Slot>();

  /**
   * Not outside a loop, and not during the backoff of a failed request. Each invitation would cut that short, and
   * two objects that fail by turns would invite each other without a pause.
   */
  readonly takesPlaces: boolean;

  constructor(private readonly call: Call<T>) {
    this.takesPlaces = call.job !== undefined && call.known.schedule.isDue(REQUESTS);
  }

  /**
   * Those that may start. They get their slots here, before they cost a request.
   * `besideSlow`: the call is waiting for some slow handler anyway.
   */
  take(due: readonly Registration[], besideSlow: boolean): Registration[] {
    const { known, job, slots } = this.call;
    const onOwnWorker = besideSlow && job?.loop.elastic === false;
    this.queued.clear();
    return due.filter((registration) => {
      const { key } = registration;
      // Beside an earlier run nothing will be started, so it needs no slot.
      if (this.unused.has(key) || known.peek(key)?.runningSince !== undefined) return true;
      const slot = slots.of(registration).take(known.id, job, onOwnWorker, this.takesPlaces);
      if (slot) this.unused.set(key, slot);
      else this.queued.set(key, slots.of(registration));
      return slot !== undefined;
    });
  }

  /** Hands a slot over to a handler that is starting. */
  use(key: string): Slot | undefined {
    const slot = this.unused.get(key);
    this.unused.delete(key);
    return slot;
  }

  /** Gives back the slots that no handler has used, and the places that are no longer wanted. */
  tidy(): void {
    const { known, job, slots } = this.call;
    for (const slot of this.unused.values()) slot.release();
    this.unused.clear();
    if (job) slots.leave(known.id, job.loop, this.queued);
  }

  /** How many of the queued keys wait behind handlers that may never end. */
  stuck(): number {
    return [...this.queued.values()].filter(({ allStuck }) => allStuck).length;
  }

  /** Whether asking again might give a slot. */
  hasTurn(): boolean {
    const { known, job } = this.call;
    return job !== undefined && [...this.queued.values()].some((slots) => slots.hasTurn(known.id, job.loop));
  }
}
