import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { abortedBy, Fault } from '../base/fault';
import { logger } from '../base/log';
import { onAbort, orAbort } from '../base/time';
import { type KubeConfigLike, serverOf } from './kubeconfig';
import { type Login, Logins } from './login';
import type { Reply } from './transport';

const log = logger('request');

export interface HttpRequest {
  method: string;
  /** With its query, and without the server's path prefix. */
  path: string;
  accept: string;
  contentType?: string | undefined;
  body?: string | undefined;
  signal?: AbortSignal | undefined;
}

export interface HttpLimits {
  timeoutMs: number;
  maxReplyBytes: number;
}

/** Single HTTP requests to one API server, logged in and with a deadline. */
export class HttpClient {
  private readonly logins: Logins;
  private readonly url: URL;
  private readonly target: http.RequestOptions;
  private readonly prefix: string;
  private readonly closing = new AbortController();

  constructor(
    kubeConfig: KubeConfigLike,
    private readonly limits: HttpLimits,
  ) {
    const server = serverOf(kubeConfig);
    const { protocol, hostname, port } = urlToHttpOptions(server.url);
    this.url = server.url;
    this.target = { protocol, hostname, port };
    this.prefix = server.url.pathname.replace(/\/+$/, '');
    this.logins = new Logins(kubeConfig, server, limits.timeoutMs);
  }

  async send(request: HttpRequest): Promise<Reply> {
    for (let renewed = false; ; renewed = true) {
      if (this.closing.signal.aborted) throw closed();
      const asked = this.logins.get();
      const login = 'then' in asked ? await orAbort(asked, request.signal) : asked;
      const reply = await this.exchange(request, login);
      if (reply.status !== 401 || renewed) return reply;
      this.logins.refused(login);
    }
  }

  close(): void {
    this.closing.abort();
    this.logins.close();
  }

  private exchange(request: HttpRequest, login: Login): Promise<Reply> {
    const { method, path, signal } = request;
    const { timeoutMs, maxReplyBytes } = this.limits;
    const label = (): string => `${method} ${path.replace(/\?.*/, '')}`;
    if (signal?.aborted) return Promise.reject(abortedBy(signal));

    return new Promise((resolve, reject) => {
      const outgoing = this.open(request, login);
      const timer = setTimeout(() => {
        const why = 'Check the API server and its webhooks, or raise `timeoutMs` in connect().';
        fail(
          new Fault('TIMEOUT', `${this.url.origin} did not answer ${label()} within ${timeoutMs} ms. ${why}`),
        );
      }, timeoutMs);
      const cleanups = [() => clearTimeout(timer)];
      let settled = false;
      const settle = (): void => {
        settled = true;
        for (const cleanup of cleanups) cleanup();
      };
      const fail = (fault: Fault): void => {
        if (settled) return;
        log(() => `${label()} ${fault.code}`);
        settle();
        outgoing.destroy();
        reject(fault);
      };

      outgoing.on('error', (err) => fail(this.unreachable(err)));
      outgoing.on('response', (incoming) => {
        const chunks: Buffer[] = [];
        let size = 0;
        incoming.on('error', (err) => fail(this.unreachable(err)));
        incoming.on('data', (chunk: Buffer) => {
          size += chunk.length;
          if (size <= maxReplyBytes) return void chunks.push(chunk);
          const why = 'Raise `maxReplyBytes` in connect() if that is expected.';
          fail(
            new Fault('REPLY_TOO_LARGE', `The reply to ${label()} is over ${maxReplyBytes} bytes. ${why}`),
          );
        });
        incoming.on('end', () => {
          log(() => `${label()} ${incoming.statusCode ?? 0}`);
          settle();
          resolve(toReply(incoming, chunks));
        });
      });
      cleanups.push(onAbort(this.closing.signal, () => fail(closed())));
      if (signal) cleanups.push(onAbort(signal, () => fail(abortedBy(signal))));
      if (!outgoing.destroyed) outgoing.end(request.body);
    });
  }

  private open({ method, path, accept, contentType, body }: HttpRequest, login: Login): http.ClientRequest {
    const headers: http.OutgoingHttpHeaders = { ...login.headers, accept, 'user-agent': 'kube-finalizers' };
    if (body !== undefined) {
      headers['content-type'] = contentType;
      headers['content-length'] = Buffer.byteLength(body);
    }
    const options = { ...this.target, ...login.options, method, path: this.prefix + path, headers };
    try {
      return (this.url.protocol === 'https:' ? https : http).request(options);
    } catch (err) {
      const why = "Check the kubeconfig's token, certificate and key.";
      throw new Fault('LOGIN_FAILED', `Node refused the kubeconfig's credentials (${codeOf(err)}). ${why}`);
    }
  }

  // Only the code is kept: a parser's error carries the raw bytes of the reply.
  private unreachable(err: unknown): Fault {
    const code = codeOf(err);
    const fix = /CERT|TLS|SSL|VERIFY/.test(code)
      ? "Check the kubeconfig's certificate authority and server name."
      : "Check that the server is up, and the kubeconfig's address and proxy.";
    return new Fault('UNREACHABLE', `Could not reach ${this.url.origin} (${code}). ${fix}`, {
      cause: { code },
    });
  }
}

function closed(): Fault {
  return new Fault('CLOSED', 'The client has been closed. Make a new one with connect().');
}

function codeOf(err: unknown): string {
  return (err as NodeJS.ErrnoException).code ?? 'connection failed';
}

function toReply(incoming: http.IncomingMessage, chunks: Buffer[]): Reply {
  const status = incoming.statusCode ?? 0;
  const reply: Reply = { status, body: undefined };
  try {
    reply.body = JSON.parse(Buffer.concat(chunks).toString());
  } catch {
    // Throttling and an unserved API are answered in plain text. The status decides whether that is a fault.
  }
  if (status >= 429)
    reply.retryAfterMs = Math.max(0, Number(incoming.headers['retry-after']) * 1000) || undefined;
  return reply;
}
