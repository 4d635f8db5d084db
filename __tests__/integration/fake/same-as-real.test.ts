// Each test makes the same client-node calls, with the same expectations, on a real server and on the fake.
import { ApisApi, CoreApi, makeInformer, Watch } from '@kubernetes/client-node';
import { connect, createFinalizers, loadKubeConfig, reconcileLoop, watch } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { A, B } from '../../behaviour/world';
import { GADGET, unique, WIDGET } from '../../support/admin';
import { admin, afterTest, describeReal, kubeconfigPath } from '../../support/real';
import { until } from '../../support/until';
import { apisFor, as, CONFIG_MAP, KINDS, refusalOf } from './apis';

async function fakeServer() {
  const server = await fakeCluster().listen({ kinds: KINDS });
  afterTest(() => server.stop());
  return { path: server.kubeconfigPath, namespace: 'shop' };
}

const realServer = async () => ({ path: kubeconfigPath, namespace: await admin.namespace() });

describe('the fake', () => suite(fakeServer));
describeReal('a real server', () => suite(realServer));

function suite(start) {
  let path, k;
  beforeEach(async () => {
    const server = await start();
    path = server.path;
    k = apisFor(path, server.namespace);
  });

  const codeOf = async (call) => {
    const { code, reason } = await refusalOf(call);
    return `${code} ${reason}`;
  };
  const namesIn = ({ items }) => items.map(({ metadata }) => metadata.name);
  const readWidget = () => k.custom.getNamespacedCustomObject(k.widget);
  const patchWidget = (body, type = 'JsonPatch', more = {}) =>
    k.custom.patchNamespacedCustomObject({ ...k.widget, body, ...more }, as(type));
  const replaceWidget = (body) => k.custom.replaceNamespacedCustomObject({ ...k.widget, body });

  test('lists its groups, versions and kinds', async () => {
    expect((await k.kubeConfig.makeApiClient(CoreApi).getAPIVersions()).versions).toEqual(['v1']);
    const { groups } = await k.kubeConfig.makeApiClient(ApisApi).getAPIVersions();
    expect(groups.find(({ name }) => name === 'apps')).toMatchObject({
      versions: [{ groupVersion: 'apps/v1', version: 'v1' }],
    });
    expect((await k.apps.getAPIResources()).resources).toContainEqual(
      expect.objectContaining({ name: 'deployments', kind: 'Deployment', namespaced: true }),
    );
    await expect(
      k.objects.read(k.draft({ apiVersion: 'none.example.com/v1', kind: 'None' })),
    ).rejects.toMatchObject({ code: 404 });
  });

  describe('create', () => {
    test('fills in the kind and the metadata, and refuses a second of the name', async () => {
      const { namespace } = k;
      const created = await k.core.createNamespacedConfigMap({
        namespace,
        body: { metadata: { name: 'a' }, data: { colour: 'grün' } },
      });
      expect(created).toMatchObject({
        ...CONFIG_MAP,
        metadata: { namespace, uid: expect.any(String), resourceVersion: expect.any(String) },
        data: { colour: 'grün' },
      });
      expect(await k.core.readNamespacedConfigMap(k.named)).toEqual(created);
      expect(await refusalOf(k.createConfigMap())).toMatchObject({
        code: 409,
        reason: 'AlreadyExists',
        message: expect.stringContaining('already exists'),
      });
      expect(await refusalOf(k.core.readNamespacedConfigMap({ namespace, name: 'b' }))).toMatchObject({
        code: 404,
        reason: 'NotFound',
        details: { name: 'b', kind: 'configmaps' },
      });
    });

    test('drops a status, a uid and a deletionTimestamp', async () => {
      const metadata = { uid: 'mine', finalizers: [A], deletionTimestamp: '2020-01-01T00:00:00Z' };
      const created = await k.createWidget(metadata, { status: { phase: 'Ready' } });
      expect(created).not.toHaveProperty('status');
      expect(created.metadata).not.toHaveProperty('deletionTimestamp');
      expect(created.metadata.uid).not.toBe('mine');
    });

    test('generates a name', async () => {
      const generated = async (generateName) =>
        (await k.createWidget({ name: undefined, generateName })).metadata.name;
      expect(await generated('job-')).toMatch(/^job-\w{5}$/);
      expect(await generated('n'.repeat(100))).toHaveLength(63);
    });

    test("moves a Secret's stringData into its data", async () => {
      const body = { metadata: { name: 'a' }, data: { old: 'b2xk' }, stringData: { new: 'né' } };
      const created = await k.core.createNamespacedSecret({ namespace: k.namespace, body });
      expect(created).toMatchObject({ type: 'Opaque', data: { old: 'b2xk', new: 'bsOp' } });
      expect(created.stringData).toBeUndefined();
      const patched = await k.core.patchNamespacedSecret(
        { ...k.named, body: { stringData: { old: 'x' } } },
        as('MergePatch'),
      );
      expect(patched.data).toEqual({ old: 'eA==', new: 'bsOp' });
    });

    test('refuses what is wrong with the metadata', async () => {
      const cases = [
        [{ name: undefined }, '422 Invalid'],
        [{ name: 'Upper' }, '422 Invalid'],
        [{ namespace: 'other' }, '400 BadRequest'],
        [{ labels: { a: 'n'.repeat(64) } }, '422 Invalid'],
        [{ labels: { 'a b': 'c' } }, '422 Invalid'],
        [{ annotations: { 'a/b/c': 'd' } }, '422 Invalid'],
        [{ finalizers: ['a/b/c'] }, '422 Invalid'],
        [{ finalizers: 'a.io/b' }, '400 BadRequest'],
        [{ ownerReferences: [{ name: 'owner', uid: 'u' }] }, '422 Invalid'],
      ];
      for (const [metadata, code] of cases)
        expect({ metadata, code: await codeOf(k.createWidget(metadata)) }).toEqual({ metadata, code });
      expect(await refusalOf(k.createWidget({ resourceVersion: '5' }))).toMatchObject({
        code: 500,
        message: expect.stringContaining('resourceVersion should not be set'),
      });
      expect(await codeOf(k.createWidget({}, { kind: undefined }))).toBe('400 BadRequest');
      expect(await codeOf(k.createConfigMap({}, { kind: 'Secret' }))).toBe('400 BadRequest');
      expect(namesIn(await k.custom.listNamespacedCustomObject(k.widgets))).toEqual([]);
    });

    test('takes a key without a domain on a custom kind, but not on a ConfigMap', async () => {
      const metadata = { finalizers: ['plain'] };
      expect((await k.createWidget(metadata)).metadata).toMatchObject(metadata);
      expect(await codeOf(k.createConfigMap(metadata))).toBe('422 Invalid');
      await k.createConfigMap();
      const patch = k.core.patchNamespacedConfigMap({ ...k.named, body: { metadata } }, as('MergePatch'));
      expect(await codeOf(patch)).toBe('422 Invalid');
    });

    test('takes 256 KiB of annotations, and not a byte more', async () => {
      await k.createWidget({ annotations: { ab: 'é'.repeat(128 * 1024 - 1) } });
      const more = { metadata: { annotations: { c: '' } } };
      expect(await codeOf(patchWidget(more, 'MergePatch'))).toBe('422 Invalid');
      expect(await codeOf(k.createConfigMap({ annotations: { a: 'x'.repeat(300_000) } }))).toBe(
        '422 Invalid',
      );
    });

    test.each(['ConfigMap', 'Secret'])('lets only the metadata of an immutable %s change', async (kind) => {
      const draft = (fields, metadata?) => k.draft({ apiVersion: 'v1', kind }, metadata, fields);
      await k.objects.create(draft({ immutable: true, data: { a: 'eA==' } }));
      const other = kind === 'Secret' ? { stringData: { a: 'y' } } : { binaryData: { b: 'eQ==' } };
      for (const fields of [{ data: { a: 'eQ==' } }, { immutable: false }, other])
        expect(await codeOf(k.objects.patch(draft(fields)))).toBe('422 Invalid');
      expect((await k.objects.patch(draft({}, { finalizers: [A] }))).metadata.finalizers).toEqual([A]);
    });

    test('labels a Namespace with its name, for good', async () => {
      const name = unique();
      await k.core.createNamespace({ body: { metadata: { name } } });
      const labelSelector = `kubernetes.io/metadata.name=${name}`;
      expect(namesIn(await k.core.listNamespace({ labelSelector }))).toEqual([name]);
      await k.core.patchNamespace({ name, body: { metadata: { labels: null } } }, as('MergePatch'));
      expect(namesIn(await k.core.listNamespace({ labelSelector }))).toEqual([name]);
    });

    test('takes the looser names of RBAC, and keeps a cluster-scoped kind out of namespaces', async () => {
      const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role' };
      expect((await k.objects.create(k.draft(role, { name: 'team:Admin' }))).metadata.name).toBe(
        'team:Admin',
      );
      const gadget = await k.objects.create(k.draft(GADGET, { name: unique() }));
      expect(gadget.metadata.namespace).toBeUndefined();
      const inNamespace = { ...k.widgets, plural: 'gadgets', name: gadget.metadata.name };
      await expect(k.custom.getNamespacedCustomObject(inNamespace)).rejects.toMatchObject({ code: 404 });
      expect((await k.objects.delete(gadget)).status).toBe('Success');
    });
  });

  describe('list', () => {
    beforeEach(async () => {
      for (const [name, team] of [['c', 'x'], ['a', 'y'], ['b']])
        await k.createWidget({ name, labels: team && { team } });
    });
    const list = (options) => k.custom.listNamespacedCustomObject({ ...k.widgets, ...options });

    test('selects by label and by name, in order', async () => {
      const cases = [
        [{}, 'abc'],
        [{ limit: 0 }, 'abc'],
        [{ labelSelector: 'team' }, 'ac'],
        [{ labelSelector: '!team' }, 'b'],
        [{ labelSelector: 'team!=x' }, 'ab'],
        [{ labelSelector: 'team in (x, z),team' }, 'c'],
        [{ fieldSelector: 'metadata.name!=b' }, 'ac'],
      ];
      for (const [options, names] of cases)
        expect({ options, names: namesIn(await list(options)).join('') }).toEqual({ options, names });
      const fieldSelector = `metadata.namespace=${k.namespace}`;
      expect(namesIn(await k.custom.listClusterCustomObject({ ...k.widgets, fieldSelector }))).toHaveLength(
        3,
      );
      for (const options of [
        { labelSelector: 'a=b/c' },
        { fieldSelector: 'spec.size=1' },
        { _continue: 'zz' },
      ])
        expect(await codeOf(list(options))).toBe('400 BadRequest');
    });

    test('shows one moment on every page', async () => {
      const first = await list({ limit: 2 });
      await k.custom.deleteNamespacedCustomObject({ ...k.widgets, name: 'c' });
      await k.createWidget({ name: 'd' });
      const second = await list({ limit: 2, _continue: first.metadata.continue });
      expect([first, second].map(namesIn)).toEqual([['a', 'b'], ['c']]);
      expect(second.metadata.resourceVersion).toBe(first.metadata.resourceVersion);
      expect(second.metadata.continue).toBeFalsy();
    });

    test("gives a custom kind's items their kind, and a built-in kind's none", async () => {
      await k.createConfigMap({ labels: { mine: 'yes' } });
      const maps = await k.core.listNamespacedConfigMap({ namespace: k.namespace, labelSelector: 'mine' });
      expect({ list: maps.kind, items: maps.items.map(({ kind }) => kind) }).toEqual({
        list: 'ConfigMapList',
        items: [undefined],
      });
      const widgets = await k.objects.list(WIDGET.apiVersion, 'Widget', k.namespace);
      expect(widgets).toMatchObject({ kind: 'WidgetList', items: [WIDGET, WIDGET, WIDGET] });
    });

    test('deletes a selection', async () => {
      await patchWidget({ metadata: { finalizers: [A] } }, 'MergePatch');
      const reply = await k.custom.deleteCollectionNamespacedCustomObject({
        ...k.widgets,
        labelSelector: 'team',
      });
      expect(namesIn(reply)).toEqual(['a', 'c']);
      const left = (await list({})).items.map(({ metadata }) => [
        metadata.name,
        'deletionTimestamp' in metadata,
      ]);
      expect(Object.fromEntries(left)).toEqual({ a: true, b: false });
    });
  });

  describe('replace', () => {
    test('needs the newest version of a custom object, and its name', async () => {
      const created = await k.createWidget();
      const replaced = await replaceWidget({ ...created, spec: { size: 1 } });
      expect(replaced).toMatchObject({ metadata: { generation: 2 }, spec: { size: 1 } });
      const withMetadata = (metadata) =>
        replaceWidget({ ...replaced, metadata: { ...replaced.metadata, ...metadata } });
      expect(await codeOf(replaceWidget(created))).toBe('409 Conflict');
      expect(await codeOf(withMetadata({ resourceVersion: undefined }))).toBe('422 Invalid');
      expect(await codeOf(withMetadata({ uid: 'other' }))).toBe('409 Conflict');
      expect(await codeOf(withMetadata({ name: 'b' }))).toBe('400 BadRequest');
      expect(await readWidget()).toEqual(replaced);
    });

    test('needs no version for a ConfigMap, but does for a Lease', async () => {
      await k.createConfigMap({}, { data: { a: '1' } });
      expect((await k.objects.replace(k.draft(CONFIG_MAP, {}, { data: { b: '2' } }))).data).toEqual({
        b: '2',
      });
      const lease = k.draft({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' });
      await k.objects.create(lease);
      expect(await codeOf(k.objects.replace(lease))).toBe('422 Invalid');
    });
  });

  describe('patch', () => {
    const spec = { list: ['x', 'y'], map: { 'a/b': 1 } };

    test('applies each JSON patch operation', async () => {
      await k.createWidget({}, { spec });
      const cases = [
        [{ op: 'add', path: '/spec/list/-', value: 'z' }, { list: ['x', 'y', 'z'] }],
        [{ op: 'add', path: '/spec/list/0', value: 'z' }, { list: ['z', 'x', 'y'] }],
        [{ op: 'remove', path: '/spec/map/a~1b' }, { map: {} }],
        [{ op: 'replace', path: '/spec/list/1', value: 'z' }, { list: ['x', 'z'] }],
        [{ op: 'replace', path: '/spec/map/new', value: 2 }, { map: { 'a/b': 1, new: 2 } }],
        [{ op: 'move', from: '/spec/list/0', path: '/spec/list/-' }, { list: ['y', 'x'] }],
        [{ op: 'copy', from: '/spec/map/a~1b', path: '/spec/copy' }, { copy: 1 }],
        [{ op: 'test', path: '/spec/none', value: null }, {}],
      ];
      for (const [op, change] of cases) {
        const patched = await patchWidget([op], 'JsonPatch', { dryRun: 'All' });
        expect({ op, spec: patched.spec }).toEqual({ op, spec: { ...spec, ...change } });
      }
    });

    test('stores nothing of a JSON patch that fails', async () => {
      const created = await k.createWidget({}, { spec });
      for (const op of [
        { op: 'test', path: '/spec/list/0', value: 'y' },
        { op: 'test', path: '/spec/list/5', value: null },
        { op: 'add', path: '/spec/list/3', value: 'z' },
        { op: 'add', path: '/spec/list/one', value: 'z' },
        { op: 'add', path: '/spec/no/parent', value: 1 },
        { op: 'remove', path: '/spec/none' },
        { op: 'replace', path: '/spec/list/2', value: 'z' },
        { op: 'replace', path: '/spec/list/-', value: 'z' },
        { op: 'move', from: '/spec/none', path: '/spec/new' },
        { op: 'upsert', path: '/spec/new', value: 1 },
        { op: 'replace', path: '/metadata/uid', value: 'other' },
        { op: 'add', path: '/metadata/labels', value: { size: 1 } },
        { op: 'add', path: '/metadata/deletionTimestamp', value: '2020-01-01T00:00:00Z' },
      ]) {
        const code = await codeOf(patchWidget([{ op: 'add', path: '/spec/first', value: 1 }, op]));
        expect({ op, code }).toEqual({ op, code: '422 Invalid' });
      }
      expect(await readWidget()).toEqual(created);
    });

    test('refuses a patch whose body is of the other type', async () => {
      await k.createWidget();
      const asDefault = k.custom.patchNamespacedCustomObject({ ...k.widget, body: { spec } });
      expect(await codeOf(asDefault)).toBe('400 BadRequest');
      expect(await codeOf(patchWidget([], 'MergePatch'))).toBe('400 BadRequest');
    });

    test('merges, and takes a version in the patch as a precondition', async () => {
      const { resourceVersion } = (await k.createWidget({}, { spec })).metadata;
      const patch = { metadata: { resourceVersion }, spec: { list: ['z'], map: { 'a/b': null, c: 2 } } };
      expect((await patchWidget(patch, 'MergePatch')).spec).toEqual({ list: ['z'], map: { c: 2 } });
      expect(await codeOf(patchWidget(patch, 'MergePatch'))).toBe('409 Conflict');
    });

    test("takes KubernetesObjectApi's default, a strategic merge, only for a built-in kind", async () => {
      await k.createConfigMap({ finalizers: [A] }, { data: { a: '1' } });
      const patched = await k.objects.patch(k.draft(CONFIG_MAP, { finalizers: [A] }, { data: { b: '2' } }));
      expect(patched).toMatchObject({ metadata: { finalizers: [A] }, data: { a: '1', b: '2' } });
      await k.createWidget();
      expect(await codeOf(k.objects.patch(k.draft(WIDGET, {}, { spec })))).toBe('415 UnsupportedMediaType');
    });
  });

  test('writes a status only through its subresource', async () => {
    const created = await k.createWidget({}, { spec: { size: 1 } });
    const body = { ...created, spec: { size: 2 }, status: { phase: 'New' } };
    const replace = () => k.custom.replaceNamespacedCustomObjectStatus({ ...k.widget, body });
    expect(await replace()).toMatchObject({
      metadata: { generation: 1 },
      spec: { size: 1 },
      status: { phase: 'New' },
    });
    expect(await codeOf(replace())).toBe('409 Conflict');
    await k.custom.patchNamespacedCustomObjectStatus(
      { ...k.widget, body: { status: { size: 1 } } },
      as('MergePatch'),
    );
    await patchWidget({ status: { phase: 'Ignored' } }, 'MergePatch');
    expect((await k.custom.getNamespacedCustomObjectStatus(k.widget)).status).toEqual({
      phase: 'New',
      size: 1,
    });
  });

  describe('delete', () => {
    test('waits for the keys, and then refuses new ones', async () => {
      await k.createWidget({ finalizers: [A] });
      const terminating = await k.custom.deleteNamespacedCustomObject({
        ...k.widget,
        propagationPolicy: 'Background',
      });
      expect(terminating.metadata.deletionTimestamp).toEqual(expect.any(String));
      expect(await codeOf(patchWidget({ metadata: { finalizers: [A, B] } }, 'MergePatch'))).toBe(
        '422 Invalid',
      );
      await patchWidget({ metadata: { finalizers: null } }, 'MergePatch');
      expect(await codeOf(readWidget())).toBe('404 NotFound');
    });

    test('honours preconditions, and answers with a Status or the object, as the kind has it', async () => {
      const { uid } = (await k.createConfigMap()).metadata;
      const remove = (preconditions) =>
        k.core.deleteNamespacedConfigMap({ ...k.named, body: { preconditions } });
      expect(await codeOf(remove({ uid: 'other' }))).toBe('409 Conflict');
      expect(await remove({ uid })).toMatchObject({
        status: 'Success',
        details: { name: 'a', kind: 'configmaps', uid },
      });
      expect(await codeOf(remove({ uid }))).toBe('404 NotFound');
      await k.objects.create(k.draft({ apiVersion: 'v1', kind: 'ServiceAccount' }));
      expect(await k.core.deleteNamespacedServiceAccount(k.named)).toMatchObject({
        kind: 'ServiceAccount',
        metadata: k.named,
      });
    });
  });

  test('checks a dry run, and stores nothing of it', async () => {
    const dryRun = 'All';
    const create = () => k.objects.create(k.draft(WIDGET), undefined, dryRun);
    expect((await create()).metadata.resourceVersion).toBeUndefined();
    const created = await k.createWidget();
    expect(await codeOf(create())).toBe('409 AlreadyExists');
    expect((await k.objects.replace({ ...created, spec: {} }, undefined, dryRun)).metadata.generation).toBe(
      2,
    );
    expect(await codeOf(patchWidget({ metadata: { finalizers: ['a/b/c'] } }, 'MergePatch', { dryRun }))).toBe(
      '422 Invalid',
    );
    expect(await codeOf(patchWidget({ spec: {} }, 'MergePatch', { dryRun: 'true' }))).toBe('422 Invalid');
    await k.custom.deleteNamespacedCustomObject({ ...k.widget, dryRun });
    await k.custom.deleteNamespacedCustomObject({ ...k.widget, body: { dryRun: [dryRun] } });
    await k.custom.deleteCollectionNamespacedCustomObject({ ...k.widgets, dryRun });
    expect(await readWidget()).toEqual(created);
  });

  describe('watch', () => {
    test('tells an informer what is there, and what enters, changes in and leaves its selection', async () => {
      const labelSelector = 'team=x';
      const labels = { team: 'x' };
      await k.createWidget({ labels });
      const list = () => k.custom.listNamespacedCustomObject({ ...k.widgets, labelSelector });
      const informer = makeInformer(k.kubeConfig, k.widgetsPath, list, labelSelector);
      const seen = [];
      for (const event of ['add', 'update', 'delete'])
        informer.on(event, ({ metadata }) => seen.push(`${event} ${metadata.name}`));
      await informer.start();
      afterTest(() => informer.stop());

      await k.createWidget({ name: 'unselected' });
      await k.createWidget({ name: 'b', labels });
      await patchWidget({ spec: { size: 1 } }, 'MergePatch');
      await patchWidget({ metadata: { labels: null } }, 'MergePatch');
      await k.custom.deleteNamespacedCustomObject({ ...k.widgets, name: 'b' });
      await until(() => seen.includes('delete b'));
      expect(seen).toEqual(['add a', 'add b', 'update a', 'delete a', 'delete b']);
    });

    test('from any version starts with what is there, and ends at its timeout', async () => {
      await k.createWidget();
      const seen = [];
      const onEvent = (type, { kind, metadata }) => seen.push(`${type} ${kind} ${metadata.name}`);
      const query = { resourceVersion: '0', timeoutSeconds: 1 };
      const err = await new Promise((done) =>
        new Watch(k.kubeConfig).watch(k.widgetsPath, query, onEvent, done),
      );
      expect({ err, seen }).toEqual({ err: null, seen: ['ADDED Widget a'] });
    });
  });

  test.each([WIDGET, CONFIG_MAP])(
    "carries a $kind's whole life under this package's own client",
    async (resource) => {
      const client = connect(loadKubeConfig({ path }));
      afterTest(() => client.close());
      const finalizers = createFinalizers({ client });
      const cleanup = jest.fn();
      finalizers.register(A, cleanup);
      const options = {
        namespace: k.namespace,
        labelSelector: 'mine',
        metadataOnly: resource === CONFIG_MAP,
      };
      const loop = reconcileLoop(watch(client, resource, options), finalizers.finalize);
      afterTest(() => loop.stop());

      const object = await k.objects.create(k.draft(resource, { labels: { mine: 'yes' } }));
      await until(async () => (await k.objects.read(object)).metadata.finalizers?.includes(A));
      await k.objects.delete(object);
      await until(() =>
        k.objects.read(object).then(
          () => false,
          ({ code }) => code === 404,
        ),
      );
      expect(cleanup).toHaveBeenCalledTimes(1);
    },
  );
}
