import type http from 'node:http';
import type https from 'node:https';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { builtin } from '../../base/builtin';
import type { Server } from '../server';
import { proxyTls, serverTls } from './tls-options';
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
    ...(secure && serverTls(url, given)),
    keepAlive: true,
    keepAliveMsecs: 30_000,
  });
  // Node names a pool by some twenty options, several times a request. This agent has only one pool.
  agent.getName = () => 'server';
  if (!proxy) return agent;

  const tls = proxy.protocol === 'https:' ? proxyTls(proxy, given) : undefined;
  const startTls = agent.createConnection.bind(agent) as (options: { socket: Socket }) => Duplex;
  function createConnection(options: object, done: (err: unknown, socket?: Duplex) => void): void {
    openTunnel(proxy as URL, url, timeoutMs, tls)
      .then((socket) => (secure ? startTls({ ...options, socket }) : socket))
      .then((socket) => done(null, socket), done);
  }
  return Object.assign(agent, { createConnection });
}

export function closeIdle(agent: http.Agent): void {
  for (const socket of Object.values(agent.freeSockets).flat()) socket?.destroy();
}

/** Closes an agent's idle connections now, and the others as their requests end. */
export function drain(agent: http.Agent): void {
  agent.maxFreeSockets = 0;
  closeIdle(agent);
}
