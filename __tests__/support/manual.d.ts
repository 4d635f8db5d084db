// The names that the manual's short examples assume, so that each shows only what it is about.
import type { CustomObjectsApi } from '@kubernetes/client-node';
import type * as kf from 'kube-finalizers';

type Database = kf.KubeObject & { spec: { backup?: boolean; secretName: string } };
type Work = (object: kf.KubeObject) => Promise<void>;

declare global {
  const client: kf.KubeClient;
  const customObjects: CustomObjectsApi;
  const finalizers: kf.Finalizers<Database>;
  const dependents: kf.FullDependents;
  const loop: kf.RunningLoop;
  const database: Database;
  const DATABASE: kf.Resource, SECRET: kf.Resource;

  const emptyBucket: (bucket: kf.KubeObject, signal: AbortSignal) => Promise<number>;
  const createBucket: Work, createRecord: Work, provision: Work, store: Work;
  const closeAccount: Work, deleteBucket: Work, deleteRecord: Work, dropDatabase: Work, takeBackup: Work;
}
