// What a lifecycle costs the server, counted by a proxy.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { connect } from 'kube-finalizers';
import { GROUP, unique, WIDGET } from '../support/admin';
import { MUTATING_POLICIES } from '../support/binaries';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { until } from '../support/until';
import { finalizeTo, KEYS, registryOf } from './registry';

export const needsCluster = true;
export const apiServerArgs = MUTATING_POLICIES;

const LIVES = 40;

/** Installs the example's policy, with Widgets and our keys in place of its own. */
async function addKeysAtBirth(admin) {
  const file = path.resolve(__dirname, '../../docs/examples/operator/policies/keys-from-birth.yaml');
  const [policy, binding] = loadAll(readFileSync(file, 'utf8'));
  Object.assign(policy.spec.matchConstraints.resourceRules[0], {
    apiGroups: [GROUP],
    resources: ['widgets'],
  });
  policy.spec.variables[0].expression = JSON.stringify(KEYS);
  await Promise.all([admin.create(policy), admin.create(binding)]);
  const create = () => admin.create({ ...WIDGET, metadata: { namespace: 'default', name: unique() } });
  await until(async () => (await create().catch(() => undefined))?.metadata.finalizers);
}

export async function run({ admin }) {
  const proxy = await startProxy(admin);
  const client = connect(loadKubeConfig(admin.kubeconfig({ cluster: proxy.cluster })));

  async function requestsPerLife(options, beside = async () => {}) {
    const finalizers = registryOf(client, options);
    const before = proxy.requests.length;
    for (let life = 0; life < LIVES; life++) {
      const object = await admin.create({ ...WIDGET, metadata: { namespace: 'default', name: unique() } });
      const other = beside(object);
      await finalizeTo('live', finalizers, object);
      await finalizeTo('finalized', finalizers, await admin.delete(object));
      await other;
    }
    return (proxy.requests.length - before) / LIVES;
  }

  let statusWrites = 0;
  async function writeStatusUntilGone(object) {
    const write = () => admin.patch(object, { status: { statusWrites } }, '/status').catch(() => undefined);
    while (await write()) statusWrites++;
  }

  const thirty = Array.from({ length: 30 }, (_, index) => `example.com/key-${index}`);
  const chain = (index) => ({ after: KEYS.slice(0, index) });
  const rows = [
    { name: 'requests a life, 3 keys', value: await requestsPerLife(), atMost: 3 },
    { name: 'requests a life, 30 keys', value: await requestsPerLife({ keys: thirty }), atMost: 3 },
    {
      name: "requests a life, with lastKey: 'patch' beside a non-stop status writer",
      value: await requestsPerLife({ lastKey: 'patch' }, writeStatusUntilGone),
      atMost: 3,
    },
    { name: "  that writer's writes a life", value: statusWrites / LIVES, atLeast: 1 },
    {
      name: 'requests a life, a chain of 3 keys finished in one call',
      value: await requestsPerLife({ optionsFor: chain }),
      atMost: 5,
    },
    { name: 'connections for all of these', value: proxy.connections, atMost: 1 },
  ];
  await addKeysAtBirth(admin);
  rows.push({ name: 'requests a life, with keys from birth', value: await requestsPerLife(), atMost: 2 });
  client.close();
  await proxy.close();
  return rows;
}
