export type { ErrorCode, Fault } from './base/fault';
export { finalizerKey } from './base/key';
export { addFinalizer, hasFinalizer, isTerminating, removeFinalizer } from './base/object';
export type { KubeObject, ObjectMeta, ObjectRef, Resource } from './base/object';

export type { KubeClient } from './cluster/client';
export { connect } from './cluster/connect';
export type { ConnectOptions } from './cluster/connect';
export { loadKubeConfig } from './cluster/kubeconfig/load';
export type { KubeConfigLike } from './cluster/auth/kubeconfig';

export { FinalizeError } from './registry/results/error';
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
  Reconcile,
  Registerer,
  Registry,
  StatusPatch,
  Stored,
} from './registry/types';
export type { FinalizerEvent, PendingKey } from './reporting/types';

export { whileLeader } from './controller/lease/while-leader';
export type { LeaderOptions } from './controller/lease/while-leader';
export { reconcileLoop } from './controller/loop';
export type { ReconcileLoop, ReconcileLoopOptions } from './controller/loop';
export { watch } from './controller/watch/watch';
export type { Watch, WatchOptions } from './controller/watch/watch';
export type { InformerLike } from './controller/types';
export { withFinalizer, withFinalizers } from './wrappers/wrappers';
export type { Apply } from './wrappers/wrappers';

export { createDependents } from './helpers/dependents/dependents';
export type { Dependents, DependentsOptions } from './helpers/dependents/dependents';
export { createHolds } from './helpers/holds/holds';
export type { Holds, HoldsOptions } from './helpers/holds/holds';
export { whileInUse } from './helpers/in-use';
export { findOrphans } from './helpers/orphans';
export { releaseKeys } from './helpers/release';
export type { ReleaseOptions, ReleaseResult } from './helpers/release';
export type { HoldsSweepResult, PruneResult, SweepResult } from './helpers/results';
