// The contract between `reconcileLoop` and the registries that run under it. It is structural, so that the
// two may come from different installed copies of this package.
import type { KubeObject } from './object';

/** One reconcile of one object. */
export interface Job {
  /** The object's uid, until the reconcile has ended. */
  readonly uid: string | undefined;
  readonly signal: AbortSignal | undefined;
  /** `stop()` was called: no further handler may start. */
  readonly stopping: boolean;
  /** A new value for each `enqueue` of the object. */
  readonly enqueued: object | undefined;
  readonly echoes: Echoes;

  /** Whether the key's handler may start now. If not, the job is woken, or run again, when its turn comes. */
  admit(key: string): boolean;
  /** The key's handler has been running for long. */
  handlerSlow(key: string): void;
  handlerEnded(key: string, slow: boolean): void;
  /** Work that outlives the reconcile, and that the loop's `done` must wait for. */
  track(work: Promise<unknown>): void;

  /** Has the object reconciled again, in this key's turn. Resolves when that has ended, or will not happen soon. */
  wake(key: string): Promise<void>;
  /** Calls the listener on each change, `enqueue` and turn during this job. Returns a function to cancel this. */
  onWake(listener: () => void): () => void;
  /** A key falls due this soon, whatever the reconcile makes of the result. */
  dueIn(delayMs: number): void;
  /** Asks to be told when the object goes. `held` is the list of keys that it was last known to hold. */
  join(participant: Participant, held: readonly string[] | 'terminating' | undefined, nested: boolean): void;
}

/** Tells this loop's writes to one object from other people's. */
export interface Echoes {
  expect(before: KubeObject, write: Promise<KubeObject | undefined>): void;
  /** Some handler waits for these keys to go, so their removal is news even if this loop does it. */
  await(keys: readonly string[]): void;
  /** Our own changes of status, as digests: after to before. */
  readonly statuses: Map<string, string>;
}

/** The informer no longer sees an object. */
export interface Departure {
  last: KubeObject;
  /** `last` is the whole object from the server's own DELETED event. */
  witnessed: boolean;
  held: readonly string[] | 'terminating' | undefined;
}

/** A registry, as the loop sees it. */
export interface Participant {
  /** Undefined if nothing is left to do. */
  departed(departure: Departure): Repair | undefined;
}

/** What a registry has left to do for an object that went with its keys on. */
export interface Repair {
  /** One try. Never rejects. It is over unless the answer has a delay or an error. */
  run(): Promise<{ requeueAfterMs?: number | undefined; err?: unknown }>;
  /** Runs no more handlers, and reports the keys that are left. */
  abandon(why: string): void;
  /** Some key went without its handler. */
  readonly skipped: boolean;
}
