// Whether memory stops growing: the heap after 130,000 lifecycles against the heap after 80,000.
import { reconcileLoop } from 'kube-finalizers';
import { prometheusObserver } from 'kube-finalizers/prometheus';
import { fakeCluster } from 'kube-finalizers/testing';
import { Registry } from 'prom-client';
import { WIDGET } from '../support/admin';
import { finalizeTo, registryOf } from './registry';

const EVENT = { apiVersion: 'v1', kind: 'Event' };
// The delay is long, or the registry would find out within half a minute that these objects have gone.
const fails = (_object, { attempt }) => ({ err: `request ${attempt} failed`, requeueAfterMs: 3_600_000 });

async function heapMb() {
  await new Promise(setImmediate);
  globalThis.gc();
  return process.memoryUsage().heapUsed / 2 ** 20;
}

/** `start(cluster, finalizers)` gives the function that takes one new object through its life. */
async function growth(name, handler, start, heldAtMost?) {
  const cluster = fakeCluster();
  const finalizers = registryOf(cluster.client, {
    handler,
    onError() {},
    observe: prometheusObserver({ registry: new Registry() }),
  });
  const { live, stop } = start(cluster, finalizers);
  const heaps = [await heapMb()];
  for (let life = 1; life <= 130_000; life++) {
    await live(cluster.create({ ...WIDGET, metadata: { namespace: 'n', name: `w${life}` } }));
    if (life % 1000 !== 0) continue;
    await new Promise(setImmediate);
    // What the cluster stores is not the operator's memory.
    cluster.list(EVENT).forEach(cluster.delete);
    if (life === 80_000 || life === 130_000) heaps.push(await heapMb());
  }
  await stop?.();
  if (cluster.list(WIDGET).length > 0) throw new Error('objects were left');
  return [
    { name: `${name}: MB more than after 80,000`, value: heaps[2] - heaps[1], atMost: 10 },
    { name: `${name}: MB held in all`, value: heaps[2] - heaps[0], atMost: heldAtMost },
  ];
}

const forceAway = (cluster, { metadata: { namespace, name } }) =>
  cluster.update({ ...WIDGET, metadata: { namespace, name } });

function direct(cluster, finalizers) {
  return {
    async live(object) {
      await finalizeTo('live', finalizers, object);
      cluster.delete(object);
      if ((await finalizers.finalize(cluster.get(object))).err) forceAway(cluster, object);
    },
  };
}

function looped(cluster, finalizers) {
  let gone;
  async function reconcile(object) {
    const result = await finalizers.finalize(object);
    if (result.proceed) cluster.delete(object);
    if (result.err) forceAway(cluster, object);
    return result;
  }
  const { stop } = reconcileLoop(cluster.informer(WIDGET), reconcile, { onGone: () => gone(), onError() {} });
  return { live: () => new Promise((resolve) => (gone = resolve)), stop };
}

export async function run() {
  return [
    ...(await growth('clean deletions', undefined, direct)),
    // Nobody tells this registry that its objects have gone, so it ends up remembering 50,000.
    ...(await growth('vanishing while failing', fails, direct, 130)),
    ...(await growth('vanishing while failing, under the loop', fails, looped)),
  ];
}
