import type http from 'node:http';
import type https from 'node:https';
import type tls from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { isRecord } from '../../base/json';
import type { Server } from '../auth/kubeconfig';

const KEEP_ALIVE = { keepAlive: true, keepAliveMsecs: 30_000 };

/** What a request needs in order to use a pool of connections. */
export type AgentOptions = https.RequestOptions & { agent: http.Agent };

/**
 * A keep-alive agent for the options that a KubeConfig gave. client-node's own opens a connection per
 * request, and in 2.x is shared and keeps its first certificate, so for a proxy we borrow only its class.
 */
export function createAgent(server: Server, given: https.RequestOptions, timeoutMs: number): AgentOptions {
  const { url, proxyUrl } = server;
  const secure = tlsOptionsOf(given);
  const options = { ...secure, ...KEEP_ALIVE };
  if (!proxyUrl) {
    const agent = new (builtin(url.protocol === 'https:' ? 'https' : 'http').Agent)(options);
    // Node names a pool by some twenty options, several times a request. This agent has only one pool.
    return { agent: Object.assign(agent, { getName: () => 'server' }) };
  }
  if (!isRecord(given.agent)) {
    const fix = "Use client-node's KubeConfig";
    throw new Fault('LOGIN_FAILED', `The KubeConfig names a proxy but gave no agent. ${fix}.`);
  }
  const ProxyAgent = given.agent.constructor as new (...args: unknown[]) => http.Agent;
  // Only this timeout ends a tunnel that the proxy never completes, which would hold the process open.
  const timed = { ...options, timeout: timeoutMs };
  if (!proxyUrl.startsWith('socks')) return { agent: new ProxyAgent({ ...timed, proxy: proxyUrl }) };
  // The SOCKS agent reads TLS options from the request alone. It also drops the host, so that Node would
  // check an IP address's certificate against "localhost" or the proxy's name.
  const name = given.servername ?? urlToHttpOptions(url).hostname ?? '';
  const checkServerIdentity: typeof tls.checkServerIdentity = (_, cert) =>
    builtin('tls').checkServerIdentity(name, cert);
  return { ...secure, checkServerIdentity, agent: new ProxyAgent(proxyUrl, timed) };
}

// Parsed here, once: behind a proxy, Node would throw on a bad key inside a callback that nobody can catch.
function tlsOptionsOf(given: https.RequestOptions): tls.CommonConnectionOptions & { servername?: string } {
  const { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized } = given;
  // kubectl trusts whatever the kubeconfig names. OpenSSL, unless told, trusts only a self-signed root.
  const trust = ca ? { allowPartialTrustChain: true } : {};
  try {
    return {
      secureContext: builtin('tls').createSecureContext({ ca, cert, key, pfx, passphrase, ...trust }),
      ...(servername ? { servername } : {}),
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

export function closeIdle(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** Closes an agent's idle connections now, and the others as their requests end. */
export function drain(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  closeIdle(agent);
}
