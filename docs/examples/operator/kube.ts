import type { RequestOptions } from 'node:https';
import type { ConfigurationOptions } from '@kubernetes/client-node' with { 'resolution-mode': 'import' };
import type { KubeConfigLike } from 'kube-finalizers';
import { type Database, ID_ANNOTATION } from './database';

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
  /** Stores that the Database may have resources in the cloud, and their id. */
  setUsesCloud(database: Database, signal: AbortSignal, id: string): Promise<unknown>;
  apply(configMap: ConfigMap, signal: AbortSignal): Promise<unknown>;
}

/** It takes what `connect` takes, so that both clients are sure to reach the same cluster as the same user. */
export async function kubeFor(kubeConfig: KubeConfigLike): Promise<Kube> {
  // client-node is ESM-only, and this form loads it from CommonJS too.
  const k8s = await import('@kubernetes/client-node');
  const of = <T>(value: T) => new k8s.Observable(Promise.resolve(value));

  /** Called for each request, because tokens and certificates rotate. */
  async function logIn(signal: AbortSignal, patchType?: string) {
    const login: RequestOptions = { headers: {} };
    await kubeConfig.applyToHTTPSOptions(login);
    const headers = { ...login.headers, ...(patchType && { 'Content-Type': patchType }) };
    const options: ConfigurationOptions = {
      middleware: [
        {
          pre(request) {
            for (const [name, value] of Object.entries(headers)) request.setHeaderParam(name, String(value));
            // Without a signal, a stalled request would hold up the exit.
            request.setSignal(signal);
            return of(request);
          },
          post: of,
        },
      ],
    };
    const base64 = (pem: unknown) => (pem ? Buffer.from(String(pem)).toString('base64') : undefined);
    const { server = '', proxyUrl } = kubeConfig.getCurrentCluster() ?? {};
    const tls = { tlsServerName: login.servername, skipTLSVerify: login.rejectUnauthorized === false };
    const config = new k8s.KubeConfig();
    config.loadFromClusterAndUser(
      { name: 'cluster', server, proxyUrl, caData: base64(login.ca), ...tls },
      { name: 'user', certData: base64(login.cert), keyData: base64(login.key) },
    );
    return {
      core: config.makeApiClient(k8s.CoreV1Api),
      custom: config.makeApiClient(k8s.CustomObjectsApi),
      options,
    };
  }

  return {
    async readToken({ metadata: { namespace }, spec }, signal) {
      const { core, options } = await logIn(signal);
      const { data } = await core.readNamespacedSecret({ namespace, name: spec.secretName }, options);
      return Buffer.from(data?.token ?? '', 'base64').toString();
    },
    async setUsesCloud({ metadata: { namespace, name, uid } }, signal, id) {
      const { custom, options } = await logIn(signal, k8s.PatchStrategy.MergePatch);
      // With the uid in it, a patch cannot land on a later Database of the same name.
      const body = { metadata: { uid, annotations: { [ID_ANNOTATION]: id } }, status: { usesCloud: true } };
      const patch = { group: 'db.example.com', version: 'v1', plural: 'databases', namespace, name, body };
      await custom.patchNamespacedCustomObject(patch, options);
      await custom.patchNamespacedCustomObjectStatus(patch, options);
    },
    async apply(body, signal) {
      const { core, options } = await logIn(signal, k8s.PatchStrategy.ServerSideApply);
      const { namespace, name } = body.metadata;
      return core.patchNamespacedConfigMap(
        { namespace, name, body, fieldManager: OPERATOR, force: true },
        options,
      );
    },
  };
}
