// The names that the manual's short examples assume, so that each shows only what it is about. A page
// must name those that it uses. None has a `spec`: an example that needs one declares its own type.
import type { CustomObjectsApi } from '@kubernetes/client-node';
import type * as kf from 'kube-finalizers';

type Work = (object: kf.KubeObject) => Promise<void>;

declare global {
  const client: kf.KubeClient;
  const customObjects: CustomObjectsApi;
  const finalizers: ReturnType<typeof kf.createFinalizers<kf.KubeObject>>;
  const dependents: kf.Dependents;
  const loop: kf.ReconcileLoop;
  const reconcile: kf.Reconcile<kf.KubeObject>;
  const database: kf.KubeObject;
  const DATABASE: kf.Resource, SECRET: kf.Resource;

  const emptyBucket: (bucket: kf.KubeObject, signal: AbortSignal) => Promise<number>;
  const createBucket: Work, createRecord: Work, provision: Work, store: Work;
  const closeAccount: Work, deleteBucket: Work, deleteRecord: Work, dropDatabase: Work, takeBackup: Work;
}
