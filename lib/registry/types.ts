import type { KubeObject, ObjectMeta, Resource } from '../base/object';
import type { KubeClient } from '../cluster/client';
import type { FinalizerEvent, PendingKey } from '../reporting/types';
import type { FinalizeError } from './results/error';

/** The half of a registry that feature teams need. */
export interface Registerer<T> {
  /**
   * Adds a key and the handler that cleans up for it. Handlers run at least once, so they must be idempotent.
   * Throws on an invalid or duplicate key, a bad option or a cycle, and then changes nothing.
   */
  register(key: string, handler: Handler<T> | { finalize: Handler<T> }, options?: KeyOptions<T>): void;
  /** Names a key that is no longer used: it is never added, and is removed wherever met, with no handler. */
  retire(key: string): void;
}

/** The half of a registry that a reconcile needs. */
export interface Finalizer<T> {
  /**
   * On a live object, stores every key that it lacks. On a terminating one, reads it afresh, runs the
   * handlers of the keys that it holds, and removes each key whose handler succeeded.
   *
   * Guarantees: it never changes its argument and never rejects; every fault is in `err`, and is told to
   * `onError`. Calls for one
   * uid run one at a time. No other controller's key is lost, restored or moved, and a later object of
   * the same name is never written to.
   *
   * Assumes: you call again after `requeueAfterMs`, and on every change of the object. Each key has its
   * own due time, however often you call. Under `reconcileLoop`, a slow handler goes on after the call.
   * Do your own work only when `proceed` is true, and do it on the result's `object`.
   *
   * Caveats: a live copy that holds its keys is believed without a request. Someone with `patch` can
   * remove a key by force, and then no handler runs.
   */
  finalize(object: T, options?: { signal?: AbortSignal | undefined }): Promise<FinalizeResult<T>>;
}

export interface Finalizers<T> extends Registerer<T>, Finalizer<T> {
  /** The registered keys, in the order of registration. Former and retired names are left out. */
  keys(): string[];
}

/** What `createFinalizers` returns. With no type argument, its handlers know that their object has a name and a uid. */
export interface Registry<T> extends Finalizers<T> {
  /**
   * Adds a key and the handler that cleans up for it. Handlers run at least once, so they must be idempotent.
   * Throws on an invalid or duplicate key, a bad option or a cycle, and then changes nothing.
   */
  register(
    key: string,
    handler: Handler<Handled<T>> | { finalize: Handler<Handled<T>> },
    options?: KeyOptions<T>,
  ): void;
}

/** An object as the server holds it, with a name and a uid: `createFinalizers<Stored<Bucket>>()`. */
export type Stored<T> = T & { metadata: ObjectMeta & { name: string; uid: string } };

/** What a handler gets. A type of your own is passed on exactly as it is. */
export type Handled<T> = T & ([keyof T] extends [keyof KubeObject] ? Stored<unknown> : unknown);

export interface FinalizersOptions<T = KubeObject> {
  /** Without it the registry is detached: it makes no request, and you store the `object` that it returns. */
  client?: KubeClient | undefined;
  /** The kind of objects that carry none, such as the first ones from client-node's informer. */
  resource?: Resource | undefined;
  /**
   * The field manager of every write, and the source of Events.
   * @default 'kube-finalizers'
   */
  name?: string | undefined;
  /**
   * `problems` writes a Warning Event for a failed key; `all` adds Normal ones. Giving up always warns.
   * @default 'problems'
   */
  events?: 'problems' | 'all' | 'off' | undefined;
  /**
   * Explain each unfinished key in the annotation `pending.<key>`.
   * @default true
   */
  annotate?: boolean | undefined;
  /** The type of a status condition that is True while keys are unfinished. Default: none is written. */
  condition?: string | undefined;
  /**
   * How an object's last key is removed. An update needs the `update` verb, and loses to any other write. A
   * patch does not, but a slow one can delete a new object of the same name.
   * @default 'update'
   */
  lastKey?: 'patch' | 'update' | undefined;
  /**
   * A handler runs again only when it is due or someone else has changed the object, however often you call.
   * With `false`, a call at which nothing is due runs them all, which suits a test that does not move the clock.
   * @default true
   */
  paced?: boolean | undefined;
  /**
   * Asked about the server's copy whenever a handler would start or a key would go. While it returns a message,
   * none does, and the keys are `blocked`. It is asked again on any change, and after `requeueAfterMs` (5 s).
   * A running handler finishes, and keys are still added. If it throws, everything stops too, as `failed`.
   *
   * @example
   * pause: ({ metadata }) => (metadata?.labels?.protected ? { message: 'remove the label "protected"' } : undefined)
   */
  pause?: ((object: T) => { message: string; requeueAfterMs?: number | undefined } | undefined) | undefined;
  /** What others may read of an error that a handler, `when` or `pause` threw. Default: its name, code and HTTP status. */
  describeError?: ((err: unknown) => string) | undefined;
  /** Told once of each new failure. Default: the loop's `onError`, or else it is printed on standard error. */
  onError?(err: Error, object: KubeObject): void;
  /** Told of each handler run and each unfinished key. What it throws is ignored. */
  observe?: ((event: FinalizerEvent) => void) | undefined;
}

