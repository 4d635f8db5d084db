import { Fault } from '../../base/fault';
import { isRecord } from '../../base/json';
import { clusterProblem, type Server, serverAt } from '../server';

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
  const problem = clusterProblem(cluster);
  if (problem) throw new Fault('INVALID_OPTION', `connect: the current cluster's ${problem}.`);
  return serverAt(cluster);
}
