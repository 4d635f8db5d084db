import { A, B, codesOf, done, throws, waits, X } from './world';

const [ON, OFF] = [{ spec: { on: true } }, { spec: { on: false } }];
const when = (object) => object.spec.on;

export function matching(world) {
  test.each(['drop', 'cleanup', 'keep'])(
    'adds a `%s` key only to an object that matches',
    async (unmatched) => {
      const finalizers = world.registry({ [A]: [throws, { when, unmatched }] });
      const object = await world.create({}, OFF);
      expect([(await finalizers.finalize(object)).proceed, world.calls()]).toEqual([true, []]);
      expect((await finalizers.finalize(await world.edit(object, ON))).added).toEqual([A]);
    },
  );

  test.each([
    ['drop', 'live', [X], 0],
    ['drop', 'terminating', [X], 0],
    ['cleanup', 'live', [X], 1],
    ['cleanup', 'terminating', [X], 1],
    ['keep', 'live', [A, X], 0],
    ['keep', 'terminating', [X], 1],
  ])(
    '`%s` on a %s object that no longer matches leaves %j, after %i cleanups',
    async (unmatched, state, keys, runs) => {
      const created = await world.create({ finalizers: [A, X] }, OFF);
      const object = state === 'live' ? created : await world.delete(created);
      const handler = jest.fn();
      const result = await world.registry({ [A]: [handler, { when, unmatched }] }).finalize(object);
      expect([await world.keys(object), handler.mock.calls.length, result.proceed, result.requeue]).toEqual([
        keys,
        runs,
        state === 'live',
        false,
      ]);
    },
  );

  test.each(['drop', 'cleanup'])('does not `%s` on the word of a stale copy', async (unmatched) => {
    const stale = await world.create({ finalizers: [A] }, OFF);
    await world.edit(stale, ON);
    const handler = jest.fn();
    const result = await world.registry({ [A]: [handler, { when, unmatched }] }).finalize(stale);
    expect([result.proceed, handler.mock.calls, world.calls()]).toEqual([true, [], ['get']]);
  });

  test('reads afresh for a stale copy that shows a key which has since been cleaned up', async () => {
    const stale = await world.create({ finalizers: [A] }, ON);
    const finalizers = world.registry({ [A]: [done, { when, unmatched: 'cleanup' }] });
    expect((await finalizers.finalize(await world.edit(stale, OFF))).removed).toEqual([A]);
    const results = [await finalizers.finalize(stale), await finalizers.finalize(stale)];
    expect(results.map(({ object }) => object.spec)).toEqual([OFF.spec, OFF.spec]);
  });

  test('does not drop on the word of a copy that the caller has edited', async () => {
    const object = await world.create({ finalizers: [A] }, ON);
    await world.registry({ [A]: [done, { when, unmatched: 'drop' }] }).finalize({ ...object, ...OFF });
    expect(await world.keys(object)).toEqual([A]);
  });

  test('deletes no data on the word of a stale copy whose policy has become Retain', async () => {
    const stale = await world.terminating([A], ON);
    await world.edit(stale, OFF);
    const handler = jest.fn();
    const result = await world.registry({ [A]: [handler, { when, unmatched: 'drop' }] }).finalize(stale);
    expect([result.removed, handler.mock.calls]).toEqual([[A], []]);
  });

  test.each(['drop', 'cleanup'])(
    'keeps a `%s` key on an object that matches again just before the write',
    async (unmatched) => {
      const object = await world.create({ finalizers: [A] }, OFF);
      world.on('patch', { times: 1, before: () => world.edit(object, ON) });
      const result = await world.registry({ [A]: [done, { when, unmatched }] }).finalize(object);
      expect([result.proceed, result.removed, result.added, await world.keys(object)]).toEqual([
        true,
        [],
        [],
        [A],
      ]);
    },
  );

  test('cleans up after all if a terminating object matches again just before the drop', async () => {
    const object = await world.terminating([A], OFF);
    world.on('update', { times: 1, before: () => world.edit(object, ON) });
    const handler = jest.fn();
    await world.registry({ [A]: [handler, { when, unmatched: 'drop' }] }).finalize(object);
    expect(handler).toHaveBeenCalledTimes(1);
  });

  test('cleans up again if the object is deleted after a live cleanup, before its key goes', async () => {
    const object = await world.create({ finalizers: [A] }, OFF);
    world.on('patch', { times: 1, before: async () => world.delete(await world.edit(object, ON)) });
    const handler = jest.fn();
    expect(
      (await world.registry({ [A]: [handler, { when, unmatched: 'cleanup' }] }).finalize(object)).state,
    ).toBe('finalized');
    expect(handler.mock.calls.map(([copy]) => copy.spec.on)).toEqual([false, true]);
  });

  test('goes on with other keys when a drop loses every race', async () => {
    const object = await world.terminating([A, B], OFF);
    let writes = 0;
    world.on('patch', { before: () => world.setStatus(object, { writes: ++writes }) });
    const result = await world
      .registry({ [A]: [throws, { when, unmatched: 'drop' }], [B]: done })
      .finalize(object);
    expect(result).toMatchObject({
      removed: [B],
      pending: [{ key: A, reason: 'failed' }],
      err: { code: 'CONFLICT' },
    });
  });

  test('stores a drop before the handler after it starts', async () => {
    const object = await world.terminating([A, B], OFF);
    let keys;
    const later = async () => void (keys = await world.keys(object));
    await world
      .registry({ [A]: [throws, { when, unmatched: 'drop' }], [B]: [later, { after: [A] }] })
      .finalize(object);
    expect(keys).toEqual([B]);
  });

  test('proceeds with a requeue while a live cleanup waits, and takes the explanation back if it matches again', async () => {
    const object = await world.create({ finalizers: [A] }, OFF);
    const finalizers = world.registry({
      [A]: [waits, { when, unmatched: 'cleanup', giveUpAfterMs: 0 }],
      [B]: done,
    });
    expect(await finalizers.finalize(object)).toMatchObject({
      proceed: true,
      requeue: true,
      added: [B],
      pending: [{ key: A, reason: 'waiting' }],
    });
    expect(await world.annotation(object, A)).toMatch(/^waiting: /);
    expect(await finalizers.finalize(await world.edit(object, ON))).toMatchObject({
      proceed: true,
      requeue: false,
      pending: [],
    });
    expect([await world.annotation(object, A), await world.keys(object)]).toEqual([undefined, [A, B]]);
  });

  test('does not proceed while a live cleanup fails', async () => {
    const object = await world.create({ finalizers: [A] }, OFF);
    const result = await world.registry({ [A]: [throws, { when, unmatched: 'cleanup' }] }).finalize(object);
    expect([result.proceed, result.state, codesOf(result)]).toEqual([false, 'live', ['HANDLER_FAILED']]);
  });

  test('a live cleanup does not wait for keys that are staying', async () => {
    const object = await world.create({ finalizers: [A, B, X] }, OFF);
    const finalizers = world.registry({
      [A]: throws,
      [B]: [done, { when, unmatched: 'cleanup', after: [A], afterExternal: [X] }],
    });
    expect((await finalizers.finalize(object)).removed).toEqual([B]);
  });

  test.each([
    ['is also being cleaned up', [waits, { when, unmatched: 'cleanup' }]],
    ['may need to be', [done, { when: throws, unmatched: 'cleanup' }]],
  ])('a live cleanup waits for a key that %s', async (_name, first) => {
    const object = await world.create({ finalizers: [A, B] }, OFF);
    const later = jest.fn();
    const result = await world
      .registry({ [A]: first, [B]: [later, { when, unmatched: 'cleanup', after: [A] }] })
      .finalize(object);
    expect([result.pending.at(-1), later.mock.calls]).toEqual([
      { key: B, reason: 'blocked', message: `waits for ${A}` },
      [],
    ]);
  });

  describe.each([
    ['throws', throws],
    ['forgets to return', done],
    ['returns a promise', async () => throws()],
  ])('a `when` that %s', (_name, broken) => {
    test('keeps the key of a live object, adds the others, and is an error', async () => {
      const object = await world.create({ finalizers: [A] });
      const result = await world
        .registry({ [A]: [done, { when: broken, unmatched: 'drop' }], [B]: done })
        .finalize(object);
      expect(result).toMatchObject({
        proceed: false,
        requeue: true,
        pending: [],
        err: { errors: [{ code: 'WHEN_FAILED', key: A }] },
      });
      expect(await world.keys(object)).toEqual([A, B]);
    });

    test('keeps the key of a terminating object without running its handler or giving up', async () => {
      const object = await world.terminating([A, B]);
      const handler = jest.fn();
      const result = await world
        .registry({ [A]: [handler, { when: broken, unmatched: 'drop', giveUpAfterMs: 0 }], [B]: done })
        .finalize(object);
      expect(result.pending).toEqual([
        { key: A, reason: 'failed', message: expect.stringContaining('`when` failed') },
      ]);
      expect([await world.keys(object), handler.mock.calls]).toEqual([[A], []]);
    });

    test('is not asked about a terminating object that lacks its key', async () => {
      const result = await world
        .registry({ [A]: [done, { when: broken, unmatched: 'drop' }], [B]: done })
        .finalize(await world.terminating([B]));
      expect([result.state, result.err]).toEqual(['finalized', undefined]);
    });
  });
}
