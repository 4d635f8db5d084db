import * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { field } from '../../base/json';
import { orAbort } from '../../base/time';
import { functionSchema, integerSchema, parseOptions } from '../../base/validate';
import type { Reply } from '../../cluster/transport';
import { Refused } from './refused';
import type { ServerRequest } from './request';
import { answer } from './server';
import type { Storage } from './storage';
import { follow } from './watch';

const MAX_LOGGED = 10_000;

/** One request from `cluster.client`, or to the server that `listen` started. */
export interface FakeRequest {
  verb: 'get' | 'list' | 'watch' | 'create' | 'patch' | 'update' | 'delete';
  kind: string;
  namespace?: string | undefined;
  name?: string | undefined;
  subresource?: 'status' | undefined;
  body?: unknown;
  /** The HTTP status; undefined until there is one. */
  status?: number | undefined;
}

/** What happens to the requests that match. Leave out `verb`, `kind`, `name` or `subresource` to match any. */
export interface FakeFault {
  verb?: FakeRequest['verb'] | undefined;
  kind?: string | undefined;
  name?: string | undefined;
  subresource?: 'status' | undefined;
  /** A further test of the request. */
  match?: ((request: FakeRequest) => boolean) | undefined;
  /** Awaited before the request is served: change the cluster here to stage a race, or wait to stall. */
  before?: ((request: FakeRequest) => unknown) | undefined;
  /** An HTTP status; `unreachable`, for a request that never arrives; or `lost`, for one served but not answered. */
  answer?: number | 'unreachable' | 'lost' | undefined;
  /** The Retry-After that goes with an `answer` of 429 or 5xx. Above 5 s, the request is not tried again. */
  retryAfterMs?: number | undefined;
  /** How many requests it affects. A 429, a 5xx and no answer are each tried 4 times. Default: all. */
  times?: number | undefined;
}

const ANSWER_HINT = "must be 400 to 599, 'unreachable' or 'lost'";
const faultSchema = z.strictObject({
  verb: z.optional(z.enum(['get', 'list', 'watch', 'create', 'patch', 'update', 'delete'])),
  kind: z.optional(z.string()),
  name: z.optional(z.string()),
  subresource: z.optional(z.literal('status')),
  match: z.optional(functionSchema<(request: FakeRequest) => boolean>()),
  before: z.optional(functionSchema<(request: FakeRequest) => unknown>()),
  answer: z.optional(z.union([integerSchema(400, 599), z.enum(['unreachable', 'lost'])], ANSWER_HINT)),
  retryAfterMs: z.optional(integerSchema(1)),
  times: z.optional(integerSchema(1)),
});

/** What every request passes on its way to the storage: it logs requests and injects faults. It uses no timers. */
export class Network {
  readonly requests: FakeRequest[] = [];
  private readonly faults = new Set<FakeFault>();

  constructor(private readonly storage: Storage) {}

  inject(given: FakeFault): () => void {
    const fault = parseOptions(faultSchema, given, 'inject');
    if (!fault.answer && !fault.before)
      throw new Fault('INVALID_OPTION', 'inject: give `answer`, `before` or both.');
    if (fault.retryAfterMs && !(fault.answer === 429 || Number(fault.answer) >= 500))
      throw new Fault('INVALID_OPTION', 'inject: `retryAfterMs` needs an `answer` of 429, or 500 to 599.');
    this.faults.add(fault);
    return () => void this.faults.delete(fault);
  }

  /** Rejects with UNREACHABLE if a fault lets no reply come. A watch lasts until `closed` resolves. */
  async carry(request: ServerRequest, closed: Promise<void>): Promise<Reply> {
    const { verb, kind, namespace, body, signal } = request;
    const subresource = request.subresource === 'status' ? 'status' : undefined;
    const name = request.name ?? (verb === 'create' ? nameIn(body) : undefined);
    const logged: FakeRequest = { verb, kind: kind.kind, namespace, name, subresource, body };
    if (this.requests.push(logged) > MAX_LOGGED) this.requests.splice(0, MAX_LOGGED / 10);

    const fault = this.takeFault(logged);
    if (fault?.before) await orAbort(Promise.resolve(fault.before(logged)), signal);
    if (fault?.answer === 'unreachable') throw unreachable();
    const reply =
      typeof fault?.answer === 'number'
        ? {
            ...new Refused(fault.answer, 'a fault was injected').replyTo(request),
            retryAfterMs: fault.retryAfterMs,
          }
        : answer(this.storage, request);
    logged.status = reply.status;
    if (fault?.answer === 'lost') throw unreachable();
    if (request.stream && reply.status === 200) await follow(this.storage, request, request.stream, closed);
    return reply;
  }

  private takeFault(request: FakeRequest): FakeFault | undefined {
    for (const fault of this.faults) {
      const parts = ['verb', 'kind', 'name', 'subresource'] as const;
      if (parts.some((part) => fault[part] !== undefined && fault[part] !== request[part])) continue;
      if (fault.match && !fault.match(request)) continue;
      if (fault.times !== undefined && --fault.times === 0) this.faults.delete(fault);
      return fault;
    }
    return undefined;
  }
}

function unreachable(): Fault {
  return new Fault('UNREACHABLE', 'Could not reach the fake cluster: a fault was injected.');
}

function nameIn(body: unknown): string | undefined {
  const name = field(field(body, 'metadata'), 'name');
  return typeof name === 'string' ? name : undefined;
}
