// What a registry still notices, and what it lets pass, while one slow handler runs.
import { withFinalizers } from 'kube-finalizers';
import { A, B, C, done, hangs, throws, waits, X } from '../../behaviour/world';
import { inTurn, manualInformer, takes, tick, timed, timersSetIn, useLoop } from './loop-support';

const bed = useLoop();
const SLOW = takes(25_000);
const answersAfter = (ms, answer) => () => takes(ms)().then(() => answer);
const verbs = () => bed.requests().map(({ verb }) => verb);
const reads = () => verbs().filter((verb) => verb === 'get').length;
const lastSaidOf = (wanted) =>
  bed.events.findLast(({ type, key }) => type === 'pending' && key === wanted).message;
const [WAITING, FAILED] = [{ requeueAfterMs: 60_000 }, { err: 'no', requeueAfterMs: 60_000 }];

async function readsAfter(change) {
  await tick(2000);
  const before = reads();
  change();
  await tick(1000);
  return reads() - before;
}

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
  bed.edit(object, { finalizers: [A, C] });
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

test('explains a second slow run after 30 s, however long the first one took', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const a = inTurn(answersAfter(20_000, { requeueAfterMs: 1 }), hangs);
  void bed.registry({ [A]: [a, { timeoutMs: 100_000 }], [B]: takes(21_000) }).finalize(object);
  const explained = () => `pending.${A}` in (bed.cluster.get(object).metadata.annotations ?? {});
  await tick(50_000);
  const before = explained();
  await tick(1000);
  expect({ before, after: explained() }).toEqual({ before: false, after: true });
});

test('backs off when the read for a change fails', async () => {
  const object = bed.deleted('n', [A, B]);
  await bed.start(bed.registry({ [A]: SLOW, [B]: () => WAITING }, { annotate: false }).finalize);
  bed.cluster.inject({ verb: 'get', answer: 403, times: 10 });
  expect(await readsAfter(() => bed.change(object, { spec: 1 }))).toBe(2);
});

test('does not run a given-up handler again because the read for `pause` failed', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const a = jest.fn(() => (bed.cluster.inject({ verb: 'get', answer: 403, times: 1 }), FAILED));
  void bed.registry({ [A]: [a, { giveUpAfterMs: 0 }], [B]: SLOW }, { pause: done }).finalize(object);
  await tick(3000);
  expect({ runs: a.mock.calls.length, keys: bed.keys(object) }).toEqual({ runs: 1, keys: [B] });
});

test('lets a live cleanup end before it starts the one for the deletion, and reports no failure', async () => {
  const object = bed.create('n', [A]);
  const a = timed(takes(5000));
  await bed.start(bed.registry({ [A]: [a, { when: () => false, unmatched: 'cleanup' }] }).finalize);
  await tick(2000);
  bed.cluster.delete(object);
  await tick(4000);
  const failures = bed.events.filter(({ reason }) => reason === 'failed');
  expect({ runs: a.times, failures }).toEqual({ runs: [0, 5000], failures: [] });
});

test("cleans up an inner wrapper's key first, if the object is deleted during an outer one's live cleanup", async () => {
  const [object, order] = [bed.create('n', [A, B, C]), []];
  const cleans = (_object, { key }) => void order.push(key);
  const outer = bed.registry({ [A]: [SLOW, { when: () => false, unmatched: 'cleanup' }], [B]: cleans });
  await bed.start(withFinalizers(outer, withFinalizers(bed.registry({ [C]: cleans }), done)));
  await tick(2000);
  bed.cluster.delete(object);
  await tick(60_000);
  expect({ order, keys: bed.keys(object) }).toEqual({ order: [C, B] });
});

test('says why a key waits as soon as all its slots are stuck', async () => {
  bed.deleted('first', [A]);
  const second = bed.deleted('second', [A, B]);
  await bed.start(bed.registry({ [A]: [hangs, { concurrency: 1, timeoutMs: 1000 }], [B]: SLOW }).finalize);
  await tick(2100);
  expect(bed.cluster.get(second).metadata.annotations).toEqual({
    [`pending.${A}`]: expect.stringContaining('has ignored its timeout'),
  });
});

