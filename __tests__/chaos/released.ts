import { GROUP, WIDGET } from '../support/admin';
import { handlers, provision } from './handlers';
import { BACKUP, COLLECTION, DNS, NAMESPACE, VOLUME } from './keys';
import { naiveReconcile } from './naive';

function safeReconcile({ connect, createFinalizers, withFinalizers }, kubeConfig, timeoutMs) {
  const finalizers = createFinalizers({ client: connect(kubeConfig, { timeoutMs }), resource: WIDGET });
  finalizers.register(BACKUP, handlers[BACKUP]);
  finalizers.register(VOLUME, handlers[VOLUME], { after: [BACKUP] });
  finalizers.register(DNS, handlers[DNS]);
  return withFinalizers(finalizers, provision);
}

/** An operator on client-node's informer, with no leader election. */
export function runReleased(library, { kubeconfig, naive, timeoutMs }, clientNode) {
  const { CustomObjectsApi, KubeConfig, makeInformer } = clientNode;
  const kubeConfig = new KubeConfig();
  kubeConfig.loadFromFile(kubeconfig);
  const api = kubeConfig.makeApiClient(CustomObjectsApi);
  const list = () =>
    api.listNamespacedCustomObject({ group: GROUP, version: 'v1', namespace: NAMESPACE, plural: 'widgets' });
  const reconcile = naive
    ? naiveReconcile(kubeConfig, { handlers, provision, timeoutMs })
    : safeReconcile(library, kubeConfig, timeoutMs);
  library.reconcileLoop(makeInformer(kubeConfig, COLLECTION, list), reconcile, { onError() {} });
}
