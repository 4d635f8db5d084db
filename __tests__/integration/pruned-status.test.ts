import { createFinalizers } from 'kube-finalizers';
import { A, done, skipAhead, waits, X } from '../behaviour/world';
import { GROUP, unique } from '../support/admin';
import { admin, describeReal, proxiedClient } from '../support/real';
import { until } from '../support/until';

const text = { type: 'string' };
const objectOf = (properties) => ({ type: 'object', properties });
const STATUSES = {
  Terse: objectOf({ phase: text, steps: { type: 'array', items: objectOf({ name: text }) } }),
  Reasonless: objectOf({ conditions: { type: 'array', items: objectOf({ type: text, status: text }) } }),
  Demanding: {
    ...objectOf({ phase: text }),
    required: ['phase'],
    'x-kubernetes-preserve-unknown-fields': true,
  },
};

describeReal('a status that the schema prunes', () => {
  const resourceOf = (kind) => ({ apiVersion: `pruned.${GROUP}/v1`, kind });
  beforeAll(() =>
    Promise.all(
      Object.entries(STATUSES).map(([kind, status]) =>
        admin.installCrd(resourceOf(kind), {
          schema: { 'x-kubernetes-preserve-unknown-fields': undefined, properties: { status } },
        }),
      ),
    ),
  );
  afterEach(() => jest.restoreAllMocks());

  async function setUp(kind, handler, options?) {
    const namespace = await admin.namespace();
    const { client, proxy } = await proxiedClient();
    const finalizers = createFinalizers({ client, ...options });
    finalizers.register(A, handler);
    const create = async () =>
      admin.delete(
        await admin.create({
          ...resourceOf(kind),
          metadata: { name: unique(), namespace, finalizers: [A, X] },
        }),
      );
    const object = await create();
    return {
      object,
      create,
      finalize: (which = object) => (skipAhead(5000), finalizers.finalize(which)),
      writes: () => proxy.requests.filter(({ path }) => path.includes('/status')).length,
      events: () => admin.list({ apiVersion: 'v1', kind: 'Event' }, namespace),
    };
  }

  test('is written once, reported once with its fields, and does not hold the key', async () => {
    const handler = (_object, { attempt, setStatus }) => (
      setStatus({ left: 3 - attempt }),
      { requeue: attempt < 3 }
    );
    const { finalize, create, writes, events } = await setUp('Terse', handler);
    const results = [await finalize(), await finalize(), await finalize()];
    expect(results.map(({ statusUpdated, removed, err }) => [statusUpdated, removed, err])).toEqual([
      [false, [], undefined],
      [false, [], undefined],
      [false, [A], undefined],
    ]);
    expect(writes()).toBe(1);
    await finalize(await create());
    await until(async () => (await events()).length > 0);
    expect(await events()).toMatchObject([
      { type: 'Warning', reason: 'StatusPruned', message: expect.stringContaining('prunes status.left.') },
    ]);
  });

  test('does not stop the fields that the schema knows, also inside a list', async () => {
    const warning = jest.spyOn(process, 'emitWarning').mockImplementation(done);
    const handler = (_object, { attempt, setStatus }) => (
      setStatus({ phase: attempt < 3 ? 'Early' : 'Late', steps: [{ name: 'a', attempt }] }),
      waits()
    );
    const { object, finalize, writes } = await setUp('Terse', handler, { events: 'off' });
    const results = [await finalize(), await finalize(), await finalize()];
    expect([results.map(({ statusUpdated }) => statusUpdated), writes()]).toEqual([[true, false, true], 2]);
    expect((await admin.get(object)).status).toEqual({ phase: 'Late', steps: [{ name: 'a' }] });
    expect(warning.mock.calls).toEqual([
      [expect.stringContaining('status.steps[].attempt'), { code: 'KUBE_FINALIZERS_STATUS_PRUNED' }],
    ]);
  });

  test('a condition that lacks a required field beside it is reported once, and waits for that field', async () => {
    const { object, finalize, create, writes, events } = await setUp('Demanding', waits, {
      condition: 'Stuck',
    });
    const results = [await finalize(), await finalize(), await finalize()];
    expect({ errors: results.flatMap(({ err }) => err ?? []), writes: writes() }).toEqual({
      errors: [],
      writes: 1,
    });
    await finalize(await create());
    await admin.patch(object, { status: { phase: 'Deleting' } }, '/status');
    expect((await finalize()).object.status.conditions).toMatchObject([{ type: 'Stuck', status: 'True' }]);
    await until(async () => (await events()).length > 0);
    expect(await events()).toMatchObject([
      { type: 'Warning', message: expect.stringContaining('status.phase: FieldValueRequired') },
    ]);
  });

  test.each([
    ['Terse', 'status.conditions.', [false, false, false], undefined],
    ['Reasonless', 'status.conditions[].reason', [true, false, true], [{ type: 'Stuck', status: 'False' }]],
  ])('goes for the condition of a %s too', async (kind, fields, updates, conditions) => {
    const handler = (_object, { attempt }) => ({ requeue: attempt < 3, message: `${attempt}` });
    const { object, finalize, writes, events } = await setUp(kind, handler, { condition: 'Stuck' });
    const results = [await finalize(), await finalize(), await finalize()];
    expect([results.map(({ statusUpdated }) => statusUpdated), writes()]).toEqual([
      updates,
      conditions ? 2 : 1,
    ]);
    expect((await admin.get(object)).status?.conditions).toEqual(conditions);
    await until(async () => (await events()).length > 0);
    expect(await events()).toMatchObject([{ message: expect.stringContaining(fields) }]);
  });
});
