// What only the fake's server has: its kinds, its refusals, injected faults, and its end.
import { existsSync, readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { makeInformer, VersionApi, Watch } from '@kubernetes/client-node';
import { connect, createFinalizers, loadKubeConfig } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { A, B, done } from '../../behaviour/world';
import { GADGET, WIDGET } from '../../support/admin';
import { runScript } from '../../support/connecting';
import { afterTest } from '../../support/real';
import { gate, until } from '../../support/until';
import { apisFor, as, CONFIG_MAP, KINDS, refusalOf } from './apis';

let cluster, server, k;
beforeEach(async () => {
  cluster = fakeCluster();
  server = await cluster.listen({ kinds: KINDS });
  afterTest(() => server.stop());
  k = apisFor(server.kubeconfigPath);
});

test('client-node, the client and the test all see the same objects', async () => {
  const finalizers = createFinalizers({ client: cluster.client });
  finalizers.register(A, done);
  await finalizers.finalize(await k.createWidget());
  expect((await k.custom.getNamespacedCustomObject(k.widget)).metadata.finalizers).toEqual([A]);
  cluster.client.close();
  await k.custom.deleteNamespacedCustomObject(k.widget);
  expect(cluster.list(WIDGET)).toMatchObject([{ metadata: { deletionTimestamp: expect.any(String) } }]);
});

describe('kinds', () => {
  const POLICY = { apiVersion: 'other.example.com/v1', kind: 'Policy' };

  test('an unknown one is refused with the fix, until the fake has had an object of it', async () => {
    expect(await refusalOf(k.objects.list(POLICY.apiVersion, POLICY.kind))).toMatchObject({
      code: 404,
      message: expect.stringContaining('listen({ kinds'),
    });
    const policy = cluster.create({ ...POLICY, metadata: { name: 'a' } });
    const address = { group: 'other.example.com', version: 'v1', plural: 'policies', name: 'a' };
    expect(await k.custom.getClusterCustomObject(address)).toEqual(policy);
  });

  test('an object under a plural or a version that the fake does not know is never said to be missing', async () => {
    cluster.create(k.draft({ apiVersion: 'sea.example.com/v1', kind: 'Octopus' }));
    await k.createWidget();
    const codeFor = async (more) =>
      (await refusalOf(k.custom.deleteNamespacedCustomObject({ ...k.widget, ...more }))).code;
    expect({
      plural: await codeFor({ group: 'sea.example.com', plural: 'octopi' }),
      version: await codeFor({ version: 'v2' }),
      notInstalled: await codeFor({ plural: 'sprockets' }),
    }).toEqual({ plural: 400, version: 400, notInstalled: 404 });
  });

  test('two versions of one show the same object, under the plural that was given', async () => {
    const [v1, v2] = ['v1', 'v2'].map((version) => ({
      apiVersion: `sea.example.com/${version}`,
      kind: 'Octopus',
    }));
    const other = await cluster.listen({ kinds: [v1, v2].map((kind) => ({ ...kind, plural: 'octopi' })) });
    afterTest(() => other.stop());
    cluster.create(k.draft(v1));
    const address = { ...k.named, group: 'sea.example.com', version: 'v2', plural: 'octopi' };
    const body = [{ op: 'add', path: '/metadata/labels', value: { arms: '8' } }];
    const patched = await apisFor(other.kubeconfigPath).custom.patchNamespacedCustomObject({
      ...address,
      body,
    });
    expect(patched).toMatchObject({ ...v2, metadata: { generation: 1, labels: { arms: '8' } } });
  });

  test.each([
    [{ kinds: [POLICY] }, '`kinds.0.plural` must be in lower case'],
    [{ kinds: [{ ...POLICY, plural: 'policies', scope: 'Cluster' }] }, 'unknown option "kinds.0.scope"'],
    [{ kind: [] }, 'unknown option "kind"'],
    [
      { kinds: [{ ...GADGET, plural: 'gadgets', namespaced: true }] },
      'Gadget is already known as cluster-scoped',
    ],
    [{ kinds: [{ ...CONFIG_MAP, plural: 'maps' }] }, 'ConfigMap cannot be maps'],
  ])('%j is refused', async (options, message) => {
    await expect(cluster.listen(options)).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringContaining(message),
    });
  });

  test('an object that no URL would reach cannot be staged', () => {
    expect(() => cluster.create({ ...WIDGET, metadata: { name: 'a' } })).toThrow(
      'give every Widget a namespace',
    );
  });
});

