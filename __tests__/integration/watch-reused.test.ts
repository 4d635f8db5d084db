// One informer serves two loops in turn, as it does over two terms of a leader.
import { CoreV1Api, makeInformer } from '@kubernetes/client-node';
import { reconcileLoop, watch } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, afterTest, describeReal, realClient } from '../support/real';
import { until } from '../support/until';
import { CONFIG_MAP } from '../support/watch-stub';

async function twoTerms(cluster, informer, namespace) {
  const create = (name) => cluster.create({ ...CONFIG_MAP, metadata: { name, namespace } });
  const [, gone, replaced] = await Promise.all(['same', 'gone', 'replaced'].map(create));
  const first = reconcileLoop(informer, () => undefined);
  await first.ready;
  await first.stop();

  await Promise.all([gone, replaced].map((object) => cluster.delete(object)));
  const namesake = await create('replaced');
  const seen = [];
  const second = reconcileLoop(informer, ({ metadata }) => void seen.push(metadata));
  afterTest(() => second.stop());
  await second.ready;
  await create('last');
  await until(() => seen.some(({ name }) => name === 'last'));

  expect(seen.map(({ name }) => name).sort()).toEqual(['last', 'replaced', 'same']);
  expect(seen.find(({ name }) => name === 'replaced').uid).toBe(namesake.metadata.uid);
}

describeReal('a second loop reconciles only what a fresh list confirms, once each', () => {
  test('with `watch`', async () => {
    const namespace = await admin.namespace();
    await twoTerms(admin, watch(realClient(), CONFIG_MAP, { namespace }), namespace);
  });

  test("with client-node's informer", async () => {
    const namespace = await admin.namespace();
    const kubeConfig = loadKubeConfig(admin.kubeconfig());
    const informer = makeInformer(kubeConfig, `/api/v1/namespaces/${namespace}/configmaps`, () =>
      kubeConfig.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace }),
    );
    await twoTerms(admin, informer, namespace);
  });

  test("with the fake cluster's informer", async () => {
    const cluster = fakeCluster();
    await twoTerms(cluster, cluster.informer(CONFIG_MAP), 'shop');
  });
});
