// Reconciles as people write them, on a real server. Their edge cases are in unit/controller.
import { setTimeout as delay } from 'node:timers/promises';
import { reconcileLoop, watch, withFinalizers } from 'kube-finalizers';
import { terminating } from 'kube-finalizers/testing';
import { realWorld } from '../behaviour/real-world';
import { A, B, done, skipAhead, useWorld, waits } from '../behaviour/world';
import { GROUP, WIDGET } from '../support/admin';
import { backUp } from '../support/etcd';
import { afterTest, describeReal, kubeconfigPath, realClient } from '../support/real';
import { pool } from '../support/routes';
import { until } from '../support/until';

describeReal('the loop and the registry', () => {
  const world = useWorld(realWorld);

  function start({ metadata: { namespace } }, reconcile, { metadataOnly = false, ...options } = {}) {
    const informer = watch(realClient(), WIDGET, { namespace, metadataOnly });
    const loop = reconcileLoop(informer, reconcile, { onError: done, ...options });
    afterTest(() => loop.stop());
    return loop;
  }
  const deleted = (names) =>
    Promise.all(
      [...names].map(async (name) =>
        world.delete(await world.create({ name, finalizers: [A] }, { spec: 1 })),
      ),
    );

  test('finish every object behind one slot, when the reconcile waits before `finalize`', async () => {
    const objects = await deleted('abc');
    const handler = jest.fn(() => delay(50));
    const { finalize } = world.registry({ [A]: [handler, { concurrency: 1 }] });
    start(objects[0], (object) => delay(600).then(() => finalize(object)));
    for (const object of objects) await until(async () => !(await world.get(object)));
    expect(handler).toHaveBeenCalledTimes(3);
  });

  test("keep a failed key's delay at no read, through a pool and with `metadataOnly`", async () => {
    const objects = await deleted('ab');
    const [handler, route, seen] = [
      jest.fn(() => ({ err: 'no', requeueAfterMs: 600_000 })),
      pool(1),
      new Set(),
    ];
    const { finalize } = world.registry({ [A]: handler });
    const reconcile = (object) =>
      route(() => finalize(object)).finally(() => seen.add(object.metadata.resourceVersion));
    start(objects[0], reconcile, { metadataOnly: true });
    for (const object of objects) await until(() => world.annotation(object, A));
    for (let count = 0; count < 5; count++) {
      const changed = await Promise.all(objects.map((object) => world.setStatus(object, { count })));
      await until(() => changed.every(({ metadata }) => seen.has(metadata.resourceVersion)));
    }
    expect({ runs: handler.mock.calls.length, reads: world.count('get') }).toEqual({ runs: 2, reads: 2 });
  });

  test('back off from a controller that strips our key, say so, and add the key when that ends', async () => {
    const object = await world.create();
    const onError = jest.fn();
    const strip = (copy) =>
      copy.metadata.finalizers && world.edit(copy, { metadata: { finalizers: null } }).then(done);
    const rival = start(object, strip);
    start(object, withFinalizers(world.registry({ [A]: done }, { onError }), done));
    await until(() => onError.mock.calls.length > 0);
    await rival.stop();
    await until(async () => (await world.keys(object)).includes(A));
    expect(onError.mock.calls.map(([{ message }]) => message)).toEqual([
      expect.stringContaining(`Someone keeps removing ${A}`),
    ]);
  });

  test('clear a waiting key when the loop is aborted, and do not report it once another replica has finished', async () => {
    const [object] = await deleted('a');
    const [term, told] = [new AbortController(), []];
    const { finalize } = world.registry({ [A]: waits }, { observe: ({ type }) => told.push(type) });
    const loop = start(object, finalize, { signal: term.signal });
    await until(() => told.includes('pending'));
    term.abort();
    await loop.done;
    await world.registry({ [A]: done }).finalize(object);
    expect({ state: (await finalize(object)).state, last: told.at(-1) }).toEqual({
      state: 'gone',
      last: 'cleared',
    });
    expect(told).not.toContain('skipped');
  });

  test('destroy nothing while `pause` answers, and finish when its label goes', async () => {
    const object = await world.create({ labels: { protected: 'yes' } });
    const handler = jest.fn();
    const pause = ({ metadata }) =>
      metadata.labels?.protected ? { message: 'protected', requeueAfterMs: 600_000 } : undefined;
    start(object, withFinalizers(world.registry({ [A]: handler }, { pause }), done));
    await until(async () => (await world.keys(object)).includes(A));
    await world.delete(object);
    await until(async () => (await world.annotation(object, A)) === 'blocked: protected');
    expect(handler).not.toHaveBeenCalled();
    await world.edit(object, { metadata: { labels: null } });
    await until(async () => !(await world.get(object)));
    expect(handler).toHaveBeenCalledTimes(1);
  });

  test('serve an object that comes back from a backup of etcd, and clean up after it again', async () => {
    const object = await world.create({ finalizers: [A] });
    const { namespace, name } = object.metadata;
    const restore = await backUp(kubeconfigPath, `/registry/${GROUP}/widgets/${namespace}/${name}`);
    const [handler, apply, onGone] = [jest.fn(), jest.fn(), jest.fn()];
    start(object, withFinalizers(world.registry({ [A]: handler }), apply), { onGone });
    for (const life of [1, 2]) {
      if (life === 2) await restore();
      await until(() => apply.mock.calls.length === life);
      await world.delete(object);
      await until(() => onGone.mock.calls.length === life);
    }
    const uids = handler.mock.calls.map(([{ metadata }]) => metadata.uid);
    expect(uids).toEqual([object.metadata.uid, object.metadata.uid]);
  });

  // To the registry, a restore of etcd is this: it has seen the deletion, and the server has the object live.
  test.each([
    ['has a newer version', (object) => world.edit(object, { spec: 2 })],
    ['has an older version, but comes later', async (object) => (skipAhead(6000), object)],
  ])('serve an object that is live again and %s', async (_name, restore) => {
    const object = await world.create();
    const { finalize } = world.registry({ [A]: done });
    await finalize(terminating(object));
    expect({ proceed: (await finalize(object)).proceed, requests: world.calls() }).toEqual({
      proceed: false,
      requests: [],
    });
    expect(await finalize(await restore(object))).toMatchObject({ proceed: true, added: [A] });
  });

  test('serve it inside nested wrappers too, and still refuse a copy that is only stale', async () => {
    const apply = jest.fn();
    const wrapper = withFinalizers(
      world.registry({ [A]: done }),
      withFinalizers(world.registry({ [B]: waits }), apply),
    );
    const [stale, restored] = await Promise.all(
      ['a', 'b'].map((name) => world.create({ name, finalizers: [A, B] })),
    );
    await wrapper(await world.delete(stale));
    const heal = world.on('get', { answer: 403 });
    await wrapper(terminating(restored));
    heal();
    skipAhead(6000);
    for (const object of [stale, restored]) await wrapper(object);
    expect(apply.mock.calls.map(([{ metadata }]) => metadata.name)).toEqual(['b']);
  });
});
