// Stored format, for good: marks name a cluster by these ids. Kubernetes gives a cluster no name, and its address
// differs inside a Pod, but every kubeconfig for it has the same certificate authority.
import { readFileSync } from 'node:fs';
import { builtin } from '../base/builtin';
import { Fault } from '../base/fault';
import { field } from '../base/json';
import type { KubeConfigLike } from './auth/kubeconfig';
import { couldNotOpen } from './auth/source';

/** The id of the cluster that is current now. It is worked out at first use, since few programs need it. */
export function clusterIdOf(kubeConfig: KubeConfigLike): () => string {
  const cluster = { ...kubeConfig.getCurrentCluster() };
  return hashOnce(() => {
    // Tools that copy a certificate may change its line ends.
    const authority = authorityOf(cluster).replace(/\s/g, '');
    if (authority) return authority;
    const { origin, pathname } = new URL(cluster.server ?? '');
    return origin + pathname.replace(/\/+$/, '');
  });
}

/** For a cluster that has no kubeconfig, as a fake one. */
export function uniqueClusterId(): () => string {
  return hashOnce(() => builtin('crypto').randomUUID());
}

function authorityOf(cluster: object): string {
  const [data, file] = [field(cluster, 'caData'), field(cluster, 'caFile')];
  if (data && typeof data === 'string') return Buffer.from(data, 'base64').toString();
  if (!file || typeof file !== 'string') return '';
  try {
    return readFileSync(file, 'utf8');
  } catch (err) {
    const why = couldNotOpen(file, (err as NodeJS.ErrnoException).code);
    throw new Fault(
      'LOGIN_FAILED',
      `Could not read the kubeconfig's certificate authority: ${why}. Restore that file, or correct its path.`,
    );
  }
}

function hashOnce(text: () => string): () => string {
  let id: string | undefined;
  return () => (id ??= builtin('crypto').createHash('sha256').update(text()).digest('hex').slice(0, 32));
}
