import { withFinalizers } from 'kube-finalizers';
import { until } from '../support/until';
import { A, B, C, codesOf, done, hangs, skipAhead, throws, waits, X } from './world';

export function ordering(world) {
  test("stores each key's removal before the next handler starts, and finishes a chain in one call", async () => {
    const object = await world.terminating([A, B, C]);
    const seen = [];
    const look = async (copy, { key }) =>
      void seen.push([key, await world.keys(object), copy.metadata.finalizers]);
    const result = await world
      .registry({ [A]: [look, { after: [B] }], [B]: [look, { after: [C] }], [C]: look })
      .finalize(object);
    expect(seen).toEqual([
      [C, [A, B, C], [A, B, C]],
      [B, [A, B], [A, B]],
      [A, [A], [A]],
    ]);
    expect([result.state, result.removed, world.calls()]).toEqual([
      'finalized',
      [C, B, A],
      ['get', 'patch', 'patch', 'update'],
    ]);
  });

  test('lets the earlier key declare the order, with `before`', async () => {
    const order = [];
    const logs = (_object, { key }) => void order.push(key);
    const finalizers = world.registry({
      [A]: [logs, { after: [B] }],
      [B]: logs,
      [C]: [logs, { before: [B] }],
    });
    await finalizers.finalize(await world.terminating([A, B, C]));
    expect(order).toEqual([C, B, A]);
  });

  test.each([
    ['waits', () => ({ requeueAfterMs: 60_000 }), 60_000],
    ['fails', throws, 500],
  ])("never starts the volume's handler while the backup %s", async (_name, backup, delay) => {
    const volume = jest.fn();
    const result = await world
      .registry({ [B]: [volume, { after: [A] }], [A]: backup })
      .finalize(await world.terminating([A, B]));
    expect(result.pending[0]).toEqual({ key: B, reason: 'blocked', message: `waits for ${A}` });
    expect([volume.mock.calls, result.requeueAfterMs]).toEqual([[], delay]);
  });

  test('does not start the next handler if the removal before it is not stored', async () => {
    const object = await world.terminating([A, B]);
    world.on('patch', { answer: 403 });
    const later = jest.fn();
    await world.registry({ [A]: done, [B]: [later, { after: [A] }] }).finalize(object);
    expect(later).not.toHaveBeenCalled();
  });

  test('orders through an absent key that is skipped', async () => {
    const last = jest.fn();
    const finalizers = world.registry({
      [A]: waits,
      [B]: [throws, { after: [A], catchUp: false }],
      [C]: [last, { after: [B] }],
    });
    const object = await world.terminating([A, C]);
    expect((await finalizers.finalize(object)).pending[1]).toEqual({
      key: C,
      reason: 'blocked',
      message: `waits for ${A}`,
    });
    expect(last).not.toHaveBeenCalled();
    expect((await finalizers.finalize(await world.setKeys(object, [C]))).removed).toEqual([C]);
  });

  test('waits for a key that is held under its former name', async () => {
    const finalizers = world.registry({ [A]: [waits, { formerly: ['old'] }], [B]: [throws, { after: [A] }] });
    const result = await finalizers.finalize(await world.terminating(['old', B]));
    expect([result.pending[1], result.err]).toEqual([
      { key: B, reason: 'blocked', message: 'waits for old' },
      undefined,
    ]);
  });

  test("waits for another controller's key, also through an absent key of ours", async () => {
    const object = await world.terminating([B, C, X]);
    const handler = jest.fn();
    const finalizers = world.registry({
      [A]: [throws, { afterExternal: [X], catchUp: false }],
      [B]: [handler, { after: [A] }],
      [C]: [handler, { afterExternal: [X] }],
    });
    const result = await finalizers.finalize(object);
    expect(result.pending).toEqual(
      [B, C].map((key) => ({ key, reason: 'blocked', message: `waits for ${X}` })),
    );
    expect([result.requeueAfterMs, result.err, handler.mock.calls]).toEqual([5000, undefined, []]);
    await world.setKeys(object, [B, C]);
    expect((await finalizers.finalize(object)).removed).toEqual([B, C]);
  });

  test('refuses to work while `after` names no key, and works once it is registered', async () => {
    const object = await world.create({ finalizers: [B] });
    const handler = jest.fn();
    const finalizers = world.registry({ [B]: [handler, { after: [A] }] });
    const refused = {
      proceed: false,
      requeue: true,
      err: { code: 'UNKNOWN_KEY', message: expect.stringContaining(`${B} comes \`after\` ${A}`) },
    };
    expect(await finalizers.finalize(object)).toMatchObject({ ...refused, state: 'live' });
    const terminating = await world.delete(object);
    expect(await finalizers.finalize(terminating)).toMatchObject({ ...refused, state: 'finalizing' });
    expect(handler).not.toHaveBeenCalled();
    expect(await world.annotation(object, B)).toMatch(/^failed: .* is not registered/);
    finalizers.register(A, done, { catchUp: false });
    expect((await finalizers.finalize(terminating)).state).toBe('finalized');
  });

  describe('when cleanup can never succeed', () => {
    const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

    test('keeps the key by default', async () => {
      const object = await world.terminating([A]);
      skipAhead(365 * DAY);
      expect(codesOf(await world.registry({ [A]: throws }).finalize(object))).toEqual(['HANDLER_FAILED']);
      expect(await world.keys(object)).toEqual([A]);
    });

    test.each([
      ['fails', throws],
      ['waits', waits],
      ['hangs', hangs],
    ])(
      'releases and reports a key that still %s after its deadline, and runs the keys after it',
      async (_name, handler) => {
        const object = await world.terminating([A, B]);
        const observe = jest.fn();
        const finalizers = world.registry(
          { [A]: [handler, { giveUpAfterMs: DAY, timeoutMs: 20 }], [B]: [done, { after: [A] }] },
          { observe, events: 'off' },
        );
        expect((await finalizers.finalize(object)).removed).toEqual([]);
        skipAhead(DAY);
        const result = await finalizers.finalize(object);
        expect([result.state, result.removed, result.err]).toEqual(['finalized', [A, B], undefined]);
        expect(observe.mock.calls.flat().filter(({ type }) => type === 'gaveUp')).toMatchObject([{ key: A }]);
        await until(async () => (await world.events()).length > 0);
        expect(await world.events()).toMatchObject([
          { type: 'Warning', reason: 'CleanupAbandoned', message: expect.stringContaining(A) },
        ]);
      },
    );

    test('tries the handler first after an outage, and does not call success giving up', async () => {
      const object = await world.terminating([A]);
      skipAhead(2 * DAY);
      const [handler, observe] = [jest.fn(), jest.fn()];
      await world.registry({ [A]: [handler, { giveUpAfterMs: DAY }] }, { observe }).finalize(object);
      expect([handler.mock.calls.length, observe.mock.calls.map(([{ type }]) => type)]).toEqual([
        1,
        ['handled'],
      ]);
    });

    test.each([
      ['waits', waits, DAY],
      ['fails', throws, HOUR],
    ])('after an outage, a key that %s gets its time from its first run', async (_name, handler, ms) => {
      const object = await world.terminating([A]);
      skipAhead(2 * DAY);
      const finalizers = world.registry({ [A]: [handler, { giveUpAfterMs: DAY }] });
      const removed = [];
      for (const passed of [0, ms - MINUTE, MINUTE]) {
        skipAhead(passed);
        removed.push((await finalizers.finalize(object)).removed);
      }
      expect(removed).toEqual([[], [], [A]]);
      await until(async () => (await world.events()).some(({ reason }) => reason === 'CleanupAbandoned'));
    });

    test('does not give up a failing key after an hour, if its time since the deletion is not over', async () => {
      const object = await world.terminating([A]);
      const finalizers = world.registry({ [A]: [throws, { giveUpAfterMs: DAY }] });
      await finalizers.finalize(object);
      skipAhead(2 * HOUR);
      expect((await finalizers.finalize(object)).removed).toEqual([]);
    });

    test.each([
      [
        'another key',
        (first, late) => world.registry({ [A]: first, [B]: [waits, { ...late, after: [A] }] }).finalize,
      ],
      [
        "an inner wrapper's `pause`",
        (first, late) =>
          withFinalizers(
            world.registry({ [B]: [waits, late] }),
            withFinalizers(
              world.registry({ [A]: done }, { pause: () => first() && { message: 'no' } }),
              done,
            ),
          ),
      ],
    ])('does not count the time for which a key waited behind %s', async (_name, reconcileOf) => {
      const object = await world.terminating([A, B]);
      const reconcile = reconcileOf(jest.fn().mockImplementationOnce(waits), { giveUpAfterMs: DAY });
      await reconcile(object);
      skipAhead(2 * DAY);
      expect((await reconcile(object)).pending).toMatchObject([{ key: B, reason: 'waiting' }]);
    });

    test('never gives up on a blocked key', async () => {
      const object = await world.terminating([A, B]);
      await world.registry({ [A]: waits, [B]: [throws, { after: [A], giveUpAfterMs: 0 }] }).finalize(object);
      expect(await world.keys(object)).toEqual([A, B]);
    });

    test('asks to be called again no later than the deadline', async () => {
      const finalizers = world.registry({
        [A]: [() => ({ requeueAfterMs: 7 * DAY }), { giveUpAfterMs: DAY }],
      });
      const { requeueAfterMs } = await finalizers.finalize(await world.terminating([A]));
      expect(requeueAfterMs / DAY).toBeCloseTo(1, 2);
    });

    test('reports giving up once, though the removal has to be repeated', async () => {
      const object = await world.terminating([A]);
      const observe = jest.fn();
      const finalizers = world.registry({ [A]: [throws, { giveUpAfterMs: 0 }] }, { observe });
      const heal = world.on('update', { answer: 403 });
      await finalizers.finalize(object);
      heal();
      expect((await finalizers.finalize(object)).removed).toEqual([A]);
      expect(observe.mock.calls.filter(([{ type }]) => type === 'gaveUp')).toHaveLength(1);
      await until(async () => (await world.events()).some(({ reason }) => reason === 'CleanupAbandoned'));
    });
  });
}
