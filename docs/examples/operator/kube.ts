import type { ConfigurationOptions, KubeConfig } from '@kubernetes/client-node' with {
  'resolution-mode': 'import',
};
import type { Database } from './database';

export const OPERATOR = 'database-operator';

export interface ConfigMap {
  apiVersion: 'v1';
  kind: 'ConfigMap';
  metadata: { namespace: string; name: string };
  data: Record<string, string>;
}

/** The operator's own requests. kube-finalizers is no general client, so these go through client-node. */
export interface Kube {
  readToken(database: Database, signal: AbortSignal): Promise<string>;
  setUsesCloud(database: Database, signal: AbortSignal): Promise<unknown>;
  apply(configMap: ConfigMap, signal: AbortSignal): Promise<unknown>;
}

export async function kubeFor(kubeConfig: KubeConfig): Promise<Kube> {
  const k8s = await import('@kubernetes/client-node');
  const core = kubeConfig.makeApiClient(k8s.CoreV1Api);
  const custom = kubeConfig.makeApiClient(k8s.CustomObjectsApi);

  // client-node takes a signal only in this way. Without one, a stalled request would hold up the exit.
  const of = <T>(value: T) => new k8s.Observable(Promise.resolve(value));
  const abortable = (signal: AbortSignal): ConfigurationOptions => ({
    middleware: [{ pre: (request) => (request.setSignal(signal), of(request)), post: of }],
  });
  const patchAs = (type: string, signal: AbortSignal) =>
    k8s.setHeaderOptions('Content-Type', type, abortable(signal));

  return {
    async readToken({ metadata: { namespace }, spec }, signal) {
      const { data } = await core.readNamespacedSecret(
        { namespace, name: spec.secretName },
        abortable(signal),
      );
      return Buffer.from(data?.token ?? '', 'base64').toString();
    },
    setUsesCloud({ metadata: { namespace, name, uid } }, signal) {
      const databases = { group: 'db.example.com', version: 'v1', plural: 'databases' };
      const body = { metadata: { uid }, status: { usesCloud: true } };
      return custom.patchNamespacedCustomObjectStatus(
        { ...databases, namespace, name, body },
        patchAs(k8s.PatchStrategy.MergePatch, signal),
      );
    },
    apply(body, signal) {
      const { namespace, name } = body.metadata;
      return core.patchNamespacedConfigMap(
        { namespace, name, body, fieldManager: OPERATOR, force: true },
        patchAs(k8s.PatchStrategy.ServerSideApply, signal),
      );
    },
  };
}
