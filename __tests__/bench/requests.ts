// What a lifecycle costs the server, counted by a proxy.
import { connect } from 'kube-finalizers';
import { unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { finalizeTo, KEYS, registryOf } from './registry';

export const needsCluster = true;

const LIVES = 40;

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
      name: 'requests a life, beside a non-stop status writer',
      value: await requestsPerLife({}, writeStatusUntilGone),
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
  client.close();
  await proxy.close();
  return rows;
}
