// A small operator: node operator.mjs KUBECONFIG NAMESPACE. It ends when its standard input does.
import { CoreV1Api, CustomObjectsApi, KubeConfig, makeInformer } from '@kubernetes/client-node';
import { connect, createFinalizers, reconcileLoop, withFinalizer, withFinalizers } from 'kube-finalizers';

const [kubeconfigPath, namespace] = process.argv.slice(2);
const kubeConfig = new KubeConfig();
kubeConfig.loadFromFile(kubeconfigPath);
const client = connect(kubeConfig);
const report = (what) => (object) => console.log(`${what} ${object.metadata.name}`);

const finalizers = createFinalizers({ client, name: 'widget-operator' });
finalizers.register('storage.example.com/bucket', (_widget, { setStatus }) =>
  setStatus({ phase: 'Emptied' }),
);
finalizers.register(
  'dns.example.com/record',
  (widget) => {
    if (widget.spec.dnsIsDown) throw Object.assign(new Error('DNS is down'), { code: 'SERVFAIL' });
    report('cleaned')(widget);
  },
  { after: ['storage.example.com/bucket'] },
);

const widgets = { group: 'test.example.com', version: 'v1', plural: 'widgets', namespace };
const widgetLoop = reconcileLoop(
  makeInformer(kubeConfig, `/apis/test.example.com/v1/namespaces/${namespace}/widgets`, () =>
    kubeConfig.makeApiClient(CustomObjectsApi).listNamespacedCustomObject(widgets),
  ),
  withFinalizers(finalizers, report('applied')),
  { onGone: report('gone') },
);

// The items of a typed list are class instances with no apiVersion or kind.
const configMapLoop = reconcileLoop(
  makeInformer(kubeConfig, `/api/v1/namespaces/${namespace}/configmaps`, () =>
    kubeConfig.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace }),
  ),
  withFinalizer({
    client,
    resource: { apiVersion: 'v1', kind: 'ConfigMap' },
    key: 'config.example.com/copy',
    apply: report('applied'),
    cleanup: report('cleaned'),
  }),
  { onGone: report('gone') },
);

process.stdin.resume().on('end', () => Promise.all([widgetLoop.stop(), configMapLoop.stop()]));
