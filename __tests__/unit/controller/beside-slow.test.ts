// What a call still notices, and what it lets pass, while it waits for one slow handler.
import { A, B, C, done, hangs, throws, waits, X } from '../../behaviour/world';
import { takes, tick, timed, timersSetIn, useLoop } from './loop-support';

const bed = useLoop();
const SLOW = takes(25_000);
const reads = () => bed.requests().filter(({ verb }) => verb === 'get').length;
const setKeys = (object, finalizers) =>
  bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, finalizers } });
const [WAITING, FAILED] = [{ requeueAfterMs: 60_000 }, { err: 'no', requeueAfterMs: 60_000 }];

test.each([
  ['a change of the spec', 'failed', (object) => bed.change(object, { spec: 1 }), { runs: 2, reads: 1 }],
  [
    'a change of status',
    'waiting',
    (object) => bed.change(object, { status: { n: 1 } }),
    { runs: 2, reads: 1 },
  ],
  [
    'a change of status',
    'failed',
    (object) => bed.change(object, { status: { n: 1 } }),
    { runs: 1, reads: 0 },
  ],
  ['an `enqueue`', 'failed', ({ metadata }) => bed.loop.enqueue(metadata), { runs: 2, reads: 1 }],
  ['nothing', 'waiting', done, { runs: 1, reads: 0 }],
])('after %s, a key that is %s costs this much', async (_name, state, change, expected) => {
  const object = bed.deleted('n', [A, B]);
  const b = jest.fn(() => (state === 'waiting' ? WAITING : FAILED));
  await bed.start(bed.registry({ [A]: SLOW, [B]: b }).finalize);
  await tick(2000);
  const before = reads();
  change(object);
  await tick(2000);
  expect({ runs: b.mock.calls.length, reads: reads() - before }).toEqual(expected);
});

test('reads nothing for a change when its only key is the slow one', async () => {
  const object = bed.deleted('n', [A]);
  await bed.start(bed.registry({ [A]: SLOW }).finalize);
  await tick(2000);
  bed.change(object, { spec: 1 });
  await tick(2000);
  expect(reads()).toBe(1);
});

test('starts a blocked key when someone removes the key before it', async () => {
  const object = bed.deleted('n', [A, B, C]);
  await bed.start(bed.registry({ [A]: SLOW, [B]: () => FAILED, [C]: [done, { after: [B] }] }).finalize);
  await tick(2000);
  setKeys(object, [A, C]);
  await tick(2000);
  expect(bed.keys(object)).toEqual([A]);
});

test('drops a key when a change of status turns its `when` false', async () => {
  const object = bed.deleted('n', [A, B]);
  const options = { when: ({ status }) => !status?.retain, unmatched: 'drop' };
  await bed.start(bed.registry({ [A]: SLOW, [B]: [() => FAILED, options] }).finalize);
  await tick(2000);
  bed.change(object, { status: { retain: true } });
  await tick(2000);
  expect(bed.keys(object)).toEqual([A]);
});

test('adds a key that a live object has come to need', async () => {
  const object = bed.create('n', [A]);
  const keys = {
    [A]: [SLOW, { when: () => false, unmatched: 'cleanup' }],
    [B]: [done, { when: ({ spec }) => spec === 1, unmatched: 'keep' }],
  };
  await bed.start(bed.registry(keys).finalize);
  await tick(2000);
  bed.change(object, { spec: 1 });
  await tick(2000);
  expect(bed.keys(object)).toEqual([A, B]);
});

test('asks `pause` again after a change of status', async () => {
  const object = bed.deleted('n', [A, B, C]);
  const pause = ({ status }) => (status?.hold ? { message: 'held', requeueAfterMs: 60_000 } : undefined);
  await bed.start(
    bed.registry({ [A]: SLOW, [B]: takes(3000), [C]: [done, { after: [B] }] }, { pause }).finalize,
  );
  await tick(2000);
  bed.change(object, { status: { hold: true } });
  await tick(3000);
  const held = bed.keys(object);
  bed.change(object, { status: {} });
  await tick(2000);
  expect({ held, after: bed.keys(object) }).toEqual({ held: [A, C], after: [A] });
});

test('keeps no timer spinning for a due key once the loop is stopping', async () => {
  bed.deleted('n', [A, B]);
  const b = timed(waits);
  await bed.start(bed.registry({ [A]: SLOW, [B]: b }).finalize);
  await tick(2000);
  void bed.loop.stop();
  const timers = await timersSetIn(8000);
  expect({ runs: b.times, spins: timers > 20 }).toEqual({ runs: [0], spins: false });
});

test('starts a queued key when its turn comes', async () => {
  for (const name of 'ab') bed.deleted(name, [A, B]);
  const a = timed(takes(2000));
  await bed.start(bed.registry({ [A]: [a, { concurrency: 1 }], [B]: SLOW }).finalize);
  await tick(6000);
  expect({ runs: a.times.length, left: bed.holding(A) }).toEqual({ runs: 2, left: 0 });
});

test('forgets a failed write once a later try has gone through', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  bed.cluster.inject({ verb: 'patch', answer: 403, times: 1 });
  const call = bed.registry({ [A]: takes(5000), [B]: done }).finalize(object);
  await tick(6000);
  const { state, err } = await call;
  expect({ state, err }).toEqual({ state: 'finalized' });
});

