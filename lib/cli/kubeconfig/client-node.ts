import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Fault } from '../../base/fault';
import type { KubeConfigLike } from '../../cluster/auth/kubeconfig';

const PEER = '@kubernetes/client-node';

interface KubeConfig extends KubeConfigLike {
  loadFromClusterAndUser(cluster: object, user: object): void;
}

/** Checks the peer without loading it, so that a broken install shows at once, and not with some later context. */
export function checkClientNode(): void {
  const problem = peerProblem(installedVersion(), process.versions.node);
  if (problem) throw new Fault('INVALID_OPTION', problem);
}

export function peerProblem(version: string | undefined, node: string): string | undefined {
  const install = `npm install ${PEER}@1`;
  if (!version) return `${PEER} is not installed. Install it beside kube-finalizers: ${install}`;
  const [major = 0, minor = 0] = node.split('.').map(Number);
  if (parseInt(version) < 2 || major > 22 || (major === 22 && minor >= 19)) return undefined;
  return `${PEER} ${version} needs Node 22.19 or later, and this is Node ${node}. Upgrade Node, or run: ${install}`;
}

/** An empty KubeConfig. */
export async function importClientNode(): Promise<KubeConfig> {
  try {
    return new (await import('@kubernetes/client-node')).KubeConfig();
  } catch (cause) {
    throw new Fault(
      'INVALID_OPTION',
      `${PEER} could not be loaded. Install it again: npm install ${PEER}@1`,
      { cause },
    );
  }
}

// By path, because a release with an `exports` map need not export its package.json.
function installedVersion(): string | undefined {
  const manifests = (require.resolve.paths(PEER) ?? []).map((folder) =>
    path.join(folder, PEER, 'package.json'),
  );
  const manifest = manifests.find((file) => existsSync(file));
  return manifest && (JSON.parse(readFileSync(manifest, 'utf8')) as { version?: string }).version;
}
