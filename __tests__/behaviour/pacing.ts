import { gate, until } from '../support/until';
import { A, B, C, codesOf, done, skipAhead, stopClocks, throws, waits, X } from './world';

const polls = (requeueAfterMs) => jest.fn(() => ({ requeueAfterMs }));
const runsOf = (...handlers) => handlers.map(({ mock }) => mock.calls.length);

export function pacing(world) {
  describe('by default', () => {
    const registry = (keys) => world.registry(keys, { paced: undefined });

    test('a call that comes early runs nothing, makes no request, and says what is left of the delay', async () => {
      stopClocks();
      const [a, b] = [jest.fn(throws), polls(60_000)];
      const { finalize } = registry({ [A]: a, [B]: b });
      const { object } = await finalize(await world.terminating([A, B]));
      skipAhead(200);
      const early = await finalize(object);
      expect({ runs: runsOf(a, b), reads: world.count('get'), early }).toMatchObject({
        runs: [1, 1],
        reads: 1,
        early: { requeueAfterMs: 300, err: { code: 'HANDLER_FAILED' } },
      });
      skipAhead(300);
      await finalize(object);
      expect(runsOf(a, b)).toEqual([2, 1]);
    });

    test("someone else's change of the status runs a waiting key early, but only so often", async () => {
      stopClocks();
      const [object, a] = [await world.terminating([A]), polls(60_000)];
      const { finalize } = registry({ [A]: a });
      let result;
      for (let count = 0; count < 12; count++)
        result = await finalize(await world.setStatus(object, { count }));
      expect({ runs: runsOf(a), requeueAfterMs: result.requeueAfterMs }).toEqual({
        runs: [1 + 6],
        requeueAfterMs: 5000,
      });
      skipAhead(5000);
      await finalize(await world.get(object));
      expect(runsOf(a)).toEqual([1 + 7]);
    });
  });

  test("runs a failed key at its own time, not at its sibling's", async () => {
    stopClocks();
    const object = await world.terminating([A, B]);
    const [a, b] = [jest.fn(() => ({ err: 'throttled', requeueAfterMs: 60_000 })), polls(1000)];
    const finalizers = world.registry({ [A]: a, [B]: b });
    for (let second = 0; second < 5; second++) {
      const result = await finalizers.finalize(object);
      expect([codesOf(result), result.pending.length, result.requeueAfterMs]).toEqual([
        ['HANDLER_FAILED'],
        2,
        1000,
      ]);
      skipAhead(1000);
    }
    expect(runsOf(a, b)).toEqual([1, 5]);
    skipAhead(55_000);
    await finalizers.finalize(object);
    expect(runsOf(a, b)).toEqual([2, 6]);
  });

  test.each([
    ['its spec', (object) => world.edit(object, { spec: 1 }), [2, 2]],
    [
      'an annotation',
      (object) => world.edit(object, { metadata: { annotations: { retry: 'now' } } }),
      [2, 2],
    ],
    ["another controller's key", (object) => world.setKeys(object, [A, B, C]), [2, 2]],
    ['its status', (object) => world.setStatus(object, { theirs: 1 }), [1, 2]],
    ['nothing', done, [1, 1]],
  ])('when someone changes %s, runs a failed and a waiting key this often', async (_name, change, runs) => {
    stopClocks();
    const object = await world.terminating([A, B, C, X]);
    const [failed, waiting] = [jest.fn(() => ({ err: 'no', requeueAfterMs: 60_000 })), polls(60_000)];
    const noisy = (_object, { attempt, setStatus }) => (
      setStatus({ attempt }),
      { requeueAfterMs: 1000, message: `${attempt}` }
    );
    const finalizers = world.registry({ [A]: failed, [B]: waiting, [C]: noisy }, { condition: 'Stuck' });
    for (const step of [done, change, done]) {
      await finalizers.finalize(object);
      await step(object);
      skipAhead(1000);
    }
    expect(runsOf(failed, waiting)).toEqual(runs);
  });

  test('with `paced: false`, runs every key when none is due, and lets no early failure lengthen a backoff', async () => {
    stopClocks();
    const object = await world.terminating([A, B]);
    const [a, b] = [jest.fn(throws), polls(60_000)];
    const finalizers = world.registry({ [A]: a, [B]: b }, { events: 'off' });
    const delays = [];
    for (const pause of [100, 100, 300, 0]) {
      delays.push((await finalizers.finalize(object)).requeueAfterMs);
      skipAhead(pause);
    }
    expect([delays, runsOf(a, b)]).toEqual([
      [500, 400, 300, 1000],
      [4, 3],
    ]);
  });

  test('removes a key, and polls another, while a slow one still runs', async () => {
    const object = await world.terminating([A, B, C, X]);
    const slow = gate();
    const poller = (_object, { attempt }) => ({
      requeueAfterMs: attempt < 3 ? 10 : undefined,
      requeue: false,
    });
    const call = world.registry({ [A]: () => slow, [B]: done, [C]: poller }).finalize(object);
    await until(async () => (await world.keys(object)).length === 2);
    slow.open();
    expect(await call).toMatchObject({ state: 'finalized', removed: [B, C, A], requeue: false });
  });

  test('keeps a key without a slot waiting, at no request, and never gives it up for that', async () => {
    const objects = [];
    for (const name of ['a', 'b'])
      objects.push(await world.delete(await world.create({ name, finalizers: [A] })));
    const [started, release] = [gate(), gate()];
    const finalizers = world.registry({
      [A]: [() => (started.open(), release), { concurrency: 1, giveUpAfterMs: 0 }],
    });
    const first = finalizers.finalize(objects[0]);
    await started;
    const second = await finalizers.finalize(objects[1]);
    expect([second.pending, second.err, world.calls()]).toEqual([
      [{ key: A, reason: 'waiting', message: 'waits for a slot: `concurrency` is 1' }],
      undefined,
      ['get'],
    ]);
    release.open();
    expect([(await first).removed, (await finalizers.finalize(objects[1])).removed]).toEqual([[A], [A]]);
  });

  test("with giveUpOn: 'failed', lets a poll finish after its deadline, and gives up on a failure", async () => {
    const object = await world.terminating([A, B]);
    const options = { giveUpAfterMs: 0, giveUpOn: 'failed' };
    const observe = jest.fn();
    const finalizers = world.registry(
      { [A]: [jest.fn().mockImplementationOnce(waits), options], [B]: [throws, options] },
      { observe },
    );
    expect(await finalizers.finalize(object)).toMatchObject({ removed: [B], requeueAfterMs: 5000 });
    expect((await finalizers.finalize(object)).removed).toEqual([A]);
    expect(observe.mock.calls.flat().filter(({ type }) => type === 'gaveUp')).toMatchObject([{ key: B }]);
    await until(async () => (await world.events()).length > 0);
  });

  test("makes no request before the server's Retry-After, and does not clean up again", async () => {
    stopClocks();
    const object = await world.terminating([A]);
    const handler = jest.fn();
    const finalizers = world.registry({ [A]: handler });
    const heal = world.on('update', { answer: 429, retryAfterMs: 32_000 });
    expect(await finalizers.finalize(object)).toMatchObject({
      requeueAfterMs: 32_000,
      err: { code: 'THROTTLED' },
    });
    heal();
    skipAhead(31_000);
    const early = await finalizers.finalize(await world.edit(object, { spec: 1 }));
    expect([early.requeueAfterMs, codesOf(early), world.calls()]).toEqual([
      1000,
      ['THROTTLED'],
      ['get', 'update'],
    ]);
    skipAhead(1000);
    expect([(await finalizers.finalize(object)).removed, runsOf(handler)]).toEqual([[A], [1]]);
  });

  test('goes on explaining a key after the wall clock steps back', async () => {
    const object = await world.terminating([A]);
    const finalizers = world.registry({
      [A]: (_object, { attempt }) => ({ requeueAfterMs: 1000, message: `${attempt}` }),
    });
    await finalizers.finalize(object);
    jest.spyOn(Date, 'now').mockReturnValue(Date.now() - 3_600_000);
    skipAhead(1000);
    await finalizers.finalize(object);
    expect(await world.annotation(object, A)).toBe('waiting: 2');
  });

  test('runs the handler of an object that is nested 3,000 deep', async () => {
    const spec = JSON.parse('['.repeat(3000) + ']'.repeat(3000));
    const object = await world.terminating([A], { spec: { deep: spec } });
    const depths = [];
    const handler = (copy, { attempt }) => {
      let depth = 0;
      for (let inner = copy.spec.deep; inner; inner = inner[0]) depth++;
      depths.push(depth);
      return { requeue: attempt === 1 };
    };
    const finalizers = world.registry({ [A]: [handler, { giveUpAfterMs: 0, giveUpOn: 'failed' }] });
    await finalizers.finalize(object);
    expect([(await finalizers.finalize(object)).removed, depths]).toEqual([[A], [3000, 3000]]);
  });

  test('tells observers of an unfinished key that is removed by force', async () => {
    jest.spyOn(process, 'emitWarning').mockImplementation(done);
    const object = await world.terminating([A, B, C]);
    const skipped = [];
    const finalizers = world.registry(
      { [A]: waits, [B]: waits, [C]: jest.fn().mockImplementationOnce(waits) },
      { observe: ({ type, key }) => type === 'skipped' && skipped.push(key) },
    );
    await finalizers.finalize(object);
    await finalizers.finalize(await world.setKeys(object, [B, C]));
    expect(skipped).toEqual([A]);
    await world.destroy(object);
    await finalizers.finalize(object);
    await finalizers.finalize(object);
    expect(skipped).toEqual([A, B]);
  });
}
