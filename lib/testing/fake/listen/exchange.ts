// One HTTP request, from its bytes to the fake's network and back.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isFault } from '../../../base/fault';
import { MAX_TIMER_MS } from '../../../base/time';
import type { Reply } from '../../../cluster/transport';
import type { Network } from '../network';
import { Refused } from '../refused';
import type { ServerRequest } from '../request';
import type { Catalog } from './catalog';
import { route, type Target } from './route';

/** The server's own limit. */
const MAX_BODY_BYTES = 3 * 2 ** 20;
const JSON_TYPE = { 'content-type': 'application/json' };

export interface Backend {
  catalog: Catalog;
  network: Network;
  token: string;
}

/** Never rejects. */
export async function exchange(
  backend: Backend,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  try {
    if (incoming.headers.authorization !== `Bearer ${backend.token}`)
      throw new Refused(401, 'use the kubeconfig that this call of listen() gave');
    const target = route(backend.catalog, incoming.method ?? '', incoming.url ?? '');
    if ('document' in target) send(outgoing, { status: 200, body: target.document });
    else await serve(backend.network, target, incoming, outgoing);
  } catch (err) {
    if (outgoing.headersSent || isFault(err, 'UNREACHABLE') || isFault(err, 'ABORTED')) outgoing.destroy();
    else send(outgoing, (err instanceof Refused ? err : unexpected(err)).replyTo());
  }
}

/** Most likely a failed assertion in the test's own `before` or `match`, so the test must get to see it. */
function unexpected(err: unknown): Refused {
  return new Refused(500, `fakeCluster met an error: ${String(err)}`);
}

async function serve(
  network: Network,
  target: Target,
  incoming: IncomingMessage,
  outgoing: ServerResponse,
): Promise<void> {
  const { accept = '', 'content-type': contentType = '' } = incoming.headers;
  const left = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  let endWatch = (): void => undefined;
  const timedOut = new Promise<void>((resolve) => (endWatch = resolve));
  outgoing.once('close', () => {
    clearTimeout(timer);
    left.abort();
  });
  const onWatching = (): void => {
    outgoing.writeHead(200, JSON_TYPE).flushHeaders();
    const ms = Number(target.query?.timeoutSeconds) * 1000;
    if (ms > 0) timer = setTimeout(endWatch, Math.min(ms, MAX_TIMER_MS)).unref();
  };
  const request: ServerRequest = {
    ...target,
    body: await bodyOf(incoming),
    metadataOnly: accept.includes('as=PartialObjectMetadata'),
    signal: left.signal,
    http: { contentType: contentType.replace(/\s*;.*/, ''), onWatching },
  };
  if (target.verb === 'watch') {
    request.stream = { idleTimeoutMs: Infinity, onLine: (event) => void outgoing.write(lineOf(event)) };
  }

  const reply = await network.carry(request, timedOut);
  if (outgoing.headersSent) outgoing.end();
  // The server accepts a watch before it finds its version too old.
  else if (request.stream && reply.status === 410)
    send(outgoing, { status: 200, body: { type: 'ERROR', object: reply.body } });
  else send(outgoing, reply);
}

/** Parsed JSON, or else the text, which is logged and refused like any other wrong body. */
async function bodyOf(incoming: IncomingMessage): Promise<unknown> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  // Read to the end even past the limit, or the client would see a broken connection and not the refusal.
  for await (const chunk of incoming as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  if (bytes > MAX_BODY_BYTES) throw new Refused(413, 'the body is over 3 MiB');
  const text = Buffer.concat(chunks).toString();
  try {
    return JSON.parse(text);
  } catch {
    return text || undefined;
  }
}

function send(outgoing: ServerResponse, { status, body, retryAfterMs }: Reply): void {
  const text = lineOf(body);
  if (retryAfterMs) outgoing.setHeader('retry-after', Math.ceil(retryAfterMs / 1000));
  outgoing.writeHead(status, JSON_TYPE).end(text);
}

function lineOf(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}
