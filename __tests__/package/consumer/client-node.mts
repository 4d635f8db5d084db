// client-node's own types fit ours. It is compiled, never run.
import {
  CoreV1Api,
  CustomObjectsApi,
  KubeConfig,
  type KubernetesObject,
  makeInformer,
  V1ConfigMap,
} from '@kubernetes/client-node';
import {
  addFinalizer,
  connect,
  createFinalizers,
  isTerminating,
  reconcileLoop,
  withFinalizers,
} from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';

const kubeConfig = new KubeConfig();
const client = connect(kubeConfig);
const core = kubeConfig.makeApiClient(CoreV1Api);
// @ts-expect-error an API client is no KubeConfig
connect(core);

const finalizers = createFinalizers<V1ConfigMap>({ client });
finalizers.register('example.com/key', async () => {
  await core.deleteNamespacedSecret({ namespace: 'a', name: 'b' });
});
// @ts-expect-error a V1Status is no answer, although it has a `message`
finalizers.register('example.com/key', () => core.deleteNamespacedSecret({ namespace: 'a', name: 'b' }));

const configMaps = makeInformer(kubeConfig, '/api/v1/configmaps', () => core.listConfigMapForAllNamespaces());
reconcileLoop(configMaps, async (configMap) => {
  // @ts-expect-error the type is inferred from the informer, so it is not `any`
  void configMap.spec;
  const result = await finalizers.finalize(configMap);
  if (!result.proceed) return result;
  await core.replaceNamespacedConfigMap({ namespace: 'a', name: 'b', body: result.object });
});
fakeCluster().create(terminating(addFinalizer(new V1ConfigMap(), 'example.com/key'))) satisfies V1ConfigMap;

interface Bucket extends KubernetesObject {
  spec: { retain: boolean };
}
const buckets = makeInformer<Bucket>(kubeConfig, '/apis/example.com/v1/buckets', () =>
  kubeConfig
    .makeApiClient(CustomObjectsApi)
    .listClusterCustomObject({ group: 'example.com', version: 'v1', plural: 'buckets' }),
);
reconcileLoop(
  buckets,
  withFinalizers(createFinalizers<Bucket>({ client }), (bucket) => ({ requeue: bucket.spec.retain })),
  { onGone: isTerminating },
);
// @ts-expect-error an informer of another kind
reconcileLoop(configMaps, (bucket: Bucket) => ({ requeue: bucket.spec.retain }));
