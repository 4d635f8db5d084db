// Each key's own clock, under the loop.
import { watch, withFinalizer, withFinalizers } from 'kube-finalizers';
import { A, B, done, throws, waits, X } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { takes, tick, timed, useLoop } from './loop-support';

const bed = useLoop();

test("lets no sibling's polling defeat a delay, and tells onError of each failure once", async () => {
  bed.deleted('n', [A, B]);
  const [a, b] = [
    timed(() => ({ err: 'no', requeueAfterMs: 60_000 })),
    timed(() => ({ requeueAfterMs: 1000 })),
  ];
  await bed.start(bed.registry({ [A]: a, [B]: b }).finalize);
  await tick(60_000);
  expect([a.times, b.times.length, bed.onError.mock.calls.length]).toEqual([[0, 60_000], 61, 2]);
});

test.each([
  ['returns the result', (result) => result],
  ['throws its `err`', (result) => (result.err ? Promise.reject(result.err) : result)],
])("lets no sibling's polling lengthen a backoff, when the reconcile %s", async (_name, answer) => {
  const object = bed.deleted('n', [A, B]);
  const a = timed(() => (a.times.at(-1) < 2600 ? throws() : undefined));
  const b = timed(() => (b.times.at(-1) < 2600 ? { requeueAfterMs: 200 } : undefined));
  const finalizers = bed.registry({ [A]: a, [B]: b });
  await bed.start((copy) => finalizers.finalize(copy).then(answer));
  await tick(4000);
  expect([a.times, b.times.length, bed.keys(object)]).toEqual([[0, 500, 1500, 3500], 14, undefined]);
});

test('runs a failed key on a change or an `enqueue`, but not for a status or a resync, and keeps its backoff', async () => {
  const object = bed.deleted('n', [A]);
  const a = timed(throws);
  await bed.start(bed.registry({ [A]: a }).finalize, { resyncMs: 70 });
  await tick(600);
  bed.change(object, { status: { theirs: 1 } });
  await tick(100);
  bed.change(object, { spec: 1 });
  await tick(100);
  bed.loop.enqueue(object.metadata);
  await tick(3000);
  expect(a.times).toEqual([0, 500, 700, 800, 1500, 3500]);
});

test("takes no other registry's status, annotation or condition for a change", async () => {
  bed.deleted('n', [A, B]);
  const a = timed(() => ({ requeueAfterMs: 60_000 }));
  const noisy = (_object, { attempt, setStatus }) => (
    setStatus({ attempt }),
    { requeueAfterMs: 1000, message: `${attempt}` }
  );
  const [one, other] = [bed.registry({ [A]: a }), bed.registry({ [B]: noisy }, { condition: 'Stuck' })];
  await bed.start(async (object) => other.finalize((await one.finalize(object)).object));
  await tick(59_000);
  expect(a.times).toEqual([0]);
});

test.each([
  ['status', (_object, { setStatus }) => setStatus({ phase: 'Dumping' }), {}],
  ['condition', done, { condition: 'Stuck' }],
])('takes its own %s for no change when the reply to that write is lost', async (_name, work, options) => {
  const object = bed.deleted('n', [A]);
  bed.cluster.inject({ subresource: 'status', answer: 'lost', times: 1 });
  const a = timed((...args) => (work(...args), { requeueAfterMs: 60_000 }));
  await bed.start(bed.registry({ [A]: a }, options).finalize, { resyncMs: 5000 });
  await tick(59_000);
  expect([a.times, bed.cluster.get(object).status]).toEqual([[0], expect.any(Object)]);
});

test('wakes at once when another registry in the same reconcile removes a key that is waited for', async () => {
  const object = bed.deleted('n', [A, B]);
  const [ours, theirs] = [bed.registry({ [A]: [done, { afterExternal: [B] }] }), bed.registry({ [B]: done })];
  await bed.start(async (copy) => {
    const result = await ours.finalize(copy);
    await theirs.finalize(result.object);
    return result;
  });
  expect(bed.keys(object)).toBeUndefined();
});

test('spends one request on a retry that ends as the last one did', async () => {
  bed.deleted('n', [A]);
  const a = timed(throws);
  await bed.start(bed.registry({ [A]: a }).finalize);
  bed.cluster.requests.length = 0;
  await tick(60_000);
  expect(bed.requests().map(({ verb }) => verb)).toEqual(Array(a.times.length - 1).fill('get'));
});

test('spreads the retries of many objects, but never ahead of the backoff', async () => {
  bed.many(100, [A]);
  const a = timed(throws);
  await bed.start(bed.registry({ [A]: a }).finalize);
  await tick(750);
  const retries = a.times.slice(100);
  expect([retries.length, Math.min(...retries)]).toEqual([100, 500]);
  expect(new Set(retries).size).toBeGreaterThan(50);
});