test('cleans up again if the object was deleted while its live cleanup ran', async () => {
  const object = bed.create('n', [A]);
  const a = timed(takes(5000));
  await bed.start(bed.registry({ [A]: [a, { when: () => false, unmatched: 'cleanup' }] }).finalize);
  await tick(2000);
  bed.cluster.delete(object);
  await tick(10_000);
  expect({ runs: a.times.length, keys: bed.keys(object) }).toEqual({ runs: 2 });
});

test('gives a key that runs again a new copy, also outside a loop', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const specs = [];
  const b = async ({ spec }) => {
    specs.push(spec);
    bed.change(object, { spec: specs.length });
    await takes(500)();
    return { requeueAfterMs: 1 };
  };
  const finalizers = bed.registry({ [A]: takes(3000), [B]: b }, { annotate: false });
  void finalizers.finalize(object);
  await tick(2500);
  expect(specs.slice(0, 3)).toEqual([undefined, 1, 2]);
});

describe('with no slow handler', () => {
  test('does not run a finished handler again because its status was throttled', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A, X]));
    const a = jest.fn((_object, { setStatus }) => setStatus({ phase: 'Deleted' }));
    const { finalize } = bed.registry({ [A]: a });
    bed.cluster.inject({ verb: 'patch', answer: 429, retryAfterMs: 60_000, times: 1 });
    await finalize(object);
    await tick(60_000);
    const { status, metadata } = (await finalize(object)).object;
    expect({ runs: a.mock.calls.length, status, keys: metadata.finalizers }).toEqual({
      runs: 1,
      status: { phase: 'Deleted' },
      keys: [X],
    });
  });

  test('lets no early call lengthen the backoff of a request that keeps failing', async () => {
    const object = bed.create('n');
    const { finalize } = bed.registry({ [A]: done }, { paced: true });
    bed.cluster.inject({ verb: 'patch', answer: 403 });
    for (let call = 0; call < 3; call++) await finalize(object);
    expect((await finalize(object)).requeueAfterMs).toBe(500);
  });

  test('stores a status early rather than keep more than 32 runs of it in memory', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A]));
    const { finalize } = bed.registry({
      [A]: (_object, { attempt, setStatus }) => (setStatus({ attempt }), WAITING),
    });
    for (let call = 0; call < 40; call++) await finalize(object);
    expect(bed.cluster.get(object).status).toEqual({ attempt: 5 + 33 });
  });

  test('cleans up again for a feature that is switched off a second time', async () => {
    const object = bed.create('n', [A, B]);
    const a = jest.fn();
    const { finalize } = bed.registry({
      [A]: [a, { when: ({ spec }) => spec === 'on', unmatched: 'cleanup' }],
      [B]: [waits, { when: () => false, unmatched: 'cleanup' }],
    });
    for (const spec of ['off', 'on', 'off']) await finalize(bed.change(object, { spec }));
    expect({ runs: a.mock.calls.length, keys: bed.keys(object) }).toEqual({ runs: 2, keys: [B] });
  });

  test('backs off from a broken `when`', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A]));
    const { finalize } = bed.registry({ [A]: [done, { when: throws, unmatched: 'keep' }] });
    const delays = [];
    for (let call = 0; call < 3; call++) {
      delays.push((await finalize(object)).requeueAfterMs);
      await tick(delays.at(-1));
    }
    expect(delays).toEqual([500, 1000, 2000]);
  });

  test("lets no early call put off the next look at another controller's key", async () => {
    const object = bed.cluster.get(bed.deleted('n', [A, X]));
    const { finalize } = bed.registry({ [A]: [done, { afterExternal: [X] }] }, { paced: true });
    await finalize(object);
    await tick(2000);
    expect((await finalize(object)).requeueAfterMs).toBe(3000);
  });

  test('reads nothing for a key that only waits for one of ours', async () => {
    const { finalize } = bed.registry({ [A]: () => WAITING, [B]: [done, { after: [A] }] }, { paced: true });
    const { object } = await finalize(bed.cluster.get(bed.deleted('n', [A, B])));
    await finalize(object);
    expect(reads()).toBe(1);
  });

  test('takes an older copy for no change', async () => {
    const old = bed.cluster.get(bed.deleted('n', [A]));
    bed.change(old, { spec: 1 });
    const { finalize } = bed.registry({ [A]: () => WAITING }, { paced: true });
    for (let call = 0; call < 2; call++) await finalize(old);
    expect(reads()).toBe(1);
  });

  test('blames a failed read only on the key that it kept from running', async () => {
    const { finalize } = bed.registry({ [A]: waits, [B]: () => WAITING }, { paced: true });
    const { object } = await finalize(bed.cluster.get(bed.deleted('n', [A, B])));
    await tick(5000);
    bed.cluster.inject({ verb: 'get', answer: 403 });
    expect((await finalize(object)).pending.map(({ reason }) => reason)).toEqual(['failed', 'waiting']);
  });

  test("keeps a timeout as the reason of a live object's cleanup that still runs", async () => {
    const { finalize } = bed.registry({
      [A]: [hangs, { when: () => false, unmatched: 'cleanup', timeoutMs: 100 }],
    });
    const call = finalize(bed.create('n', [A]));
    await tick(100);
    expect((await call).pending).toMatchObject([{ message: expect.stringContaining('timed out') }]);
  });
});
