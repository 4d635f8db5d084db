import { createHash } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { Fault } from '../base/fault';
import { orTimeout } from '../base/time';
import { dropCachedTokens, type KubeConfigLike, type Server } from './kubeconfig';

/** How long credentials are used before the KubeConfig is asked for newer ones. */
const REFRESH_MS = 60_000;
const POOL = { keepAlive: true, keepAliveMsecs: 30_000, maxSockets: 64 };
const TLS_OPTIONS = ['ca', 'cert', 'key', 'pfx', 'passphrase', 'servername', 'rejectUnauthorized'] as const;

export interface Login {
  /** The agent, and the TLS options that a SOCKS agent reads only from the request. */
  options: https.RequestOptions & { agent: http.Agent };
  headers: http.OutgoingHttpHeaders;
  /** A digest of the TLS options: connections are kept for as long as it stays the same. */
  tls: string;
  expiresAt: number;
}

/** The current credentials of a KubeConfig, and the keep-alive connections that were made with them. */
export class Logins {
  private current: Login | undefined;
  private asking: Promise<Login> | undefined;

  constructor(
    private readonly kubeConfig: KubeConfigLike,
    private readonly server: Server,
    private readonly timeoutMs: number,
  ) {}

  get(): Login | Promise<Login> {
    if (this.current && Date.now() < this.current.expiresAt) return this.current;
    return (this.asking ??= this.ask().finally(() => (this.asking = undefined)));
  }

  /** After a 401. Many requests may report one login; it is renewed once. */
  refused(login: Login): void {
    if (login !== this.current || login.expiresAt === 0) return;
    login.expiresAt = 0;
    dropCachedTokens(this.kubeConfig);
  }

  close(): void {
    this.current?.options.agent.destroy();
  }

  private async ask(): Promise<Login> {
    const given = await this.applyKubeConfig();
    const tlsOptions = Object.fromEntries(
      TLS_OPTIONS.filter((name) => name in given).map((name) => [name, given[name]]),
    );
    const tls = createHash('sha256').update(JSON.stringify(tlsOptions)).digest('hex');
    const headers = { ...(given.headers as http.OutgoingHttpHeaders) };
    // A token file often ends in a newline, which is not legal in a header.
    if (typeof headers.Authorization === 'string') headers.Authorization = headers.Authorization.trim();
    else if (given.auth) headers.Authorization = `Basic ${Buffer.from(given.auth).toString('base64')}`;

    let options = this.current?.options;
    if (!options || tls !== this.current?.tls) {
      if (options) drain(options.agent);
      const agent = this.createAgent(given.agent, tlsOptions);
      options = this.server.proxyUrl ? { ...tlsOptions, agent } : { agent };
    }
    return (this.current = { options, headers, tls, expiresAt: Date.now() + REFRESH_MS });
  }

  private async applyKubeConfig(): Promise<https.RequestOptions> {
    const given: https.RequestOptions = { headers: {} };
    let why = `it took over ${this.timeoutMs} ms`;
    try {
      const applied = Promise.resolve(this.kubeConfig.applyToHTTPSOptions(given)).then(() => true);
      if (await orTimeout(applied, this.timeoutMs)) return given;
    } catch (err) {
      why = loginProblem(err);
    }
    throw new Fault(
      'LOGIN_FAILED',
      `Could not log in with the kubeconfig: ${why}. Try the same context with kubectl.`,
    );
  }

  // client-node's own agent opens a connection per request, and in 2.x is shared and keeps its first
  // certificate. So we make our own, and for a proxy borrow only the class that it chose.
  private createAgent(theirs: unknown, tlsOptions: https.AgentOptions): http.Agent {
    const { url, proxyUrl } = this.server;
    const options = { ...tlsOptions, ...POOL };
    if (!proxyUrl) return url.protocol === 'https:' ? new https.Agent(options) : new http.Agent(options);
    if (typeof theirs !== 'object' || theirs === null) {
      throw new Fault(
        'LOGIN_FAILED',
        "The KubeConfig names a proxy but gave no agent. Use client-node's KubeConfig.",
      );
    }
    const ProxyAgent = theirs.constructor as new (...args: unknown[]) => http.Agent;
    return proxyUrl.startsWith('socks')
      ? new ProxyAgent(proxyUrl, options)
      : new ProxyAgent({ ...options, proxy: proxyUrl });
  }
}

// The error's own message may be a plugin's output, tokens included, so it is neither shown nor kept.
function loginProblem(err: unknown): string {
  const { code, path, message } = (err ?? {}) as Partial<NodeJS.ErrnoException>;
  if (typeof code === 'string' && typeof path === 'string') return `could not open ${path} (${code})`;
  if (message?.startsWith('HTTP protocol is not allowed'))
    return 'an http:// server needs insecure-skip-tls-verify';
  return 'its exec plugin or auth provider failed';
}

/** Closes an agent's idle connections now, and the others as their requests end. */
function drain(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  for (const sockets of Object.values(agent.freeSockets))
    for (const socket of [...(sockets ?? [])]) socket.destroy();
}
