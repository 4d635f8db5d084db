import { once } from 'node:events';
import { accessSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import {
  connect,
  createFinalizers,
  loadKubeConfig,
  reconcileLoop,
  watch,
  whileLeader,
} from 'kube-finalizers';
import { DATABASE, type Database } from './database';
import { kubeFor, OPERATOR } from './kube';
import { createOperator, type Operator } from './operator';

async function main(): Promise<void> {
  const shutdown = new AbortController();
  for (const name of ['SIGTERM', 'SIGINT']) process.once(name, () => shutdown.abort());

  const text = { type: 'string' } as const;
  const { values } = parseArgs({
    options: { cloud: text, kubeconfig: text, port: text, 'lease-ms': text, 'audit-ms': text },
  });
  if (!values.cloud) throw new Error('Pass --cloud FOLDER, the folder that stands in for the cloud.');
  const auditMs = Number(values['audit-ms'] ?? 300_000);
  if (!(auditMs >= 1 && auditMs < 2 ** 31)) throw new Error('--audit-ms takes milliseconds, such as 300000.');
  // Outside a Pod, the default kubeconfig is whichever cluster you used last.
  if (values.kubeconfig === undefined && !process.env.KUBERNETES_SERVICE_HOST) {
    throw new Error('This is not a Pod, so pass --kubeconfig FILE.');
  }

  if (values.kubeconfig !== undefined) accessSync(values.kubeconfig);
  const kubeConfig = loadKubeConfig({ path: values.kubeconfig });
  const client = connect(kubeConfig);
  const finalizers = createFinalizers<Database>({ client, name: OPERATOR });
  const operator = createOperator(finalizers, {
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
    void auditEvery(auditMs, operator, signal);
    return reconcileLoop(watch<Database>(client, DATABASE), (database) => operator(database, signal), {
      signal,
    }).done;
  });
  client.close();
}

/** It waits first, so that restored Databases have claimed what is theirs by then. */
async function auditEvery(ms: number, operator: Operator, signal: AbortSignal): Promise<void> {
  while (await delay(ms, true, { signal }).catch(() => false)) {
    const findings = await operator.audit(signal);
    if (!signal.aborted) for (const finding of findings) console.error(`Audit: ${finding}`);
  }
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
