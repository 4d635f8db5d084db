// All that `reconcileLoop` and a registry know of each other.
import { Carrier } from './context';
import type { Fault } from './fault';
import type { KubeObject } from './object';
import type { Sealed } from './versions';

/** One loop's care for one object. */
export interface Host {
  readonly sealed: Sealed<Host>;
  readonly signal: AbortSignal | undefined;
  readonly workers: number;
  readonly phase: 'running' | 'stopping' | 'stopped';
  /** The informer's newest copy. */
  readonly object: KubeObject;
  /** `deleted`: the server's own event said so. `lost`: the informer no longer sees the object, which may still exist. */
  readonly departure: 'deleted' | 'lost' | undefined;
  /** A newer object has the name. */
  readonly replaced: boolean;
  readonly reconciling: boolean;
  /** Counts the calls of `loop.enqueue` for the object. */
  readonly enqueues: number;
  /** Two registries of one reconcile have a key in common. All then refuse the object, so that no cleanup is lost. */
  clash: Fault | undefined;

  /** The registries that have been called for it, by any reconcile. */
  readonly guests: readonly Guest[];

  /** Notes that the registry is being called. Gives every registry that this reconcile has called. */
  join(guest: Guest): readonly Guest[];
  /** Has the object reconciled within this time. */
  requeue(delayMs: number): void;
  /** The loop is not done until the work is. It must not reject. */
  track(work: Promise<unknown>): void;
  /** The loop's `onError`. */
  report(err: unknown, object: KubeObject): void;
}

/** A registry, as the loop sees it. */
export interface Guest {
  /** Every name that is its own, and those of them that are retired. */
  readonly keys: { names: readonly string[]; retired: readonly string[] };
  /** Whether one of its handlers is running or in line for the object. */
  isAtWork(host: Host): boolean;
  /** The loop's care for the object has ended. If this rejects, it is called again later. */
  release(host: Host): Promise<void>;
}

export const hosts = new Carrier<Host>('jobs.v1');

/**
 * The host that a call on this copy belongs to. A call that its reconcile did not await still has one, so that it
 * stops with its loop. After a graceful stop, the copy is the user's again.
 */
export function hostOf(copy: KubeObject | null | undefined): Host | undefined {
  const current = hosts.current();
  if (current && current.object.metadata?.uid === copy?.metadata?.uid) return current;
  const host = hosts.on(copy);
  return host?.phase === 'stopped' && !host.signal?.aborted ? undefined : host;
}

/** The signal of the loop that this code runs under, if it has one. */
export function currentSignal(copy?: KubeObject): AbortSignal | undefined {
  return (hostOf(copy) ?? hosts.current())?.signal;
}
