import { type ErrorCode, Fault, isFault, toFault } from '../../base/fault';
import { logger } from '../../base/log';
import { describeRef, type Resource } from '../../base/object';
import { sleep } from '../../base/time';
import type { Api } from '../../cluster/api';
import { listPages, type Page, type PageOptions, scopeOf } from '../../cluster/list';
import { actionOf, refusal } from '../../cluster/refusals';
import { badReply, isSuccess } from '../../cluster/replies';
import type { ApiRequest, Reply, RestMapping } from '../../cluster/transport';
import { watchEventOf } from '../../cluster/watch-events';
import type { WatchCache } from './cache';
import { endsAtOnce, WatchHealth } from './health';

const log = logger('watch');

/** Small pages show the first objects early, and each is garbage before the next is read. */
const PAGING = { firstPageSize: 50, pageBytes: 2 ** 19, oneSnapshot: true };
const MAX_RETRY_AFTER_MS = 300_000;
/**
 * A kind on which nothing changes gets no bookmarks, and looks just like a watch that a proxy has silenced. After
 * this long without a line, a check tells the two apart.
 */
const MAX_SILENCE_MS = 300_000;
/** The check's watch: how long the server is asked to keep it open, and how long its end is waited for. */
const CHECK = { seconds: 2, idleTimeoutMs: 10_000 };
/**
 * After these the watch goes on from where it was. After any other fault it lists again, since that same
 * place may fail for ever; so objects still get through, slowly, while only lists work.
 */
const RESUMABLE = new Set<ErrorCode>(['UNREACHABLE', 'TIMEOUT', 'THROTTLED', 'UNAUTHORIZED', 'LOGIN_FAILED']);

export interface WatchTarget {
  api: Api;
  resource: Resource;
  namespace?: string | undefined;
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  metadataOnly: boolean;
  managedFields: boolean;
  idleTimeoutMs: number;
}

export interface SessionListeners {
  synced: () => void;
  failed: (fault: Fault) => void;
}

/** Keeps a cache in step with the server from one `start()` to its `stop()`: list, watch, and again. */
export class WatchSession {
  private readonly health: WatchHealth;
  /** Where the next watch starts. Undefined when a list must come first. */
  private resourceVersion: string | undefined;
  /** How long watches have been open since the last line, list or check. */
  private silentMs = 0;

  constructor(
    private readonly target: WatchTarget,
    private readonly cache: WatchCache,
    private readonly listeners: SessionListeners,
    private readonly signal: AbortSignal,
  ) {
    this.health = new WatchHealth(target.idleTimeoutMs);
  }

