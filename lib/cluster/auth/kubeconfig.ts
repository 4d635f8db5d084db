import { Fault } from '../../base/fault';
import { field, isRecord } from '../../base/json';
import { addressProblem, type Server, serverAt } from '../server';

/** What `connect` takes: the result of `loadKubeConfig`, or @kubernetes/client-node's `KubeConfig` (1.x or 2.x). */
export interface KubeConfigLike {
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string | undefined } | null;
  applyToHTTPSOptions(options: object): Promise<void> | void;
}

/** @internal */
export function serverOf(kubeConfig: KubeConfigLike): Server {
  const methods = ['getCurrentCluster', 'applyToHTTPSOptions'];
  if (!isRecord(kubeConfig) || methods.some((method) => typeof kubeConfig[method] !== 'function')) {
    throw new Fault(
      'INVALID_OPTION',
      'connect: pass a loaded KubeConfig, from loadKubeConfig() or from @kubernetes/client-node.',
    );
  }
  const cluster = kubeConfig.getCurrentCluster();
  if (!cluster) {
    throw new Fault(
      'INVALID_OPTION',
      'connect: the KubeConfig has no current cluster. Load it first, and check its current context.',
    );
  }
  if (cluster.server === 'https://undefined:undefined') {
    const fix = 'Use connect(loadKubeConfig()), which works both there and elsewhere';
    throw new Fault('INVALID_OPTION', `connect: loadFromCluster() works only inside a Pod. ${fix}.`);
  }
  const problem = addressProblem(cluster.server, cluster.proxyUrl);
  if (problem) throw new Fault('INVALID_OPTION', `connect: the current cluster's ${problem}.`);
  return serverAt(cluster.server, cluster.proxyUrl);
}

/**
 * kubectl refuses a cluster that both names an authority and waives the check. Programs that work with one must
 * go on working, so it only earns a warning.
 * @internal
 */
export function unverifiedWarning(kubeConfig: KubeConfigLike): string | undefined {
  const cluster = kubeConfig.getCurrentCluster();
  const hasAuthority = ['caData', 'caFile'].some((name) => field(cluster, name));
  if (!hasAuthority || !field(cluster, 'skipTLSVerify') || /^http:/i.test(cluster?.server ?? ''))
    return undefined;
  return (
    "The kubeconfig's cluster has both insecure-skip-tls-verify and a certificate authority, so the server is " +
    'not verified. Remove insecure-skip-tls-verify.'
  );
}