test('makes no request for 32 s after a Retry-After of 32, whatever changes', async () => {
  const object = bed.deleted('n', [A]);
  const a = timed(done);
  const heal = bed.cluster.inject({ verb: 'update', answer: 429, retryAfterMs: 32_000 });
  await bed.start(bed.registry({ [A]: a }).finalize);
  heal();
  bed.change(object, { spec: 1 });
  await tick(31_900);
  expect(bed.requests().map(({ verb }) => verb)).toEqual(['get', 'update']);
  await tick(100);
  expect([bed.keys(object), a.times]).toEqual([undefined, [0]]);
});

test('keeps its attempts and backoff when an unrelated loop loses sight of the object', async () => {
  const object = bed.cluster.create({
    ...WIDGET,
    metadata: { name: 'n', finalizers: [A], labels: { seen: 'yes' } },
  });
  bed.cluster.delete(object);
  const a = timed(throws);
  await bed.start(done, { informer: watch(bed.cluster.client, WIDGET, { labelSelector: 'seen=yes' }) });
  await bed.start(bed.registry({ [A]: a }).finalize);
  await tick(2000);
  bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, labels: {} } });
  await tick(6000);
  expect([a.times, a.mock.calls.at(-1)[1].attempt, bed.told('cleared')]).toEqual([
    [0, 500, 1500, 2000, 3500, 7500],
    6,
    [],
  ]);
});

test.each([200, 3000])(
  "keeps a live cleanup's delay of %i ms when `apply` asks for a backoff",
  async (requeueAfterMs) => {
    bed.create('n', [A]);
    const cleanup = timed(() => ({ requeueAfterMs }));
    const { client } = bed.cluster;
    await bed.start(
      withFinalizer({ client, key: A, when: () => false, unmatched: 'cleanup', cleanup, apply: waits }),
    );
    await tick(3 * requeueAfterMs);
    expect(cleanup.times).toEqual([0, 1, 2, 3].map((run) => run * requeueAfterMs));
  },
);

describe('beside a slow key', () => {
  test('its siblings keep their due times, heed a change, and go within a second', async () => {
    const object = bed.deleted('n', [A, B, X]);
    const b = timed(({ spec }) => (spec ? undefined : { requeueAfterMs: 10_000 }));
    await bed.start(bed.registry({ [A]: [takes(100_000), { timeoutMs: 3_600_000 }], [B]: b }).finalize);
    await tick(35_000);
    expect(bed.cluster.get(object).metadata.annotations[`pending.${A}`]).toBe(
      'waiting: the handler is running',
    );
    bed.change(object, { spec: 1 });
    await tick();
    expect([b.times.map((ms) => Math.floor(ms / 1000)), bed.keys(object)]).toEqual([
      [0, 10, 20, 30, 35],
      [A, X],
    ]);
    await tick(65_000);
    expect([bed.keys(object), bed.onError.mock.calls]).toEqual([[X], []]);
  });

  test('a clean life of one slow key still costs three requests', async () => {
    const object = bed.create();
    await bed.start(withFinalizers(bed.registry({ [A]: takes(5000) }), done));
    bed.cluster.delete(object);
    await tick(5000);
    expect(bed.requests().map(({ verb }) => verb)).toEqual(['patch', 'get', 'update']);
  });

  test('two slow keys that poll do not keep a direct call open by turns', async () => {
    const object = bed.deleted('n', [A, B]);
    const polls = (ms) => () => takes(ms)().then(() => ({ requeueAfterMs: 1 }));
    const ended = jest.fn();
    void bed
      .registry({ [A]: polls(2000), [B]: polls(3000) })
      .finalize(bed.cluster.get(object))
      .then(ended);
    await tick(10_000);
    expect(ended).toHaveBeenCalled();
  });
});

test.each([
  ['nothing', undefined],
  ['a longer delay', { requeueAfterMs: 60_000 }],
])("keeps a key's due time when the reconcile drops the result and returns %s", async (_name, answer) => {
  bed.deleted('n', [A]);
  const a = timed(() => ({ requeueAfterMs: 200 }));
  const finalizers = bed.registry({ [A]: a });
  await bed.start((object) => finalizers.finalize(object).then(() => answer));
  await tick(400);
  expect(a.times).toEqual([0, 200, 400]);
});

test('never runs a handler again that has succeeded, while its removal is refused', async () => {
  const object = bed.deleted('n', [A, 'x.example.org/rival']);
  const a = timed(({ spec }) => (spec ? undefined : waits()));
  await bed.start(bed.registry({ [A]: a }).finalize, { resyncMs: 100 });
  bed.cluster.inject({ verb: 'patch', answer: 403 });
  for (const spec of [1, 2]) {
    await tick(100);
    bed.change(object, { spec });
  }
  await tick(2000);
  expect(a.times).toEqual([0, 100]);
});
