// Where the loop and the registry meet: pools, batchers and ends of terms.
import { watch, withFinalizers } from 'kube-finalizers';
import { A, B, done, waits } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { batcher, pool } from '../../support/routes';
import { manualInformer, takes, tick, timed, useLoop } from './loop-support';

const bed = useLoop();
const failsForAMinute = () => timed(() => ({ err: 'no', requeueAfterMs: 60_000 }));
const reads = () => bed.requests().filter(({ verb }) => verb === 'get').length;

async function changeStatusOften(object, each = done) {
  for (let count = 0; count < 20; count++) {
    bed.change(object, { status: { count } });
    await each();
    await tick(100);
  }
}

describe('the loop reaches `finalize`', () => {
  test.each([
    ['a pool', () => pool(1)],
    ['a batcher', () => batcher(takes(10))],
  ])('through %s, so a failed key keeps its delay', async (_name, routeOf) => {
    const objects = bed.many(3, [A]);
    const [a, route] = [failsForAMinute(), routeOf()];
    const { finalize } = bed.registry({ [A]: a });
    await bed.start((object) => route(() => finalize({ ...object })));
    for (const object of objects) await changeStatusOften(object);
    expect(a.times).toHaveLength(3);
  });

  test('after the reconcile has returned, so the loop keeps its time and its signal stops it', async () => {
    bed.deleted('n', [A]);
    const [a, term, codes] = [timed(() => ({ requeueAfterMs: 1000 })), new AbortController(), []];
    const { finalize } = bed.registry({ [A]: a });
    const later = (object) => finalize(object).then(({ err }) => codes.push(err?.code));
    await bed.start((object) => void setTimeout(later, 100, object), { signal: term.signal });
    await tick(2250);
    term.abort();
    await tick(5000);
    expect({ times: a.times, last: codes.at(-1) }).toEqual({ times: [100, 1200], last: 'ABORTED' });
  });

  test.each([
    ['a stale copy', (finalize, copy) => finalize(copy)],
    ['a copy from before a graceful stop', () => bed.loop.stop()],
  ])('through the result for %s, so its signal stops the next registry', async (_name, before) => {
    bed.deleted('n', [A, B]);
    const [term, b, copies] = [new AbortController(), jest.fn(), []];
    const [one, other] = [bed.registry({ [A]: done }), bed.registry({ [B]: b })];
    await bed.start((copy) => void copies.push(copy), { signal: term.signal });
    await before(one.finalize, copies[0]);
    const { object } = await one.finalize(copies[0]);
    term.abort();
    const { err } = await other.finalize(object);
    expect({ code: err?.code, runs: b.mock.calls }).toEqual({ code: 'ABORTED', runs: [] });
  });

  test('in its own loop, when two share an informer and one has been aborted', async () => {
    const informer = manualInformer();
    const [term, route] = [new AbortController(), pool(1)];
    const [one, other] = [bed.registry({ [A]: takes(100) }), bed.registry({ [B]: done })];
    await bed.start((object) => route(() => one.finalize(object)), { informer });
    await bed.start((object) => takes(1000)().then(() => other.finalize(object)), {
      informer,
      signal: term.signal,
    });
    for (const object of bed.many(2, [A, B])) informer.emit('add', bed.cluster.get(object));
    await tick(50);
    term.abort();
    await tick(2000);
    expect({ a: bed.holding(A), b: bed.holding(B) }).toEqual({ a: 0, b: 2 });
  });

  test('but not through a timer that has outlived its reconcile, for another object', async () => {
    bed.create();
    const [term, { finalize }] = [new AbortController(), bed.registry({ [A]: done })];
    let open, inherited;
    const opened = new Promise((resolve) => (open = resolve));
    await bed.start(() => void (inherited = opened.then(finalize)), { signal: term.signal });
    term.abort();
    open(bed.cluster.get(bed.deleted('other', [A])));
    expect(await inherited).toMatchObject({ state: 'finalized' });
  });
});

test.each([
  [true, 1],
  [false, 20],
])('with `paced: %s`, 20 calls from a loop of your own run a failed key %i times', async (paced, runs) => {
  const object = bed.deleted('n', [A]);
  const a = failsForAMinute();
  const { finalize } = bed.registry({ [A]: a }, { paced });
  await changeStatusOften(object, () => finalize(bed.cluster.get(object)));
  expect(a.times).toHaveLength(runs);
});

