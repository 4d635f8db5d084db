import { readFileSync } from 'node:fs';
import * as k8s from '@kubernetes/client-node';
import { GADGET, GROUP, WIDGET } from '../../support/admin';
import { loadKubeConfig } from '../../support/kubeconfig';

export const KINDS = [
  { ...WIDGET, plural: 'widgets' },
  { ...GADGET, plural: 'gadgets', namespaced: false },
];
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };

/** The options of a typed call that sends another type of patch than a JSON patch. */
export const as = (type) => k8s.setHeaderOptions('Content-Type', k8s.PatchStrategy[type]);

/** client-node's APIs for one server, and shorthands for objects in one namespace. */
export function apisFor(kubeconfigPath, namespace = 'shop') {
  const kubeConfig = loadKubeConfig(readFileSync(kubeconfigPath, 'utf8'));
  const core = kubeConfig.makeApiClient(k8s.CoreV1Api);
  const custom = kubeConfig.makeApiClient(k8s.CustomObjectsApi);
  const widgets = { group: GROUP, version: 'v1', plural: 'widgets', namespace };
  const draft = (resource, metadata = {}, fields = {}) => ({
    ...resource,
    metadata: { name: 'a', namespace, ...metadata },
    ...fields,
  });
  return {
    kubeConfig,
    namespace,
    core,
    custom,
    apps: kubeConfig.makeApiClient(k8s.AppsV1Api),
    objects: k8s.KubernetesObjectApi.makeApiClient(kubeConfig),
    draft,
    widgets,
    widgetsPath: `/apis/${GROUP}/v1/namespaces/${namespace}/widgets`,
    /** The arguments that name the Widget `a`, and the object `a` of a typed API. */
    widget: { ...widgets, name: 'a' },
    named: { namespace, name: 'a' },
    createWidget: (metadata?, fields?) =>
      custom.createNamespacedCustomObject({ ...widgets, body: draft(WIDGET, metadata, fields) }),
    createConfigMap: (metadata?, fields?) =>
      core.createNamespacedConfigMap({ namespace, body: draft({}, metadata, fields) }),
  };
}

/** The Status with which a call is refused. */
export async function refusalOf(call) {
  const err = await call.then(
    () => undefined,
    (thrown) => thrown,
  );
  if (!err) throw new Error('The call succeeded.');
  if (!err.body) throw err;
  return typeof err.body === 'string' ? JSON.parse(err.body) : err.body;
}
