// Each new failure is told once: to the registry's `onError`, else to the loop's, else it is printed.
import { withFinalizers } from 'kube-finalizers';
import { A, B, done, hangs, throws } from '../../behaviour/world';
import { tick, useLoop } from '../controller/loop-support';

const bed = useLoop();
const codesTold = (onError) => onError.mock.calls.map(([{ code }]) => code);

test.each([
  ["the registry's", { registry: true, loop: true }, { registry: 1, loop: 0, printed: 0 }],
  ["the loop's", { loop: true }, { registry: 0, loop: 1, printed: 0 }],
  ['the console', {}, { registry: 0, loop: 0, printed: 1 }],
])('a failure goes to %s alone', async (_name, has, told) => {
  const [object, onError] = [bed.deleted('n', [A]), jest.fn()];
  const { finalize } = bed.registry({ [A]: throws }, { onError: has.registry && onError });
  await bed.start(finalize, { onError: has.loop && bed.onError });
  expect({
    registry: onError.mock.calls.length,
    loop: bed.onError.mock.calls.length,
    printed: bed.printed.length,
  }).toEqual(told);
  for (const [err, about] of [...onError.mock.calls, ...bed.onError.mock.calls])
    expect({ cause: err.errors[0].cause.message, uid: about.metadata.uid }).toEqual({
      cause: 'boom',
      uid: object.metadata.uid,
    });
});

test.each([
  ['returns the result', (result) => result],
  ['throws its `err`', ({ err }) => err && Promise.reject(err)],
  ['drops it', done],
])('each failed run is told once, if the reconcile %s', async (_name, answer) => {
  bed.deleted('n', [A]);
  const a = jest.fn(throws);
  const { finalize } = bed.registry({ [A]: a });
  await bed.start((object) => finalize(object).then(answer), { resyncMs: 100 });
  await tick(4000);
  expect({ runs: a.mock.calls.length, told: codesTold(bed.onError) }).toEqual({
    runs: 4,
    told: Array(4).fill('HANDLER_FAILED'),
  });
});

test('a handler that fails after its call has returned is told too', async () => {
  bed.deleted('n', [A]);
  await bed.start(bed.registry({ [A]: hangs }).finalize);
  await tick(30_000);
  expect(codesTold(bed.onError)).toEqual(['HANDLER_TIMEOUT']);
});

test.each([
  ['WHEN_FAILED', (broken) => bed.registry({ [A]: [done, { when: () => !broken(), unmatched: 'keep' }] })],
  ['PAUSE_FAILED', (broken) => bed.registry({ [A]: done }, { pause: broken })],
])('%s is told once while it stays the same, and again when its text changes', async (code, registryOf) => {
  bed.deleted('n', [A]);
  let text = 'one';
  await bed.start(
    registryOf(() => {
      throw new Error(text);
    }).finalize,
  );
  await tick(60_000);
  expect(codesTold(bed.onError)).toEqual([code]);
  text = 'another';
  await tick(600_000);
  expect(codesTold(bed.onError)).toEqual([code, code]);
});

test('a request that keeps failing is told once for each object, and again after it has worked', async () => {
  bed.many(2, [A]);
  const refuse = () => bed.cluster.inject({ verb: 'get', answer: 400 });
  const heal = refuse();
  await bed.start(bed.registry({ [A]: () => ({ requeueAfterMs: 1000 }) }).finalize);
  await tick(60_000);
  expect(bed.onError).toHaveBeenCalledTimes(2);
  heal();
  await tick(120_000);
  refuse();
  await tick(60_000);
  expect(bed.onError).toHaveBeenCalledTimes(4);
});

test.each([
  ['UNKNOWN_KEY', { after: [B] }],
  ['FORBIDDEN', {}],
])('%s is told once for all objects, however long it lasts', async (code, options) => {
  for (const name of 'abc') bed.create(name);
  bed.cluster.inject({ verb: 'patch', answer: 403 });
  await bed.start(bed.registry({ [A]: [done, options] }).finalize);
  await tick(3_600_000);
  expect(codesTold(bed.onError)).toEqual([code]);
});

test('a missing grant on the status is told once for all objects too', async () => {
  bed.many(3, [A]);
  bed.cluster.inject({ subresource: 'status', answer: 403 });
  await bed.start(bed.registry({ [A]: (_object, { setStatus }) => setStatus({ saved: true }) }).finalize);
  await tick(60_000);
  expect(codesTold(bed.onError)).toEqual(['FORBIDDEN']);
});

test('a string that is given to `setStatus` is not repeated', async () => {
  const { finalize } = bed.registry({ [A]: (_object, { setStatus }) => setStatus('hunter2') });
  const { pending } = await finalize(bed.cluster.get(bed.deleted('n', [A])));
  expect(pending[0].message).toBe('setStatus takes an object of status fields, not a string');
});

test('an object that is no object is told, and a shutdown is not', async () => {
  const onError = jest.fn();
  const { finalize } = bed.registry({ [A]: done }, { onError });
  await finalize(bed.create(), { signal: AbortSignal.abort() });
  await finalize(undefined);
  expect(codesTold(onError)).toEqual(['INVALID_OBJECT']);
});

test.each([throws, async () => throws()])('an `onError` that fails changes nothing', async (onError) => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const result = await bed.registry({ [A]: throws, [B]: done }, { onError }).finalize(object);
  expect(result).toMatchObject({ removed: [B], err: { code: 'HANDLER_FAILED' } });
});

describe("what a wrapper's `apply` throws", () => {
  test('is printed outside a loop, since the wrapper never rejects', async () => {
    await withFinalizers(bed.registry({ [A]: done }), throws)(bed.create());
    expect(bed.printed).toEqual(['kube-finalizers: shop/n: boom']);
  });

  test('is printed also if the registry is behind a decorator', async () => {
    const { finalize } = bed.registry({ [A]: done });
    await withFinalizers({ finalize: (object) => finalize(object) }, throws)(bed.create());
    expect(bed.printed).toEqual(['kube-finalizers: shop/n: boom']);
  });

  test("is the loop's to tell, under one", async () => {
    bed.create('n', [A]);
    const onError = jest.fn();
    await bed.start(withFinalizers(bed.registry({ [A]: done }, { onError }), throws));
    expect({ loop: bed.onError.mock.calls.length, registry: onError.mock.calls.length }).toEqual({
      loop: 1,
      registry: 0,
    });
  });
});