/**
 * Cleans up for one key. Return nothing when done, `{ requeue: true }` to be called again, or throw.
 *
 * The object is a private copy, fresh from the server, and **plain JSON: its timestamps are strings**,
 * whatever client-node's types say.
 */
export type Handler<T> = (
  object: T,
  context: HandlerContext<T>,
) => void | HandlerResult | Promise<void | HandlerResult>;

/** A merge patch: any field may be left out, and `null` removes one. */
export type StatusPatch<S> = S extends readonly unknown[]
  ? S
  : S extends object
    ? { [F in keyof S]?: StatusPatch<S[F]> | null }
    : S;

export interface HandlerContext<T = unknown> {
  key: string;
  /** Aborts when `timeoutMs` has passed, when the caller's signal does, or when the key or its object has gone. */
  signal: AbortSignal;
  /** 1 the first time that this process runs the handler for this object, then 2, and so on. */
  attempt: number;
  /** A merge patch for `status`. It is stored after the handler ends, even in failure, and before its key goes. */
  setStatus(patch: (StatusPatch<T[keyof T & 'status']> & object) | object): void;
}

/** At least one of `requeue`, `requeueAfterMs` and `err` must be there, so that an API's reply does not compile. */
export type HandlerResult = {
  /** Not finished: keep the key and call again, by default in 5 s. */
  requeue?: boolean | undefined;
  /** Not finished: keep the key and call again after this long. */
  requeueAfterMs?: number | undefined;
  /** Why, for whoever looks at the object. */
  message?: string | undefined;
  /** Failed, as if this had been thrown. */
  err?: unknown;
} & ({ requeue: boolean } | { requeueAfterMs: number } | { err: unknown });

/** Brings one object to its wanted state. A `FinalizeResult` is a valid answer. */
export type Reconcile<T> = (object: T) => void | HandlerResult | Promise<void | HandlerResult>;

export type KeyOptions<T> = {
  /**
   * After this long the handler has failed, and its `signal` aborts.
   * @default 30_000
   */
  timeoutMs?: number | undefined;
  /**
   * Keys of this registry whose removal must be stored before this handler starts. On a live object, that
   * applies only to those that are being cleaned up too.
   */
  after?: readonly string[] | undefined;
  /** The reverse: keys of this registry whose handlers wait for this one. */
  before?: readonly string[] | undefined;
  /** Other controllers' keys that must be gone before this handler starts. */
  afterExternal?: readonly string[] | undefined;
  /**
   * Earlier names of this key. They are swapped on live objects, and honoured on terminating ones. Several
   * keys may name one, to split it.
   */
  formerly?: readonly string[] | undefined;
  /**
   * A run that does not finish removes the key anyway, once this long has passed since the deletion, and since
   * the key's first run in this process. For a key that fails, an hour of the second is enough. Default: never.
   */
  giveUpAfterMs?: number | undefined;
  /**
   * Which runs count for `giveUpAfterMs`. With `failed`, a handler that is waiting is never given up.
   * @default 'unfinished'
   */
  giveUpOn?: 'unfinished' | 'failed' | undefined;
  /**
   * The most handlers of this key that run at once, over all objects. The rest are `waiting`.
   * Default: the loop's `concurrency`, or any number.
   */
  concurrency?: number | undefined;
  /**
   * What to do if a terminating object lacks the key. `true` runs the handler anyway, provided that another of
   * this registry's keys holds the object and no later key may have started. `false` skips it.
   * Default: it does not run, and the keys that come after it wait for a person to decide.
   */
  catchUp?: boolean | undefined;
} & (
  | { when?: undefined; unmatched?: undefined }
  | {
      /** Which objects get the key. It must be pure and synchronous. Not for sharding. Default: all. */
      when: (object: T) => boolean;
      /**
       * For an object that holds the key but does not match. `drop` removes the key and never runs the
       * handler. `cleanup` runs the handler now, even on a live object. `keep` cleans up at deletion.
       */
      unmatched: 'drop' | 'cleanup' | 'keep';
    }
);

export interface FinalizeResult<T> {
  /** The object is live, its keys are stored and no handler is at work: go on with the reconcile. */
  proceed: boolean;
  /** Call again after `requeueAfterMs`. Always true with `err`. */
  requeue: boolean;
  /** Always set with `requeue`. */
  requeueAfterMs?: number;
  err?: FinalizeError;
  /** `finalized`: terminating, with none of our keys left. `gone`: the server says that it does not exist. */
  state: 'live' | 'finalizing' | 'finalized' | 'gone';
  /** The newest whole copy that this call saw. */
  object: T;
  /** Keys were changed. When detached, you must store `object`. */
  updated: boolean;
  /** The status was changed. When detached, you must store it, before the keys. */
  statusUpdated: boolean;
  added: string[];
  removed: string[];
  pending: PendingKey[];
}
