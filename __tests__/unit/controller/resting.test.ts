// When a call that waits for a slow handler wakes, and when it must sleep on.
import { withFinalizers } from 'kube-finalizers';
import { Dispatcher } from '../../../lib/controller/dispatcher';
import { A, B, C, done, hangs, throws, X } from '../../behaviour/world';
import { inTurn, takes, tick, timed, timersSetIn, useLoop } from './loop-support';

const bed = useLoop();
const SLOW = takes(25_000);
const [WAITING, FAILED] = [{ requeueAfterMs: 60_000 }, { err: 'no', requeueAfterMs: 60_000 }];
const answersAfter = (ms, answer) => () => takes(ms)().then(() => answer);
const verbs = () => bed.requests().map(({ verb }) => verb);
const reads = () => verbs().filter((verb) => verb === 'get').length;
const lastSaidOf = (wanted) =>
  bed.events.findLast(({ type, key }) => type === 'pending' && key === wanted).message;
const editMetadata = (object, fields, more = {}) =>
  bed.change(object, { ...more, metadata: { ...bed.cluster.get(object).metadata, ...fields } });

async function readsAfter(change) {
  await tick(2000);
  const before = reads();
  change();
  await tick(1000);
  return reads() - before;
}

test('runs a slow key again once the other has lasted twice as long, and sleeps until then', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A, B]));
  const a = timed(inTurn(answersAfter(1000, { requeueAfterMs: 1 }), SLOW));
  const b = timed(inTurn(answersAfter(3000, { requeueAfterMs: 1 }), done));
  void bed.registry({ [A]: a, [B]: b }).finalize(object);
  await tick(3500);
  const timers = await timersSetIn(3000);
  await tick(1000);
  expect({ timers, a: a.times, b: b.times }).toEqual({ timers: 0, a: [0, 1000], b: [0, 7000] });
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

test("reads at once a change that may mend the running key's broken `when`", async () => {
  const object = bed.deleted('n', [A, B]);
  const when = ({ spec }) => spec !== 'bad' || throws();
  await bed.start(bed.registry({ [A]: [SLOW, { when, unmatched: 'keep' }], [B]: takes(3000) }).finalize);
  await tick(1500);
  bed.change(object, { spec: 'bad' });
  await tick(9000);
  expect(await readsAfter(() => bed.change(object, { spec: 'good' }))).toBe(1);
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

test("sets no timer for an outer wrapper's keys once the object turns out to be terminating", async () => {
  const object = bed.create('n', [A, B, C]);
  const outer = bed.registry({ [A]: [SLOW, { when: () => false, unmatched: 'cleanup' }], [B]: done });
  await bed.start(withFinalizers(outer, withFinalizers(bed.registry({ [C]: done }), done)));
  await tick(2000);
  bed.cluster.delete(object);
  await tick(1000);
  expect({ timers: await timersSetIn(2000), keys: bed.keys(object) }).toEqual({ timers: 0, keys: [A, B, C] });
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
  editMetadata(object, { finalizers: [A, C, X] });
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
  editMetadata(object, { finalizers: [] });
  const before = verbs().length;
  await tick(4000);
  expect({ state: (await call).state, requests: verbs().slice(before) }).toEqual({
    state: 'gone',
    requests: ['get'],
  });
});

describe('a direct call that came early', () => {
  test('runs a waiting key once, and then keeps its time', async () => {
    const a = inTurn(() => WAITING, takes(3000));
    const b = timed(() => WAITING);
    const { finalize } = bed.registry({ [A]: a, [B]: b });
    void finalize((await finalize(bed.cluster.get(bed.deleted('n', [A, B])))).object);
    await tick(3000);
    expect(b.times).toEqual([0, 0]);
  });

  test("does not put off the next look at another controller's key when its slow handler ends", async () => {
    const a = inTurn(() => WAITING, answersAfter(3000, WAITING));
    const { finalize } = bed.registry({ [A]: a, [B]: [done, { afterExternal: [X] }] });
    const call = finalize((await finalize(bed.cluster.get(bed.deleted('n', [A, B, X])))).object);
    await tick(3000);
    // The last look was noted when the handler turned slow, after 0.9 s.
    expect((await call).requeueAfterMs).toBe(900 + 5000 - 3000);
  });
});

describe('reads nothing', () => {
  test('for an event that is older than its own copy', async () => {
    const object = bed.deleted('n', [A, B]);
    const [first, second] = [1, 2, 3].map((spec) => bed.change(object, { spec }));
    const dispatcher = new Dispatcher({
      loop: { workers: 1, elastic: true },
      reconcile: bed.registry({ [A]: SLOW, [B]: () => WAITING }).finalize,
    });
    dispatcher.changed(first);
    expect(await readsAfter(() => dispatcher.changed(second))).toBe(0);
  });

  test('when someone only removes an explanation', async () => {
    const object = bed.deleted('n', [A, B]);
    await bed.start(bed.registry({ [A]: SLOW, [B]: () => WAITING }).finalize);
    expect(await readsAfter(() => editMetadata(object, { annotations: {} }))).toBe(0);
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
