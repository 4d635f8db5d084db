import { connect, watch } from 'kube-finalizers';
import { supervise } from '../../lib/controller/supervise';
import { inParallel } from '../bench/measure';
import { GADGET, GROUP, unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import { CONFIG_MAP } from '../support/watch-stub';

const isWatch = ({ path }) => path.includes('watch=true');

describeReal('watch', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));

  const create = (resource, name, metadata = {}) =>
    admin.create({
      ...resource,
      metadata: { name, namespace, ...metadata },
      [resource === CONFIG_MAP ? 'data' : 'spec']: { a: 'b' },
    });

  function start(client, resource, options = {}) {
    const informer = watch(client, resource, { namespace, ...options });
    const seen = { informer, deleted: [], errors: [], has: (name) => informer.get({ namespace, name }) };
    const stop = supervise(informer, {
      changed: () => undefined,
      deleted: (object, witnessed) => seen.deleted.push({ object, witnessed }),
      failed: (err) => seen.errors.push(err),
    });
    afterTest(stop);
    return informer.start().then(() => seen);
  }

  test.each([false, true])('drops managedFields from every copy (metadataOnly: %s)', async (metadataOnly) => {
    const { managedFields, ...rest } = (await create(WIDGET, 'listed')).metadata;
    const seen = await start(realClient(), WIDGET, { metadataOnly });
    expect(managedFields).toHaveLength(1);
    expect(seen.has('listed').metadata).toStrictEqual(rest);
    const added = await create(WIDGET, 'added');
    expect((await until(() => seen.has('added'))).metadata).not.toHaveProperty('managedFields');
    await admin.delete(added);
    expect((await until(() => seen.deleted[0])).object.metadata).not.toHaveProperty('managedFields');
  });

  test('gives copies that can be sent back in an update, and the stored managedFields stay', async () => {
    const object = await create(WIDGET, 'one');
    const copy = (await start(realClient(), WIDGET)).has('one');
    const path = `${await admin.pathOf(object)}?fieldManager=editor`;
    const { body } = await admin.request('PUT', path, { ...copy, spec: { ...copy.spec, more: 1 } });
    expect(body.metadata.managedFields).toContainEqual(object.metadata.managedFields[0]);
  });

  test.each([
    [CONFIG_MAP, false],
    [CONFIG_MAP, true],
    [WIDGET, false],
    [WIDGET, true],
  ])(
    'gives the kind of every %j, listed, added or deleted (metadataOnly: %s)',
    async (resource, metadataOnly) => {
      const shown = (object) => (metadataOnly ? { ...resource, metadata: object.metadata } : object);
      const listed = await create(resource, 'listed');
      const { proxy, client } = await proxiedClient();
      const seen = await start(client, resource, { metadataOnly, managedFields: true });
      expect(seen.has('listed')).toEqual(shown(listed));
      const added = await create(resource, 'added');
      expect(await until(() => seen.has('added'))).toEqual(shown(added));
      await admin.delete(added);
      await until(() => seen.deleted.length > 0);
      expect(seen.deleted).toMatchObject([{ object: resource, witnessed: !metadataOnly }]);
      expect([seen.has('added'), seen.errors]).toEqual([undefined, []]);
      expect(proxy.requests.map(({ headers }) => headers.accept.includes('Partial'))).toEqual([
        metadataOnly,
        metadataOnly,
      ]);
    },
  );

  test('lists in pages, and misses no change that is made between them', async () => {
    const names = Array.from({ length: 60 }, (_, index) => `o${100 + index}`);
    const objects = await inParallel(names, 8, (name) => create(WIDGET, name));
    const { proxy, client } = await proxiedClient();
    proxy.once(
      ({ path }) => path.includes('continue='),
      async () =>
        void (await Promise.all([create(WIDGET, 'a'), admin.delete(objects[0]), admin.delete(objects[59])])),
    );
    const seen = await start(client, WIDGET);
    await until(() => seen.deleted.length === 2 && seen.has('a'));
    expect(seen.informer.list()).toHaveLength(59);
  });

  test('follows selectors, and does not witness an object that only stops matching', async () => {
    const labels = { app: 'x' };
    const [object] = await Promise.all([
      create(WIDGET, 'a', { labels }),
      create(WIDGET, 'b', { labels }),
      create(WIDGET, 'c'),
    ]);
    const seen = await start(realClient(), WIDGET, {
      labelSelector: 'app in (x, y)',
      fieldSelector: 'metadata.name!=b',
      managedFields: true,
    });
    expect(seen.informer.list()).toEqual([object]);
    await admin.patch(object, { metadata: { labels: null } });
    await until(() => seen.deleted.length > 0);
    expect(seen.deleted).toMatchObject([{ object: { metadata: { name: 'a', labels } }, witnessed: false }]);
  });

  test('ignores the namespace for a cluster-scoped kind', async () => {
    const { informer } = await start(realClient(), GADGET);
    const { metadata } = await admin.create({ ...GADGET, metadata: { name: unique() } });
    expect((await until(() => informer.get({ name: metadata.name }))).metadata.uid).toBe(metadata.uid);
  });

  test("lists again after the server's own 410", async () => {
    const resource = { apiVersion: `${GROUP}/v1`, kind: 'Expiring' };
    await admin.installCrd(resource);
    const { proxy, client } = await proxiedClient();
    // The server's history of a kind begins when the kind is installed.
    proxy.once(() => true, { status: 200, body: { metadata: { resourceVersion: '2' }, items: [] } });
    await create(resource, 'a');
    const seen = await start(client, resource);
    await until(() => seen.has('a'));
    expect(proxy.requests.slice(0, 3).map(isWatch)).toEqual([false, true, false]);
  });

  test('gets a change that a silent watch swallowed, with no new list', async () => {
    const { proxy, client } = await proxiedClient();
    proxy.once(isWatch, 'stall');
    const seen = await start(client, WIDGET, { idleTimeoutMs: 1000 });
    await create(WIDGET, 'a');
    await until(() => seen.has('a'));
    expect(proxy.requests.filter((request) => !isWatch(request))).toHaveLength(1);
  });

  test('takes up rotated credentials when the old ones are refused', async () => {
    const kubeConfig = loadKubeConfig(admin.kubeconfig({ user: { token: 'expired' } }));
    const client = connect(kubeConfig);
    afterTest(() => client.close());
    const seen = await start(client, WIDGET);
    expect(seen.errors[0]).toMatchObject({
      code: 'UNAUTHORIZED',
      message: expect.stringContaining('Widget'),
    });
    kubeConfig.loadFromString(admin.kubeconfig());
    await create(WIDGET, 'a');
    await until(() => seen.has('a'));
  });

  test.each([
    ['list', 'watch'],
    ['watch', 'list'],
  ])('names the missing verb "%s"', async (missing, granted) => {
    const token = await admin.tokenWith([{ apiGroups: [GROUP], resources: ['widgets'], verbs: [granted] }]);
    const { errors } = await start(realClient({ user: { token } }), WIDGET);
    expect((await until(() => errors[0])).message).toContain(`Grant the verb "${missing}" on "widgets"`);
  });

  test('names a kind that is not served, and finds it once it is installed', async () => {
    const resource = { apiVersion: `${GROUP}/v1`, kind: 'Latecomer' };
    const seen = await start(realClient(), resource);
    expect(seen.errors[0]).toMatchObject({
      code: 'UNKNOWN_KIND',
      message: expect.stringMatching(/Latecomer.*CRD/),
    });
    await admin.installCrd(resource);
    await create(resource, 'a');
    await until(() => seen.has('a'));
  });

  test('names the selectors when the server refuses one', async () => {
    const { errors } = await start(realClient(), WIDGET, { fieldSelector: 'spec.a=b' });
    expect(errors[0]).toMatchObject({
      code: 'REJECTED',
      message: expect.stringContaining('`fieldSelector`'),
    });
  });
});