test('`paced` says what is left of a delay, and runs a key on a change or when it is due', async () => {
  const object = bed.deleted('n', [A]);
  const a = failsForAMinute();
  const { finalize } = bed.registry({ [A]: a }, { paced: true });
  const call = () => finalize(bed.cluster.get(object));
  await call();
  await tick(20_000);
  expect(await call()).toMatchObject({ requeueAfterMs: 40_000 });
  bed.change(object, { spec: 1 });
  await call();
  await tick(60_000);
  await call();
  expect(a.times).toEqual([0, 20_000, 80_000]);
});

describe('a loop that ends', () => {
  test.each(['aborted', 'stopped'])(
    'clears its pending keys when it is %s, and reports none as skipped later',
    async (how) => {
      const object = bed.deleted('n', [A]);
      const [term, { finalize }] = [new AbortController(), bed.registry({ [A]: waits })];
      const copy = bed.cluster.get(object);
      await bed.start(finalize, { signal: term.signal });
      if (how === 'aborted') term.abort();
      await bed.loop.stop();
      expect(bed.told('cleared')).toEqual([A]);
      await bed.registry({ [A]: done }).finalize(copy);
      expect({ state: (await finalize(copy)).state, skipped: bed.told('skipped') }).toEqual({
        state: 'gone',
        skipped: [],
      });
    },
  );

  test('clears those of a call that is in flight', async () => {
    bed.deleted('n', [A]);
    await bed.start(bed.registry({ [A]: () => takes(500)().then(waits) }).finalize);
    void bed.loop.stop();
    await tick(500);
    expect({ pending: bed.told('pending'), cleared: bed.told('cleared') }).toEqual({
      pending: [A],
      cleared: [A],
    });
  });

  test('is not done until a call that the reconcile did not await has removed its key', async () => {
    const object = bed.deleted('n', [A]);
    const [{ finalize }, keysAtTheEnd] = [bed.registry({ [A]: takes(5000) }), []];
    await bed.start((copy) => void finalize(copy));
    void bed.loop.stop().then(() => keysAtTheEnd.push(bed.keys(object)));
    await tick(5000);
    expect(keysAtTheEnd).toEqual([undefined]);
  });

  test('starts no handler for a call that was left behind, while it waits for another', async () => {
    bed.many(2, [A]);
    const [a, delays] = [timed(takes(5000)), [0, 2000]];
    const { finalize } = bed.registry({ [A]: a });
    await bed.start((copy) => void setTimeout(finalize, delays.shift() ?? 60_000, copy));
    await tick(1000);
    void bed.loop.stop();
    await tick(10_000);
    expect({
      runs: a.times,
      left: bed.holding(A),
      told: bed.events.filter(({ object }) => object.name === 'w1'),
    }).toEqual({ runs: [0], left: 1, told: [] });
  });

  test('does not report its own removal as skipped, when late calls bring an old copy and a new one', async () => {
    const [object, copies] = [bed.deleted('n', [A, B]), []];
    const { finalize } = bed.registry({ [A]: done, [B]: waits });
    await bed.start(async (copy) => {
      copies.push(copy, (await finalize(copy)).object);
      await takes(1000)();
    });
    void bed.loop.stop();
    await Promise.all(copies.map((copy) => finalize(copy)));
    expect({ keys: bed.keys(object), skipped: bed.told('skipped') }).toEqual({ keys: [B], skipped: [] });
  });

  test('leaves a later call on its copy to run as a direct one', async () => {
    bed.deleted('n', [A]);
    const copies = [];
    await bed.start((copy) => void copies.push(copy));
    await bed.loop.stop();
    expect(await bed.registry({ [A]: done }).finalize(copies[0])).toMatchObject({ removed: [A] });
  });

  test("starts no outer wrapper's handler in a reconcile that was not awaited", async () => {
    const [object, outer] = [bed.deleted('n', [A, B]), jest.fn()];
    const reconcile = withFinalizers(
      bed.registry({ [A]: outer }),
      withFinalizers(bed.registry({ [B]: takes(500) }), done),
    );
    await bed.start((copy) => void reconcile(copy));
    void bed.loop.stop();
    await tick(1000);
    expect({ keys: bed.keys(object), runs: outer.mock.calls }).toEqual({ keys: [A], runs: [] });
  });

  test('starts no handler while only its informer has yet to stop', async () => {
    const [informer, a] = [Object.assign(manualInformer(), { stop: takes(1000) }), jest.fn()];
    const { finalize } = bed.registry({ [A]: a });
    await bed.start((copy) => void setTimeout(finalize, 500, copy), { informer });
    informer.emit('add', bed.cluster.get(bed.deleted('n', [A])));
    await tick();
    void bed.loop.stop();
    await tick(1000);
    expect(a).not.toHaveBeenCalled();
  });

  test('waits for a handler that ignores an abort which comes while it is stopping', async () => {
    bed.deleted('n', [A]);
    const [{ finalize }, term, stopped] = [
      bed.registry({ [A]: takes(5000) }),
      new AbortController(),
      jest.fn(),
    ];
    await bed.start((copy) => void finalize(copy), { signal: term.signal });
    void bed.loop.stop().then(stopped);
    await tick(1000);
    term.abort();
    await tick(3999);
    expect(stopped).not.toHaveBeenCalled();
    await tick(1);
    expect(stopped).toHaveBeenCalled();
  });

  test('leaves an object to the loop that has taken it over', async () => {
    bed.deleted('n', [A]);
    const { finalize } = bed.registry({ [A]: waits });
    await bed.start(finalize);
    await bed.start(finalize);
    await bed.loops[0].stop();
    expect(bed.told('cleared')).toEqual([]);
  });
});