describe('what it cannot do', () => {
  const BUDGET = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };
  const budget = (matchLabels) => k.draft(BUDGET, {}, { spec: { selector: { matchLabels } } });
  const patch = (body, type, more = {}) =>
    k.core.patchNamespacedConfigMap({ ...k.named, body, ...more }, as(type));
  const remove = (options) => k.core.deleteNamespacedConfigMap({ ...k.named, ...options });
  const list = (options) => k.core.listNamespacedConfigMap({ namespace: 'shop', ...options });

  test.each([
    [
      'server-side apply',
      415,
      () => patch(k.draft(CONFIG_MAP), 'ServerSideApply', { name: 'new', fieldManager: 'm', force: true }),
    ],
    [
      'changes the list "metadata.finalizers"',
      415,
      () => k.objects.patch(k.draft(CONFIG_MAP, { finalizers: [B] })),
    ],
    ['the directive "$patch"', 415, () => patch({ data: { $patch: 'replace' } }, 'StrategicMergePatch')],
    ["a budget's selector", 415, () => k.objects.patch(budget({ b: '2' }))],
    ['the index "-1"', 422, () => patch([{ op: 'remove', path: '/metadata/finalizers/-1' }], 'JsonPatch')],
    ['the path "" in a JSON patch', 400, () => patch([{ op: 'replace', path: '', value: {} }], 'JsonPatch')],
    ['fieldValidation="Strict"', 400, () => patch({}, 'MergePatch', { fieldValidation: 'Strict' })],
    ['propagationPolicy "Foreground"', 400, () => remove({ propagationPolicy: 'Foreground' })],
    ['propagationPolicy "Orphan"', 400, () => remove({ body: { orphanDependents: true } })],
    [
      '"limit" in a delete',
      400,
      () => k.core.deleteCollectionNamespacedConfigMap({ namespace: 'shop', limit: 1 }),
    ],
    ['"sendInitialEvents"', 400, () => list({ sendInitialEvents: true })],
    ['an exact resourceVersion', 400, () => list({ resourceVersion: '2', resourceVersionMatch: 'Exact' })],
    ['a field selector on "data.a"', 400, () => list({ fieldSelector: 'data.a=1' })],
    ['the subresource "scale"', 400, () => k.apps.readNamespacedDeploymentScale(k.named)],
    ['the subresource "finalize"', 400, () => k.core.replaceNamespaceFinalize({ name: 'shop', body: {} })],
    ['the path "/version', 400, () => k.kubeConfig.makeApiClient(VersionApi).getCode()],
  ])('%s is refused by name, and nothing changes', async (what, code, call) => {
    const staged = [k.draft(CONFIG_MAP, { finalizers: [A] }), budget({ a: '1' })].map(cluster.create);
    const refusal = await refusalOf(call());
    expect(refusal).toMatchObject({ code, message: expect.stringContaining(what) });
    expect(refusal.message).toMatch(/fakeCluster does not support .*startControlPlane/);
    expect([CONFIG_MAP, BUDGET].flatMap(cluster.list)).toEqual(staged);
  });

  test.each([
    ['over 3 MiB', [{ op: 'add', path: '/data', value: { a: 'x'.repeat(3 * 2 ** 20) } }]],
    ['at most 10000 operations', Array(10_001).fill({ op: 'test', path: '/kind', value: 'ConfigMap' })],
    [
      'copies more than 3 MiB',
      Array.from({ length: 40 }, (_, n) => ({ op: 'copy', from: '/metadata', path: `/metadata/${n}` })),
    ],
  ])('a patch past a limit is refused: %s', async (message, body) => {
    await k.createConfigMap();
    expect((await refusalOf(patch(body, 'JsonPatch'))).message).toContain(message);
  });

  test('a watch from too far back gets an ERROR event, and a list from too far back a 410', async () => {
    const { resourceVersion } = (await k.createWidget()).metadata;
    for (let n = 0; n <= 1000; n++) cluster.create(k.draft(WIDGET, { name: `n${n}` }));
    const seen = [];
    const onEvent = (type, { code }) => seen.push({ type, code });
    await new Promise((ended) =>
      new Watch(k.kubeConfig).watch(k.widgetsPath, { resourceVersion }, onEvent, ended),
    );
    expect(seen).toEqual([{ type: 'ERROR', code: 410 }]);

    const page = (_continue?) => k.custom.listNamespacedCustomObject({ ...k.widgets, limit: 1, _continue });
    const first = await page();
    for (let n = 0; n < 100; n++) await page();
    expect(await refusalOf(page(first.metadata.continue))).toMatchObject({ code: 410, reason: 'Expired' });
  });
});

