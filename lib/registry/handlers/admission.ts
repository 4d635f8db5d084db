// Whether a handler that is due may start: it needs one of its key's slots, and its turn in the loop.
import type { KubeObject } from '../../base/object';
import type { Registration } from '../keys/registration';
import { type Call, ownJob } from '../services';
import { Slots } from './slots';

export class Admission<T extends KubeObject> {
  /** The keys that were last turned away. */
  readonly queued = new Set<string>();
  /** Gives back each slot that is taken but not yet in use. */
  private readonly releases = new Map<string, () => void>();

  constructor(private readonly call: Call<T>) {}

  /** Those that may start. They get their slots here, before they cost a request. */
  admit(due: readonly Registration[]): Registration[] {
    this.queued.clear();
    for (const registration of due) if (!this.mayStart(registration)) this.queued.add(registration.key);
    return due.filter(({ key }) => !this.queued.has(key));
  }

  /** Hands a slot over to a handler that is starting. */
  takeSlot(key: string): (() => void) | undefined {
    const release = this.releases.get(key);
    this.releases.delete(key);
    return release;
  }

  releaseUnused(): void {
    for (const release of this.releases.values()) release();
    this.releases.clear();
  }

  private mayStart({ key, concurrency }: Registration): boolean {
    const { known } = this.call;
    if (concurrency && !this.call.slots.has(key)) this.call.slots.set(key, new Slots(concurrency));
    const slots = this.call.slots.get(key);
    const job = ownJob(this.call);
    // Nothing will be started, so it needs no slot.
    if (known.peek(key)?.runningSince !== undefined) return true;
    const release = this.releases.get(key) ?? slots?.take(known.id, job && (() => job.wake(key)));
    if (slots && !release) return false;
    if (release) this.releases.set(key, release);
    return job?.admit(key) ?? true;
  }
}
