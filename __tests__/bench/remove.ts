// `remove --all` against what people do without it: `kubectl get -o json | kubectl patch -f -`.
import assert from 'node:assert/strict';
import { WIDGET } from '../support/admin';
import { startProxy } from '../support/proxy';
import { withCommands } from './commands';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const OBJECTS = 1000;
const KEY = 'bench.example.com/held';
const REMOVE = ['remove', 'widgets', '--all', '-A', '--key', KEY, '--yes'];
const PATCH = ['patch', '-f', '-', '--type=merge', '-p', '{"metadata":{"finalizers":null}}'];

export async function run({ admin, kubeconfigPath }) {
  const namespaces = await Promise.all(Array.from({ length: 20 }, () => admin.namespace()));
  const populate = (length) =>
    inParallel(Array.from({ length }), 16, async (_, index) => {
      const metadata = { name: `o-${index}`, namespace: namespaces[index % 20], finalizers: [KEY] };
      await admin.delete(await admin.create({ ...WIDGET, metadata, spec: { setting: 'x'.repeat(1000) } }));
    });
  const timed = (free) => async () => {
    await populate(OBJECTS);
    const ms = await time(free);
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
    // A removal is one update. A longer list has more pages, but is one look-up.
    return proxy.requests.filter(({ path }) => !path.includes('continue=')).length - length;
  }

  const ms = await withCommands({ kubeconfigPath }, ({ ours, kubectl }) =>
    alternate(
      {
        ours: timed(() => ours(REMOVE)),
        kubectl: timed(async () => kubectl(PATCH, await kubectl(['get', 'widgets', '-A', '-o', 'json']))),
      },
      2,
    ),
  );
  const [few, many] = [await lookUps(OBJECTS / 10), await lookUps(OBJECTS)];
  return [
    { name: `remove --all on ${OBJECTS} objects, ms`, value: Math.round(ms.ours) },
    { name: 'kubectl get piped to kubectl patch -f -, ms', value: Math.round(ms.kubectl) },
    { name: 'times faster than kubectl', value: ms.kubectl / ms.ours, atLeast: 3 },
    { name: `look-ups of stuck, why and remove --all on ${OBJECTS / 10} objects`, value: few },
    { name: `the same on ${OBJECTS} objects`, value: many, atMost: few },
  ];
}
