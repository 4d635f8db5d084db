// One process of the operator under test: its registries, watched by the judges, and its reconcile.
import { createFinalizers, reconcileLoop, withFinalizers } from 'kube-finalizers';
import { judgeApply, judgeResult } from './judge-call';
import { judgeWrite } from './judge-write';
import { calls, never, type Network } from './network';
import { rulesOf } from './policy';
import { RETIRED } from './scenario';
import { isDeleted, RESOURCE, type World } from './world';

export type Mode = 'attached' | 'detached' | 'nested' | 'loop';

export class Operator {
  dead = false;
  /** Every run of a handler in this process. */
  readonly runs = [];
  readonly catchesUp: boolean;
  readonly reconcile;
  readonly informer;
  private readonly loop;
  private aborter = new AbortController();

  constructor(
    private readonly world: World,
    private readonly scenario,
    private readonly mode: Mode,
    private readonly network: Network,
    private readonly handlers,
    readonly restarted: boolean,
  ) {
    this.catchesUp = restarted || !scenario.upgrades;
    this.reconcile = scenario.layers > 1 ? this.nest() : this.watched(0).finalize;
    if (mode !== 'loop') return;
    this.informer = world.cluster.informer(RESOURCE);
    this.loop = reconcileLoop(this.informer, this.reconcile, { onError: () => undefined });
  }

  abort() {
    this.aborter.abort();
    this.aborter = new AbortController();
  }

  crash() {
    this.dead = true;
    void this.loop?.stop();
  }

  /** Either way the order of cleanup is 2, 1, 0. */
  private nest() {
    const apply =
      (...layers) =>
      (object) =>
        judgeApply(this.world, this.scenario, layers, object);
    const wrap = (layer, ...steps) => withFinalizers(this.watched(layer), steps);
    if (this.scenario.siblings) return wrap(0, wrap(1, apply(0, 1)), apply(0), wrap(2, apply(0, 2)));
    return wrap(0, apply(0), wrap(1, wrap(2, apply(0, 1, 2))));
  }

  private registry(layer: number) {
    const { annotate, condition, events, lastKey, paced, retires } = this.scenario;
    const client = this.mode === 'detached' ? undefined : this.network.clientFor(this);
    const registry = createFinalizers({
      client,
      annotate,
      paced,
      onError: () => undefined,
      events,
      lastKey: client && lastKey,
      condition: condition ? `Cleanup${layer}` : undefined,
    });
    for (const rule of rulesOf(this.scenario, layer)) {
      const { id, key, names, after, afterExternal, unmatched, giveUpAfterMs, timeoutMs } = rule;
      const when = ({ spec }) => {
        if (spec[id] === 'throw') throw new Error('no verdict');
        return spec[id];
      };
      registry.register(key, this.handlers.get(key), {
        after,
        afterExternal: afterExternal && [afterExternal],
        formerly: names.slice(1),
        when: unmatched && when,
        unmatched,
        giveUpAfterMs,
        giveUpOn: giveUpAfterMs === undefined ? undefined : rule.giveUpOn,
        timeoutMs,
        catchUp: this.catchesUp && rule.catchUp,
      });
    }
    if (retires && layer === 0) registry.retire(RETIRED);
    return registry;
  }

  private watched(layer: number) {
    const { world, scenario } = this;
    const registry = this.registry(layer);
    const ended = new Set();
    let open = 0;
    const finalize = async (given, options = {}) => {
      if (this.dead) return never();
      const { uid, resourceVersion } = given.metadata;
      if (isDeleted(given)) ended.add(uid);
      const call = {
        ...{ process: this, layer, given, uid, detached: this.mode === 'detached' },
        ...{ startedAt: Date.now(), storedAtStart: world.current, knownEnded: ended.has(uid) },
        ...{ runs: new Map(), added: new Set(), removed: new Set() },
      };
      world.log(`registry ${layer} is called with v${resourceVersion}`);
      if (open++ > 0) world.reached.add('concurrent calls');
      const { signal } = this.aborter;
      const result = await calls
        .run(call, () => registry.finalize(given, { ...options, signal }))
        .catch(() => (world.demand(false, '`finalize` never rejects'), never()));
      open--;
      if (this.dead) return never();
      const { state, proceed, requeueAfterMs, err, object } = result;
      world.log(
        `registry ${layer} answers v${object.metadata.resourceVersion} ${JSON.stringify({ state, proceed, requeueAfterMs, err: err?.code })}`,
      );
      if (state !== 'live') ended.add(uid);
      judgeResult(world, scenario, call, result);
      if (call.detached && (result.updated || result.statusUpdated)) this.store(call, object);
      return result;
    };
    return { finalize };
  }

  /** A detached registry's caller: one update, which fails if the copy is out of date. */
  private store(call, object) {
    const { world } = this;
    const { rival, answer } = this.network.next();
    if (rival) world.rival(rival);
    const before = world.current;
    if (answer || before?.metadata.resourceVersion !== object.metadata.resourceVersion) return;
    world.cluster.update(object);
    if (world.record('update'))
      judgeWrite(world, this.scenario, { ...call, storing: object }, before, world.current);
  }
}
