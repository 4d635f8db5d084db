import { terminating as asTerminating } from 'kube-finalizers/testing';
import { gate, until } from '../support/until';
import { A, B, BOOM, C, codesOf, done, hangs, skipAhead, stopClocks, throws, waits, X, Y } from './world';

export function terminating(world) {
  test.each([
    ['by default', undefined, ['patch', 'get', 'update'], 2],
    [
      "with `lastKey: 'patch'`, even beside a writer that never pauses",
      'patch',
      ['patch', 'get', 'patch'],
      3,
    ],
  ])(
    'costs three requests over a whole life, however many keys, %s',
    async (_, lastKey, calls, statusWrites) => {
      const object = await world.create();
      let writes = 0;
      for (const call of ['get', 'patch'])
        world.on(call, { before: () => world.setStatus(object, { writes: ++writes }) });
      const finalizers = world.registry({ [A]: done, [B]: done, [C]: done }, { lastKey });
      await finalizers.finalize(object);
      const result = await finalizers.finalize(await world.delete(object));
      expect(result).toMatchObject({
        state: 'finalized',
        proceed: false,
        requeue: false,
        updated: true,
        removed: [A, B, C],
        pending: [],
      });
      expect([world.calls(), writes, await world.get(object)]).toEqual([calls, statusWrites, undefined]);
    },
  );

  test.each([
    ['a missing grant', () => ({ answer: 403 }), 'FORBIDDEN', 'Grant the verb "update" on "widgets"', 1],
    [
      'a writer that never pauses',
      (object) => ({ before: () => world.setStatus(object, { calls: world.calls().length }) }),
      'CONFLICT',
      'in 12 tries: another writer',
      12,
    ],
  ])(
    'keeps the last key after %s, backs off, and does not clean up again',
    async (_name, faultFor, code, words, tries) => {
      stopClocks();
      const object = await world.terminating([A]);
      const heal = world.on('update', faultFor(object));
      const handler = jest.fn();
      const finalizers = world.registry({ [A]: handler }, { paced: true });

      const first = await finalizers.finalize(object);
      expect(first.err).toMatchObject({ code, message: expect.stringContaining(words) });
      expect({ tries: world.count('update'), keys: await world.keys(object) }).toEqual({ tries, keys: [A] });
      await finalizers.finalize(await world.get(object));
      expect(world.count('update')).toBe(tries);

      skipAhead(first.requeueAfterMs);
      const second = await finalizers.finalize(await world.get(object));
      expect(second.requeueAfterMs).toBeGreaterThan(first.requeueAfterMs);

      heal();
      skipAhead(second.requeueAfterMs);
      const { state } = await finalizers.finalize(await world.get(object));
      expect({ state, runs: handler.mock.calls.length }).toEqual({ state: 'finalized', runs: 1 });
    },
  );

  test('makes no request for an object that holds none of our keys', async () => {
    const result = await world.registry({ [A]: throws }).finalize(await world.terminating([X]));
    expect([result.state, result.proceed, result.requeue, world.calls()]).toEqual([
      'finalized',
      false,
      false,
      [],
    ]);
  });

  test('gives each handler its own fresh copy, and runs only those whose key is still held', async () => {
    const stale = await world.terminating([A, B, C, X], { spec: { size: 1 } });
    await world.edit(stale, { spec: { size: 2 }, metadata: { finalizers: [A, C, X] } });
    const seen = [];
    const meddle = (object, { key, attempt }) => {
      seen.push([key, attempt, object.spec.size, typeof object.metadata.deletionTimestamp]);
      object.spec.size = 99;
      object.metadata.finalizers.reverse();
    };
    const result = await world.registry({ [A]: meddle, [B]: meddle, [C]: meddle }).finalize(stale);
    expect(seen).toEqual([
      [A, 1, 2, 'string'],
      [C, 1, 2, 'string'],
    ]);
    expect([result.state, await world.keys(stale), world.calls()]).toEqual([
      'finalized',
      [X],
      ['get', 'patch'],
    ]);
  });

  test("retries the write alone when a rival's key goes while our handler runs", async () => {
    const object = await world.terminating([X, A, Y]);
    const handler = jest.fn(async () => void (await world.setKeys(object, [A, Y])));
    expect((await world.registry({ [A]: handler }).finalize(object)).removed).toEqual([A]);
    expect([await world.keys(object), handler.mock.calls.length]).toEqual([[Y], 1]);
  });

  test('removes every duplicate, also one that is added while the handler runs', async () => {
    const object = await world.terminating([A, X, A]);
    const handler = jest.fn(async () => void (await world.setKeys(object, [A, X, A, A])));
    expect((await world.registry({ [A]: handler }).finalize(object)).state).toBe('finalized');
    expect([await world.keys(object), handler.mock.calls.length]).toEqual([[X], 1]);
  });

  test('cleans up once for three equal copies, and never proceeds on an older live one', async () => {
    const object = await world.create({ finalizers: [A] });
    const copy = await world.delete(object);
    const handler = jest.fn();
    const finalizers = world.registry({ [A]: handler });
    const results = await Promise.all([copy, copy, copy, object].map((each) => finalizers.finalize(each)));
    expect(results.map(({ state, proceed, err }) => [state, proceed, err])).toEqual([
      ['finalized', false, undefined],
      ...Array(3).fill(['gone', false, undefined]),
    ]);
    expect(handler).toHaveBeenCalledTimes(1);
  });

  test('runs no handler for a namesake, and leaves it untouched', async () => {
    const object = await world.terminating([A]);
    await world.destroy(object);
    const namesake = await world.terminating([A]);
    const handler = jest.fn();
    const result = await world.registry({ [A]: handler }).finalize(object);
    expect([result.state, result.err, handler.mock.calls]).toEqual(['gone', undefined, []]);
    expect(await world.get(namesake)).toEqual(namesake);
  });

  test.each([
    ['succeeds', done],
    ['fails', throws],
    ['sets status', (_object, { setStatus }) => setStatus({ phase: 'Gone' })],
  ])('writes nothing to a namesake that appears while a handler %s', async (_name, ending) => {
    const object = await world.terminating([A]);
    let namesake;
    const handler = async (...args) => {
      await world.destroy(object);
      namesake = await world.create({ finalizers: [A] });
      return ending(...args);
    };
    const result = await world.registry({ [A]: handler }).finalize(object);
    expect([result.state, result.requeue, result.err, result.pending]).toEqual([
      'gone',
      false,
      undefined,
      [],
    ]);
    expect(await world.get(namesake)).toEqual(namesake);
  });

  test('reports no error and no requeue when the object vanishes while the handler runs', async () => {
    const object = await world.terminating([A]);
    const result = await world.registry({ [A]: () => world.destroy(object) }).finalize(object);
    expect([result.state, result.requeue, result.err, result.removed]).toEqual([
      'gone',
      false,
      undefined,
      [],
    ]);
  });

  test.each([
    ['throws', throws, 'HANDLER_FAILED', BOOM],
    ['hangs', hangs, 'HANDLER_TIMEOUT', 'timed out after 50 ms'],
  ])('removes the other key when one handler %s', async (_name, handler, code, message) => {
    const object = await world.terminating([A, B]);
    const result = await world.registry({ [A]: [handler, { timeoutMs: 50 }], [B]: done }).finalize(object);
    expect(result).toMatchObject({ state: 'finalizing', requeue: true, requeueAfterMs: 500, removed: [B] });
    expect(result.pending).toEqual([{ key: A, reason: 'failed', message: expect.stringContaining(message) }]);
    expect(result.err.errors).toMatchObject([{ code, key: A }]);
    expect(await world.keys(object)).toEqual([A]);
  });

  test('reports no error when a handler fails because its object vanished, though no report is written', async () => {
    const object = await world.terminating([A]);
    const handler = () => world.destroy(object).then(throws);
    const result = await world.registry({ [A]: handler }, { annotate: false }).finalize(object);
    expect([result.state, result.requeue, result.err]).toEqual(['gone', false, undefined]);
  });

  test('runs handlers side by side', async () => {
    const [first, second] = [gate(), gate()];
    const finalizers = world.registry({
      [A]: () => (first.open(), second),
      [B]: () => (second.open(), first),
    });
    expect((await finalizers.finalize(await world.terminating([A, B]))).removed).toEqual([A, B]);
  });

  test('waits with the shortest delay and no error while the provider is still deleting', async () => {
    const object = await world.terminating([A, B]);
    const result = await world
      .registry({ [A]: waits, [B]: () => ({ requeueAfterMs: 1200, message: '3 left' }) })
      .finalize(object);
    expect(result).toMatchObject({
      state: 'finalizing',
      requeue: true,
      requeueAfterMs: 1200,
      updated: false,
    });
    expect([result.err, result.pending[1]]).toEqual([
      undefined,
      { key: B, reason: 'waiting', message: '3 left' },
    ]);
  });

  test('keeps only the key whose removal is refused, and names the cause', async () => {
    const object = await world.terminating([A, 'old.example.com/key']);
    const heal = world.on('update', { answer: 403 });
    const finalizers = world.registry({ [A]: done });
    finalizers.retire('old.example.com/key');
    expect(await finalizers.finalize(object)).toMatchObject({
      state: 'finalizing',
      err: { errors: [{ code: 'FORBIDDEN' }] },
      removed: ['old.example.com/key'],
      pending: [{ key: A, reason: 'failed', message: expect.stringContaining('"update" on "widgets"') }],
    });
    heal();
    expect((await finalizers.finalize(object)).state).toBe('finalized');
  });

  test('runs no handler when the read fails, and a 404 that does not name the object is not `gone`', async () => {
    const object = await world.terminating([A]);
    world.on('get', { answer: 404 });
    const handler = jest.fn();
    const result = await world.registry({ [A]: handler }, { events: 'off' }).finalize(object);
    expect([result.state, codesOf(result), handler.mock.calls, world.calls()]).toEqual([
      'finalizing',
      ['UNKNOWN_KIND'],
      [],
      ['get'],
    ]);
  });

  test('runs the handler once when the reply to its removal is lost', async () => {
    const object = await world.terminating([A, X]);
    world.on('patch', { answer: 'lost', times: 1 });
    const handler = jest.fn();
    const result = await world.registry({ [A]: handler }).finalize(object);
    expect([result.state, result.err, await world.keys(object), handler.mock.calls.length]).toEqual([
      'finalized',
      undefined,
      [X],
      1,
    ]);
  });

  test('runs no handler for a copy that only claims to be terminating, and believes the server', async () => {
    const handler = jest.fn();
    const finalizers = world.registry({ [A]: handler });
    const object = await world.create({ finalizers: [A] });
    const result = await finalizers.finalize(asTerminating(object));
    expect([codesOf(result), result.proceed, handler.mock.calls]).toEqual([['INVALID_OBJECT'], false, []]);
    expect((await finalizers.finalize(object)).proceed).toBe(true);
  });

  test('ends at once when the caller aborts, tells the handler, and keeps its key', async () => {
    const object = await world.terminating([A]);
    const controller = new AbortController();
    let signal;
    const finalizers = world.registry({
      [A]: [(_object, context) => (({ signal } = context), hangs()), { giveUpAfterMs: 0 }],
    });
    const call = finalizers.finalize(object, { signal: controller.signal });
    await until(() => signal);
    controller.abort('shutting down');
    const result = await call;
    expect([codesOf(result), result.err.errors[0].cause, signal.reason]).toEqual([
      ['ABORTED'],
      'shutting down',
      'shutting down',
    ]);
    // The handler has not had its `timeoutMs` yet, so even the next call may not give up on it.
    expect(codesOf(await finalizers.finalize(object))).toEqual(['HANDLER_TIMEOUT']);
    expect(await world.keys(object)).toEqual([A]);
  });

  test('lets no call overtake the one in flight when a queued call is aborted', async () => {
    const object = await world.terminating([A]);
    const [started, release] = [gate(), gate()];
    const finalizers = world.registry({ [A]: () => (started.open(), release) });
    const first = finalizers.finalize(object);
    await started;
    const controller = new AbortController();
    const second = finalizers.finalize(object, { signal: controller.signal });
    controller.abort();
    expect(codesOf(await second)).toEqual(['ABORTED']);
    await new Promise(setImmediate);
    const third = finalizers.finalize(object);
    await new Promise(setImmediate);
    release.open();
    expect([(await first).state, (await third).state, world.calls()]).toEqual([
      'finalized',
      'gone',
      ['get', 'update', 'get'],
    ]);
  });
}
