import * as z from 'zod/mini';
import { notify } from '../../base/callback';
import { messageOf } from '../../base/describe-error';
import { Fault, isFault } from '../../base/fault';
import type { KubeObject, Resource } from '../../base/object';
import { publicText, quote } from '../../base/text';
import { NAMESPACE_NAME, parseOptions, resourceSchema, textSchema, timerSchema } from '../../base/validate';
import { apiOf, clientSchema, type KubeClient } from '../../cluster/client';
import { type InformerLike, WATCH_HOOKS, type WatchHooks } from '../types';
import { type ObjectEvent, type ObjectName, WatchCache } from './cache';
import { IDLE_TIMEOUT_MS } from './health';
import { WatchSession, type WatchTarget } from './session';

export interface WatchOptions {
  /** Default: every namespace. Ignored for a cluster-scoped kind. */
  namespace?: string | undefined;
  /** Like `app=shop,tier!=test`. An object that stops matching looks deleted. */
  labelSelector?: string | undefined;
  /** Like `metadata.name=settings`. */
  fieldSelector?: string | undefined;
  /** Fetch and keep only `apiVersion`, `kind` and `metadata`. */
  metadataOnly?: boolean | undefined;
  /**
   * Keep `metadata.managedFields`, which can take most of an object's memory. An update that lacks them leaves
   * the stored ones as they are.
   * @default false
   */
  managedFields?: boolean | undefined;
  /**
   * A watch that is silent for this long is opened again, with no new list. After five minutes in which
   * every watch was silent, a cheap check shows whether a list is needed.
   * @default 90_000
   */
  idleTimeoutMs?: number | undefined;
}

/** An informer that retries by itself until it is stopped. Its objects are shared: do not change them. */
export interface Watch<T> extends InformerLike<T> {
  off(event: 'add' | 'update' | 'delete', listener: (object: T) => void): void;
  off(event: 'error', listener: (err?: unknown) => void): void;
  /** Resolves when the first list is in, or at the first `error` or `stop()` before that. It never rejects. */
  start(): Promise<void>;
  /** Ends any request at once. The cache is kept, and a later `start()` reports what has changed. */
  stop(): Promise<void>;
  list(): T[];
  /** The cached object of this name. */
  get(ref: { namespace?: string | undefined; name: string }): T | undefined;
}

const selectorSchema = z.optional(textSchema(/^\P{Cs}*$/u, "must be text like 'name=value'"));
const argumentsSchema = z.object({ client: clientSchema, resource: resourceSchema });
const optionsSchema = z.strictObject({
  namespace: z.optional(
    textSchema(NAMESPACE_NAME, "must be a namespace's name; leave it out to watch them all"),
  ),
  labelSelector: selectorSchema,
  fieldSelector: selectorSchema,
  metadataOnly: z._default(z.boolean(), false),
  managedFields: z._default(z.boolean(), false),
  idleTimeoutMs: z._default(timerSchema, IDLE_TIMEOUT_MS),
});

/**
 * Cannot be called. TypeScript puts off a generic call that may return a function until it has seen the
 * arguments beside it, so with this the next signature's `T` is inferred from `reconcileLoop`'s reconcile.
 */
// eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- It must be generic.
export function watch<T>(client: never, resource: never, options: never, unused: never): () => T;
/**
 * An informer for `reconcileLoop`, on the client's own connections and login. It needs the verbs `list` and
 * `watch`. Nothing is sent until it is started, which the loop does.
 *
 * @example
 * reconcileLoop(watch<Bucket>(client, { apiVersion: 'example.com/v1', kind: 'Bucket' }), reconcile);
 */
export function watch<T extends KubeObject = KubeObject>(
  client: KubeClient,
  resource: Resource,
  options?: WatchOptions,
): Watch<T>;
export function watch<T>(
  client: KubeClient,
  resource: Resource,
  options: WatchOptions = {},
): Watch<T> | (() => T) {
  const given = parseOptions(argumentsSchema, { client, resource }, 'watch');
  const settings = parseOptions(optionsSchema, options, 'watch');
  return new Informer<T>({ api: apiOf(client), resource: given.resource, ...settings });
}

type Listener = (value: never) => unknown;

class Informer<T> implements Watch<T> {
  private readonly listeners = new Map<string, Set<Listener>>(
    ['add', 'update', 'delete', 'error'].map((event) => [event, new Set()]),
  );
  private readonly syncListeners = new Set<() => void>();
  private readonly witnessed = new WeakSet<object>();
  private readonly cache: WatchCache;
  private running: { stopping: AbortController; started: Promise<void>; ended: Promise<void> } | undefined;
  private synced = false;

  readonly [WATCH_HOOKS]: WatchHooks = {
    witnessed: (object) => this.witnessed.has(object as object),
    onSynced: (listener) => {
      this.syncListeners.add(listener);
      if (this.synced) listener();
      return () => this.syncListeners.delete(listener);
    },
  };

  constructor(private readonly target: WatchTarget) {
    // A selector's watch also says DELETED of an object that has only stopped matching.
    const seesAll = !target.labelSelector && !target.fieldSelector && !target.metadataOnly;
    this.cache = new WatchCache(target, (event, object, fromServer) => {
      if (fromServer && seesAll) this.witnessed.add(object);
      this.emit(event, object);
    });
  }

  on(event: string, listener: Listener): void {
    const listeners = this.listeners.get(event);
    if (!listeners || typeof listener !== 'function') {
      const fix = "Pass 'add', 'update', 'delete' or 'error', and a function";
      throw new Fault(
        'INVALID_OPTION',
        `watch: cannot listen to ${quote(event)} with ${quote(listener)}. ${fix}.`,
      );
    }
    listeners.add(listener);
  }

  off(event: string, listener: Listener): void {
    this.listeners.get(event)?.delete(listener);
  }

  start(): Promise<void> {
    if (this.running) return this.running.started;
    const stopping = new AbortController();
    let settle!: () => void;
    const started = new Promise<void>((resolve) => (settle = resolve));
    const listeners = {
      synced: () => {
        if (stopping.signal.aborted) return;
        this.synced = true;
        for (const listener of this.syncListeners) notify(listener);
        settle();
      },
      failed: (fault: Fault) => {
        this.report(fault);
        settle();
      },
    };
    const ended = new WatchSession(this.target, this.cache, listeners, stopping.signal).run().then(settle);
    this.running = { stopping, started, ended };
    return started;
  }

  async stop(): Promise<void> {
    const { running } = this;
    this.running = undefined;
    this.synced = false;
    running?.stopping.abort();
    await running?.ended;
  }

  list(): T[] {
    return this.cache.list() as T[];
  }

  get(ref: ObjectName): T | undefined {
    return this.cache.get(ref) as T | undefined;
  }

  private emit(event: ObjectEvent, object: KubeObject): void {
    for (const listener of this.listeners.get(event) ?? []) {
      try {
        const result = listener(object as never);
        if (result instanceof Promise) result.catch((err: unknown) => this.report(err));
      } catch (err) {
        this.report(err);
      }
    }
  }

  private report(err: unknown): void {
    const listeners = this.listeners.get('error');
    for (const listener of listeners ?? []) notify(() => listener(err as never));
    if (listeners?.size) return;
    console.error(`kube-finalizers: ${isFault(err) ? err.message : publicText(messageOf(err))}`);
  }
}
