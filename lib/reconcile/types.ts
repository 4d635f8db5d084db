import type { HandlerResult } from '../registry/types';

/** Brings one object to its wanted state. A `FinalizeResult` is a valid answer. */
export type Reconcile<T> = (object: T) => void | HandlerResult | Promise<void | HandlerResult>;

/** A reconcile, a wrapper, or a list of either. A list runs in order, and stops at an error or a requeue. */
export type Apply<T> = Reconcile<T> | readonly Reconcile<T>[];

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
