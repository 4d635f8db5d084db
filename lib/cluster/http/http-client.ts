import type { ClientRequest, OutgoingHttpHeaders } from 'node:http';
import { builtin } from '../../base/builtin';
import { abortedBy, Fault } from '../../base/fault';
import { orAbort } from '../../base/time';
import { type Login, Logins } from '../auth/login';
import type { CredentialSource } from '../auth/source';
import { isDenial } from '../refusals';
import { hostAndPort, type Server } from '../server';
import type { Reply } from '../transport';
import { type Connection, Exchange, type HttpLimits, type HttpRequest } from './exchange';
import { ReplyBudget } from './json-buffer';
import { Semaphore } from './semaphore';

const MAX_IN_FLIGHT = 64;
const MAX_REPORTS_IN_FLIGHT = 32;

/** Single HTTP requests to one API server, logged in and with a deadline. */
export class HttpClient {
  private readonly connection: Connection;
  private readonly logins: Logins;
  private readonly target: { protocol: string; host: string; port: number };
  private readonly prefix: string;
  private readonly headers: OutgoingHttpHeaders;
  private readonly slots = new Semaphore(MAX_IN_FLIGHT);
  private readonly reportSlots = new Semaphore(MAX_REPORTS_IN_FLIGHT);
  private readonly closing = new AbortController();

  constructor(server: Server, source: CredentialSource, limits: HttpLimits, warned: Connection['warned']) {
    this.target = { protocol: server.url.protocol, ...hostAndPort(server.url) };
    this.prefix = server.url.pathname.replace(/\/+$/, '');
    this.headers = { host: server.url.host, 'user-agent': 'kube-finalizers' };
    this.logins = new Logins(source, server, { timeoutMs: limits.timeoutMs, signal: this.closing.signal });
    this.connection = {
      ...limits,
      server,
      budget: new ReplyBudget(limits.maxReplyBytes),
      unfinished: new Set(),
      warned,
      open: (request, login) => this.open(request, login),
    };
  }

  async send(request: HttpRequest): Promise<Reply> {
    for (let renewed = false; ; renewed = true) {
      this.checkWanted(request);
      const asked = this.logins.get();
      const login = 'then' in asked ? await this.waitFor(asked, request) : asked;
      if (this.closing.signal.aborted) throw closed();
      const reply = await new Promise<Reply>((resolve, reject) => {
        new Exchange(this.connection, request, login, this.slotsFor(request), resolve, reject).begin();
      });
      if (reply.status !== 401 || renewed || isDenial(reply)) return reply;
      this.logins.refused(login);
    }
  }

  close(): void {
    this.closing.abort();
    for (const exchange of this.connection.unfinished) exchange.settle(closed());
    this.logins.close();
  }

  private checkWanted({ signal }: HttpRequest): void {
    if (this.closing.signal.aborted) throw closed();
    if (signal?.aborted) throw abortedBy(signal);
  }

  private async waitFor(login: Promise<Login>, request: HttpRequest): Promise<Login> {
    try {
      return await orAbort(orAbort(login, request.signal), this.closing.signal);
    } finally {
      this.checkWanted(request);
    }
  }

  /** A watch would keep its slot for good. */
  private slotsFor({ stream, urgent, report }: HttpRequest): Semaphore | undefined {
    if (stream ?? urgent) return undefined;
    return report ? this.reportSlots : this.slots;
  }

  private open(request: HttpRequest, login: Login): ClientRequest {
    const { method, path, accept, contentType = 'application/json' } = request;
    // Node also takes a flat list, but tracing tools copy it as an object, which names each header by its index.
    const headers: OutgoingHttpHeaders = { ...this.headers, ...login.headers, accept };
    // The server compresses only a large reply, such as a list, and never a watch.
    if (method === 'GET' && !request.stream && this.connection.server.compresses)
      headers['accept-encoding'] = 'gzip';
    // Not a string: Node would then encode the headers along with it, and a user's name twice.
    const body = request.body === undefined ? undefined : Buffer.from(request.body);
    if (body) Object.assign(headers, { 'content-type': contentType, 'content-length': body.length });
    const { protocol, host, port } = this.target;
    const options = { protocol, host, port, method, path: this.prefix + path, headers, agent: login.agent };
    // The agent is what speaks TLS. `https.request` would only copy the options once more.
    return builtin('http').request(options).end(body);
  }
}

function closed(): Fault {
  return new Fault('CLOSED', 'The client has been closed. Make a new one with connect().');
}
