import type http from 'node:http';
import type https from 'node:https';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { orTimeout } from '../../base/time';
import { type AgentOptions, createAgent, drain } from '../http/agents';
import { dropCachedTokens, type KubeConfigLike, pinContext, type Server } from './kubeconfig';

/** How long credentials are used before the KubeConfig is asked for newer ones. */
const REFRESH_MS = 60_000;
const TLS_OPTIONS = ['ca', 'cert', 'key', 'pfx', 'passphrase', 'servername', 'rejectUnauthorized'] as const;
const ILLEGAL_IN_HEADER = /[^\t\x20-\x7e\x80-\xff]/;

export interface Login {
  options: AgentOptions;
  /** Names and values in turn. */
  headers: string[];
  /** A digest of the TLS options: connections are kept for as long as it stays the same. */
  tls: string;
  /** 0 once the server has refused it. */
  expiresAt: number;
}

/** The current credentials of a KubeConfig, and the keep-alive connections that were made with them. */
export class Logins {
  private current: Login | undefined;
  private asking: Promise<Login> | undefined;
  private readonly pinned: () => KubeConfigLike | undefined;

  constructor(
    private readonly kubeConfig: KubeConfigLike,
    private readonly server: Server,
    private readonly timeoutMs: number,
  ) {
    this.pinned = pinContext(kubeConfig);
  }

  get(): Login | Promise<Login> {
    if (this.current && Date.now() < this.current.expiresAt) return this.current;
    return (this.asking ??= this.renew().finally(() => (this.asking = undefined)));
  }

  /** After a 401. Many requests may report one login; it is renewed once. */
  refused(login: Login): void {
    if (login !== this.current || login.expiresAt === 0) return;
    login.expiresAt = 0;
    dropCachedTokens(this.kubeConfig);
  }

  close(): void {
    if (this.current) drain(this.current.options.agent);
  }

  private async renew(): Promise<Login> {
    try {
      this.current = this.loginFrom(await this.applyKubeConfig());
    } catch (err) {
      // A plugin's outage, or a certificate caught half rewritten, must not stop a login that still works.
      if (!this.current?.expiresAt) throw err;
      this.current.expiresAt = Date.now() + REFRESH_MS;
    }
    return this.current;
  }

  private loginFrom(given: https.RequestOptions): Login {
    const { current } = this;
    const headers = headersOf(given);
    const tls = builtin('crypto')
      .createHash('sha256')
      .update(JSON.stringify(TLS_OPTIONS.map((name) => given[name])))
      .digest('hex');
    const options = tls === current?.tls ? current.options : createAgent(this.server, given, this.timeoutMs);
    if (current && options !== current.options) drain(current.options.agent);
    return { options, headers, tls, expiresAt: Date.now() + REFRESH_MS };
  }

  private async applyKubeConfig(): Promise<https.RequestOptions> {
    const kubeConfig = this.pinned();
    if (!kubeConfig) {
      const problem = `The KubeConfig no longer leads to ${this.server.url.origin}`;
      throw new Fault('LOGIN_FAILED', `${problem}. Call connect() again after loading another cluster.`);
    }
    const given: https.RequestOptions = { headers: {} };
    let why = `it took over ${this.timeoutMs} ms`;
    try {
      const applied = Promise.resolve(kubeConfig.applyToHTTPSOptions(given)).then(() => true);
      if (await orTimeout(applied, this.timeoutMs)) return given;
    } catch (err) {
      why = loginProblem(err);
    }
    throw loginFailed(why);
  }
}

function headersOf(given: https.RequestOptions): string[] {
  const headers = { ...(given.headers as http.OutgoingHttpHeaders) };
  // A token file often ends in a newline, which is not legal in a header.
  if (typeof headers.Authorization === 'string') headers.Authorization = headers.Authorization.trim();
  else if (given.auth) headers.Authorization = `Basic ${Buffer.from(given.auth).toString('base64')}`;
  const list = Object.entries(headers).flatMap(([name, values = []]) => {
    const encode = /^impersonate-/i.test(name) ? utf8Bytes : String;
    return [values].flat().flatMap((value) => [name, encode(String(value))]);
  });
  if (list.some((text) => ILLEGAL_IN_HEADER.test(text))) {
    throw loginFailed('its token or user name holds a character that HTTP does not allow');
  }
  return list;
}

/** Node sends each character of a header as one byte, and the server reads names as UTF-8. */
function utf8Bytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}

function loginFailed(why: string): Fault {
  const fix = 'Try the same context with kubectl';
  return new Fault('LOGIN_FAILED', `Could not log in with the kubeconfig: ${why}. ${fix}.`);
}

// The error's own message may be a plugin's output, tokens included, so it is neither shown nor kept.
function loginProblem(err: unknown): string {
  const { code, path, message } = (err ?? {}) as Partial<NodeJS.ErrnoException>;
  if (typeof code === 'string' && typeof path === 'string') return `could not open ${path} (${code})`;
  if (String(message).startsWith('HTTP protocol is not allowed'))
    return 'an http:// server needs insecure-skip-tls-verify';
  // client-node 1.4 and 2.0 hand the issuer's address to openid-client in a form that it refuses.
  if (message === '"server" must be an instance of URL')
    return 'its OIDC id-token has expired, and client-node cannot refresh it (an exec plugin can)';
  return 'its exec plugin or auth provider failed';
}
