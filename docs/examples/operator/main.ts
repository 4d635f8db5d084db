import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { parseArgs } from 'node:util';
import { connect, createFinalizers, reconcileLoop, watch, whileLeader } from 'kube-finalizers';
import { DATABASE, type Database } from './database';
import { kubeFor, OPERATOR } from './kube';
import { createOperator } from './operator';

async function main(): Promise<void> {
  const shutdown = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT']) process.once(name, () => shutdown.abort());

  const text = { type: 'string' } as const;
  const { values } = parseArgs({ options: { cloud: text, kubeconfig: text, port: text, 'lease-ms': text } });
  if (!values.cloud) throw new Error('Pass --cloud FOLDER, the folder that stands in for the cloud.');
  if (values.kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new Error('This is not a Pod, so pass --kubeconfig FILE.');
  }

  // client-node is ESM-only, and this form loads it from CommonJS too.
  const { KubeConfig } = await import('@kubernetes/client-node');
  const kubeConfig = new KubeConfig();
  // Never the default kubeconfig: it is whichever cluster you used last.
  if (values.kubeconfig === undefined) kubeConfig.loadFromCluster();
  else kubeConfig.loadFromFile(values.kubeconfig);

  const client = connect(kubeConfig);
  const finalizers = createFinalizers<Database>({ client, name: OPERATOR, lastKey: 'update' });
  const reconcile = createOperator(finalizers, {
    client,
    kube: await kubeFor(kubeConfig),
    folder: values.cloud,
  });

  // Ready means "can list Databases", not "leads": a standby that is never ready would stall every rollout.
  let ready = false;
  if (values.port) await serveReadiness(Number(values.port), () => ready);
  const trial = reconcileLoop(watch(client, DATABASE, { metadataOnly: true }), () => {}, {
    signal: shutdown.signal,
  });
  ready = await trial.ready.then(() => true).catch(() => false);
  await trial.stop();

  const lease = { namespace: OPERATOR, name: OPERATOR, leaseMs: Number(values['lease-ms'] ?? 15_000) };
  await whileLeader({ client, ...lease, signal: shutdown.signal }, (signal) => {
    console.log('Leading.');
    return reconcileLoop(watch<Database>(client, DATABASE), (database) => reconcile(database, signal), {
      signal,
    }).done;
  });
  client.close();
}

async function serveReadiness(port: number, isReady: () => boolean): Promise<void> {
  const server = createServer((_, response) => {
    response.writeHead(isReady() ? 200 : 503, { connection: 'close' }).end();
  });
  await once(server.listen(port).unref(), 'listening');
  console.log(`Readiness is on port ${(server.address() as AddressInfo).port}.`);
}

main().catch((err: unknown) => {
  console.error(err instanceof Error ? err.message : err);
  process.exitCode = 1;
});
