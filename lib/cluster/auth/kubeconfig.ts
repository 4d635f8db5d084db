import { Fault } from '../../base/fault';
import { field, isRecord } from '../../base/json';

/** The part of @kubernetes/client-node's `KubeConfig` (1.x or 2.x) that `connect` uses. */
export interface KubeConfigLike {
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string | undefined } | null;
  applyToHTTPSOptions(options: object): Promise<void> | void;
}

/** @internal */
export interface Server {
  url: URL;
  proxyUrl: string | undefined;
  /** For messages: the server and any proxy, without the passwords that their URLs may hold. */
  label: string;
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
  if (cluster.server === 'https://undefined:undefined') {
    const fix = 'Elsewhere, use loadFromFile()';
    throw new Fault('INVALID_OPTION', `connect: loadFromCluster() works only inside a Pod. ${fix}.`);
  }
  if (!/^https?:\/\//i.test(cluster.server) || !URL.canParse(cluster.server)) {
    throw new Fault(
      'INVALID_OPTION',
      "connect: the current cluster's server must be a URL like https://host:6443.",
    );
  }
  const url = new URL(cluster.server);
  const { proxyUrl } = cluster;
  if (!proxyUrl) return { url, proxyUrl: undefined, label: url.origin };
  if (!/^(https?|socks(4a?|5h?)?):\/\//.test(proxyUrl) || !URL.canParse(proxyUrl)) {
    throw new Fault(
      'INVALID_OPTION',
      "connect: the current cluster's proxy-url must be a URL like http://host:3128 or socks5://host:1080.",
    );
  }
  return { url, proxyUrl, label: `${url.origin} through the proxy ${new URL(proxyUrl).host}` };
}

/**
 * Gives the KubeConfig as seen from the context that is current now, or undefined once that leads to another
 * server. Otherwise `setCurrentContext` would have us send one cluster's credentials to another.
 * @internal
 */
export function pinContext(kubeConfig: KubeConfigLike): () => KubeConfigLike | undefined {
  const context = field(kubeConfig, 'currentContext');
  const server = kubeConfig.getCurrentCluster()?.server;
  function currentUser(this: KubeConfigLike): unknown {
    const { getCurrentUser } = kubeConfig as { getCurrentUser?: () => unknown };
    return withoutUnusedPlugin(getCurrentUser?.call(this));
  }
  const pinned =
    context === undefined
      ? kubeConfig
      : (Object.create(kubeConfig, {
          currentContext: { value: context },
          getCurrentUser: { value: currentUser },
        }) as KubeConfigLike);
  return () => (pinned.getCurrentCluster()?.server === server ? pinned : undefined);
}

/** Beside a token, kubectl never runs the exec plugin, whose certificate would name another user. */
function withoutUnusedPlugin(user: unknown): unknown {
  return isRecord(user) && user.token && user.exec ? { ...user, exec: undefined } : user;
}

/**
 * kubectl refuses such a cluster. Programs that work with it today must go on working, so we only warn.
 * @internal
 */
export function warnIfUnverified(kubeConfig: KubeConfigLike): void {
  const cluster = kubeConfig.getCurrentCluster();
  if (!field(cluster, 'skipTLSVerify') || !['caData', 'caFile'].some((name) => field(cluster, name))) return;
  process.emitWarning(
    "kube-finalizers: the kubeconfig's cluster has both insecure-skip-tls-verify and a certificate " +
      'authority, so the server is not verified. Remove insecure-skip-tls-verify.',
    { code: 'KUBE_FINALIZERS_UNVERIFIED' },
  );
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
