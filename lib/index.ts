export type { ErrorCode, Fault } from './base/fault';
export { finalizerKey } from './base/key';
export { addFinalizer, hasFinalizer, isTerminating, removeFinalizer } from './base/object';
export type { KubeObject, ObjectMeta, ObjectRef, Resource } from './base/object';

export type { KubeClient } from './cluster/client';
export { connect } from './cluster/connect';
export type { ConnectOptions } from './cluster/connect';
export type { KubeConfigLike } from './cluster/kubeconfig';

export { FinalizeError } from './registry/error';
export { createFinalizers } from './registry/finalizers';
export type {
  FinalizeResult,
  Finalizer,
  Finalizers,
  FinalizersOptions,
  Handler,
  HandlerContext,
  HandlerResult,
  KeyOptions,
  Registerer,
} from './registry/types';
export type { FinalizerEvent, PendingKey } from './reporting/types';

export { reconcileLoop } from './reconcile/loop';
export type { ReconcileLoop, ReconcileLoopOptions } from './reconcile/loop';
export type { Apply, InformerLike, Reconcile } from './reconcile/types';
export { withFinalizer, withFinalizers } from './reconcile/wrappers';

export { createDependents } from './dependents/dependents';
export type { Dependents, DependentsOptions } from './dependents/dependents';
export { whileInUse } from './dependents/in-use';
export { releaseKeys } from './dependents/release';
export type { ReleaseOptions, ReleaseResult } from './dependents/release';
export type { SweepResult } from './dependents/sweep';
