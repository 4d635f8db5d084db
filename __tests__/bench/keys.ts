// One key must not harm another: a key that hangs, and one that fails, on 2,000 objects under the loop.
import { setTimeout as delay } from 'node:timers/promises';
import { connect, reconcileLoop, watch } from 'kube-finalizers';
import { WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { gate } from '../support/until';
import { inParallel, median, time } from './measure';
import { KEYS, registryOf } from './registry';

export const needsCluster = true;

const COUNT = 2000;
const FAILING_MS = 45_000;
const [BAD, HEALTHY] = KEYS;

const hangs = (_object, { signal }) =>
  new Promise((_resolve, reject) => signal.addEventListener('abort', reject));

async function terminatingObjects(admin, finalizers) {
  const namespace = await admin.namespace();
  await inParallel(Array.from({ length: COUNT }), 16, async (_, index) =>
    admin.delete(await admin.create({ ...WIDGET, metadata: { namespace, name: `w${index}`, finalizers } })),
  );
  return namespace;
}

/** Runs `measure` beside a loop with default options. It gets each result's listener to replace. */
async function underLoop(kubeconfig, namespace, handler, keys, measure) {
  const client = connect(loadKubeConfig(kubeconfig));
  const finalizers = registryOf(client, { keys, handler });
  const controller = new AbortController();
  const listener = { result: undefined };
  const reconcile = async (object) => {
    const result = await finalizers.finalize(object);
    listener.result?.(result);
    return result;
  };
  const loop = reconcileLoop(watch(client, WIDGET, { namespace }), reconcile, {
    signal: controller.signal,
    onError() {},
  });
  try {
    return await measure(listener, loop);
  } finally {
    controller.abort();
    await loop.done;
    client.close();
  }
}

/** The time from the start of a create until the loop has stored the object's keys. */
async function timeToKeys(admin, namespace, listener, name) {
  const added = gate();
  listener.result = (result) => result.added.length > 0 && added.open();
  return time(() => Promise.all([admin.create({ ...WIDGET, metadata: { namespace, name } }), added]));
}

/** How long the healthy key takes to go from all, and the longest wait of a new object meanwhile and afterwards. */
async function release(admin, badHangs) {
  // The bad key keeps the objects in both runs, registered or not, so each removal costs the server the same.
  const namespace = await terminatingObjects(admin, [BAD, HEALTHY]);
  const handler = (object, context) => (context.key === BAD ? hangs(object, context) : undefined);
  const observer = connect(loadKubeConfig(admin.kubeconfig()));
  const seen = watch(observer, WIDGET, { namespace, metadataOnly: true });
  const [released, all] = [new Set(), gate()];
  seen.on('update', ({ metadata }) => {
    if (metadata.deletionTimestamp && !metadata.finalizers.includes(HEALTHY)) released.add(metadata.name);
    if (released.size === COUNT) all.open();
  });
  await seen.start();
  const figures = await underLoop(
    admin.kubeconfig(),
    namespace,
    handler,
    badHangs ? [BAD, HEALTHY] : [HEALTHY],
    async (listener, loop) => {
      const releasing = time(() => all);
      await loop.ready;
      const during = await timeToKeys(admin, namespace, listener, 'during');
      const releaseMs = await releasing;
      const after = [];
      for (let index = 0; index < 9; index++)
        after.push(await timeToKeys(admin, namespace, listener, `after${index}`));
      return { releaseMs, idleMs: median(after), worstMs: Math.max(during, ...after) };
    },
  );
  await seen.stop();
  observer.close();
  return figures;
}

async function failing(admin) {
  const namespace = await terminatingObjects(admin, [BAD]);
  const proxy = await startProxy(admin);
  const starts = new Map();
  let [early, retries, warm] = [0, 0, undefined];
  function handler({ metadata }, { attempt }) {
    const now = performance.now();
    // Node's timers, and so the schedule, allow a few milliseconds.
    if (attempt > 1 && now - starts.get(metadata.uid) < 500 * 2 ** (attempt - 2) - 5) early++;
    starts.set(metadata.uid, now);
    if (attempt > 1) retries++;
    throw new Error('the provider is down');
  }
  await underLoop(
    admin.kubeconfig({ cluster: proxy.cluster }),
    namespace,
    handler,
    [BAD],
    async (_listener, loop) => {
      await delay(FAILING_MS);
      await loop.stop();
      warm = proxy.requests;
    },
  );
  await proxy.close();
  const onObjects = warm.filter(({ path }) => path.includes('/widgets/')).length;
  const events = warm.filter(({ path }) => path.includes('/events')).length;
  if (starts.size < COUNT || retries < COUNT) throw new Error('Too few retries to measure');
  // A first failure costs a read and an annotation.
  return { early, retries, perRetry: (onObjects - 2 * COUNT) / retries, events };
}

export async function run({ admin }) {
  const [alone, beside] = [await release(admin, false), await release(admin, true)];
  const { early, retries, perRetry, events } = await failing(admin);
  return [
    {
      name: 'time for a healthy key beside a hanging one, against alone',
      value: beside.releaseMs / alone.releaseMs,
      atMost: 3,
    },
    { name: 'ms for a new object to get its keys on an idle loop', value: Math.round(alone.idleMs) },
    {
      name: 'the same beside the hanging key, at worst',
      value: Math.round(beside.worstMs),
      atMost: Math.round(Math.max(1000, 10 * alone.idleMs)),
    },
    { name: `runs ahead of the backoff, of ${retries} retries of a failing key`, value: early, atMost: 0 },
    { name: 'requests for a retry whose reason is unchanged', value: perRetry, atMost: 1.01 },
    { name: 'Events written, all for first failures', value: events },
  ];
}
