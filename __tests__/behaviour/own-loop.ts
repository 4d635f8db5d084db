// A reconcile of the user's own, with no option set. On the real server, the informer is client-node's.
import { setTimeout as delay } from 'node:timers/promises';
import { withFinalizer } from 'kube-finalizers';
import { prometheusObserver } from 'kube-finalizers/prometheus';
import { Registry } from 'prom-client';
import { ownLoop } from '../support/own-loop';
import { gate, until } from '../support/until';
import { A, B, done, stopClocks, throws, waits } from './world';

export function ownReconcile(world) {
  let loop, printed;
  beforeEach(() => {
    printed = [];
    jest.spyOn(console, 'error').mockImplementation((text) => printed.push(text));
  });
  afterEach(async () => {
    await loop?.stop();
    jest.useRealTimers();
  });
  const registry = (keys, options?) =>
    world.registry(keys, { paced: undefined, onError: undefined, ...options });
  const terminating = async (name) => world.delete(await world.create({ name, finalizers: [A] }));

  test.each([
    ['`after` has a typo', { after: [B] }, `${A} comes \`after\` ${B}, which is not registered`],
    ['it may not patch', {}, 'Grant the verb "patch" on "widgets"'],
  ])(
    'provisions nothing, and prints one error that names the cause, if %s',
    async (_name, options, cause) => {
      if (!options.after) world.on('patch', { answer: 403 });
      for (const name of 'abc') await world.create({ name });
      const [{ finalize }, results] = [registry({ [A]: [done, options] }), []];
      loop = ownLoop(world.informer(), async (object) => {
        results.push(await finalize(object));
        return { requeueAfterMs: 10 };
      });
      await until(() => results.length >= 9);
      expect({ proceeded: results.some(({ proceed }) => proceed), printed }).toEqual({
        proceeded: false,
        printed: [expect.stringContaining(cause)],
      });
    },
  );

  test('does not run a failed handler before its backoff ends, however often the status changes', async () => {
    stopClocks();
    const [object, handler] = [await world.terminating([A]), jest.fn(throws)];
    const { finalize } = registry({ [A]: handler });
    let seen;
    loop = ownLoop(world.informer(), (copy) => finalize(copy).finally(() => (seen = copy.status?.count)));
    for (let count = 1; count <= 20; count++) {
      await world.setStatus(object, { count });
      await until(() => seen === count);
    }
    expect({ runs: handler.mock.calls.length, printed }).toEqual({
      runs: 1,
      printed: [expect.stringMatching(`widget: ${A}: Error: boom$`)],
    });
  });

  test('clears its gauges when a pending key is forced away, though the queue skips objects that are gone', async () => {
    jest.useFakeTimers({ advanceTimers: true, doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
    const [object, metrics] = [await world.terminating([A]), new Registry()];
    const pendingObjects = async () =>
      (await metrics.getSingleMetric('kube_finalizers_pending_objects').get()).values.reduce(
        (sum, { value }) => sum + value,
        0,
      );
    const informer = world.informer();
    const gone = gate();
    informer.on('delete', () => gone.open());
    const { finalize } = registry({ [A]: waits }, { observe: prometheusObserver({ registry: metrics }) });
    let [busy, version] = [false, undefined];
    loop = ownLoop(informer, async (copy) => {
      busy = true;
      return finalize(copy).finally(() => ([busy, version] = [false, copy.metadata.resourceVersion]));
    });
    await until(() => world.annotation(object, A));
    await until(async () => (await world.get(object)).metadata.resourceVersion === version && !busy);
    await world.destroy(object);
    await gone;
    expect(await pendingObjects()).toBe(1);
    jest.advanceTimersByTime(26_000);
    await until(async () => (await pendingObjects()) === 0);
  });

  test("needs only a few calls for each of 80 objects that share a key's two slots", async () => {
    await Promise.all(Array.from({ length: 80 }, (_, index) => terminating(`w${index}`)));
    const { finalize } = registry({ [A]: [() => delay(10), { concurrency: 2 }] });
    let finished = 0;
    loop = ownLoop(world.informer(), async (object) => {
      const result = await finalize(object);
      finished += result.removed.length;
      return result;
    });
    await until(() => finished === 80);
    expect(loop.calls).toBeLessThan(3 * 80);
  });

  test("has a wrapper's cleanup wait for its `apply`, when it is called on each event", async () => {
    const [applying, applied, deleted, log] = [gate(), gate(), gate(), []];
    const wrapper = withFinalizer({
      client: world.client,
      key: A,
      apply: async () => (applying.open(), await applied, void log.push('applied')),
      cleanup: () => void log.push('cleaned'),
    });
    const [object, informer] = [await world.create({ finalizers: [A] }), world.informer()];
    loop = informer;
    informer.on('add', wrapper);
    informer.on('update', (copy) => (void wrapper(copy), deleted.open()));
    await informer.start();
    await applying;
    await world.delete(object);
    await deleted;
    // This takes as long as the cleanup would, if it had not waited.
    await world.get(object);
    expect(world.calls()).toEqual([]);
    applied.open();
    await until(async () => !(await world.get(object)));
    expect(log).toEqual(['applied', 'cleaned']);
  });
}