describe('requests and faults', () => {
  test('each request about objects is logged', async () => {
    await k.objects.create(k.draft(WIDGET));
    const body = { status: { phase: 'New' } };
    await k.custom.patchNamespacedCustomObjectStatus({ ...k.widget, body }, as('MergePatch'));
    await refusalOf(k.core.deleteNamespacedSecret(k.named));
    expect(cluster.requests).toMatchObject([
      { verb: 'create', kind: 'Widget', ...k.named, status: 201 },
      { verb: 'patch', kind: 'Widget', ...k.named, subresource: 'status', body, status: 200 },
      { verb: 'delete', kind: 'Secret', ...k.named, status: 404 },
    ]);
  });

  test('an injected status comes with its Retry-After, as often as was asked', async () => {
    cluster.inject({ verb: 'create', name: 'a', answer: 429, retryAfterMs: 1500, times: 1 });
    await k.createWidget({ name: 'b' });
    await expect(k.createWidget()).rejects.toMatchObject({ code: 429, headers: { 'retry-after': '2' } });
    await expect(k.createWidget()).resolves.toMatchObject(WIDGET);
  });

  test.each([
    ['unreachable', 0],
    ['lost', 1],
  ])('%s breaks the connection, and leaves %d objects', async (answer, count) => {
    cluster.inject({ answer });
    await expect(k.createWidget()).rejects.toMatchObject({ code: 'ECONNRESET' });
    expect(cluster.list(WIDGET)).toHaveLength(count);
  });

  test('`before` can stage a race, and what it throws reaches the caller', async () => {
    const body = await k.createWidget();
    const replace = () => refusalOf(k.custom.replaceNamespacedCustomObject({ ...k.widget, body }));
    cluster.inject({ times: 1, before: () => cluster.update({ ...body, spec: {} }) });
    expect((await replace()).code).toBe(409);
    cluster.inject({ before: () => Promise.reject(new Error('oops')) });
    expect(await replace()).toMatchObject({ code: 500, message: expect.stringContaining('oops') });
  });

  test("this package's own client makes the same requests over HTTP as through `cluster.client`", async () => {
    const overHttp = connect(loadKubeConfig({ path: server.kubeconfigPath }));
    afterTest(() => overHttp.close());
    async function lifeWith(client) {
      const finalizers = createFinalizers({ client });
      finalizers.register(A, done);
      const { object } = await finalizers.finalize(cluster.create(k.draft(WIDGET)));
      cluster.delete(object);
      await finalizers.finalize(cluster.get(object));
      return cluster.requests.splice(0).map(({ verb, kind, status }) => ({ verb, kind, status }));
    }
    expect(await lifeWith(overHttp)).toEqual(await lifeWith(cluster.client));
    expect(cluster.list(WIDGET)).toEqual([]);
  });
});

describe('the server', () => {
  test('is on loopback, and serves only those who can read its kubeconfig', async () => {
    const url = k.kubeConfig.getCurrentCluster().server;
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
    expect(statSync(server.kubeconfigPath).mode & 0o077).toBe(0);
    const other = await cluster.listen();
    afterTest(() => other.stop());
    const { token } = JSON.parse(readFileSync(other.kubeconfigPath, 'utf8')).users[0].user;
    for (const headers of [{}, { authorization: `Bearer ${token}` }])
      expect((await fetch(url + k.widgetsPath, { headers })).status).toBe(401);
  });

  test('stops under a watch and a stalled write, which it never stores, and leaves no file', async () => {
    const informer = makeInformer(k.kubeConfig, k.widgetsPath, () =>
      k.custom.listNamespacedCustomObject(k.widgets),
    );
    informer.on('error', done);
    await informer.start();
    const stall = gate();
    cluster.inject({ verb: 'create', before: () => stall });
    const write = k.createWidget().catch(({ code }) => code);
    await until(() => cluster.requests.some(({ verb }) => verb === 'create'));

    await Promise.all([server.stop(), server.stop(), informer.stop()]);
    stall.open();
    expect(await write).toBe('ECONNRESET');
    expect(cluster.list(WIDGET)).toEqual([]);
    expect(existsSync(path.dirname(server.kubeconfigPath))).toBe(false);
  });

  test('works under fake timers', async () => {
    jest.useFakeTimers();
    afterTest(() => jest.useRealTimers());
    const other = await cluster.listen({ kinds: KINDS });
    await expect(apisFor(other.kubeconfigPath).createWidget()).resolves.toMatchObject(WIDGET);
    await other.stop();
  });

  test('keeps no process alive and leaves no file, if nobody stops it', async () => {
    const run = runScript(
      `const cluster = require('./lib/testing').fakeCluster();
       await (await cluster.listen()).stop();
       console.log((await cluster.listen()).kubeconfigPath);`,
      {},
    );
    expect(await run.ended).toBe(0);
    expect(run.stdout).toMatch(/kubeconfig\n$/);
    expect(existsSync(path.dirname(run.stdout))).toBe(false);
  });
});
