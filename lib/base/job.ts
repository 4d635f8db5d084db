// The contract between `reconcileLoop` and the registries that run under it. It is structural, so that the
// two may come from different installed copies of this package. job-v1.ts bridges to release 0.2.
import type { KubeObject } from './object';

/** One run of `reconcileLoop`. All its jobs give the same object, so it also serves as the loop's identity. */
export interface Loop {
  readonly workers: number;
  /** The loop has no explicit `concurrency`, so a call that only waits for slow handlers gives its worker back. */
  readonly elastic: boolean;
}

/** One reconcile of one object. A call that the reconcile did not await can go on using it afterwards. */
export interface Job {
  readonly loop: Loop;
  /** The reconcile has not returned yet. */
  readonly active: boolean;
  readonly signal: AbortSignal | undefined;
  /** False once `stop()` has been called. */
  readonly startsHandlers: boolean;
  /** The informer's newest copy. */
  readonly latest: KubeObject | undefined;
  /** The server has said that the object no longer exists. */
  readonly gone: boolean;
  /** A new value for each `enqueue` of the object. */
  readonly enqueued: object | undefined;
  readonly echoes: Echoes;

  /** Whether this is the job's object, and the loop can still act for it. */
  serves(uid: string | undefined): boolean;
  /** Asks to be told when the object goes. `held` is the list of keys that it was last known to hold. */
  join(participant: Participant, held: Departure['held'], nested: boolean, hasInner?: boolean): void;
  /** A key falls due this soon, whatever the reconcile makes of the result. */
  dueIn(delayMs: number): void;
  /** Work that may outlive the reconcile, and that the loop's `done` must wait for. It must not reject. */
  track(work: Promise<unknown>): void;

  /**
   * Has the object reconciled again, as a slot is free for it. `onOver` is called when that reconcile has ended,
   * or as soon as the object is busy elsewhere. Unless `patient`, any reconcile that is under way counts as that.
   */
  invite(onOver: () => void, patient: boolean): void;
  /** Has the object reconciled again. */
  nudge(): void;
  /**
   * Says that the call only waits for slow handlers, until the returned function is called. The listener hears
   * of each change, `enqueue` and invitation, and answers whether the call resumes.
   */
  rest(listener: () => boolean): () => void;
  /** Calls back once the loop's queued work for objects like this one, live or terminating, has had a worker. */
  afterBacklog(callback: () => void): void;
}

/** Tells this loop's writes to one object from other people's. */
export interface Echoes {
  expect(before: KubeObject, write: Promise<KubeObject | undefined>): void;
  /** Some handler waits for these keys to go, so their removal counts as a change even if this loop does it. */
  await(keys: readonly string[]): void;
  /** Our own changes of status, as digests: after to before. */
  readonly statuses: Map<string, string>;
}

/** The loop no longer looks after an object. */
export interface Departure {
  last: KubeObject;
  /** `last` is the whole object from the server's own DELETED event. */
  witnessed: boolean;
  held: readonly string[] | 'terminating' | undefined;
  /** Release 0.2 does not give it. */
  loop?: Loop;
  /** Nothing is to be repaired or reported, as when the loop has ended. The registry only forgets the object. */
  onlyForget?: true;
}

/** A registry, as the loop sees it. */
export interface Participant {
  /** Undefined if nothing is left to do. */
  departed(departure: Departure): Repair | undefined;
  /** Whether the key is one of its own. Release 0.2 cannot say. */
  knowsKey?(key: string): boolean;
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
