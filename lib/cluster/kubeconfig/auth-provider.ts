// The `auth-provider` logins, which came before exec plugins.
import { field } from '../../base/json';
import { quote } from '../../base/text';
import { ClientNodeSource } from '../auth/client-node';
import type { KubeConfigLike } from '../auth/kubeconfig';
import { type Credentials, type CredentialSource, loginFailed, type LoginLimits } from '../auth/source';
import type { AuthProviderEntry } from './entries';

// Not written in the `import()`, so that a bundler does not put all of client-node in every program.
const CLIENT_NODE: string = '@kubernetes/client-node';

interface KubeConfig extends KubeConfigLike {
  loadFromClusterAndUser(cluster: object, user: object): void;
}

export class AuthProvider {
  private delegate: CredentialSource | undefined;

  constructor(
    private readonly entry: AuthProviderEntry,
    private readonly server: string,
    private readonly origin: string,
  ) {}

  async read(limits: LoginLimits): Promise<Credentials> {
    if (this.entry.name === 'oidc') return this.idToken();
    this.delegate ??= await this.loadClientNode();
    return this.delegate.read(limits);
  }

  forget(): void {
    this.delegate?.forget();
  }

  /** A refresh may use up the refresh token, and kubectl would then be logged out, since we write no kubeconfig. */
  private idToken(): Credentials {
    const token = this.entry.config?.['id-token'];
    if (typeof token === 'string' && token && expiryOf(token) > Date.now())
      return { options: { headers: { Authorization: `Bearer ${token}` } }, expiresAt: expiryOf(token) };
    const fix = 'Run any kubectl command, which refreshes it, or change to an exec plugin';
    throw loginFailed(this.origin, 'its OIDC id-token has expired or is missing', fix);
  }

  private async loadClientNode(): Promise<CredentialSource> {
    let kubeConfig: KubeConfig;
    try {
      const loaded = (await import(/* webpackIgnore: true */ CLIENT_NODE)) as {
        KubeConfig: new () => KubeConfig;
      };
      kubeConfig = new loaded.KubeConfig();
    } catch {
      throw loginFailed(
        this.origin,
        `its auth provider ${quote(this.entry.name)} needs ${CLIENT_NODE}, which could not be loaded (2.x needs Node 22.19)`,
        `Change to an exec plugin, or run this where kube-finalizers is installed: npm install ${CLIENT_NODE}@1`,
      );
    }
    // Only its headers are used. Without the waiver, client-node would refuse an http:// server.
    const cluster = { name: 'cluster', server: this.server, skipTLSVerify: true };
    kubeConfig.loadFromClusterAndUser(cluster, { name: 'user', authProvider: this.entry });
    return new ClientNodeSource(kubeConfig, this.origin);
  }
}

function expiryOf(jwt: string): number {
  try {
    const claims: unknown = JSON.parse(Buffer.from(jwt.split('.')[1] ?? '', 'base64url').toString());
    return Number(field(claims, 'exp')) * 1000 || Infinity;
  } catch {
    // The server will say what it makes of it.
    return Infinity;
  }
}
