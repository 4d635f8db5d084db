// The shortest form of each story that has broken a property, since few seeds come upon them.
import { createFinalizers, withFinalizer } from 'kube-finalizers';
import { fakeCluster, terminating } from 'kube-finalizers/testing';

const [A, B] = ['ours.io/a', 'ours.io/b'];
const bucket = (finalizers: string[], spec = {}) => ({
  apiVersion: 'demo.example.com/v1',
  kind: 'Bucket',
  metadata: { name: 'photos', uid: 'u1', finalizers },
  spec,
});
const hang = () => new Promise<void>(() => undefined);
const done = () => undefined;
const whenSet = (name: string) =>
  ({ when: ({ spec }) => spec[name] === true, unmatched: 'cleanup' }) as const;

function setUp(finalizers: string[]) {
  const cluster = fakeCluster();
  const object = cluster.create(bucket(finalizers));
  const turnOn = (name: string) => cluster.update({ ...cluster.get(object), spec: { [name]: true } });
  return { cluster, client: cluster.client, object, turnOn };
}

test('a copy that a report brings back does not proceed without the key that it now needs', async () => {
  const { cluster, client, object, turnOn } = setUp([A]);
  const finalizers = createFinalizers({ client });
  finalizers.register(A, () => ({ requeue: true }), whenSet('a'));
  finalizers.register(B, done, whenSet('b'));
  cluster.inject({ verb: 'patch', times: 1, before: () => turnOn('b') });

  const result = await finalizers.finalize(object);
  expect(result.object).toMatchObject({ spec: { b: true } });
  expect(result.proceed).toBe(result.object.metadata.finalizers.includes(B));
});

test("`apply` does not get an inner wrapper's newer copy without the outer key that it now needs", async () => {
  const { client, object, turnOn } = setUp([]);
  const apply = jest.fn();
  const inner = withFinalizer({ client, key: B, cleanup: done, apply });
  const outer = withFinalizer({ client, key: A, cleanup: done, apply: inner, ...whenSet('a') });
  turnOn('a');

  await outer(object);
  const unprotected = apply.mock.calls.filter(
    ([copy]) => copy.spec.a && !copy.metadata.finalizers.includes(A),
  );
  expect(unprotected).toEqual([]);
});

test('an object that matches again does not proceed while its timed-out cleanup still runs', async () => {
  const { client, object, turnOn } = setUp([A]);
  const finalizers = createFinalizers({ client });
  finalizers.register(A, hang, { ...whenSet('a'), timeoutMs: 1 });

  await finalizers.finalize(object);
  expect(await finalizers.finalize(turnOn('a'))).toMatchObject({ proceed: false, requeue: true });
});

test('a detached handler that was given up is not started again while it still runs', async () => {
  const cleanup = jest.fn(hang);
  const finalizers = createFinalizers();
  finalizers.register(A, cleanup, { timeoutMs: 1, giveUpAfterMs: 0 });
  const warn = jest.spyOn(process, 'emitWarning').mockImplementation(done);
  const object = terminating(bucket([A]));

  await finalizers.finalize(object);
  // The caller's update failed, so the same copy comes again.
  await finalizers.finalize(object);
  warn.mockRestore();
  expect(cleanup).toHaveBeenCalledTimes(1);
});

test('a live cleanup that still runs is not started again when a wrapper finds the deletion', async () => {
  const { cluster, client, object } = setUp([A]);
  const cleanup = jest.fn((_, { setStatus }) => {
    setStatus({ phase: 'Emptying' });
    cluster.delete(object);
    return hang();
  });
  const inner = withFinalizer({ client, key: B, cleanup: done, apply: done });
  const outer = withFinalizer({ client, key: A, cleanup, apply: inner, ...whenSet('a'), timeoutMs: 1 });

  await outer(object);
  expect(cleanup).toHaveBeenCalledTimes(1);
});
