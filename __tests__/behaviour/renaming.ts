import { A, B, done, skipAhead, stopClocks, throws, waits, X, Y } from './world';

const OLD = 'old-key';

export function renaming(world) {
  test('swaps an old name for the new one, in place and in one patch', async () => {
    const object = await world.create({ finalizers: [X, OLD, Y, OLD] });
    const result = await world.registry({ [B]: throws, [A]: [throws, { formerly: [OLD] }] }).finalize(object);
    expect(result).toMatchObject({ proceed: true, requeue: false, added: [B, A], removed: [OLD] });
    expect([await world.keys(object), world.calls()]).toEqual([[X, A, Y, B], ['patch']]);
  });

  test.each([[[OLD]], [[A]], [[OLD, A]]])(
    'cleans up once for a terminating object that holds %j',
    async (keys) => {
      const object = await world.terminating(keys);
      const handler = jest.fn();
      await world.registry({ [A]: [handler, { formerly: [OLD] }] }).finalize(object);
      expect([handler.mock.calls.map(([, { key }]) => key), await world.get(object)]).toEqual([
        [A],
        undefined,
      ]);
    },
  );

  test('explains a key under the name that the object holds', async () => {
    const object = await world.terminating([OLD]);
    const result = await world.registry({ [A]: [waits, { formerly: [OLD] }] }).finalize(object);
    expect([result.pending[0].key, await world.annotation(object, OLD)]).toEqual([
      A,
      expect.stringMatching(/^waiting: /),
    ]);
  });

  test('removes a retired key from a live object', async () => {
    const object = await world.create({ finalizers: [OLD, X] });
    const finalizers = world.registry();
    finalizers.retire(OLD);
    expect(await finalizers.finalize(object)).toMatchObject({ proceed: true, removed: [OLD] });
    expect([await world.keys(object), world.calls(), finalizers.keys()]).toEqual([[X], ['patch'], []]);
  });

  test.each([
    ['alone', [OLD, X]],
    ['in the same patch as the others', [OLD, A, X]],
  ])('removes a retired key from a terminating object, %s', async (_name, keys) => {
    const object = await world.terminating(keys);
    const finalizers = world.registry({ [A]: [done, { after: [OLD] }] });
    finalizers.retire(OLD);
    expect((await finalizers.finalize(object)).state).toBe('finalized');
    expect([await world.keys(object), world.calls()]).toEqual([[X], ['get', 'patch']]);
  });

  test.each([
    ['this registry', done],
    ['someone else', (object) => world.setKeys(object, [X])],
  ])(
    'reports no skipped cleanup when a retired key fails to go, and %s removes it',
    async (_name, between) => {
      const object = await world.terminating([OLD, X]);
      const types = [];
      const finalizers = world.registry({}, { observe: ({ type }) => types.push(type), events: 'off' });
      finalizers.retire(OLD);
      world.on('patch', { answer: 403, times: 1 });
      await finalizers.finalize(object);
      await between(object);
      const { state } = await finalizers.finalize(object);
      expect({ state, types }).toEqual({ state: 'finalized', types: ['pending', 'cleared'] });
    },
  );

  describe.each([
    ['a former name', () => world.registry({ [A]: [done, { formerly: [OLD] }] })],
    [
      'a retired key',
      () => ((finalizers) => (finalizers.retire(OLD), finalizers))(world.registry({ [A]: done })),
    ],
  ])('when an old replica keeps adding %s back', (_name, make) => {
    test('backs off, and proceeds all the while', async () => {
      const finalizers = make();
      const object = await world.create();
      stopClocks();
      const again = async () => {
        const { proceed, removed, requeueAfterMs } = await finalizers.finalize(
          await world.setKeys(object, [A, OLD]),
        );
        return [proceed, removed, requeueAfterMs];
      };
      expect([await again(), await again()]).toEqual([
        [true, [OLD], undefined],
        [true, [], 1000],
      ]);
      skipAhead(1000);
      expect([await again(), await again()]).toEqual([
        [true, [OLD], undefined],
        [true, [], 2000],
      ]);
    });

    test('still adds a missing key, and does not hold up a deletion', async () => {
      const finalizers = make();
      stopClocks();
      const object = await world.create({ finalizers: [OLD] });
      await finalizers.finalize(object);
      await finalizers.finalize(await world.setKeys(object, [OLD]));
      expect(await world.keys(object)).toEqual([OLD, A]);
      expect(await finalizers.finalize(await world.delete(object))).toMatchObject({
        state: 'finalized',
        requeue: false,
      });
    });
  });
}
