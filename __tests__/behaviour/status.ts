import { A, B, codesOf, done, skipAhead, X } from './world';

const setting =
  (patch, then = done) =>
  (_object, { setStatus }) => (setStatus(patch), then());

export function status(world) {
  test('stores the status of the last key before the key goes', async () => {
    const result = await world
      .registry({ [A]: setting({ phase: 'Deleted' }) })
      .finalize(await world.terminating([A]));
    expect(result).toMatchObject({
      state: 'finalized',
      statusUpdated: true,
      object: { status: { phase: 'Deleted' } },
    });
    expect([result.err, world.calls()]).toEqual([undefined, ['get', 'status', 'update']]);
  });

  test("merges patches in order, takes odd names as text, and keeps another writer's fields", async () => {
    const object = await world.terminating([A, X], {
      status: { keep: 1, drop: 1, deep: { a: 1, b: 1 }, list: [1, 2], flat: 1 },
    });
    const handler = async (_object, { setStatus }) => {
      setStatus({
        drop: null,
        absent: null,
        deep: { b: null, c: 1 },
        list: [3],
        'a/b~c': 1,
        flat: { x: 1, y: null },
      });
      setStatus({ deep: { c: 2 }, at: new Date(0), constructor: 'text' });
      await world.setStatus(object, { theirs: 1 });
    };
    await world.registry({ [A]: handler }).finalize(object);
    expect({ ...(await world.get(object)).status }).toEqual({
      keep: 1,
      deep: { a: 1, c: 2 },
      list: [3],
      'a/b~c': 1,
      flat: { x: 1 },
      at: '1970-01-01T00:00:00.000Z',
      constructor: 'text',
      theirs: 1,
    });
  });

  test('keeps a status that someone else creates while the handler runs', async () => {
    const object = await world.terminating([A, X]);
    const handler = setting({ ours: 1 }, async () => void (await world.setStatus(object, { theirs: 1 })));
    await world.registry({ [A]: handler }).finalize(object);
    expect((await world.get(object)).status).toEqual({ ours: 1, theirs: 1 });
  });

  test('writes nothing for a status that is already so', async () => {
    const object = await world.terminating([A], { status: { phase: 'Deleting' } });
    const result = await world.registry({ [A]: setting({ phase: 'Deleting' }) }).finalize(object);
    expect([result.statusUpdated, world.calls()]).toEqual([false, ['get', 'update']]);
  });

  test('stores the status of a handler that then fails', async () => {
    const object = await world.terminating([A]);
    const result = await world
      .registry({ [A]: setting({ phase: 'Stuck' }, () => new Error('no')) })
      .finalize(object);
    expect([result.statusUpdated, (await world.get(object)).status, await world.keys(object)]).toEqual([
      true,
      { phase: 'Stuck' },
      [A],
    ]);
  });

  test('keeps only the key whose status was refused', async () => {
    const object = await world.terminating([A, B]);
    world.on('status', { answer: 403 });
    const result = await world.registry({ [A]: setting({ phase: 'Deleted' }), [B]: done }).finalize(object);
    expect(result.err.errors).toMatchObject([
      { code: 'FORBIDDEN', key: A, message: expect.stringContaining('"widgets/status"') },
    ]);
    expect([result.pending.map(({ key }) => key), await world.keys(object)]).toEqual([[A], [A]]);
  });

  test('reports both faults, and does not give up, when a failing handler has its status refused', async () => {
    const object = await world.terminating([A]);
    world.on('status', { answer: 403 });
    const handler = setting({ phase: 'Stuck' }, () => new Error('no'));
    const result = await world.registry({ [A]: [handler, { giveUpAfterMs: 0 }] }).finalize(object);
    expect([codesOf(result), await world.keys(object)]).toEqual([['HANDLER_FAILED', 'FORBIDDEN'], [A]]);
  });

  test('stores the status of every run that is on time, beside a key with another delay', async () => {
    const object = await world.terminating([A, B]);
    const slow = (_object, { setStatus, attempt }) => (setStatus({ attempt }), { requeueAfterMs: 600 });
    const finalizers = world.registry({ [A]: slow, [B]: () => ({ requeueAfterMs: 600_000 }) });
    for (let attempt = 1; attempt <= 8; attempt++) {
      expect((await finalizers.finalize(object)).object.status).toEqual({ attempt });
      skipAhead(600);
    }
  });
}
