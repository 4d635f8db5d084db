import { createFinalizers, createHolds, releaseKeys, watch } from 'kube-finalizers';
import { refTo } from '../../lib/base/object';
import { apiOf } from '../../lib/cluster/client';
import { patchOnce, patchUntilSettled } from '../../lib/cluster/guarded';
import { changeOps, removeKeys } from '../../lib/cluster/patches';
import { GROUP, unique, WIDGET } from '../support/admin';
import { base64 } from '../support/certificates';
import { KEY } from '../support/connecting';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { webhookOn } from '../support/webhook';

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
const OTHER = 'other.example.com/key';
const BIG = '9007199254740993';

describeReal('writes that name a uid', () => {
  let namespace, warning;
  beforeEach(() => void (warning = jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined)));
  afterEach(() => warning.mockRestore());
  beforeEach(async () => void (namespace = await admin.namespace()));

  const create = (resource, finalizers = [], name = unique()) =>
    admin.create({ ...resource, metadata: { name, namespace, finalizers } });
  const deleted = async (resource, keys = [KEY]) => admin.delete(await create(resource, keys));
  const refOf = (object) => refTo(object, object);
  const release = (client, object, options?) =>
    patchUntilSettled(apiOf(client), refOf(object), object, (copy) => removeKeys(copy, [KEY]), {
      lastKey: 'update',
      ...options,
    });
  const webhookSettingKeys = (object, value) => {
    const patch = base64(JSON.stringify([{ op: 'add', path: '/metadata/finalizers', value }]));
    return webhookOn(object, () => ({ patchType: 'JSONPatch', patch }), 'Mutating');
  };
  /** The manifest of a Pod that is on a node, and so gets a grace period. */
  async function podWith(more) {
    await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'runner', namespace } });
    const spec = {
      nodeName: 'node',
      serviceAccountName: 'runner',
      containers: [{ name: 'c', image: 'i' }],
      ...more,
    };
    return { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'one', namespace, finalizers: [KEY] }, spec };
  }
  const methodsOf = (proxy) => proxy.requests.map(({ method }) => method);

  describe.each([CONFIG_MAP, LEASE, WIDGET])('an update of a $kind', (resource) => {
    test('is stored once, loses to a newer version and to a namesake, and never creates', async () => {
      const api = apiOf(realClient());
      const object = await create(resource);
      const update = (copy) =>
        api.update(refOf(object), { ...copy, metadata: { ...copy.metadata, labels: { a: unique() } } });
      const updated = await update(object);
      expect(await admin.get(object)).toEqual(updated);
      await expect(update(object)).rejects.toMatchObject({ code: 'CONFLICT' });

      await admin.delete(object);
      expect(await update(updated)).toBeUndefined();
      expect(await admin.get(object)).toBeUndefined();

      const namesake = await create(resource, [], object.metadata.name);
      await expect(update(namesake)).rejects.toMatchObject({ code: 'CONFLICT' });
      expect(await admin.get(object)).toEqual(namesake);
    });
  });

  /**
   * The server checks a write's first review against etcd, and trusts its second. So the first review
   * changes the object, and during the second the object goes and its name is used again.
   */
  async function raceWithNamesake(object) {
    const race = { namesake: undefined };
    const steps = [
      () => admin.patch(object, { metadata: { labels: { changed: 'yes' } } }),
      async () => {
        await admin.setKeys(object, []);
        race.namesake = await create(
          { apiVersion: object.apiVersion, kind: object.kind },
          [],
          object.metadata.name,
        );
      },
    ];
    await webhookOn(object, async ({ name, options }) => {
      if (name === object.metadata.name && options.fieldManager) await steps.shift()?.();
    });
    return race;
  }

  /** Each makes a terminating object of the kind, and gives the call that removes its last key. */
  const REMOVERS = {
    async 'a registry'(resource, options) {
      const object = await deleted(resource);
      const finalizers = createFinalizers({ ...options, events: 'off' });
      finalizers.register(KEY, () => undefined);
      return { object, remove: () => finalizers.finalize(object).then(({ err }) => err) };
    },
    async releaseKeys(resource, options) {
      const object = await deleted(resource);
      const remove = () => releaseKeys({ ...options, resource, namespace, keys: [KEY] });
      return { object, remove: () => remove().then(({ errors }) => errors[0]) };
    },
    async holds(resource, options) {
      const [owner, object] = [await create(WIDGET), await create(resource)];
      const holds = createHolds({ ...options, owner: WIDGET, kinds: [resource], key: KEY });
      await holds.hold(owner, [{ ...resource, name: object.metadata.name }]);
      await admin.delete(object);
      return { object, remove: () => holds.finalize(owner).catch((err) => err) };
    },
  };

  describe.each(Object.keys(REMOVERS))('the last key, removed by %s', (remover) => {
    describe.each([CONFIG_MAP, WIDGET])('while a $kind of the same name is made', (resource) => {
      test.each([
        ['spares it by default', undefined, true],
        ["deletes it with `lastKey: 'patch'`", 'patch', false],
      ])('%s', async (_, lastKey, survives) => {
        const { object, remove } = await REMOVERS[remover](resource, { client: realClient(), lastKey });
        const race = await raceWithNamesake(object);
        expect(await remove()).toBeUndefined();
        expect(race.namesake).toBeDefined();
        expect(await admin.get(object)).toEqual(survives ? race.namesake : undefined);
      });
    });

    test('stays after twelve tries beside a writer that never pauses, and is never patched', async () => {
      const { proxy, client } = await proxiedClient();
      const { object, remove } = await REMOVERS[remover](CONFIG_MAP, { client });
      proxy.intercept = async ({ method }) =>
        void (method === 'PUT' && (await admin.patch(object, { data: { beat: unique() } })));
      expect(await remove()).toMatchObject({
        code: 'CONFLICT',
        message: expect.stringContaining('another writer'),
      });
      expect(methodsOf(proxy).filter((method) => method === 'PUT')).toHaveLength(12);
      expect(await admin.keys(object)).toEqual([KEY]);
    });

    test('stays without the update verb, which is named', async () => {
      const token = await admin.tokenWith([
        { apiGroups: [GROUP], resources: ['widgets'], verbs: ['get', 'list', 'patch'] },
      ]);
      const { object, remove } = await REMOVERS[remover](WIDGET, { client: realClient({ user: { token } }) });
      expect(await remove()).toMatchObject({
        code: 'FORBIDDEN',
        message: expect.stringMatching(/Grant the verb "update" on "widgets" .* last key/),
      });
      expect(await admin.keys(object)).toEqual([KEY]);
    });
  });

  describe.each(['update', 'patch'])("managedFields, with `lastKey: '%s'`", (lastKey) => {
    const managersOf = ({ metadata }) => metadata.managedFields?.map(({ fieldsV1 }) => Object.keys(fieldsV1));
    const isReset = ({ body }) => body.includes('[{}]');

    test.each([CONFIG_MAP, WIDGET])(
      'are reset as a $kind goes, but its last event keeps them',
      async (resource) => {
        const object = await deleted(resource);
        const informer = watch(realClient(), resource, { namespace, managedFields: true });
        const gone = new Promise((resolve) => informer.on('delete', resolve));
        await informer.start();
        afterTest(() => informer.stop());
        const reply = await release(realClient(), object, { lastKey });
        expect(managersOf(reply)).toBeUndefined();
        expect((await gone).metadata.managedFields).toEqual(object.metadata.managedFields);
      },
    );

    test.each([
      ['an object that another key holds', () => deleted(WIDGET, [KEY, OTHER])],
      ['a live object', () => create(WIDGET, [KEY])],
      ['a Pod in its grace period', async () => admin.delete(await admin.create(await podWith({})))],
      [
        'a Namespace',
        async () =>
          admin.delete(
            await admin.create({
              ...NAMESPACE,
              metadata: { name: unique(), finalizers: [KEY] },
              spec: { finalizers: [OTHER] },
            }),
          ),
      ],
    ])('are kept on %s', async (_, make) => {
      const object = await admin.patch(await make(), { metadata: { labels: { a: 'b' } } });
      const { proxy, client } = await proxiedClient();
      await release(client, object, { lastKey });
      const { metadata } = await admin.get(object);
      expect(metadata.finalizers ?? []).not.toContain(KEY);
      expect(JSON.stringify(metadata.managedFields)).toContain('f:labels');
      expect(proxy.requests.filter(isReset)).toEqual([]);
    });

    test('are put back if a webhook keeps the key, which is named after three tries', async () => {
      const object = await admin.patch(await deleted(WIDGET), { spec: { size: 1 } });
      await webhookSettingKeys(object, [KEY]);
      const { proxy, client } = await proxiedClient();
      await expect(release(client, object, { lastKey })).rejects.toThrow(
        /in 3 tries: .* mutating webhook or admission policy/,
      );
      expect(managersOf(await admin.get(object))).toEqual([['f:spec']]);
      expect(proxy.requests.filter(isReset)).toHaveLength(1);
    });
  });

  describe('a webhook that adds its own key to every update of a terminating object', () => {
    const NAMED = {
      code: 'REJECTED',
      message: expect.stringMatching(new RegExp(`admission adds a new finalizer.*${OTHER}`)),
    };

    test.each(Object.keys(REMOVERS))('is named at once by %s', async (remover) => {
      const { proxy, client } = await proxiedClient();
      const { object, remove } = await REMOVERS[remover](CONFIG_MAP, { client });
      await webhookSettingKeys(object, [OTHER]);
      expect(await remove()).toMatchObject(NAMED);
      expect(proxy.requests.filter(({ status }) => status === 422).length).toBeLessThanOrEqual(3);
    });

    test('is named when the key is not the last', async () => {
      const object = await deleted(WIDGET, [KEY, 'third.example.com/key']);
      await webhookSettingKeys(object, [OTHER]);
      const { proxy, client } = await proxiedClient();
      await expect(release(client, object)).rejects.toMatchObject(NAMED);
      expect(methodsOf(proxy)).toEqual(['PATCH']);
    });
  });

  test('a removal that has become the last since the read is not sent as a patch', async () => {
    const object = await deleted(WIDGET, [KEY, OTHER]);
    await admin.setKeys(object, [KEY]);
    const { proxy, client } = await proxiedClient();
    await release(client, object);
    expect(proxy.requests.map(({ method, status }) => `${method} ${status}`)).toEqual([
      'PATCH 422',
      'GET 200',
      'PUT 200',
    ]);
    expect(await admin.get(object)).toBeUndefined();
  });

  test("a live object's only key goes by a patch, unless it was deleted since the read", async () => {
    const [live, doomed] = [await create(WIDGET, [KEY]), await create(CONFIG_MAP, [KEY])];
    await admin.delete(doomed);
    const { proxy, client } = await proxiedClient();
    await release(client, live);
    await release(client, doomed);
    expect(methodsOf(proxy)).toEqual(['PATCH', 'PATCH', 'GET', 'PUT']);
    expect([await admin.keys(live), await admin.keys(doomed)]).toEqual([[], undefined]);
  });

  test("a status on a Namespace that has lost its keys is patched only while the Namespace's own holds it", async () => {
    const namespaceObject = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
    await create(CONFIG_MAP, [OTHER]);
    await admin.setKeys(namespaceObject, [KEY]);
    const object = await admin.delete(namespaceObject);
    await admin.setKeys(object, []);
    const { proxy, client } = await proxiedClient();
    const decide = (copy) =>
      changeOps('/status', copy.status, { ...copy.status, conditions: [{ type: 'Ours', status: 'True' }] });
    await patchOnce(apiOf(client), refOf(object), object, decide, { lastKey: 'update', status: true });
    expect(proxy.requests.map(({ status }) => status)).toEqual([422, 200, 200]);
    expect(JSON.parse(proxy.requests[2].body)).toContainEqual({
      op: 'test',
      path: '/spec/finalizers',
      value: ['kubernetes'],
    });
  });

  test.each([
    ['a whole copy', (pod) => pod, {}],
    [
      'metadata alone',
      ({ metadata }) => ({ apiVersion: 'v1', kind: 'Pod', metadata }),
      { metadataOnly: true },
    ],
    [
      'a typed copy',
      (pod) => ({ ...pod, spec: { _from: 1 }, metadata: { ...pod.metadata, deletionTimestamp: new Date() } }),
      {},
    ],
  ])(
    'keeps an integer above 2^53 in a Pod that outlives its last key, given %s',
    async (_, copyOf, options) => {
      const tolerations = [{ key: 'k', operator: 'Exists', effect: 'NoExecute', tolerationSeconds: 'BIG' }];
      const pod = await podWith({ tolerations });
      const { proxy, client } = await proxiedClient();
      const api = apiOf(client);
      const kind = await api.transport.serve(pod);
      const bodyText = JSON.stringify(pod).replace('"BIG"', BIG);
      await api.send({ verb: 'create', kind, namespace, bodyText });

      const last = await release(client, copyOf(await admin.delete(pod)), options);
      expect(methodsOf(proxy)).toEqual(['POST', 'GET', 'PUT']);
      expect('spec' in last).toBe(!options.metadataOnly);
      expect(await admin.keys(pod)).toEqual([]);
      const { text } = await api.send({ verb: 'get', kind, namespace, name: 'one', keepText: true });
      expect(text).toContain(`"tolerationSeconds":${BIG}`);
    },
  );

  describe('through a registry', () => {
    function registry(client, handler = () => undefined) {
      const finalizers = createFinalizers({ client, events: 'off' });
      finalizers.register(KEY, handler);
      return finalizers;
    }

    test('an integer above 2^53 causes one warning, which names its field and not its value', async () => {
      const client = realClient();
      const kind = await apiOf(client).transport.serve(WIDGET);
      async function deletedWith(spec) {
        const draft = { ...WIDGET, metadata: { namespace, name: unique(), finalizers: [KEY] } };
        const bodyText = JSON.stringify({ ...draft, spec: 0 }).replace('"spec":0', `"spec":${spec}`);
        await apiOf(client).send({ verb: 'create', kind, namespace, bodyText });
        return admin.delete(draft);
      }
      const finalize = async (spec) => (await registry(client).finalize(await deletedWith(spec))).state;

      expect(await finalize(`{"safe":${Number.MAX_SAFE_INTEGER},"text":"id:${BIG}"}`)).toBe('finalized');
      await deletedWith(`{"unseen":${BIG}}`);
      expect((await releaseKeys({ client, resource: WIDGET, namespace, keys: [KEY] })).released).toHaveLength(
        1,
      );
      expect(warning).not.toHaveBeenCalled();

      for (const id of [`-${BIG}`, BIG])
        expect(await finalize(`{"disks":[{"id":${id}},{"id":${id}}]}`)).toBe('finalized');
      expect(warning.mock.calls).toEqual([
        [
          expect.stringContaining('spec.disks[].id of kind Widget'),
          { code: 'KUBE_FINALIZERS_ROUNDED_INTEGER' },
        ],
      ]);
      expect(warning.mock.calls[0][0]).not.toContain('900719');

      await finalize(`{${Array.from({ length: 100 }, (_, index) => `"id${index}":${BIG}`)}}`);
      expect(warning).toHaveBeenCalledTimes(20);
    });

    test('a life still takes three requests', async () => {
      const { proxy, client } = await proxiedClient();
      const finalizers = registry(client);
      const object = await create(WIDGET);
      await finalizers.finalize(object);
      expect((await finalizers.finalize(await admin.delete(object))).err).toBeUndefined();
      expect([methodsOf(proxy), await admin.get(object)]).toEqual([['PATCH', 'GET', 'PUT'], undefined]);
    });

    test('a status is stored before the key goes, and a lost race does not run the handler again', async () => {
      const object = await deleted(WIDGET);
      const { proxy, client } = await proxiedClient();
      proxy.once(
        ({ method }) => method === 'PUT',
        async () => void (await admin.patch(object, { status: { beat: 1 } }, '/status')),
      );
      const handler = jest.fn((_, { setStatus }) => setStatus({ phase: 'Clean' }));
      expect((await registry(client, handler).finalize(object)).err).toBeUndefined();
      expect(methodsOf(proxy)).toEqual(['GET', 'PATCH', 'PUT', 'GET', 'PUT']);
      expect([handler.mock.calls.length, await admin.get(object)]).toEqual([1, undefined]);
    });

    test('every patch tests that a key still holds the object', async () => {
      const object = await deleted(WIDGET);
      const { proxy, client } = await proxiedClient();
      await registry(client, (_, { setStatus }) => {
        setStatus({ phase: 'Stuck' });
        throw new Error('not yet');
      }).finalize(object);
      const patches = proxy.requests.filter(({ method }) => method === 'PATCH');
      expect(patches.map(({ status }) => status)).toEqual([200, 200]);
      for (const { body } of patches)
        expect(JSON.parse(body)).toContainEqual({ op: 'test', path: '/metadata/finalizers/0', value: KEY });
    });
  });
});
