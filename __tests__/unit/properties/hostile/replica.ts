// One operator process with a hostile reconcile. Its registries, pool and perhaps its watch outlive its terms.
import { AsyncLocalStorage } from 'node:async_hooks';
import { createFinalizers, reconcileLoop, watch, withFinalizers } from 'kube-finalizers';
import { batcher, pool } from '../../../support/routes';
import { RESOURCE } from '../simulation/world';
import { queueOfNames } from './queue-of-names';

const BATCH_MS = 100;
const tracing = new AsyncLocalStorage();

export class Replica {
  /** Each has its `keys` and its `finalizers`. */
  readonly registries;
  /** The `<uid> <key>` pairs that a gauge would show as pending. */
  readonly gauge = new Set();
  /** The latest: { signal, loop, informer, startedAt, ready, stopping, done }. */
  term;
  private readonly route;
  private readonly requeues = new Map();
  private turn = 0;

  constructor(
    readonly id: number,
    private readonly stage,
  ) {
    const { route } = stage.scenario.reconcile;
    const routes = {
      direct: (task) => task(),
      'pool of 1': pool(1),
      'pool of 3': pool(3),
      batcher: batcher(() => stage.sleep(BATCH_MS)),
    };
    this.route = routes[route];
    this.registries = [0, 1]
      .map((number) => stage.keys.filter(({ registry }) => registry === number))
      .filter((keys) => keys.length > 0)
      .map((keys) => ({ keys, finalizers: this.register(keys) }));
  }

  get leads() {
    return this.term !== undefined && !this.term.signal.aborted;
  }

  lead() {
    const { stage } = this;
    const { reusesWatch, concurrency } = stage.scenario;
    if (reusesWatch && this.term) stage.reached.add('a reused watch');
    const informer = (reusesWatch && this.term?.informer) || watch(stage.cluster.client, RESOURCE);
    const controller = new AbortController();
    const { signal } = controller;
    const term = (this.term = { controller, signal, informer, startedAt: stage.now, reconciling: new Set() });
    term.copies = new Map();
    term.goneBefore = new Set(stage.lives.filter(({ gone }) => gone).map(({ uid }) => uid));
    stage.log(`replica ${this.id} leads`);
    const onError = (err, object) => stage.noteError(err, object);
    if (stage.scenario.reconcile.nested) term.wrapper = this.nest(term);
    const reconcile = (object) => this.watched(object, term);
    // The queue's workers must not inherit the span of whichever reconcile made an event.
    const ownLoop = (...args) => queueOfNames(args[0], (object) => tracing.exit(reconcile, object), args[2]);
    term.loop = (stage.ownLoop ? ownLoop : reconcileLoop)(informer, reconcile, {
      signal,
      concurrency,
      onError,
    });
    term.sawGo = new Set();
    const sawGo = ({ metadata }) => term.stopping || term.sawGo.add(metadata.uid);
    informer.on('delete', sawGo);
    term.loop.ready.then(
      () => (term.ready = true),
      () => undefined,
    );
    // As `whileLeader` does once its `run` has ended.
    term.ended = term.loop.done.then(() => {
      controller.abort();
      informer.off('delete', sawGo);
      for (const timer of this.requeues.values()) clearTimeout(timer);
      term.done = true;
    });
  }

  resign(how) {
    this.stage.log(`replica ${this.id} ends its term by ${how}`);
    this.term.stopping = true;
    if (how === 'abort') this.term.controller.abort();
    else void this.term.loop.stop();
  }

  private register(keys) {
    const { stage } = this;
    const observe = (event) => {
      const id = `${event.object.uid} ${event.key}`;
      if (event.type === 'pending') this.gauge.add(id);
      if (event.type === 'cleared' || event.type === 'skipped') this.gauge.delete(id);
      if (event.type === 'skipped') stage.noteSkipped(event, this);
    };
    const finalizers = createFinalizers({
      client: stage.cluster.client,
      observe,
      ...(stage.ownLoop && { onError: (err, object) => stage.noteError(err, object) }),
    });
    for (const key of keys) {
      const { concurrency, catchUp, timeoutMs, after } = key;
      const handler = (object, context) => stage.handle(this, key, object, context);
      finalizers.register(key.key, handler, { concurrency, catchUp, timeoutMs, after });
    }
    return finalizers;
  }

