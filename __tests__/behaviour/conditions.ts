import { A, B, done, skipAhead, stopClocks, X } from './world';

const is = (type, status = 'True') => ({ type, status });
const conditionsOf = (object) => object.status?.conditions ?? [];
/** A handler that sets one condition, and passes the others through. */
const setting =
  (condition) =>
  (object, { setStatus }) =>
    setStatus({
      conditions: [...conditionsOf(object).filter(({ type }) => type !== condition.type), condition],
    });

export function conditions(world) {
  const holding = (keys, list) => world.terminating([...keys, X], list && { status: { conditions: list } });
  const stored = async (object) => (await world.get(object)).status?.conditions;

  test.each([
    ['no status', undefined, []],
    ['a condition', [is('Ready')], [is('Ready')]],
  ])('stores the condition of each key, on an object with %s', async (_name, list, kept) => {
    const object = await holding([A, B], list);
    await world.registry({ [A]: setting(is('Saved')), [B]: setting(is('Dropped')) }).finalize(object);
    expect(await stored(object)).toEqual([...kept, is('Saved'), is('Dropped')]);
  });

  test('does so detached too', async () => {
    const handlers = { [A]: setting(is('Saved')), [B]: setting(is('Dropped')) };
    const { object } = await world.registry(handlers, { client: undefined }).finalize(await holding([A, B]));
    expect(object.status).toEqual({ conditions: [is('Saved'), is('Dropped')] });
  });

  test("changes and removes only what the handler did, in another writer's newer list", async () => {
    const object = await holding([A], [is('Ours'), is('Old'), is('Theirs'), is('Withdrawn')]);
    const theirs = [is('New <&>'), is('Theirs', 'False'), is('Old'), is('Ours')];
    async function handler({ status }, { setStatus }) {
      // In its own copy, as many handlers do.
      status.conditions[0].status = 'False';
      status.conditions.splice(1, 1);
      setStatus({ phase: 'Deleting', conditions: status.conditions });
      await world.setStatus(object, { conditions: theirs });
    }
    await world.registry({ [A]: handler }).finalize(object);
    expect((await world.get(object)).status).toEqual({
      phase: 'Deleting',
      conditions: [is('New <&>'), is('Theirs', 'False'), is('Ours', 'False')],
    });
  });

  test('takes the last list that a run gives, and writes nothing if that changes nothing', async () => {
    const object = await holding([A], [is('Ready'), is('Synced')]);
    function handler(_object, { setStatus }) {
      setStatus({ conditions: [is('Working')] });
      setStatus({ conditions: [is('Synced'), is('Ready')] });
      setStatus({ other: null });
    }
    await world.registry({ [A]: handler }).finalize(object);
    expect(world.calls()).toEqual(['get', 'patch']);
  });

  test.each([
    ['is null', null],
    ['has an entry with no type', [is('Ours'), { status: 'True' }]],
    ['repeats a type', [is('Ours'), is('Ours', 'False')]],
  ])('replaces the whole list with one that %s', async (_name, list) => {
    const object = await holding([A], [is('Ready')]);
    async function handler(_object, { setStatus }) {
      setStatus({ conditions: list });
      await world.setStatus(object, { conditions: [is('Theirs')] });
    }
    await world.registry({ [A]: handler }).finalize(object);
    expect(await stored(object)).toEqual(list ?? undefined);
  });

  test('replaces a list that came with a repeated type', async () => {
    const object = await holding([A], [is('Ready'), is('Ready', 'False')]);
    const handler = (_object, { setStatus }) => setStatus({ conditions: [is('Ready', 'False')] });
    await world.registry({ [A]: handler }).finalize(object);
    expect(await stored(object)).toEqual([is('Ready', 'False')]);
  });

  test("keeps the registry's own condition, and another writer's", async () => {
    const object = await holding([A]);
    const handler = (copy, context) => (
      setting(is(`Step${context.attempt}`))(copy, context),
      { requeue: true }
    );
    const finalizers = world.registry({ [A]: handler }, { condition: 'Stuck' });
    await finalizers.finalize(object);
    await world.setStatus(object, { conditions: [...(await stored(object)), is('Theirs')] });
    await finalizers.finalize(object);
    expect((await stored(object)).map(({ type }) => type)).toEqual(['Step1', 'Stuck', 'Theirs', 'Step2']);
  });

  test("runs a waiting key for another writer's condition that came in with our own write", async () => {
    const object = await holding([A, B], [is('Ready')]);
    stopClocks();
    const waiting = jest.fn(() => ({ requeueAfterMs: 60_000 }));
    const handler = (copy, context) => (setting(is('Ours'))(copy, context), { requeueAfterMs: 1000 });
    const finalizers = world.registry({ [A]: handler, [B]: waiting });
    const before = () => world.setStatus(object, { conditions: [is('Ready', 'False')] }).then(done);
    world.on('status', { before, times: 1 });
    await finalizers.finalize(object);
    skipAhead(1000);
    await finalizers.finalize(object);
    expect(waiting).toHaveBeenCalledTimes(2);
  });
}
