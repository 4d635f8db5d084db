import type http from 'node:http';
import type https from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type tls from 'node:tls';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { hostAndPort, type Server } from '../server';
import { openTunnel } from './tunnel';

/**
 * A keep-alive agent for the options that a kubeconfig gave. client-node's own opens a connection per request,
 * and in 2.x is shared and keeps its first certificate.
 */
export function createAgent(
  { url, proxy }: Server,
  given: https.RequestOptions,
  timeoutMs: number,
): http.Agent {
  const secure = url.protocol === 'https:';
  const agent = new (builtin(secure ? 'https' : 'http').Agent)({
    ...(secure && { ...trustOf(given), ...identityOf(given.servername || hostAndPort(url).host) }),
    keepAlive: true,
    keepAliveMsecs: 30_000,
  });
  // Node names a pool by some twenty options, several times a request. This agent has only one pool.
  agent.getName = () => 'server';
  if (!proxy) return agent;

  const startTls = agent.createConnection.bind(agent) as (options: { socket: Socket }) => Duplex;
  function createConnection(options: object, done: (err: unknown, socket?: Duplex) => void): void {
    openTunnel(proxy as URL, url, timeoutMs)
      .then((socket) => (secure ? startTls({ ...options, socket }) : socket))
      .then((socket) => done(null, socket), done);
  }
  return Object.assign(agent, { createConnection });
}

/** Parsed once for all connections, so that a bad key is named as the cause. */
function trustOf({
  ca,
  cert,
  key,
  pfx,
  passphrase,
  rejectUnauthorized,
}: https.RequestOptions): https.AgentOptions {
  // kubectl trusts whatever the kubeconfig names. OpenSSL, unless told, trusts only a self-signed root.
  const trust = ca ? { allowPartialTrustChain: true } : {};
  try {
    return {
      secureContext: builtin('tls').createSecureContext({ ca, cert, key, pfx, passphrase, ...trust }),
      ...(rejectUnauthorized === undefined ? {} : { rejectUnauthorized }),
    };
  } catch (err) {
    const { code = 'not PEM' } = err as NodeJS.ErrnoException;
    throw new Fault(
      'LOGIN_FAILED',
      `Could not load the kubeconfig's client certificate and key (${code}). Check that they are a PEM pair.`,
    );
  }
}

/**
 * Has the server's certificate checked against this name or address. Node 26 refuses an address as `servername`,
 * and some releases of Node 22, 24 and 26 match no IPv6 address at all, so OpenSSL checks addresses.
 */
function identityOf(name: string): https.AgentOptions {
  const address = name.replace(/^\[(.*)\]$/, '$1');
  if (!builtin('net').isIP(address)) return { servername: name };
  const checkServerIdentity: typeof tls.checkServerIdentity = (_, { raw }) => {
    if (new (builtin('crypto').X509Certificate)(raw).checkIP(address.replace(/%.*/, ''))) return undefined;
    const err = new Error(`The server's certificate is not for ${address}.`);
    return Object.assign(err, { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
  };
  return { servername: '', checkServerIdentity };
}

export function closeIdle(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** Closes an agent's idle connections now, and the others as their requests end. */
export function drain(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  closeIdle(agent);
}
