// What it costs the control plane when many owners with dependents are deleted at once, under the loop.
import { CustomObjectsApi, makeInformer } from '@kubernetes/client-node';
import { connect, createDependents, createFinalizers, reconcileLoop } from 'kube-finalizers';
import { GROUP, unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { gate } from '../support/until';
import { serverCpuMs } from './cost';
import { alternate, inParallel } from './measure';

export const needsCluster = true;

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KEY = 'bench.example.com/dependents';
const CHILDREN_PER_OWNER = 3;

export async function run({ admin }) {
  const kubeConfig = loadKubeConfig(admin.kubeconfig());
  const client = connect(kubeConfig);
  const dependents = createDependents({ client, owner: WIDGET, kinds: [SECRET] });
  const finalizers = createFinalizers({ client });
  finalizers.register(KEY, dependents);

  /** The owners are all terminating before the clock starts, so only the operator's requests are counted. */
  async function cleanUp(count) {
    const namespace = await admin.namespace();
    await inParallel(Array(count), 16, async () => {
      const owner = await admin.create({
        ...WIDGET,
        metadata: { namespace, name: unique(), finalizers: [KEY] },
      });
      for (let index = 0; index < CHILDREN_PER_OWNER; index++)
        await admin.create(dependents.mark(owner, { ...SECRET, metadata: { namespace, name: unique() } }));
      await admin.delete(owner);
    });
    const widgets = { group: GROUP, version: 'v1', plural: 'widgets', namespace };
    const informer = makeInformer(kubeConfig, `/apis/${GROUP}/v1/namespaces/${namespace}/widgets`, () =>
      kubeConfig.makeApiClient(CustomObjectsApi).listNamespacedCustomObject(widgets),
    );
    const allGone = gate();
    let left = count;
    const before = serverCpuMs();
    const loop = reconcileLoop(informer, (owner) => finalizers.finalize(owner), {
      onGone: () => --left === 0 && allGone.open(),
    });
    await allGone;
    const spent = serverCpuMs() - before;
    await loop.stop();
    if ((await admin.list(SECRET, namespace)).length > 0) throw new Error('Children are left.');
    return spent;
  }

  try {
    const cpu = await alternate({ few: () => cleanUp(100), many: () => cleanUp(1000) }, 3);
    return [
      {
        name: "deleting 1,000 owners of 3 Secrets / 100: the server's and etcd's CPU",
        value: cpu.many / cpu.few,
        atMost: 15,
      },
      { name: 'deleting 1,000 owners: CPU ms for each', value: cpu.many / 1000 },
    ];
  } finally {
    client.close();
  }
}
