import { withFinalizers } from 'kube-finalizers';
import { A, B, C, done, hangs } from '../../behaviour/world';
import { takes, tick, timed, untilAborted, useLoop } from './loop-support';

const bed = useLoop();

test('gives a new object its keys at once, and removes a healthy key from all, while one key hangs', async () => {
  bed.many(200, [A, B]);
  const a = timed(untilAborted);
  await bed.start(bed.registry({ [A]: a, [B]: done }).finalize);
  const fresh = bed.create();
  await tick();
  expect(bed.keys(fresh)).toEqual([A, B]);
  await tick(1000);
  expect([bed.holding(B), a.most]).toEqual([1, 16]);
  await tick(400_000);
  expect([new Set(a.mock.calls.map(([{ metadata }]) => metadata.name)).size, a.most]).toEqual([200, 16]);
});

test('lets a slow key finish beside one that hangs on the same objects', async () => {
  bed.many(100, [A, B]);
  await bed.start(bed.registry({ [A]: [untilAborted, { timeoutMs: 3_600_000 }], [B]: takes(2000) }).finalize);
  await tick(30_000);
  expect(bed.holding(B)).toBe(0);
});

test('cleans up while every `apply` hangs, and reports each hang', async () => {
  for (let index = 0; index < 40; index++) bed.create(`w${index}`, [A]);
  const apply = timed(hangs);
  await bed.start(withFinalizers(bed.registry({ [A]: done }), apply));
  const object = bed.deleted('n', [A]);
  await tick();
  expect([bed.keys(object), apply.most]).toEqual([undefined, 16]);
  await tick(120_000);
  expect(bed.onError.mock.calls.map(([{ code }]) => code)).toEqual(Array(16).fill('TIMEOUT'));
});

test.each([1, 3])(
  'never passes a `concurrency` of %i, and still serves every kind of work',
  async (concurrency) => {
    bed.many(50, [A, B]);
    const finalizers = bed.registry({ [A]: untilAborted, [B]: done });
    const reconcile = timed(finalizers.finalize);
    await bed.start(reconcile, { concurrency });
    const fresh = bed.create();
    await tick(61_000);
    expect([reconcile.most, bed.keys(fresh), bed.holding(B)]).toEqual([concurrency, [A, B], 1]);
  },
);

test('lets a key that was once slow go on polling beside a slow sibling, on their one worker', async () => {
  for (const name of 'ab') bed.deleted(name, [A, B]);
  const b = timed((_object, { attempt }) =>
    takes(attempt === 1 ? 1000 : 0)().then(() => ({ requeueAfterMs: 500 })),
  );
  await bed.start(bed.registry({ [A]: takes(5000), [B]: b }).finalize, { concurrency: 1 });
  await tick(4900);
  const pollsOf = (name) => b.mock.calls.filter(([{ metadata }]) => metadata.name === name).length;
  expect(Math.min(pollsOf('a'), pollsOf('b'))).toBeGreaterThanOrEqual(4);
});

test('takes live and terminating objects in turn', async () => {
  for (const name of 'abc') bed.create(name);
  for (const name of 'xyz') bed.deleted(name, [A]);
  const reconcile = timed(takes(10));
  await bed.start(reconcile, { concurrency: 1 });
  await tick(100);
  expect(reconcile.mock.calls.map(([{ metadata }]) => metadata.name).join('')).toBe('axbycz');
});

describe("a key's `concurrency`", () => {
  test('bounds its handlers, in order of arrival, at no worker and no request while they queue', async () => {
    const objects = bed.many(20, [A]);
    const other = bed.deleted('other', [C]);
    const a = timed(takes(100));
    await bed.start(bed.registry({ [A]: [a, { concurrency: 2 }], [C]: done }).finalize, { concurrency: 3 });
    expect([bed.keys(other), bed.requests().length]).toEqual([undefined, 4]);
    await tick(1000);
    expect([a.most, bed.holding(A), bed.requests().length]).toEqual([2, 0, 42]);
    expect(a.mock.calls.map(([{ metadata }]) => metadata.name)).toEqual(
      objects.map(({ metadata }) => metadata.name).sort(),
    );
  });

  test('passes a slot on when the next in line has gone, even if the reconcile drops its results', async () => {
    const [, second] = bed.many(3, [A]);
    const finalizers = bed.registry({ [A]: [takes(100), { concurrency: 1 }] });
    await bed.start(async (object) => void (await finalizers.finalize(object)));
    bed.change(second, { metadata: { ...bed.cluster.get(second).metadata, finalizers: [] } });
    await tick(200);
    expect(bed.holding(A)).toBe(0);
  });

  test("keeps no slot for an object that is busy in another registry's slow handler", async () => {
    bed.deleted('a', [A]);
    bed.deleted('b', [A, B]);
    const last = bed.deleted('c', [A]);
    const [one, other] = [
      bed.registry({ [A]: [takes(200), { concurrency: 1 }] }),
      bed.registry({ [B]: takes(10_000) }),
    ];
    await bed.start((object) => one.finalize(object).then(() => other.finalize(object)));
    await tick(1000);
    expect(bed.keys(last)).toBeUndefined();
    await tick(10_000);
    expect(bed.holding(A)).toBe(0);
  });

  test('counts a handler that has timed out for as long as it runs', async () => {
    bed.many(2, [A]);
    const a = timed(takes(1000));
    await bed.start(bed.registry({ [A]: [a, { concurrency: 1, timeoutMs: 100 }] }).finalize);
    await tick(1000);
    expect([a.times, a.most]).toEqual([[0, 1000], 1]);
  });
});
