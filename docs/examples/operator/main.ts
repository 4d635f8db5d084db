import { once } from 'node:events';
import { parseArgs } from 'node:util';
import { connect, createFinalizers, reconcileLoop } from 'kube-finalizers';
import { fileCloud } from './cloud';
import { DATABASE, type Database } from './database';
import { createOperator } from './operator';

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { cloud: { type: 'string' }, kubeconfig: { type: 'string' } } });
  if (!values.cloud) throw new Error('Pass --cloud FOLDER, the folder that stands in for the cloud.');
  if (values.kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new Error('This is not a Pod, so pass --kubeconfig FILE.');
  }

  // client-node is ESM-only, and this form loads it from CommonJS too.
  const { CustomObjectsApi, KubeConfig, makeInformer } = await import('@kubernetes/client-node');
  const kubeConfig = new KubeConfig();
  // Never the default kubeconfig: it is whichever cluster you used last.
  if (values.kubeconfig === undefined) kubeConfig.loadFromCluster();
  else kubeConfig.loadFromFile(values.kubeconfig);

  const client = connect(kubeConfig);
  const finalizers = createFinalizers<Database>({ client, resource: DATABASE, name: 'database-operator' });
  const reconcile = createOperator(finalizers, fileCloud(values.cloud));

  const api = kubeConfig.makeApiClient(CustomObjectsApi);
  const informer = makeInformer<Database>(kubeConfig, '/apis/db.example.com/v1/databases', () =>
    api.listCustomObjectForAllNamespaces({ group: 'db.example.com', version: 'v1', plural: 'databases' }),
  );
  const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  const loop = reconcileLoop(informer, reconcile);
  console.log('Watching Databases.');

  await signalled;
  console.log('Stopping.');
  // In this order: the work in flight still needs the client.
  await loop.stop();
  client.close();
}

main().catch((err: unknown) => {
  console.error(err instanceof Error ? err.message : err);
  process.exitCode = 1;
});
