import { setTimeout as delay } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';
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
    ['a refused write', () => undefined, { verb: 'patch', answer: 403 }],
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
