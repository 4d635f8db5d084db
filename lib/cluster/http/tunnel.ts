// A connection to the API server through a proxy. The proxy resolves the server's name, as it does for kubectl.
// https-proxy-agent and socks-proxy-agent will not do: the first never lets go of a proxy that stalls, and passes
// a proxy's refusal off as the server's reply; the second's only time limit would also cut a quiet watch.
import type { Socket } from 'node:net';
import { unescape } from 'node:querystring';
import type { ConnectionOptions } from 'node:tls';
import { builtin } from '../../base/builtin';
import { hostAndPort } from '../server';

/**
 * Rejects with an error that has a `code`. The time limit frees a socket that the proxy never answers. `tls` is
 * for an https:// proxy.
 */
export function openTunnel(
  proxy: URL,
  server: URL,
  timeoutMs: number,
  tls?: ConnectionOptions,
): Promise<Socket> {
  return proxy.protocol.startsWith('socks')
    ? throughSocks(proxy, server, timeoutMs)
    : throughHttp(proxy, server, timeoutMs, tls);
}

function throughHttp(proxy: URL, server: URL, timeoutMs: number, tls?: ConnectionOptions): Promise<Socket> {
  const path = `${server.hostname}:${hostAndPort(server).port}`;
  const headers: Record<string, string> = { host: path, connection: 'keep-alive' };
  if (proxy.username || proxy.password) {
    const login = Buffer.from(unescape(`${proxy.username}:${proxy.password}`));
    headers['proxy-authorization'] = `Basic ${login.toString('base64')}`;
  }
  const options = { ...tls, ...hostAndPort(proxy), method: 'CONNECT', path, headers, agent: false };
  return new Promise((resolve, reject) => {
    const request = builtin(proxy.protocol === 'https:' ? 'https' : 'http').request(options);
    const timer = setTimeout(() => request.destroy(failure('ETIMEDOUT')), timeoutMs);
    request.on('error', (err) => {
      clearTimeout(timer);
      reject(err);
    });
    request.on('connect', ({ statusCode }, socket) => {
      clearTimeout(timer);
      if (statusCode === 200) {
        resolve(socket);
        return;
      }
      socket.destroy();
      reject(failure(`PROXY_${statusCode}`));
    });
    request.end();
  });
}

async function throughSocks(proxy: URL, server: URL, timeout: number): Promise<Socket> {
  const destination = hostAndPort(server);
  // Plain SOCKS 4 takes only an address.
  if (proxy.protocol === 'socks4:')
    destination.host = (await builtin('dns').lookup(destination.host, 4)).address;
  const login = { userId: unescape(proxy.username), password: unescape(proxy.password) };
  try {
    const { socket } = await builtin('socks').SocksClient.createConnection({
      proxy: { ...hostAndPort(proxy), ...login, type: proxy.protocol.startsWith('socks4') ? 4 : 5 },
      command: 'connect',
      destination,
      timeout,
    });
    return socket;
  } catch (err) {
    // The library's errors have no codes, and hold the password.
    throw failure(socksCode((err as Error).message));
  }
}

function socksCode(message: string): string {
  if (/authentication/i.test(message)) return 'SOCKS_LOGIN_REFUSED';
  const reason = / rejected connection - \(?(\w+)/.exec(message)?.[1];
  return reason ? `SOCKS_${reason}` : (/\bE[A-Z_]{4,}\b/.exec(message)?.[0] ?? 'SOCKS_FAILED');
}

function failure(code: string): Error {
  return Object.assign(new Error(code), { code });
}