  /** Resolves when the signal aborts or the client is closed. It never rejects. */
  async run(): Promise<void> {
    for (;;) {
      try {
        const kind = await this.target.api.transport.serve(this.target.resource, this.signal);
        if (this.silentMs >= MAX_SILENCE_MS && !(await this.isCurrent(kind)))
          this.resourceVersion = undefined;
        this.resourceVersion ??= await this.list(kind);
        // The server checks a login only when a watch opens, and frees a lost client's watch only at its end.
        const seconds = 300 + Math.floor(Math.random() * 300);
        await this.watch(kind, { seconds, idleTimeoutMs: this.target.idleTimeoutMs });
      } catch (err) {
        if (this.signal.aborted) return;
        const fault = this.named(toFault(err));
        if (!RESUMABLE.has(fault.code)) this.resourceVersion = undefined;
        log(() => fault.message);
        this.listeners.failed(fault);
        if (fault.code === 'CLOSED') return;
        const askedMs = Math.min(fault.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
        await sleep(askedMs + this.health.retryInMs(), this.signal).catch(() => undefined);
      }
    }
  }

  private async list(kind: RestMapping): Promise<string> {
    try {
      return await this.readList(kind, PAGING);
    } catch (err) {
      // Pages that once took longer than their token lasts are likely to do so every time.
      if (!isFault(err, 'EXPIRED')) throw err;
      return this.readList(kind, { ...PAGING, unpaged: true });
    }
  }

  private async readList(kind: RestMapping, paging: PageOptions): Promise<string> {
    const { target, signal } = this;
    const found = new Set<string>();
    let resourceVersion: string | undefined;
    for await (const page of listPages(target.api, kind, { ...target, ...paging, signal })) {
      resourceVersion ??= page.resourceVersion;
      for (const item of page.items) {
        signal.throwIfAborted();
        found.add(this.cache.put(item));
      }
    }
    signal.throwIfAborted();
    if (!resourceVersion) throw badReply(`watch ${kind.plural}`, 'to its list has no resourceVersion');
    this.silentMs = 0;
    log(() => `${kind.plural}: listed ${found.size} at version ${resourceVersion}`);
    this.cache.keepOnly(found);
    this.listeners.synced();
    return resourceVersion;
  }

  /** Whether the silence hid nothing, found out without listing every object. */
  private async isCurrent(kind: RestMapping): Promise<boolean> {
    const { target, signal, resourceVersion } = this;
    if (resourceVersion === undefined) return false;
    const pages = listPages(target.api, kind, { ...target, metadataOnly: true, firstPageSize: 1, signal });
    const { value: page } = (await pages.next()) as IteratorYieldResult<Page>;
    // After etcd is restored the server is behind us, and a watch would wait in silence for it to catch up.
    const ahead = lead(page.resourceVersion, resourceVersion);
    // Even a proxy that buffers replies passes on a watch once the server has ended it.
    const isCurrent = ahead === 0 || (ahead > 0 && (await this.watch(kind, CHECK)).complete === true);
    log(() => `${kind.plural}: after a long silence, ${isCurrent ? 'nothing was lost' : 'a list is needed'}`);
    if (isCurrent) this.silentMs = 0;
    return isCurrent;
  }

  /** Follows one watch to its end. Resolves if the next may start at once. */
  private async watch(kind: RestMapping, { seconds, idleTimeoutMs }: typeof CHECK): Promise<Reply> {
    const { api, namespace, labelSelector, fieldSelector, metadataOnly } = this.target;
    let heardAt = performance.now();
    const onLine = (line: unknown): Reply | undefined => {
      this.silentMs = 0;
      heardAt = performance.now();
      return this.receive(request, line);
    };
    const request: ApiRequest = {
      verb: 'watch',
      kind,
      namespace: scopeOf(kind, namespace),
      query: {
        watch: 'true',
        allowWatchBookmarks: 'true',
        resourceVersion: this.resourceVersion,
        timeoutSeconds: String(seconds),
        labelSelector,
        fieldSelector,
      },
      metadataOnly,
      signal: this.signal,
      stream: { idleTimeoutMs, onLine },
    };
    log(() => `${kind.plural}: watching from version ${this.resourceVersion}`);
    this.health.opened();
    const reply = await api.transport.send(request).finally(() => {
      this.silentMs += performance.now() - heardAt;
    });
    log(() => `${kind.plural}: the watch ${endOf(reply)}`);
    const expired = reply.status === 410;
    if (expired) this.resourceVersion = undefined;
    if ((expired || isSuccess(reply)) && this.health.mayReopen()) return reply;
    throw isSuccess(reply) ? endsAtOnce(actionOf(request)) : refusal(request, reply);
  }

  private receive(request: ApiRequest, line: unknown): Reply | undefined {
    const event = watchEventOf(request, line);
    if (event.type === 'ERROR') return event.reply;
    log(() => {
      const { namespace, name } = event.object.metadata ?? {};
      const subject = name ? describeRef({ kind: request.kind.kind, namespace, name }) : request.kind.plural;
      return `${event.type} ${subject} at version ${event.resourceVersion}`;
    });
    this.resourceVersion = event.resourceVersion;
    if (event.type === 'DELETED') this.cache.remove(event.object);
    else if (event.type !== 'BOOKMARK') this.cache.put(event.object);
    return undefined;
  }

  /** A process has several watches, and a fault of the connection or the login does not say which it hit. */
  private named(fault: Fault): Fault {
    if (fault.code === 'UNEXPECTED') return fault;
    const { resource, labelSelector, fieldSelector } = this.target;
    const { code, cause, details, retryAfterMs } = fault;
    let message = `Watching ${resource.apiVersion} ${resource.kind}: ${fault.message}`;
    if (details?.status === 400 && (labelSelector ?? fieldSelector)) {
      message += ' Check `labelSelector` and `fieldSelector`: most kinds allow few fields but metadata.name.';
    }
    return new Fault(code, message, { cause, details, retryAfterMs });
  }
}

/** How far one resourceVersion is past another. NaN if either is no number, as an aggregated API's may not be. */
function lead(version = '', other = ''): number {
  if (version === other) return 0;
  return /^\d+$/.test(version) && /^\d+$/.test(other) ? Number(BigInt(version) - BigInt(other)) : NaN;
}

function endOf({ status, complete }: Reply): string {
  if (status !== 200) return `was answered with ${status}`;
  return complete ? 'was ended by the server' : 'fell silent or was cut';
}
