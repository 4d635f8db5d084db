import { abortedBy } from './fault';
import { onAbort } from './time';

/** Lets the calls for one object through one at a time, in the order that they came. */
export class KeyedMutex {
  /** For each object that has a call in flight, the calls that wait for it. */
  private readonly queues = new Map<string, (() => void)[]>();

  isBusy(id: string): boolean {
    return this.queues.has(id);
  }

  waiting(id: string): number {
    return this.queues.get(id)?.length ?? 0;
  }

  /** Undefined if the way is free. Rejects with ABORTED, and then needs no `leave`, if the signal aborts first. */
  enter(id: string, signal: AbortSignal | undefined): Promise<void> | undefined {
    const queue = this.queues.get(id);
    if (!queue) return void this.queues.set(id, []);
    return new Promise((resolve, reject) => {
      const admit = (): void => {
        forget();
        resolve();
      };
      queue.push(admit);
      const forget = onAbort(signal, () => {
        queue.splice(queue.indexOf(admit), 1);
        reject(abortedBy(signal as AbortSignal));
      });
    });
  }

  leave(id: string): void {
    const next = this.queues.get(id)?.shift();
    if (next) next();
    else this.queues.delete(id);
  }
}
