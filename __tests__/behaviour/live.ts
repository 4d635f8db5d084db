import { WIDGET } from '../support/admin';
import { gate } from '../support/until';
import { A, B, C, codesOf, done, waits, X, Y } from './world';

export function live(world) {
  test('adds every key in one patch, in order of registration, and proceeds in the same call', async () => {
    const object = await world.create({ finalizers: [X] }, { spec: { size: 1 } });
    const before = JSON.stringify(object);
    const result = await world.registry({ [C]: done, [A]: done, [B]: done }).finalize(object);
    expect(result).toEqual({
      proceed: true,
      requeue: false,
      state: 'live',
      object: await world.get(object),
      updated: true,
      statusUpdated: false,
      added: [C, A, B],
      removed: [],
      pending: [],
    });
    expect(await world.keys(object)).toEqual([X, C, A, B]);
    expect(world.calls()).toEqual(['patch']);
    expect(JSON.stringify(object)).toBe(before);
  });

  test('makes no request and no copy for an object that holds its keys', async () => {
    const object = await world.create({ finalizers: [B, X, A] });
    const result = await world.registry({ [A]: done, [B]: done }).finalize(object);
    expect(result).toMatchObject({ proceed: true, requeue: false, updated: false, added: [] });
    expect(result.object).toBe(object);
    expect(world.calls()).toEqual([]);
  });

  test("keeps a rival's key that was added after our read", async () => {
    const object = await world.create();
    await world.setKeys(object, [X]);
    expect((await world.registry({ [A]: done }).finalize(object)).proceed).toBe(true);
    expect(await world.keys(object)).toEqual([X, A]);
  });

  test("does not bring back a rival's key that was removed after our read", async () => {
    const object = await world.create({ finalizers: [X, Y] });
    await world.setKeys(object, [Y]);
    await world.registry({ [A]: done }).finalize(object);
    expect(await world.keys(object)).toEqual([Y, A]);
  });

  test('adds no duplicate when another replica was first', async () => {
    const object = await world.create();
    await world.setKeys(object, [A]);
    expect(await world.registry({ [A]: done }).finalize(object)).toMatchObject({
      proceed: true,
      updated: false,
      added: [],
    });
    expect(await world.keys(object)).toEqual([A]);
  });

  test('adds the key once when the reply is lost', async () => {
    const object = await world.create();
    world.on('patch', { answer: 'lost', times: 1 });
    expect((await world.registry({ [A]: done }).finalize(object)).proceed).toBe(true);
    expect(await world.keys(object)).toEqual([A]);
  });

  test("returns the server's whole copy, with a change that the caller had not seen", async () => {
    const object = await world.create({}, { spec: { size: 1 } });
    await world.edit(object, { spec: { size: 2 } });
    expect((await world.registry({ [A]: done }).finalize(object)).object.spec).toEqual({ size: 2 });
    expect(world.calls()).toEqual(['patch']);
  });

  test('does not proceed, and reports no error, if the object is deleted before our add', async () => {
    const object = await world.create();
    await world.delete(object);
    const finalizers = world.registry({ [A]: done });
    const result = await finalizers.finalize(object);
    expect([result.state, result.proceed, result.requeue, result.err]).toEqual([
      'gone',
      false,
      false,
      undefined,
    ]);
    const withKey = { ...object, metadata: { ...object.metadata, finalizers: [A] } };
    expect(await finalizers.finalize(withKey)).toMatchObject({ state: 'gone', proceed: false });
    expect(world.calls()).toEqual(['patch']);
  });

  test('adds nothing if the object starts terminating before our add', async () => {
    const object = await world.create({ finalizers: [X] });
    await world.delete(object);
    const handler = jest.fn();
    const result = await world.registry({ [A]: handler }).finalize(object);
    expect([result.state, result.proceed, result.err]).toEqual(['finalized', false, undefined]);
    expect(await world.keys(object)).toEqual([X]);
    expect(handler).not.toHaveBeenCalled();
  });

  test('cleans up for the keys that it holds if the copy turns out to be terminating', async () => {
    const object = await world.create({ finalizers: [A] });
    await world.delete(object);
    const result = await world.registry({ [A]: done, [B]: done }).finalize(object);
    expect(result).toMatchObject({ state: 'finalized', proceed: false, added: [], removed: [A] });
  });

  test('never adds a key to a namesake', async () => {
    const object = await world.create();
    await world.delete(object);
    const namesake = await world.create();
    expect(await world.registry({ [A]: done }).finalize(object)).toMatchObject({
      state: 'gone',
      proceed: false,
    });
    expect(await world.get(namesake)).toEqual(namesake);
  });

  test('stops retrying against a rival that always wins, with an error and a growing delay', async () => {
    const object = await world.create();
    let turn = 0;
    const heal = world.on('patch', { before: () => world.setKeys(object, [`x.example.org/k${turn++}`]) });
    const finalizers = world.registry({ [A]: done });
    const result = await finalizers.finalize(object);
    expect(result).toMatchObject({
      proceed: false,
      requeue: true,
      requeueAfterMs: 500,
      err: { code: 'CONFLICT' },
    });
    expect(world.count('patch')).toBe(12);
    expect((await finalizers.finalize(object)).requeueAfterMs).toBe(1000);
    heal();
    expect((await finalizers.finalize(object)).proceed).toBe(true);
  });

  test.each([
    [403, 'FORBIDDEN', 1],
    [404, 'UNKNOWN_KIND', 1],
    [500, 'SERVER_ERROR', 4],
    ['unreachable', 'UNREACHABLE', 4],
  ])('does not proceed when the add is answered with %s', async (answer, code, tries) => {
    const object = await world.create();
    world.on('patch', { answer });
    const result = await world.registry({ [A]: done }).finalize(object);
    expect(result).toMatchObject({
      proceed: false,
      requeue: true,
      state: 'live',
      updated: false,
      pending: [],
    });
    expect([codesOf(result), world.calls().length]).toEqual([[code], tries]);
  });

  test('takes the kind from `resource`, and otherwise says to set it', async () => {
    const { metadata } = await world.create();
    const refused = await world
      .registry({ [A]: done })
      .finalize({ metadata: { ...metadata, finalizers: [A] } });
    expect(refused).toMatchObject({
      proceed: false,
      err: { code: 'INVALID_OBJECT', message: expect.stringContaining('`resource`') },
    });
    const result = await world.registry({ [A]: done }, { resource: WIDGET }).finalize({ metadata });
    expect(result).toMatchObject({ proceed: true, object: WIDGET });
  });

  test('gives a stale live copy the last known state, with no request', async () => {
    const object = await world.create({ finalizers: [A] });
    const handler = jest.fn().mockReturnValueOnce({ requeueAfterMs: 7000, message: 'busy' });
    const finalizers = world.registry({ [A]: handler });
    const terminating = await world.delete(object);
    await finalizers.finalize(terminating);
    const made = world.calls().length;
    const result = await finalizers.finalize(object);
    expect(result).toMatchObject({
      proceed: false,
      state: 'finalizing',
      requeue: true,
      requeueAfterMs: 7000,
    });
    expect([result.pending, result.err]).toEqual([
      [{ key: A, reason: 'waiting', message: 'busy' }],
      undefined,
    ]);
    expect([world.calls().length, handler.mock.calls.length]).toEqual([made, 1]);

    await finalizers.finalize(terminating);
    expect(await finalizers.finalize(object)).toMatchObject({
      proceed: false,
      state: 'finalized',
      requeue: false,
    });
  });

  test('remembers a terminating copy even if that call was aborted', async () => {
    const object = await world.create({ finalizers: [A] });
    const finalizers = world.registry({ [A]: waits });
    await finalizers.finalize(await world.delete(object), { signal: AbortSignal.abort() });
    expect(await finalizers.finalize(object)).toMatchObject({
      proceed: false,
      state: 'finalizing',
      requeue: true,
    });
  });

  test('does not proceed if a terminating copy came in while the add was in flight', async () => {
    const object = await world.create();
    const [sent, release] = [gate(), gate()];
    world.on('patch', { times: 1, before: () => (sent.open(), release) });
    const finalizers = world.registry({ [A]: done });
    const adding = finalizers.finalize(object);
    await sent;
    const later = finalizers.finalize({
      ...object,
      metadata: { ...object.metadata, deletionTimestamp: '2026-01-01T00:00:00Z' },
    });
    release.open();
    expect(await adding).toMatchObject({ proceed: false, state: 'finalizing', added: [A] });
    await later;
  });
}
