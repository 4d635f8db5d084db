import type { ClientRequest, IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { abortedBy, type Fault, isFault, toFault } from '../../base/fault';
import { field } from '../../base/json';
import { logger } from '../../base/log';
import { onAbort } from '../../base/time';
import type { Login } from '../auth/login';
import { refusal, refusalOf, saysMissing } from '../refusals';
import type { Server } from '../server';
import type { ApiRequest, Reply, Stream } from '../transport';
import { closeIdle } from './agents';
import { notGzip, redirected, timedOut, tooLarge } from './bad-replies';
import { JsonBuffer, type ReplyBudget } from './json-buffer';
import { inflated, readDocument, readLines } from './read-reply';
import type { Semaphore } from './semaphore';
import { unreachable } from './unreachable';

const log = logger('request');

/** A list may be of any length, so its deadline starts again whenever this much more of it has come. */
const PROGRESS_BYTES = 2 ** 16;

export interface HttpRequest {
  method: string;
  /** With its query, and without the server's path prefix. */
  path: string;
  accept: string;
  contentType?: string | undefined;
  body?: string | undefined;
  keepText?: boolean | undefined;
  maxReplyBytes?: number | undefined;
  stream?: Stream | undefined;
  signal?: AbortSignal | undefined;
  report?: boolean | undefined;
  urgent?: boolean | undefined;
  /** What it asks about objects. Absent for a path that is no object, such as discovery. */
  about?: ApiRequest | undefined;
}

export interface HttpLimits {
  timeoutMs: number;
  writeTimeoutMs: number;
  maxReplyBytes: number;
}

/** What the requests of one client share. */
export interface Connection extends HttpLimits {
  server: Server;
  budget: ReplyBudget;
  unfinished: Set<Exchange>;
  open(request: HttpRequest, login: Login): ClientRequest;
  /** Gets the `Warning` header of a reply that has one. */
  warned(header: string, request: HttpRequest): void;
}

/** One request, from its wait for a slot to its reply's last byte. It settles once, whatever ends it. */
export class Exchange {
  private outgoing: ClientRequest | undefined;
  private incoming: IncomingMessage | undefined;
  /** The reply's body, inflated. */
  private body: Readable | undefined;
  private buffer: JsonBuffer | undefined;
  private timer: NodeJS.Timeout | undefined;
  private forgetSignal: (() => void) | undefined;
  private settled = false;
  /** A watch's request has gone out. */
  private sent = false;
  private streaming = false;

  constructor(
    private readonly connection: Connection,
    private readonly request: HttpRequest,
    private readonly login: Login,
    private readonly slots: Semaphore | undefined,
    private readonly resolve: (reply: Reply) => void,
    private readonly reject: (fault: Fault) => void,
  ) {}

  begin(): void {
    const { signal } = this.request;
    this.connection.unfinished.add(this);
    this.setDeadline();
    if (this.slots) this.slots.enter(this.start);
    else this.start();
    if (signal && !this.settled) this.forgetSignal = onAbort(signal, () => this.settle(abortedBy(signal)));
  }

  settle(outcome: Reply | Fault): void {
    if (this.settled) return;
    this.settled = true;
    clearTimeout(this.timer);
    this.forgetSignal?.();
    this.buffer?.clear();
    this.connection.unfinished.delete(this);
    this.slots?.leave(this.start);
    log(() => `${this.label} ${this.describe(outcome)}`);
    if (this.castsDoubtOnPool(outcome)) this.closeIdle();
    if (!this.incoming?.readableEnded) this.outgoing?.destroy();
    // A few bytes that have already arrived could go on inflating for long.
    if (this.body !== this.incoming) this.body?.destroy();
    if (isFault(outcome)) this.reject(outcome);
    else this.resolve(outcome);
  }

  private readonly start = (): void => {
    const { request } = this;
    // Read last of all: a leader's signal looks at its deadline only when it is asked.
    if (request.signal?.aborted) this.settle(abortedBy(request.signal));
    if (this.settled) return;
    try {
      this.outgoing = this.connection.open(request, this.login);
    } catch (err) {
      this.broken(err);
      return;
    }
    this.outgoing.on('error', this.broken).on('response', (incoming) => this.read(incoming));
    const { stream } = request;
    if (!stream) return;
    // Some proxies hold a watch's headers back until its first event, so no answer is no more than silence.
    this.outgoing.on('finish', () => {
      this.sent = true;
      if (!this.settled && !this.incoming) this.allowSilence(stream);
    });
  };

  private readonly broken = (err: unknown): void => {
    if (this.settled) return;
    // Load balancers cut long connections as a matter of course.
    if (this.streaming || (this.sent && !this.incoming && field(err, 'code') === 'ECONNRESET')) this.lost();
    else this.settle(unreachable(this.connection.server, err));
  };

  private read(incoming: IncomingMessage): void {
    const { stream, keepText, maxReplyBytes = Infinity } = this.request;
    const limit = Math.min(maxReplyBytes, this.connection.maxReplyBytes);
    const buffer = (this.buffer = new JsonBuffer(this.connection.budget, limit));
    const listeners = {
      done: (reply: Reply) => this.answered(reply),
      tooLarge: () =>
        this.settle(tooLarge(this.label, this.streaming, buffer.size > limit ? limit : undefined)),
    };
    this.incoming = incoming.on('error', this.broken);
    const { warning } = incoming.headers;
    if (warning) this.connection.warned(warning, this.request);
    const body = (this.body = inflated(incoming));
    if (body !== incoming) body.on('error', () => this.settle(notGzip(this.label)));
    if (!stream || incoming.statusCode !== 200) {
      if (stream) this.setDeadline();
      if (this.request.about?.verb === 'list') this.extendWhileArriving(body);
      readDocument(incoming, body, buffer, keepText, listeners);
      return;
    }

    this.streaming = true;
    const silence = this.allowSilence(stream);
    readLines(body, buffer, stream, {
      ...listeners,
      isOver: () => this.settled,
      heard: () => silence.refresh(),
      failed: (err) => this.settle(toFault(err)),
    });
  }

  private answered(reply: Reply): void {
    const { location } = this.incoming?.headers ?? {};
    if (location && reply.status >= 300 && reply.status < 400) {
      this.settle(redirected(this.connection.server, this.label, location));
      return;
    }
    // The wait is for the server that is leaving. A Lease cannot spare it, and its next try may reach another.
    this.settle(
      this.request.urgent && this.isDraining(reply) ? { ...reply, retryAfterMs: undefined } : reply,
    );
  }

  /** A server that is shutting down answers so on each connection that it still has. */
  private isDraining({ status }: Reply): boolean {
    return status >= 429 && this.incoming?.headers.connection?.toLowerCase() === 'close';
  }

  private castsDoubtOnPool(outcome: Reply | Fault): boolean {
    if (!isFault(outcome)) return this.isDraining(outcome);
    // A Lease's deadline is shorter than ours, and ends its request through the signal.
    if (outcome.code === 'ABORTED') return this.request.urgent === true;
    return outcome.code === 'UNREACHABLE' || outcome.code === 'TIMEOUT';
  }

  private extendWhileArriving(body: Readable): void {
    let bytes = 0;
    body.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes < PROGRESS_BYTES || this.settled) return;
      bytes = 0;
      this.timer?.refresh();
    });
  }

  private setDeadline(): void {
    clearTimeout(this.timer);
    const { server, timeoutMs, writeTimeoutMs } = this.connection;
    const ms = this.request.method === 'GET' ? timeoutMs : writeTimeoutMs;
    this.timer = setTimeout(() => this.settle(timedOut(server, this.label, ms)), ms);
  }

  private allowSilence({ idleTimeoutMs }: Stream): NodeJS.Timeout {
    clearTimeout(this.timer);
    return (this.timer = setTimeout(() => this.lost(), idleTimeoutMs));
  }

  /** Ends a watch with no error. */
  private lost(): void {
    this.closeIdle();
    this.settle({ status: 200, body: undefined });
  }

  /** Whatever has happened to this connection, a load balancer or a server has done to its idle fellows too. */
  private closeIdle(): void {
    closeIdle(this.login.agent);
  }

  private get label(): string {
    return `${this.request.method} ${this.request.path.replace(/\?.*/, '')}`;
  }

  /** The server's own message may quote the object, so a refusal is logged in the words of its error. */
  private describe(outcome: Reply | Fault): string {
    if (isFault(outcome)) return `${outcome.code}: ${outcome.message}`;
    if (outcome.status < 300) return String(outcome.status);
    const { about } = this.request;
    if (about && saysMissing(about, outcome)) return `${outcome.status}: the object does not exist`;
    const fault = about ? refusal(about, outcome) : refusalOf('read it', outcome);
    return `${outcome.status}: ${fault.message}`;
  }
}
