import { Fault } from '../base/fault';
import { field, isRecord } from '../base/json';

/** The part of @kubernetes/client-node's `KubeConfig` (1.x or 2.x) that `connect` uses. */
export interface KubeConfigLike {
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string | undefined } | null;
  applyToHTTPSOptions(options: object): Promise<void> | void;
}

/** @internal */
export interface Server {
  url: URL;
  proxyUrl: string | undefined;
}

/** @internal */
export function serverOf(kubeConfig: KubeConfigLike): Server {
  const methods = ['getCurrentCluster', 'applyToHTTPSOptions'];
  if (!isRecord(kubeConfig) || methods.some((method) => typeof kubeConfig[method] !== 'function')) {
    throw new Fault('INVALID_OPTION', 'connect: pass a loaded KubeConfig from @kubernetes/client-node.');
  }
  const cluster = kubeConfig.getCurrentCluster();
  if (!cluster) {
    throw new Fault(
      'INVALID_OPTION',
      'connect: the KubeConfig has no current cluster. Load it first, and check its current context.',
    );
  }
  if (!/^https?:\/\//i.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Fault(
      'INVALID_OPTION',
      "connect: the current cluster's server must be a URL like https://host:6443.",
    );
  }
  return { url: new URL(cluster.server), proxyUrl: cluster.proxyUrl || undefined };
}

/**
 * client-node keeps an exec plugin's token until it expires and a token file's for a minute, even after
 * the server has refused it, and has no call to drop them. Fields that are not as expected are left alone.
 * @internal
 */
export function dropCachedTokens(kubeConfig: KubeConfigLike): void {
  const authenticators = field(kubeConfig, 'authenticators');
  if (!Array.isArray(authenticators)) return;
  for (const authenticator of authenticators.filter(isRecord)) {
    const cache = authenticator.tokenCache;
    if (isRecord(cache)) for (const user of Object.keys(cache)) cache[user] = null;
    if (authenticator.lastRead) authenticator.lastRead = null;
  }
}
