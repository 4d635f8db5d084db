import { setTimeout as delay } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { RegistryMemory } from '../../../lib/registry/pacing/registry-memory';
import { A, waits } from '../../behaviour/world';

test('remembers 50,000 objects, then forgets the oldest and tells observers', async () => {
  const cleared = [];
  const finalizers = createFinalizers({
    observe: ({ type, object }) => type === 'cleared' && cleared.push(object.uid),
  });
  finalizers.register(A, waits);
  const live = (index) => ({ metadata: { name: 'n', uid: `u${index}`, finalizers: [A] } });
  for (let index = 0; index < 50_000; index++) await finalizers.finalize(terminating(live(index)));
  expect([(await finalizers.finalize(live(0))).proceed, cleared]).toEqual([false, []]);

  await finalizers.finalize(terminating(live(1)));
  await finalizers.finalize(terminating(live(50_000)));
  expect([
    (await finalizers.finalize(live(0))).proceed,
    (await finalizers.finalize(live(1))).proceed,
  ]).toEqual([true, false]);
  expect([cleared.length, cleared[0], cleared[1]]).toEqual([500, 'u0', 'u2']);
});

describe('a remembered failure does not keep the object in memory', () => {
  setFlagsFromString('--expose-gc');
  const gc = runInNewContext('gc');
  const throws = (make) => () => {
    throw make();
  };

  test.each([
    ['a returned error', () => ({ err: 'no' })],
    ['a thrown error', throws(() => new Error('no'))],
    ['a wrapped error', throws(() => new Error('no', { cause: new Error('inner') }))],
    ['several errors', throws(() => new AggregateError([new Error('one'), new Error('two')]))],
    ['an invalid answer', () => 7],
    ['a refused write', () => undefined, { verb: 'update', answer: 403 }],
  ])('%s', async (_, handler, ...refusals) => {
    const cluster = fakeCluster();
    const finalizers = createFinalizers({ client: cluster.client });
    finalizers.register(A, handler);
    const metadata = { namespace: 'n', name: 'w', finalizers: [A] };
    const stored = cluster.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    cluster.delete(stored);
    refusals.forEach(cluster.inject);
    const held = await finalizers.finalize(cluster.get(stored)).then(({ object, err }) => {
      expect(err).toBeDefined();
      return new WeakRef(object);
    });
    await delay(1);
    gc();
    expect(held.deref()).toBeUndefined();
    expect((await finalizers.finalize(stored)).state).toBe('finalizing');
  });
});

test('a stale copy does not make a finished object pending again', async () => {
  const [cluster, told] = [fakeCluster(), []];
  const finalizers = createFinalizers({ client: cluster.client, observe: ({ type }) => told.push(type) });
  finalizers.register(A, () => undefined);
  const stored = cluster.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'n', name: 'w', finalizers: [A] },
  });
  cluster.delete(stored);
  const stale = cluster.get(stored);
  await finalizers.finalize(stale);
  cluster.inject({ verb: 'get', answer: 403, times: 1 });
  await finalizers.finalize(stale);
  expect({ state: (await finalizers.finalize(stale)).state, told }).toEqual({
    state: 'gone',
    told: ['handled'],
  });
});

test('forgets only the surplus when more objects than fit are visited in turn', () => {
  const memory = new RegistryMemory({ emit() {} });
  const visitAll = () =>
    Array.from({ length: 51_000 }, (_, index) => {
      const [uid, remembered] = [`u${index}`, memory.find(`u${index}`)];
      memory.remember(memory.recall(uid, { uid }), { state: 'live', requeue: true });
      return remembered;
    }).filter((remembered) => !remembered).length;
  expect([visitAll(), visitAll(), visitAll()]).toEqual([51_000, 1000, 1000]);
});
