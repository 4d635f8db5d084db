import type { RequestOptions } from 'node:https';
import { isFault } from '../../base/fault';
import { field, isRecord } from '../../base/json';
import { orTimeout } from '../../base/time';
import { type ClusterEntry, execSchema } from '../kubeconfig/entries';
import { ExecPlugin } from './exec-plugin';
import type { KubeConfigLike } from './kubeconfig';
import {
  couldNotOpen,
  type Credentials,
  type CredentialSource,
  loginFailed,
  type LoginLimits,
} from './source';

/** The credentials of client-node's `KubeConfig`, or of anything with its two methods. */
export class ClientNodeSource implements CredentialSource {
  private readonly server: string | undefined;
  /** The KubeConfig as seen from the context that was current at first, and without its exec plugin. */
  private readonly pinned: KubeConfigLike;
  private plugin: { exec: unknown; runner: ExecPlugin } | undefined;

  constructor(
    private readonly kubeConfig: KubeConfigLike,
    readonly origin = 'the kubeconfig',
  ) {
    this.server = kubeConfig.getCurrentCluster()?.server;
    const context = field(kubeConfig, 'currentContext');
    const withoutPlugin = (): unknown => {
      const user = this.user();
      return isRecord(user) && user.exec ? { ...user, exec: undefined } : user;
    };
    this.pinned =
      context === undefined
        ? kubeConfig
        : (Object.create(kubeConfig, {
            currentContext: { value: context },
            getCurrentUser: { value: withoutPlugin },
          }) as KubeConfigLike);
  }

  async read(limits: LoginLimits): Promise<Credentials> {
    // Otherwise one cluster's credentials would be sent to another.
    if (this.pinned.getCurrentCluster()?.server !== this.server) {
      const why = `it no longer leads to ${new URL(this.server ?? '').origin}`;
      throw loginFailed(this.origin, why, 'Call connect() again after loading another cluster');
    }
    const options: RequestOptions = { headers: {} };
    let plugin: ExecPlugin | undefined;
    try {
      plugin = this.currentPlugin();
      const applied = Promise.resolve(this.pinned.applyToHTTPSOptions(options)).then(() => true);
      if (!(await orTimeout(applied, limits.timeoutMs)))
        throw loginFailed(this.origin, `it took over ${limits.timeoutMs} ms`);
    } catch (err) {
      throw isFault(err, 'LOGIN_FAILED') ? err : loginFailed(this.origin, problemOf(err));
    }
    return plugin ? plugin.complete(options, limits) : { options };
  }

  /**
   * client-node keeps a token file's contents for a minute, and a provider's token until it expires, and has no
   * call to drop them. Fields that are not as expected are left alone.
   */
  forget(): void {
    this.plugin?.runner.forget();
    const authenticators = field(this.kubeConfig, 'authenticators');
    if (!Array.isArray(authenticators)) return;
    for (const authenticator of authenticators.filter(isRecord)) {
      const cache = authenticator.tokenCache;
      if (isRecord(cache)) for (const user of Object.keys(cache)) cache[user] = null;
      if (authenticator.lastRead) authenticator.lastRead = null;
    }
  }

  private user(): unknown {
    const { getCurrentUser } = this.kubeConfig as { getCurrentUser?: () => unknown };
    return this.pinned === this.kubeConfig ? undefined : getCurrentUser?.call(this.pinned);
  }

  /** Beside a token, kubectl never runs the exec plugin, whose certificate would name another user. */
  private currentPlugin(): ExecPlugin | undefined {
    const user = this.user();
    const exec = field(user, 'exec');
    if (!exec || field(user, 'token')) return undefined;
    if (this.plugin?.exec === exec) return this.plugin.runner;
    const parsed = execSchema().safeParse(exec);
    if (!parsed.success) {
      const where = ['exec', ...(parsed.error.issues[0]?.path ?? [])].join('.');
      throw loginFailed(this.origin, `its user has a missing or wrong "${where}"`, 'Correct it');
    }
    const cluster = clusterEntryOf(this.pinned.getCurrentCluster());
    this.plugin = { exec, runner: new ExecPlugin(parsed.data, cluster, this.origin) };
    return this.plugin.runner;
  }
}

function clusterEntryOf(cluster: unknown): ClusterEntry {
  const { server, tlsServerName, skipTLSVerify, proxyUrl } = cluster as {
    server: string;
    tlsServerName?: string;
    skipTLSVerify?: boolean;
    proxyUrl?: string;
  };
  return {
    server,
    'tls-server-name': tlsServerName,
    'insecure-skip-tls-verify': skipTLSVerify,
    'proxy-url': proxyUrl,
  };
}

// The error's own message may be a program's output, tokens included, so it is neither shown nor kept.
function problemOf(err: unknown): string {
  const { code, path, message } = (err ?? {}) as Partial<NodeJS.ErrnoException>;
  if (typeof code === 'string' && typeof path === 'string') return couldNotOpen(path, code);
  if (String(message).startsWith('HTTP protocol is not allowed'))
    return 'an http:// server needs insecure-skip-tls-verify';
  // client-node 1.4 and 2.0 hand the issuer's address to openid-client in a form that it refuses.
  if (message === '"server" must be an instance of URL')
    return 'its OIDC id-token has expired, and client-node cannot refresh it (an exec plugin can)';
  return 'its exec plugin or auth provider failed';
}
