import http from 'node:http';
import https from 'node:https';
import { urlToHttpOptions } from 'node:url';
import { abortedBy, Fault } from '../../base/fault';
import { logger } from '../../base/log';
import { onAbort } from '../../base/time';
import { closeIdle } from './agents';
import { type KubeConfigLike, type Server, serverOf } from '../auth/kubeconfig';
import { type Login, Logins } from '../auth/login';
import { isDenial } from '../refusals';
import { retryAfterOf } from './retry-after';
import { Semaphore } from './semaphore';
import type { Reply } from '../transport';
import { unreachable } from './unreachable';

const log = logger('request');
const MAX_IN_FLIGHT = 64;
const MAX_REPORTS_IN_FLIGHT = 32;

export interface HttpRequest {
  method: string;
  /** With its query, and without the server's path prefix. */
  path: string;
  accept: string;
  contentType?: string | undefined;
  body?: string | undefined;
  keepText?: boolean | undefined;
  signal?: AbortSignal | undefined;
  report?: boolean | undefined;
}

export interface HttpLimits {
  timeoutMs: number;
  maxReplyBytes: number;
}

/** Single HTTP requests to one API server, logged in and with a deadline. */
export class HttpClient {
  private readonly server: Server;
  private readonly logins: Logins;
  private readonly target: http.RequestOptions;
  private readonly prefix: string;
  private readonly slots = new Semaphore(MAX_IN_FLIGHT);
  private readonly reportSlots = new Semaphore(MAX_REPORTS_IN_FLIGHT);
  private readonly closing = new AbortController();

  constructor(
    kubeConfig: KubeConfigLike,
    private readonly limits: HttpLimits,
  ) {
    this.server = serverOf(kubeConfig);
    const { protocol, hostname, port } = urlToHttpOptions(this.server.url);
    this.target = { protocol, hostname, port };
    this.prefix = this.server.url.pathname.replace(/\/+$/, '');
    this.logins = new Logins(kubeConfig, this.server, limits.timeoutMs);
  }

  async send(request: HttpRequest): Promise<Reply> {
    for (let renewed = false; ; renewed = true) {
      if (this.closing.signal.aborted) throw closed();
      const asked = this.logins.get();
      const login = 'then' in asked ? await this.waitFor(asked, request.signal) : asked;
      const reply = await this.exchange(request, login);
      if (reply.status !== 401 || renewed || isDenial(reply)) return reply;
      this.logins.refused(login);
    }
  }

  close(): void {
    this.closing.abort();
    this.logins.close();
  }

  /** Calls `fail` if the client is closed or the caller aborts. Returns a function that cancels this. */
  private onInterrupt(signal: AbortSignal | undefined, fail: (fault: Fault) => void): () => void {
    const forgetClosing = onAbort(this.closing.signal, () => fail(closed()));
    if (!signal) return forgetClosing;
    const forgetSignal = onAbort(signal, () => fail(abortedBy(signal)));
    return () => {
      forgetClosing();
      forgetSignal();
    };
  }

  private waitFor(login: Promise<Login>, signal: AbortSignal | undefined): Promise<Login> {
    return new Promise((resolve, reject) => {
      login.finally(this.onInterrupt(signal, reject)).then(resolve, reject);
    });
  }

  private exchange(request: HttpRequest, login: Login): Promise<Reply> {
    if (this.closing.signal.aborted) return Promise.reject(closed());
    if (request.signal?.aborted) return Promise.reject(abortedBy(request.signal));

    const slots = request.report ? this.reportSlots : this.slots;
    return new Promise((resolve, reject) => {
      let outgoing: http.ClientRequest | undefined;
      let settled = false;
      const settle = (outcome: Reply | Fault): void => {
        if (settled) return;
        settled = true;
        clearTimeout(timer);
        forget();
        slots.leave(start);
        log(() => `${labelOf(request)} ${outcome instanceof Fault ? outcome.code : outcome.status}`);
        if (!(outcome instanceof Fault)) {
          resolve(outcome);
          return;
        }
        // A load balancer that has silently dropped this connection has dropped its idle fellows too.
        if (outcome.code === 'UNREACHABLE' || outcome.code === 'TIMEOUT') closeIdle(login.options.agent);
        outgoing?.destroy();
        reject(outcome);
      };
      const start = (): void => {
        if (settled) return;
        try {
          outgoing = this.open(request, login);
        } catch (err) {
          settle(unreachable(this.server, err));
          return;
        }
        outgoing.on('error', (err) => settle(unreachable(this.server, err)));
        outgoing.on('response', (incoming) => this.read(request, incoming, settle));
        outgoing.end(request.body);
      };
      const timer = setTimeout(() => settle(this.timedOut(request)), this.limits.timeoutMs);
      const forget = this.onInterrupt(request.signal, settle);
      slots.enter(start);
    });
  }

  private open({ method, path, accept, contentType, body }: HttpRequest, login: Login): http.ClientRequest {
    const headers: http.OutgoingHttpHeaders = { ...login.headers, accept, 'user-agent': 'kube-finalizers' };
    if (body !== undefined) {
      headers['content-type'] = contentType;
      headers['content-length'] = Buffer.byteLength(body);
    }
    const options = { ...this.target, ...login.options, method, path: this.prefix + path, headers };
    return (this.target.protocol === 'https:' ? https : http).request(options);
  }

  private read(
    request: HttpRequest,
    incoming: http.IncomingMessage,
    settle: (outcome: Reply | Fault) => void,
  ): void {
    const { maxReplyBytes } = this.limits;
    const chunks: Buffer[] = [];
    let size = 0;
    incoming.on('error', (err) => settle(unreachable(this.server, err)));
    incoming.on('end', () => settle(toReply(request, incoming, chunks)));
    incoming.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= maxReplyBytes) return void chunks.push(chunk);
      const problem = `The reply to ${labelOf(request)} is over ${maxReplyBytes} bytes`;
      settle(
        new Fault('REPLY_TOO_LARGE', `${problem}. Raise \`maxReplyBytes\` in connect() if that is expected.`),
      );
    });
  }

  private timedOut(request: HttpRequest): Fault {
    return new Fault(
      'TIMEOUT',
      `${this.server.label} did not answer ${labelOf(request)} within ${this.limits.timeoutMs} ms. ` +
        'Check the API server and its webhooks, or raise `timeoutMs` in connect().',
    );
  }
}

function labelOf({ method, path }: HttpRequest): string {
  return `${method} ${path.replace(/\?.*/, '')}`;
}

function closed(): Fault {
  return new Fault('CLOSED', 'The client has been closed. Make a new one with connect().');
}

function toReply(request: HttpRequest, incoming: http.IncomingMessage, chunks: Buffer[]): Reply {
  const status = incoming.statusCode ?? 0;
  const reply: Reply = { status, body: undefined };
  try {
    const text = Buffer.concat(chunks).toString();
    reply.body = JSON.parse(text);
    if (request.keepText) reply.text = text;
  } catch {
    // Throttling and an unserved API are answered in plain text. The status decides whether that is a fault.
  }
  if (status >= 429) reply.retryAfterMs = retryAfterOf(incoming.headers);
  return reply;
}
