// Loopback servers that stand between a client and a test's API server. Each ends with the current test.
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import tls from 'node:tls';
import { listen as listenUntilClosed } from './listen';

const closers = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

/** Listens on a free port until the current test ends. */
export async function listen(server, host?) {
  const listener = await listenUntilClosed(server, host);
  closers.push(listener.close);
  return listener;
}

function join(one, other) {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ]) {
    from
      .on('error', () => undefined)
      .on('close', () => to.destroy())
      .pipe(to);
  }
}

/** Shows the API server under another certificate or address. */
export function tlsFront({ server, ca }, certificate, host?) {
  const upstream = { host: '127.0.0.1', port: Number(new URL(server).port), ca };
  return listen(
    tls.createServer(certificate, (socket) => join(socket, tls.connect(upstream))),
    host,
  );
}

/** An HTTP CONNECT proxy to loopback ports. With `login`, as 'user:password', it refuses anyone else. */
export async function connectProxy(login?, certificate?) {
  const expected = login && `Basic ${Buffer.from(login).toString('base64')}`;
  const server = certificate ? https.createServer(certificate) : http.createServer();
  server.on('connect', ({ url, headers }, socket) => {
    if (headers['proxy-authorization'] !== expected) return socket.end('HTTP/1.1 407 Who are you\r\n\r\n');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    join(socket, net.connect(Number(url.split(':').at(-1)), '127.0.0.1'));
  });
  const listener = await listen(server);
  const scheme = certificate ? 'https' : 'http';
  return Object.assign(listener, {
    url: `${scheme}://${login ? `${login}@` : ''}127.0.0.1:${listener.port}`,
  });
}

/** A SOCKS5 proxy to loopback ports. */
export async function socksProxy() {
  const server = net.createServer((socket) => {
    socket.once('data', () => {
      socket.write(Buffer.from([5, 0]));
      socket.once('data', (request) => {
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        join(socket, net.connect(request.readUInt16BE(request.length - 2), '127.0.0.1'));
      });
    });
  });
  const listener = await listen(server);
  return Object.assign(listener, { url: `socks5://127.0.0.1:${listener.port}` });
}

/** Accepts connections, and never says anything. */
export const silentServer = () => listen(net.createServer((socket) => socket.resume()));
