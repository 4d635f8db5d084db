import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createFinalizers } from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { A, done } from '../../behaviour/world';
import { until } from '../../support/until';

test('remembers 50,000 objects, and of more that are visited in turn forgets only the surplus', async () => {
  const cleared = [];
  let runs = 0;
  const finalizers = createFinalizers({
    observe: ({ type, object }) => type === 'cleared' && cleared.push(object.uid),
  });
  finalizers.register(A, () => (runs++, { requeueAfterMs: 3_600_000 }));
  const { metadata } = terminating({ metadata: { name: 'n' } }, [A]);
  /** A handler that is not due runs again only if its object has been forgotten. */
  async function runsFor(from, to) {
    runs = 0;
    for (let index = from; index < to; index++)
      await finalizers.finalize({ metadata: { ...metadata, uid: `u${index}` } });
    return runs;
  }

  await runsFor(0, 50_000);
  expect(cleared).toEqual([]);
  await runsFor(50_000, 51_000);
  expect(cleared).toEqual(Array.from({ length: 1000 }, (_, index) => `u${index}`));
  // If each that came back pushed out the next, all of these would run.
  expect(await runsFor(0, 3000)).toBe(1000);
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
    const finalizers = createFinalizers({ client: cluster.client, onError: done });
    finalizers.register(A, handler);
    const metadata = { namespace: 'n', name: 'w', finalizers: [A] };
    const stored = cluster.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    cluster.delete(stored);
    refusals.forEach(cluster.inject);
    const held = await finalizers.finalize(cluster.get(stored)).then(({ object, err }) => {
      expect(err).toBeDefined();
      return new WeakRef(object);
    });
    // One collection may come while a job or a compiler task still holds the object.
    await until(() => (gc(), !held.deref()), 10_000);
    expect((await finalizers.finalize(stored)).state).toBe('finalizing');
  });
});
