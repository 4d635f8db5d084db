import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';

const DISCOVERY = /^\/(api(\/[^/?]+)?|apis(\/[^/?]+){0,2})(\?|$)/;

/**
 * A loopback proxy in front of a test's API server. `proxy.intercept = (request) => action` is awaited
 * before each request is passed on, and may answer:
 *   nothing                      pass it on
 *   { status, body?, headers? }  answer in the server's place
 *   'reset'                      drop the connection without passing it on
 *   'lose'                       pass it on, then drop the connection
 *   'stall'                      never answer
 * Once its reply has begun, `request.silence()` keeps the connection open and forwards nothing more.
 */
export async function startProxy({ server, ca }, { prefix = '', record = true } = {}) {
  const agent = new https.Agent({ ca, keepAlive: true });
  const listener = http.createServer({ keepAliveTimeout: 60_000 }, (incoming, outgoing) => {
    handle(incoming, outgoing).catch(() => outgoing.destroy());
  });

  async function handle(incoming, outgoing) {
    const body = Buffer.concat(await incoming.toArray());
    if (!incoming.url.startsWith(prefix)) return outgoing.writeHead(404).end('not under the prefix');
    const { method, headers } = incoming;
    const path = incoming.url.slice(prefix.length);
    const request = { method, path, headers, body: body.toString(), discovery: DISCOVERY.test(path) };
    Object.defineProperty(request, 'socket', { value: incoming.socket });
    if (record) proxy.all.push(request);

    const action = await proxy.intercept?.(request);
    if (action === 'stall') return;
    if (action === 'reset') return outgoing.destroy();
    if (action?.status) {
      const text = typeof action.body === 'object' ? JSON.stringify(action.body) : action.body;
      return outgoing.writeHead(action.status, action.headers).end(text);
    }
    const upstream = https.request(server + path, {
      method,
      agent,
      headers: { ...headers, host: new URL(server).host },
    });
    outgoing.on('close', () => outgoing.writableFinished || upstream.destroy());
    const [reply] = await once(upstream.on('error', () => outgoing.destroy()).end(body), 'response');
    request.status = reply.statusCode;
    if (action === 'lose') return outgoing.destroy();
    request.replyBytes = 0;
    reply.on('data', (chunk) => (request.replyBytes += chunk.length)).on('error', () => outgoing.destroy());
    outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
    reply.pipe(outgoing);
    request.silence = () => void reply.unpipe(outgoing);
  }

  await once(listener.listen(0, '127.0.0.1'), 'listening');
  listener.on('connection', () => proxy.connections++);
  const proxy = {
    /** For `admin.kubeconfig({ cluster })`. */
    cluster: {
      server: `http://127.0.0.1:${listener.address().port}${prefix}`,
      'insecure-skip-tls-verify': true,
      'certificate-authority-data': undefined,
    },
    /** Every request: { method, path, headers, body, socket, discovery, status, replyBytes }. */
    all: [],
    /** Every request but discovery. */
    get requests() {
      return proxy.all.filter((request) => !request.discovery);
    },
    connections: 0,
    intercept: undefined,
    /** Intercepts only the first request that matches. */
    once(matches, action) {
      proxy.intercept = (request) => {
        if (request.discovery || !matches(request)) return undefined;
        proxy.intercept = undefined;
        return typeof action === 'function' ? action(request) : action;
      };
    },
    async close() {
      listener.closeAllConnections();
      agent.destroy();
      await once(listener.close(), 'close');
    },
  };
  return proxy;
}