test('stops blaming a pause once it holds nothing up', async () => {
  const object = bed.deleted('n', [A, B, C, X]);
  const pause = ({ spec }) => (spec === 'hold' ? { message: 'held' } : undefined);
  const keys = { [A]: SLOW, [B]: () => WAITING, [C]: [done, { afterExternal: [X] }] };
  await bed.start(bed.registry(keys, { pause }).finalize);
  await tick(2000);
  bed.change(object, { spec: 'hold' });
  await tick(1000);
  const paused = lastSaidOf(C);
  bed.edit(object, { finalizers: [A, C, X] });
  await tick(1000);
  expect({ paused, then: lastSaidOf(C) }).toEqual({ paused: 'held', then: `waits for ${X}` });
});

test.each([
  ['without', undefined],
  ['with', done],
])('makes no more requests once it has found the object gone, %s `pause`', async (_name, pause) => {
  const object = bed.cluster.get(bed.deleted('n', [A, B, C]));
  const keys = { [A]: takes(5000), [B]: () => ({ requeueAfterMs: 2000 }), [C]: answersAfter(3000, WAITING) };
  const call = bed.registry(keys, { pause }).finalize(object);
  await tick(1500);
  bed.edit(object, { finalizers: [] });
  const before = verbs().length;
  await tick(4000);
  expect({ state: (await call).state, requests: verbs().slice(before) }).toEqual({
    state: 'gone',
    requests: ['get'],
  });
});

describe('reads nothing', () => {
  test('for an event that is older than its own copy', async () => {
    const object = bed.deleted('n', [A, B]);
    const [first, second] = [1, 2, 3].map((spec) => bed.change(object, { spec }));
    const informer = manualInformer();
    await bed.start(bed.registry({ [A]: SLOW, [B]: () => WAITING }).finalize, { informer });
    informer.emit('add', first);
    expect(await readsAfter(() => informer.emit('update', second))).toBe(0);
  });

  test('when someone only removes an explanation', async () => {
    const object = bed.deleted('n', [A, B]);
    await bed.start(bed.registry({ [A]: SLOW, [B]: () => WAITING }).finalize);
    expect(await readsAfter(() => bed.edit(object, { annotations: {} }))).toBe(0);
  });

  test('for a change of status that only the running key would heed', async () => {
    const object = bed.deleted('n', [A, B]);
    const a = inTurn(() => ({ requeueAfterMs: 100 }), SLOW);
    await bed.start(bed.registry({ [A]: a, [B]: () => FAILED }).finalize);
    expect(await readsAfter(() => bed.change(object, { status: { n: 1 } }))).toBe(0);
  });

  test('for a change of status while a key waits for its first slot', async () => {
    bed.deleted('first', [A]);
    const object = bed.deleted('second', [A, B]);
    await bed.start(bed.registry({ [A]: [SLOW, { concurrency: 1 }], [B]: SLOW }).finalize);
    const count = await readsAfter(() => bed.change(object, { status: { n: 1 } }));
    expect({ count, errors: bed.onError.mock.calls }).toEqual({ count: 0, errors: [] });
  });
});

test('reads again for a key that gets its slot while a sibling runs, and so sees a new pause', async () => {
  const [, object] = [bed.deleted('first', [B]), bed.deleted('second', [A, B])];
  const b = jest.fn(takes(300));
  const pause = ({ spec }) => (spec === 'paused' ? { message: 'no' } : undefined);
  await bed.start(bed.registry({ [A]: SLOW, [B]: [b, { concurrency: 1 }] }, { pause }).finalize);
  bed.change(object, { spec: 'paused' });
  await tick(2000);
  expect(b.mock.calls.map(([{ metadata }]) => metadata.name)).toEqual(['first']);
});

test('reports a `when` that stays broken beside a slow handler', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const call = bed
    .registry({ [A]: takes(3000), [B]: [done, { when: throws, unmatched: 'drop' }] })
    .finalize(object);
  await tick(3000);
  expect(await call).toMatchObject({ removed: [A], err: { errors: [{ code: 'WHEN_FAILED', key: B }] } });
});
