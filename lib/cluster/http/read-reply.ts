import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { builtin } from '../../base/builtin';
import type { Reply, Stream } from '../transport';
import { type JsonBuffer, linesOf, TOO_LARGE } from './json-buffer';
import { retryAfterOf } from './retry-after';

export interface ReadListeners {
  done(reply: Reply): void;
  tooLarge(): void;
}

/** The reply's body. A compressed one is inflated as it is read, so that the limit on its size stops it early. */
export function inflated(incoming: IncomingMessage): Readable {
  if (incoming.headers['content-encoding'] !== 'gzip') return incoming;
  return incoming.pipe(builtin('zlib').createGunzip({ chunkSize: 2 ** 16 }));
}

/** Reads a reply that is one JSON document. */
export function readDocument(
  incoming: IncomingMessage,
  body: Readable,
  buffer: JsonBuffer,
  keepText: boolean | undefined,
  listeners: ReadListeners,
): void {
  body.on('data', (chunk: Buffer) => buffer.add(chunk) || listeners.tooLarge());
  body.on('end', () => {
    const bytes = buffer.size;
    const text = buffer.take();
    if (text === TOO_LARGE) {
      listeners.tooLarge();
      return;
    }
    const reply: Reply = { status: incoming.statusCode ?? 0, body: parse(text), bytes };
    if (keepText && reply.body !== undefined) reply.text = text;
    if (reply.status >= 429) reply.retryAfterMs = retryAfterOf(incoming.headers);
    listeners.done(reply);
  });
}

/** Reads a watch, which is a JSON document on each line, until it ends or falls silent. */
export function readLines(
  body: Readable,
  buffer: JsonBuffer,
  stream: Stream,
  listeners: ReadListeners & { isOver(): boolean; heard(): void; failed(err: unknown): void },
): void {
  function receive(chunk: Buffer): void {
    try {
      for (const line of linesOf(buffer, chunk)) {
        if (listeners.isOver()) return;
        if (line === TOO_LARGE) {
          listeners.tooLarge();
          return;
        }
        if (!line.trim()) continue;
        listeners.heard();
        const reply = stream.onLine(parse(line));
        if (reply) {
          listeners.done(reply);
          return;
        }
      }
    } catch (err) {
      listeners.failed(err);
    }
  }
  body.on('data', receive);
  body.on('end', () => {
    // The last line may lack its newline.
    receive(Buffer.from('\n'));
    listeners.done({ status: 200, body: undefined, complete: true });
  });
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    // Throttling and an unserved API are answered in plain text. The status decides whether that is a fault.
    return undefined;
  }
}
