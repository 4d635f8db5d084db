import type http from 'node:http';
import type https from 'node:https';
import { builtin } from '../../base/builtin';
import { toFault } from '../../base/fault';
import { logger } from '../../base/log';
import { createAgent, drain } from '../http/agents';
import type { Server } from '../server';
import { type Credentials, type CredentialSource, loginFailed, type LoginLimits } from './source';

const log = logger('login');

/** How long credentials are used before their source is asked for newer ones. */
const REFRESH_MS = 60_000;
const TLS_OPTIONS = ['ca', 'cert', 'key', 'pfx', 'passphrase', 'servername', 'rejectUnauthorized'] as const;
const ILLEGAL_IN_HEADER = /[^\t\x20-\x7e\x80-\xff]/;

export interface Login {
  agent: http.Agent;
  headers: Record<string, string[]>;
  /** A digest of the TLS options: connections are kept for as long as it stays the same. */
  tls: string;
  /** When the source is next asked. */
  refreshAt: number;
  /** When it may no longer be sent. 0 once the server has refused it. */
  expiresAt: number;
}

/** The current credentials of one client, and the keep-alive connections that were made with them. */
export class Logins {
  private current: Login | undefined;
  private asking: Promise<Login> | undefined;

  constructor(
    private readonly source: CredentialSource,
    private readonly server: Server,
    private readonly limits: LoginLimits,
  ) {}

  get(): Login | Promise<Login> {
    const { current } = this;
    // An expired credential is not left to the server's 401, since a gateway may answer it with a 403.
    if (current && Date.now() < Math.min(current.refreshAt, current.expiresAt)) return current;
    return (this.asking ??= this.renew().finally(() => (this.asking = undefined)));
  }

  /** After a 401. Many requests may report one login; it is renewed once. */
  refused(login: Login): void {
    if (login !== this.current || login.expiresAt === 0) return;
    login.expiresAt = 0;
    this.source.forget();
  }

  close(): void {
    if (this.current) drain(this.current.agent);
  }

  private async renew(): Promise<Login> {
    try {
      this.current = this.loginFrom(await this.source.read(this.limits));
    } catch (err) {
      // A plugin's outage, or a certificate caught half rewritten, must not stop a login that still works.
      if (!this.current || this.current.expiresAt <= Date.now()) throw err;
      log(() => `keeping the last credentials: ${toFault(err).message}`);
      this.current.refreshAt = Date.now() + REFRESH_MS;
    }
    return this.current;
  }

  private loginFrom({ options: given, expiresAt = Infinity }: Credentials): Login {
    const { current } = this;
    const headers = headersOf(given, this.source.origin);
    const tls = builtin('crypto')
      .createHash('sha256')
      .update(JSON.stringify(TLS_OPTIONS.map((name) => given[name])))
      .digest('hex');
    const agent =
      tls === current?.tls ? current.agent : createAgent(this.server, given, this.limits.timeoutMs);
    if (current && agent !== current.agent) drain(current.agent);
    return { agent, headers, tls, refreshAt: Date.now() + REFRESH_MS, expiresAt };
  }
}

function headersOf(given: https.RequestOptions, origin: string): Login['headers'] {
  const headers = { ...(given.headers as http.OutgoingHttpHeaders) };
  // A token file often ends in a newline, which is not legal in a header.
  if (typeof headers.Authorization === 'string') headers.Authorization = headers.Authorization.trim();
  else if (given.auth) headers.Authorization = `Basic ${Buffer.from(given.auth).toString('base64')}`;
  const entries = Object.entries(headers).map(([name, values = []]): [string, string[]] => {
    const encode = /^impersonate-/i.test(name) ? utf8Bytes : String;
    return [name, [values].flat().map((value) => encode(String(value)))];
  });
  if (entries.flat(2).some((text) => ILLEGAL_IN_HEADER.test(text))) {
    throw loginFailed(origin, 'its token or user name holds a character that HTTP does not allow');
  }
  return Object.fromEntries(entries);
}

/** Node sends each character of a header as one byte, and the server reads names as UTF-8. */
function utf8Bytes(text: string): string {
  return Buffer.from(text).toString('latin1');
}
