/** The part of client-node's `Informer` that `reconcileLoop` uses. */
export interface InformerLike<T> {
  on(event: 'add' | 'update' | 'delete', listener: (object: T) => void): unknown;
  on(event: 'error', listener: (err?: unknown) => void): unknown;
  off?(event: 'add' | 'update' | 'delete', listener: (object: T) => void): unknown;
  off?(event: 'error', listener: (err?: unknown) => void): unknown;
  start(): unknown;
  stop(): unknown;
  /** The cached objects, in case the informer is already running. */
  list?(): readonly T[];
}

/**
 * Where `watch` keeps its `WatchHooks`. A registered symbol, so that a loop from another copy of this package
 * finds them too.
 * @internal
 */
export const WATCH_HOOKS = Symbol.for('kube-finalizers.watch');

/**
 * What `watch` tells a loop beyond its public events. An informer that has these retries by itself.
 * @internal
 */
export interface WatchHooks {
  /** Whether this very copy is the whole object, from the server's DELETED event on an unfiltered watch. */
  witnessed(object: unknown): boolean;
  /** Calls the listener whenever a list is in, and now if one is. Returns a function that cancels this. */
  onSynced(listener: () => void): () => void;
}