  private async watched(object, term) {
    const { stage } = this;
    const { name, uid } = object.metadata;
    const { concurrency = Infinity } = stage.scenario;
    if (stage.isHot()) await new Promise(() => undefined);
    stage.log(`${name} is reconciled by replica ${this.id}`);
    stage.check(!term.goneBefore.has(uid), 'an object that went before a term is not reconciled in it', name);
    stage.check(!term.reconciling.has(name), 'one object has one reconcile at a time', name);
    stage.check(term.reconciling.size < concurrency, "the loop's concurrency is never exceeded");
    stage.check(!tracing.getStore(), "a reconcile starts outside every other reconcile's span", name);
    term.reconciling.add(name);
    term.copies.set(uid, object);
    try {
      return await tracing.run(name, () => this.reconcile(object, term));
    } finally {
      term.reconciling.delete(name);
    }
  }

  private async reconcile(object, term) {
    const { ending } = this.stage.scenario.reconcile;
    const calls = this.stage.busy(this.finalize(object, term));
    if (!this.stage.awaits) return void calls.then((results) => this.requeue(object.metadata, results, term));
    const results = await calls;
    const err = results.find((result) => result.err)?.err;
    if (err && ending === 'throws the error') throw err;
    if (ending === 'drops the result' || soonest(results) === Infinity) return undefined;
    return { requeueAfterMs: soonest(results), err };
  }

  private async finalize(object, term) {
    const { stage } = this;
    const { beforeMs, afterMs, chained } = stage.scenario.reconcile;
    const turn = this.turn++;
    const results = [];
    // Unless the reconcile is awaited, nothing keeps the deletion from overtaking a provision that waits.
    const provisionsAtOnce = !stage.awaits;
    const provision = ({ keys }, { proceed }) =>
      proceed && !term.signal.aborted && stage.provision(object, keys, term);
    await stage.sleep(beforeMs[turn % beforeMs.length]);
    if (term.wrapper) {
      const answer = await term.wrapper(object);
      await stage.sleep(afterMs[turn % afterMs.length]);
      return [answer ?? {}];
    }
    for (const registry of this.registries) {
      const copy = (chained && results.at(-1)?.object) || object;
      const result = await this.call(registry, copy, term);
      results.push(result);
      if (provisionsAtOnce) provision(registry, result);
    }
    await stage.sleep(afterMs[turn % afterMs.length]);
    if (!provisionsAtOnce) this.registries.forEach((registry, index) => provision(registry, results[index]));
    return results;
  }

  private async call({ finalizers }, copy, term) {
    const { stage } = this;
    const options = stage.ownLoop ? { signal: term.signal } : undefined;
    const result = await this.route(() => finalizers.finalize(copy, options));
    const { state, err, requeueAfterMs } = result;
    const { name } = copy.metadata;
    stage.log(`${name} is ${state} to replica ${this.id}: ${err?.code}, again in ${requeueAfterMs} ms`);
    stage.check(err?.code !== 'ABORTED' || term.signal.aborted, 'a call is aborted only by its term', name);
    return result;
  }

  /** Each registry is behind a decorator that shows nothing of it. */
  private nest(term) {
    const { stage } = this;
    const [applyMs] = stage.scenario.reconcile.afterMs;
    return this.registries.reduceRight((inner, registry) => {
      const apply = async (object) => {
        await stage.sleep(applyMs);
        if (!term.signal.aborted) stage.provision(object, registry.keys, term);
      };
      const finalize = (copy) => this.call(registry, copy, term);
      return withFinalizers({ finalize }, inner ? [apply, inner] : apply);
    }, undefined);
  }

  private requeue(metadata, results, term) {
    if (term.signal.aborted || soonest(results) === Infinity) return;
    clearTimeout(this.requeues.get(metadata.uid));
    const retry =
      this.stage.scenario.reconcile.ending === 'calls again later'
        ? () => this.reconcile(term.copies.get(metadata.uid), term)
        : () => term.loop.enqueue(metadata);
    this.requeues.set(metadata.uid, setTimeout(retry, soonest(results)));
  }
}

const soonest = (results) => Math.min(...results.map(({ requeueAfterMs }) => requeueAfterMs ?? Infinity));
