// `remove --all` against what people do without it: `kubectl get -o json | kubectl patch -f -`.
import assert from 'node:assert/strict';
import net from 'node:net';
import { WIDGET } from '../support/admin';
import { listen } from '../support/listen';
import { startProxy } from '../support/proxy';
import { withCommands } from './commands';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const OBJECTS = 1000;
const KEY = 'bench.example.com/held';
const REMOVE = ['remove', 'widgets', '--all', '-A', '--key', KEY, '--yes'];
const PATCH = ['patch', '-f', '-', '--type=merge', '-p', '{"metadata":{"finalizers":null}}'];

const DELAY_MS = 2;

/** The server as a terminal elsewhere sees it: whatever the client sends arrives a little later. */
function overNetwork({ server }) {
  const { hostname: host, port } = new URL(server);
  const relay = net.createServer({ noDelay: true }, (near) => {
    const far = net.connect({ host, port: Number(port), noDelay: true });
    near.on('data', (chunk) => setTimeout(() => far.write(chunk), DELAY_MS));
    for (const event of ['error', 'close']) near.on(event, () => far.destroy());
    far.on('error', () => near.destroy()).pipe(near);
  });
  return listen(relay);
}

export async function run({ admin, kubeconfigPath }) {
  const namespaces = await Promise.all(Array.from({ length: 20 }, () => admin.namespace()));
  const populate = (length) =>
    inParallel(Array.from({ length }), 16, async (_, index) => {
      const metadata = { name: `o-${index}`, namespace: namespaces[index % 20], finalizers: [KEY] };
      return admin.delete(await admin.create({ ...WIDGET, metadata, spec: { setting: 'x'.repeat(1000) } }));
    });
  const timed = (free) => async () => {
    const objects = await populate(OBJECTS);
    const ms = await time(() => free(objects));
    assert.deepEqual(await admin.list(WIDGET), []);
    return ms;
  };

  /** The requests of `stuck`, `why` and `remove --all` that are not part of one object's removal. */
  async function lookUps(length) {
    await populate(length);
    const proxy = await startProxy(admin);
    try {
      await withCommands({ config: admin.kubeconfig({ cluster: proxy.cluster }) }, async ({ ours }) => {
        await ours(['stuck', '-A']);
        await ours(['why', 'crd/widgets.test.example.com']);
        await ours(REMOVE);
      });
    } finally {
      await proxy.close();
    }
    assert.deepEqual(await admin.list(WIDGET), []);
    // A removal is one update, and its share of an Event. A longer list has more pages, but is one look-up.
    const isRecord = ({ method, path }) => method === 'POST' && path.endsWith('/events');
    return proxy.requests.filter((one) => !one.path.includes('continue=') && !isRecord(one)).length - length;
  }

  const race = (target, others = {}) =>
    withCommands(target, ({ ours, kubectl }) =>
      alternate(
        {
          ours: timed(() => ours(REMOVE)),
          kubectl: timed(async () => kubectl(PATCH, await kubectl(['get', 'widgets', '-A', '-o', 'json']))),
          ...others,
        },
        3,
      ),
    );
  // The floor: no program to start, no list, no preview and no guard.
  const bare = timed((objects) => inParallel(objects, 16, (object) => admin.setKeys(object, null)));
  const ms = await race({ kubeconfigPath }, { bare });
  const network = await overNetwork(admin);
  const cluster = { server: `https://127.0.0.1:${network.port}` };
  const far = await race({ config: admin.kubeconfig({ cluster }) }).finally(network.close);
  const [few, many] = [await lookUps(OBJECTS / 10), await lookUps(OBJECTS)];
  return [
    { name: `remove --all on ${OBJECTS} objects, ms`, value: Math.round(ms.ours) },
    { name: 'kubectl get piped to kubectl patch -f -, ms', value: Math.round(ms.kubectl) },
    // These two bounds are a fifth below what was measured: they only guard against getting slower.
    { name: 'times faster than kubectl', value: ms.kubectl / ms.ours, atLeast: 1.4 },
    { name: '  the same for bare patches from a running process', value: ms.kubectl / ms.bare },
    { name: `  ours with ${DELAY_MS} ms of network delay`, value: far.kubectl / far.ours, atLeast: 2.4 },
    { name: `look-ups of stuck, why and remove --all on ${OBJECTS / 10} objects`, value: few },
    { name: `the same on ${OBJECTS} objects`, value: many, atMost: few },
  ];
}
