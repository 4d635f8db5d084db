import { AsyncResource } from 'node:async_hooks';

/**
 * Bounds the requests in flight. An agent's `maxSockets` cannot: it overlooks tunnels that are still being
 * set up, and opens connections for queued requests that have already failed.
 */
export class Semaphore {
  private used = 0;
  /** Each with its caller's async context, or a tracer would take it for part of the request that made room. */
  private readonly waiting = new Map<() => void, () => void>();

  constructor(private readonly limit: number) {}

  /** Calls `start` now, or when its turn comes. */
  enter(start: () => void): void {
    if (this.used === this.limit) return void this.waiting.set(start, AsyncResource.bind(start));
    this.used++;
    start();
  }

  /** Gives up the slot, or the place in the queue. Call it once for each `enter`. */
  leave(start: () => void): void {
    if (this.waiting.delete(start)) return;
    const [first] = this.waiting;
    if (first) {
      const [next, startInContext] = first;
      this.waiting.delete(next);
      // Not at once: Node has yet to put the finished request's connection back in the pool.
      queueMicrotask(startInContext);
    } else {
      this.used--;
    }
  }
}
