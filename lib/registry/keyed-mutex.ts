import { orAbort } from '../base/time';

/** Lets the calls for one object through one at a time, in the order that they came. */
export class KeyedMutex {
  private readonly last = new Map<string, Promise<void>>();

  isBusy(id: string): boolean {
    return this.last.has(id);
  }

  /** Rejects with ABORTED, and skips the work, if the signal aborts during the wait. */
  run<R>(id: string, signal: AbortSignal | undefined, work: () => Promise<R>): Promise<R> {
    const ahead = this.last.get(id);
    // Even with nothing ahead it starts a tick later, so that it is on record before any user code runs.
    const result = (ahead ? orAbort(ahead, signal) : Promise.resolve()).then(work);
    const release = (): void => {
      if (this.last.get(id) === mine) this.last.delete(id);
    };
    // A caller that gives up waiting must not let the next one overtake the call in flight.
    const mine: Promise<void> = result.then(release, () => Promise.resolve(ahead).then(release));
    this.last.set(id, mine);
    return result;
  }
}