describe('20 changes of status cost no read', () => {
  test('with `metadataOnly`, though a change of the spec does', async () => {
    const object = bed.deleted('n', [A], { spec: 1 });
    const a = failsForAMinute();
    const informer = watch(bed.cluster.client, WIDGET, { metadataOnly: true });
    await bed.start(bed.registry({ [A]: a }).finalize, { informer });
    await changeStatusOften(object);
    expect(reads()).toBe(1);
    bed.change(object, { spec: 2 });
    await tick();
    expect(a.times).toHaveLength(2);
  });

  test('for a blocked key beside a slow one', async () => {
    const object = bed.deleted('n', [A, B]);
    await bed.start(bed.registry({ [A]: takes(20_000), [B]: [done, { after: [A] }] }).finalize);
    await tick(1000);
    await changeStatusOften(object);
    expect(reads()).toBe(1);
  });
});

test('backs off from a controller that strips our key, reports it once, and adds the key when that ends', async () => {
  const object = bed.create();
  const rival = watch(bed.cluster.client, WIDGET);
  rival.on('update', ({ metadata }) => {
    if (metadata.finalizers?.length)
      setTimeout(bed.change, 10, object, { metadata: { ...object.metadata, resourceVersion: undefined } });
  });
  await rival.start();
  const apply = jest.fn();
  await bed.start(withFinalizers(bed.registry({ [A]: done }), apply));
  await tick(60_000);
  expect({
    writes: bed.requests().length,
    errors: bed.onError.mock.calls.map(([{ message }]) => message),
  }).toEqual({
    writes: 10,
    errors: [expect.stringContaining(`Someone keeps removing ${A} from Widget shop/n`)],
  });
  await rival.stop();
  await tick(120_000);
  expect(bed.keys(object)).toEqual([A]);
});

describe('a handler that awaits `finalize` for its own object', () => {
  test('times out in a direct call, which names the cause', async () => {
    const { finalize } = bed.registry({ [A]: (object) => finalize(object).then(done) });
    const call = finalize(bed.cluster.get(bed.deleted('n', [A])));
    await tick(30_000);
    expect((await call).err.message).toContain('If its own handler awaits that call');
  });

  test('finishes under the loop', async () => {
    const object = bed.deleted('n', [A]);
    const { finalize } = bed.registry({ [A]: (copy) => finalize(copy).then(done) });
    await bed.start(finalize);
    await tick(1000);
    expect({ keys: bed.keys(object), errors: bed.onError.mock.calls }).toEqual({ errors: [] });
  });
});

describe('the default onError', () => {
  const buggy = (object) => object.missing.field;

  test.each([
    ['a reconcile', () => buggy],
    ['a handler', () => bed.registry({ [A]: buggy }).finalize],
  ])('shows where %s has a bug, once', async (_name, reconcileOf) => {
    bed.many(2, [A]);
    await bed.start(reconcileOf(), { onError: undefined });
    await tick(500);
    expect(bed.printed.map((text) => /\n +at .*seams\.test\.ts:\d+/.test(text))).toEqual([
      true,
      false,
      false,
      false,
    ]);
  });

  test('takes a value that cannot be read for an ordinary failure', async () => {
    bed.create();
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    await bed.start(() => Promise.reject(proxy), { onError: undefined });
    await tick(500);
    await bed.loop.stop();
    expect(bed.printed).toEqual(
      Array(2).fill('kube-finalizers: shop/n: a value that cannot be read was thrown'),
    );
  });
});
