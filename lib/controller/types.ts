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
