// A reconcile of the user's own has one duty: to call again after `requeueAfterMs`. See also behaviour/own-loop.ts.
import { A, B, done, waits } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { runScript } from '../../support/connecting';
import { ownLoop } from '../../support/own-loop';
import { takes, tick, timed, untilAborted, useLoop } from '../controller/loop-support';

const bed = useLoop();
const reads = () => bed.requests().filter(({ verb }) => verb === 'get').length;

describe('a caller that stays away', () => {
  /** Its next call is due in 5 s. */
  async function pending(name = 'n', { finalize } = bed.registry({ [A]: waits })) {
    const { object } = await finalize(bed.cluster.get(bed.deleted(name, [A])));
    bed.cluster.requests.length = 0;
    return { object, finalize };
  }
  const force = (object) => bed.edit(object, { finalizers: [] });

  test.each([
    ['is gone', force],
    ['has been replaced', (object) => (force(object), bed.create())],
  ])('has its keys cleared 20 s after a call was due, if the object %s', async (_name, change) => {
    change((await pending()).object);
    await tick(24_900);
    expect({ reads: reads(), cleared: bed.told('cleared') }).toEqual({ reads: 0, cleared: [] });
    await tick(3_600_000);
    expect({ reads: reads(), cleared: bed.told('cleared'), skipped: bed.told('skipped') }).toEqual({
      reads: 1,
      cleared: [A],
      skipped: [],
    });
    expect(jest.getTimerCount()).toBe(0);
  });

  test('costs one read, and runs no handler, if the object is still there; but its later end is noticed too', async () => {
    const { object } = await pending();
    await tick(600_000);
    expect({ reads: reads(), runs: bed.told('handled'), cleared: bed.told('cleared') }).toEqual({
      reads: 1,
      runs: [A],
      cleared: [],
    });
    force(object);
    await tick(3_600_000);
    expect(bed.told('cleared')).toEqual([A]);
  });

  test('has nothing cleared on a read that fails, which is tried again', async () => {
    force((await pending()).object);
    bed.cluster.inject({ verb: 'get', answer: 403, times: 1 });
    await tick(60_000);
    expect(bed.told('cleared')).toEqual([]);
    await tick(3_600_000);
    expect(bed.told('cleared')).toEqual([A]);
  });

  test('is noticed for each object at its own time', async () => {
    const registry = bed.registry({
      [A]: ({ metadata }) => ({ requeueAfterMs: metadata.name === 'late' ? 600_000 : 1000 }),
    });
    for (const name of ['late', 'soon']) force((await pending(name, registry)).object);
    await tick(22_000);
    expect(bed.told('cleared')).toHaveLength(1);
    await tick(600_000);
    expect(bed.told('cleared')).toHaveLength(2);
  });

  test('is not suspected while it keeps calling', async () => {
    bed.deleted('n', [A]);
    const a = timed(() => ({ requeueAfterMs: 60_000 }));
    bed.loops.push(ownLoop(bed.cluster.informer(WIDGET), bed.registry({ [A]: a }).finalize));
    await tick(600_000);
    expect(reads()).toBe(a.times.length);
  });

  test('can exit: the check keeps no process alive', async () => {
    const run = runScript(
      `const { createFinalizers } = require('./lib');
       const cluster = require('./lib/testing').fakeCluster();
       const object = cluster.create({ ...input.kind, metadata: { name: 'n', finalizers: [input.key] } });
       cluster.delete(object);
       const finalizers = createFinalizers({ client: cluster.client });
       finalizers.register(input.key, () => ({ requeueAfterMs: 3_600_000 }));
       console.log((await finalizers.finalize(cluster.get(object))).state);`,
      { kind: WIDGET, key: A },
    );
    expect({ code: await run.ended, stdout: run.stdout }).toEqual({ code: 0, stdout: 'finalizing\n' });
  }, 60_000);
});

test('a direct call waits for the handlers that it started, however slow, and for the keys after them', async () => {
  const { finalize } = bed.registry({ [A]: takes(20_000), [B]: [takes(20_000), { after: [A] }] });
  const call = finalize(bed.cluster.get(bed.deleted('n', [A, B])));
  await tick(40_000);
  expect(await call).toMatchObject({ state: 'finalized', removed: [A, B] });
});

test("a handler's signal aborts when its call learns that the object is gone", async () => {
  const [object, a] = [bed.deleted('n', [A, B]), jest.fn(untilAborted)];
  const call = bed
    .registry({ [A]: a, [B]: () => ({ requeueAfterMs: 2000 }) })
    .finalize(bed.cluster.get(object));
  await tick(1500);
  bed.edit(object, { finalizers: [] });
  await tick(1500);
  expect({ state: (await call).state, aborted: a.mock.calls[0][1].signal.aborted }).toEqual({
    state: 'gone',
    aborted: true,
  });
});

test.each([1000, 40_000])(
  'a key that is forced away %i ms into its run is aborted, and a new object of that name is served',
  async (ms) => {
    const [object, a] = [bed.deleted('n', [A]), jest.fn(untilAborted)];
    const { finalize } = bed.registry({ [A]: [a, { timeoutMs: 600_000 }] });
    bed.loops.push(ownLoop(bed.cluster.informer(WIDGET), finalize));
    await tick(ms);
    bed.edit(object, { finalizers: [] });
    const namesake = bed.create();
    await tick(6000);
    expect({ aborted: a.mock.calls[0][1].signal.aborted, keys: bed.keys(namesake) }).toEqual({
      aborted: true,
      keys: [A],
    });
  },
);

test('a slow handler is not disturbed by a look at its object that fails', async () => {
  const object = bed.deleted('n', [A]);
  const call = bed.registry({ [A]: takes(8000) }).finalize(bed.cluster.get(object));
  await tick(1000);
  bed.cluster.inject({ verb: 'get', answer: 403, times: 1 });
  await tick(7100);
  expect({ state: (await call).state, printed: bed.printed }).toEqual({ state: 'finalized', printed: [] });
});

test.each([80, 800])("%i objects keep a key's two slots busy, with a few calls each", async (count) => {
  bed.many(count, [A]);
  const a = timed(takes(10));
  const loop = ownLoop(bed.cluster.informer(WIDGET), bed.registry({ [A]: [a, { concurrency: 2 }] }).finalize);
  bed.loops.push(loop);
  await tick((count * 10) / 2);
  expect({ left: bed.holding(A), most: a.most }).toEqual({ left: 0, most: 2 });
  expect(loop.calls).toBeLessThanOrEqual(2 * count);
});

test('two registries may have a key in common where nothing says that they serve one reconcile', async () => {
  const object = bed.create();
  const registries = [0, 1].map(() => bed.registry({ [A]: done }));
  for (const { finalize } of registries) expect((await finalize(object)).proceed).toBe(true);
  for (const { finalize } of registries) await bed.start(finalize);
  expect(bed.onError).not.toHaveBeenCalled();
});
