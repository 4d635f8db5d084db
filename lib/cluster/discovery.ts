import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import type { Resource } from '../base/object';
import { quote } from '../base/text';
import { orAbort, orTimeout } from '../base/time';
import { API_VERSION } from '../base/validate';
import { refusalOf } from './refusals';
import { bodyOf, isSuccess } from './replies';
import type { Reply, RestMapping } from './transport';

/** No reply shows that a CRD has gained a status subresource, so we ask again. */
const REFRESH_MS = 60_000;
/** How long that answer is waited for. A busy server may keep it far longer, and the kind has seldom changed. */
const REFRESH_WAIT_MS = 1000;
/** Never looked up: an overloaded server may give priority to an election's requests, but not to discovery. */
const LEASE: RestMapping = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  plural: 'leases',
  namespaced: true,
  hasStatus: false,
};
const PLURAL = /^\w[\w.-]*$/;

const resourceListSchema = z.object({
  resources: z.nullable(
    z.array(
      z.object({
        name: z.string().check(z.minLength(1)),
        kind: z.string(),
        namespaced: z.boolean(),
        verbs: z.nullish(z.array(z.string())),
        storageVersionHash: z.optional(z.string()),
      }),
    ),
  ),
});

type Kinds = Map<string, RestMapping>;

interface Known {
  kinds: Kinds;
  refreshAt: number;
  /** While a newer answer is worth waiting for. */
  refreshing?: Promise<void> | undefined;
}

interface Question {
  answer: Promise<Kinds>;
  callers: number;
  cancel: AbortController;
}

export function groupVersionPath(apiVersion: string): string {
  return `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
}

/** Learns each kind's plural and scope from the server, with one request per API group and version. */
export class Discovery {
  private readonly known = new Map<string, Known>();
  private readonly asking = new Map<string, Question>();

  constructor(private readonly get: (path: string, signal: AbortSignal) => Promise<Reply>) {}

  /** As `Transport.serve`. */
  async serve(
    { apiVersion, kind }: Resource,
    signal?: AbortSignal,
    namespaced?: boolean,
  ): Promise<RestMapping> {
    if (apiVersion === LEASE.apiVersion && kind === LEASE.kind) return LEASE;
    const known = this.known.get(apiVersion);
    if (known?.kinds.has(kind)) {
      if (Date.now() >= known.refreshAt) this.refresh(apiVersion, known, signal);
      if (known.refreshing) await orAbort(known.refreshing, signal);
    }
    // A miss is never cached, so a kind that is installed later, or again with another scope, is found.
    const cached = this.known.get(apiVersion)?.kinds.get(kind);
    const fits = cached && cached.namespaced === (namespaced ?? cached.namespaced);
    const served = fits ? cached : (await this.ask(apiVersion, signal)).get(kind);
    if (served) return served;
    throw new Fault(
      'UNKNOWN_KIND',
      `The server does not serve kind ${quote(kind)} in ${quote(apiVersion)}. Check the spelling and letter ` +
        'case, and that its CRD is installed.',
    );
  }

  forget(apiVersion: string): void {
    this.known.delete(apiVersion);
  }

  /** An answer replaces what is known, whenever it comes. After a failure, that serves until the next refresh. */
  private refresh(apiVersion: string, known: Known, signal: AbortSignal | undefined): void {
    const answered = this.ask(apiVersion, signal).catch(() => undefined);
    known.refreshAt = Date.now() + REFRESH_MS;
    known.refreshing = orTimeout(answered, REFRESH_WAIT_MS).then(() => (known.refreshing = undefined));
  }

  // Callers share the request, so only the last to leave cancels it. Left open, it would hold up an exit.
  private async ask(apiVersion: string, signal: AbortSignal | undefined): Promise<Kinds> {
    let question = this.asking.get(apiVersion);
    if (!question) {
      const cancel = new AbortController();
      question = { answer: this.load(apiVersion, cancel.signal), callers: 0, cancel };
      this.asking.set(apiVersion, question);
    }
    question.callers++;
    try {
      return await orAbort(question.answer, signal);
    } finally {
      if (--question.callers === 0) {
        this.asking.delete(apiVersion);
        question.cancel.abort();
      }
    }
  }

  private async load(apiVersion: string, signal: AbortSignal): Promise<Kinds> {
    const kinds: Kinds = new Map();
    if (!API_VERSION.test(apiVersion)) return kinds;
    const reply = await this.get(groupVersionPath(apiVersion), signal);
    if (reply.status === 404) {
      this.forget(apiVersion);
      return kinds;
    }
    const action = `discover the kinds in ${apiVersion}`;
    if (!isSuccess(reply)) throw refusalOf(action, reply);
    const resources = bodyOf(reply, resourceListSchema, () => action).resources ?? [];
    const names = new Set(resources.map(({ name }) => name));
    for (const { name, kind, namespaced, verbs, storageVersionHash } of resources) {
      // Two resources may share a kind; the one that stores it is the one that can be patched.
      if (!PLURAL.test(name) || (kinds.has(kind) && !verbs?.includes('patch'))) continue;
      const hasStatus = names.has(`${name}/status`);
      kinds.set(kind, { apiVersion, kind, plural: name, namespaced, hasStatus, storageVersionHash });
    }
    this.known.set(apiVersion, { kinds, refreshAt: Date.now() + REFRESH_MS });
    return kinds;
  }
}
