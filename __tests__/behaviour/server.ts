import { apiOf } from '../../lib/cluster/client';
import { listMetadata } from '../../lib/cluster/list';
import { WIDGET } from '../support/admin';
import { until } from '../support/until';
import { A, B, X } from './world';

const LIST = '/metadata/finalizers';

/** The server's own behaviour, which the package relies on and the fake must copy. */
export function server(world) {
  async function send(verb, { metadata: { namespace, name } }, body?, more = {}) {
    const { transport } = apiOf(world.client);
    return transport.send({ verb, kind: await transport.serve(WIDGET), namespace, name, body, ...more });
  }
  const test_ = (path, value) => ({ op: 'test', path, value });
  const add = (path, value) => ({ op: 'add', path, value });

  test('gives each new object a uid of its own, whatever it was sent', async () => {
    const first = await world.create({ uid: 'mine' });
    await world.delete(first);
    const second = await world.create({ uid: 'mine' });
    expect(new Set(['mine', first.metadata.uid, second.metadata.uid]).size).toBe(3);
    await expect(world.create()).rejects.toThrow('409');
  });

  test('answers a failed test with a 422 that has no causes, and stores nothing', async () => {
    const object = await world.create({ finalizers: [A] });
    for (const op of [
      test_('/metadata/uid', 'other'),
      test_(`${LIST}/0`, B),
      test_(`${LIST}/1`, A),
      { op: 'remove', path: '/none' },
      add('/no/parent', 1),
    ]) {
      const reply = await send('patch', object, [add('/spec', { size: 1 }), op]);
      expect([reply.status, reply.body.details.causes]).toEqual([422, undefined]);
    }
    expect(await world.get(object)).toEqual(object);
  });

  test('stores an empty list as no field, which only null matches', async () => {
    const object = await world.create({ finalizers: [] });
    expect(object.metadata).not.toHaveProperty('finalizers');
    expect((await send('patch', object, [test_(LIST, [])])).status).toBe(422);
    expect((await send('patch', object, [test_(LIST, null)])).status).toBe(200);
  });

  test('keeps the version when a patch changes nothing', async () => {
    const object = await world.create({ finalizers: [A] });
    const reply = await send('patch', object, [add(LIST, [A])]);
    expect(reply.body.metadata.resourceVersion).toBe(object.metadata.resourceVersion);
  });

  test('counts a generation for spec and for the deletion, but not for keys or status', async () => {
    const object = await world.create();
    const steps = [
      await world.setKeys(object, [A]),
      await world.setStatus(object, { phase: 'Ready' }),
      await world.edit(object, { spec: { size: 2 } }),
      await world.delete(object),
      await world.delete(object),
    ];
    expect(steps.map(({ metadata }) => metadata.generation)).toEqual([1, 1, 2, 3, 3]);
    expect(steps[3].metadata.deletionTimestamp).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
  });

  test('refuses a new key on a terminating object, but allows a duplicate', async () => {
    const object = await world.terminating([A]);
    const refused = await send('patch', object, [add(LIST, [A, B])]);
    expect(refused.status).toBe(422);
    expect(refused.body.details.causes[0]).toMatchObject({
      reason: 'FieldValueForbidden',
      field: 'metadata.finalizers',
    });
    expect((await send('patch', object, [add(LIST, [A, A])])).body.metadata.finalizers).toEqual([A, A]);
  });

  test.each(['Upper.example.com/key', 'a/b/c', `a.io/${'n'.repeat(64)}`, `${'d'.repeat(254)}/key`])(
    'refuses the key %.30s',
    async (key) => {
      const reply = await send('patch', await world.create(), [add(LIST, [key])]);
      expect([reply.status, reply.body.details.causes[0].reason]).toEqual([422, 'FieldValueInvalid']);
    },
  );

  test('answers the last removal with the old version, and then with a 404 that names the object', async () => {
    const object = await world.terminating([A]);
    const { status, body } = await send('patch', object, [{ op: 'remove', path: `${LIST}/0` }]);
    expect([status, body.metadata.finalizers, body.metadata.resourceVersion]).toEqual([
      200,
      undefined,
      object.metadata.resourceVersion,
    ]);
    for (const verb of ['get', 'delete']) {
      expect(await send(verb, object)).toMatchObject({
        status: 404,
        body: { details: { name: 'widget', kind: 'widgets' } },
      });
    }
  });

  test('takes a list of one empty entry for a reset of managedFields', async () => {
    const { body } = await send('patch', await world.create(), [add('/metadata/managedFields', [{}])]);
    expect(Object.keys(body.metadata)).not.toContain('managedFields');
  });

  test('ignores keys sent to /status, and status sent to the object', async () => {
    const object = await world.create({ finalizers: [A] }, { status: { phase: 'Old' } });
    const ops = (phase) => [add(LIST, [A, X]), add('/status', { phase })];
    const viaStatus = await send('patch', object, ops('New'), { subresource: 'status' });
    expect(viaStatus.body).toMatchObject({ metadata: { finalizers: [A] }, status: { phase: 'New' } });
    const viaObject = await send('patch', object, ops('Newer'));
    expect(viaObject.body).toMatchObject({ metadata: { finalizers: [A, X] }, status: { phase: 'New' } });
  });

  test('stores nothing on a dry run', async () => {
    const object = await world.create();
    const reply = await send('patch', object, [add(LIST, [A])], { query: { dryRun: 'All' } });
    expect([reply.body.metadata.finalizers, await world.keys(object)]).toEqual([[A], []]);
  });

  test('honours the preconditions of a delete', async () => {
    const object = await world.create();
    const { uid, resourceVersion } = (await world.edit(object, { spec: { size: 1 } })).metadata;
    for (const preconditions of [
      { uid: 'other' },
      { uid, resourceVersion: object.metadata.resourceVersion },
    ]) {
      expect((await send('delete', object, { preconditions })).status).toBe(409);
    }
    expect((await send('delete', object, { preconditions: { uid, resourceVersion } })).status).toBe(200);
    expect(await world.get(object)).toBeUndefined();
  });

  test('lists metadata alone, by label and in pages', async () => {
    const { namespace } = (await world.create({ name: 'c', labels: { team: 'x' } }, { spec: { size: 1 } }))
      .metadata;
    await world.create({ name: 'a', labels: { team: 'y' } });
    await world.create({ name: 'b' });
    const select = async (labelSelector) => {
      const found = [];
      for await (const item of listMetadata(apiOf(world.client), WIDGET, { namespace, labelSelector }))
        found.push([item.metadata.name, item.spec]);
      return found;
    };
    expect(await select('team')).toEqual([
      ['a', undefined],
      ['c', undefined],
    ]);
    expect(await select('team=x')).toEqual([['c', undefined]]);

    const page = async (token?) =>
      (await send('list', { metadata: { namespace } }, undefined, { query: { limit: '2', continue: token } }))
        .body;
    const first = await page();
    const second = await page(first.metadata.continue);
    expect([first, second].map(({ items }) => items.map(({ metadata }) => metadata.name))).toEqual([
      ['a', 'b'],
      ['c'],
    ]);
    expect(second.metadata.continue).toBeFalsy();
  });

  test('tells an informer of each change, and still lists the last key in the final event', async () => {
    const object = await world.create({ finalizers: [A] });
    const informer = world.informer();
    const seen = [];
    for (const event of ['add', 'update', 'delete'])
      informer.on(event, ({ metadata }) => seen.push([event, metadata.finalizers]));
    await informer.start();
    await until(() => seen.length === 1);
    await world.delete(object);
    await world.setKeys(object, []);
    await until(() => seen.length === 3);
    await informer.stop();
    expect(seen).toEqual([
      ['add', [A]],
      ['update', [A]],
      ['delete', [A]],
    ]);
  });
}
