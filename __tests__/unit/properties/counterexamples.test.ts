// The shortest form of each story that has broken a property, since few seeds come upon them.
import { createFinalizers, reconcileLoop, withFinalizer } from 'kube-finalizers';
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

test('a caught-up key does not stay pending on an object that another controller still holds', async () => {
  const { cluster, client, object } = setUp([B, 'rival.io/x']);
  const finalizers = createFinalizers({ client });
  finalizers.register(A, done, { catchUp: true });
  finalizers.register(B, done);
  cluster.delete(object);

  await finalizers.finalize(cluster.get(object));
  const { finalizers: keys, annotations, uid } = cluster.get(object).metadata;
  expect({ keys, annotations }).toEqual({
    keys: ['rival.io/x'],
    annotations: { [`catch-up.${A}`]: `done ${uid}` },
  });
});

test('a handler that calls `stop()` keeps its sibling from starting', async () => {
  const { cluster, client, object } = setUp([A, B]);
  const sibling = jest.fn();
  const finalizers = createFinalizers({ client });
  finalizers.register(A, () => void loop.stop());
  finalizers.register(B, sibling);
  cluster.delete(object);

  const informer = cluster.informer({ apiVersion: object.apiVersion, kind: object.kind });
  const loop = reconcileLoop(informer, (copy) => finalizers.finalize(copy));
  await loop.done;
  expect(sibling).not.toHaveBeenCalled();
  expect(cluster.get(object).metadata.finalizers).toEqual([B]);
});

test("a key is requeued when a report's reply shows it waiting for one that is to be dropped", async () => {
  const { cluster, client, object, turnOn } = setUp([A, B]);
  const finalizers = createFinalizers({ client });
  finalizers.register(A, done, { when: ({ spec }) => !spec.off, unmatched: 'drop' });
  finalizers.register(B, () => ({ requeue: true }), { ...whenSet('b'), after: [A] });
  cluster.inject({ verb: 'patch', times: 1, before: () => turnOn('off') });

  expect(await finalizers.finalize(object)).toMatchObject({
    pending: [{ reason: 'blocked' }],
    requeue: true,
  });
});

describe('within one call', () => {
  const after = (ms: number, answer?) => new Promise((resolve) => setTimeout(resolve, ms, answer));

  /** When each run of `A` starts in the first minute. Both handlers are given the number of their run. */
  async function startsOfA(a, b, fault?) {
    const { cluster, client, object } = setUp([A, B]);
    const [began, starts] = [Date.now(), []];
    const finalizers = createFinalizers({ client });
    finalizers.register(A, (_, context) => (starts.push(Date.now() - began), a(context.attempt, context)));
    finalizers.register(B, (_, { attempt }) => b(attempt), { timeoutMs: 600_000 });
    if (fault) cluster.inject(fault);
    cluster.delete(object);
    void finalizers.finalize(cluster.get(object));
    await jest.advanceTimersByTimeAsync(60_000);
    return starts;
  }

  beforeEach(() => void jest.useFakeTimers());
  afterEach(() => void jest.useRealTimers());

  test('a delay does not start anew when a sibling turns slow', async () => {
    const starts = await startsOfA((run) => (run === 1 ? { requeueAfterMs: 2_000 } : undefined), hang);
    expect(starts).toEqual([0, 2_000]);
  });

  test('a refused status does not cut short the delay that its handler asked for', async () => {
    const poll = (_, { setStatus }) => (setStatus({ left: 1 }), { requeueAfterMs: 25_000 });
    expect(await startsOfA(poll, hang, { subresource: 'status', answer: 403 })).toEqual([0, 25_000, 50_000]);
  });

  test('a detached registry sleeps beside a slow handler, though a sibling is due', async () => {
    const when = jest.fn(() => true);
    const finalizers = createFinalizers();
    finalizers.register(A, () => ({ requeueAfterMs: 200 }), { when, unmatched: 'keep' });
    finalizers.register(B, hang);
    void finalizers.finalize(terminating(bucket([A, B])));
    await jest.advanceTimersByTimeAsync(1_000);
    when.mockClear();
    await jest.advanceTimersByTimeAsync(1_000);
    expect(when).not.toHaveBeenCalled();
  });

  test("a key that was slow once does not wait out a sibling's long second run", async () => {
    const a = (run) => (run === 1 ? after(2_000, { requeueAfterMs: 10_000 }) : undefined);
    const b = (run) => (run === 1 ? { requeueAfterMs: 1_000 } : hang());
    expect(await startsOfA(a, b)).toEqual([0, 12_000]);
  });
});
