// What only a real server can show: built-in kinds, namespaces, RBAC, admission and client-node's informer.
import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { CoreV1Api, makeInformer } from '@kubernetes/client-node';
import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { findBinary } from '../../lib/testing/binaries';
import { A, B, BOOM, codesOf, done, throws, waits, X } from '../behaviour/world';
import { GADGET, GROUP, unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { customInformer, ownLoop } from '../support/own-loop';
import { admin, afterTest, describeReal, kubeconfigPath, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';

const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const POD = { apiVersion: 'v1', kind: 'Pod' };
const ON_A_NODE = { nodeName: 'none', containers: [{ name: 'c', image: 'none' }] };
const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };

function registry(keys, options = {}) {
  const finalizers = createFinalizers({
    client: options.client ?? realClient(),
    paced: false,
    onError: done,
    ...options,
  });
  for (const [key, entry] of Object.entries(keys)) finalizers.register(key, ...[entry].flat());
  return finalizers;
}

describeReal('on a real server', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const create = (resource, finalizers, fields = {}) =>
    admin.create({ ...resource, ...fields, metadata: { namespace, name: unique(), finalizers } });
  const deleted = async (...args) => admin.delete(await create(...args));
  const setsPhase = (_object, { setStatus }) => setStatus({ phase: 'Deleted' });

  test("with `lastKey: 'patch'`, a life costs three requests beside a non-stop status writer", async () => {
    const { client, proxy } = await proxiedClient();
    const object = await create(WIDGET);
    let [writes, writing] = [0, true];
    const writer = (async () => {
      while (writing)
        await admin.patch(object, { status: { writes: ++writes } }, '/status').catch(() => (writing = false));
    })();
    await until(() => writes > 2);
    const finalizers = registry({ [A]: done, [B]: done }, { client, lastKey: 'patch' });
    await finalizers.finalize(object);
    const result = await finalizers.finalize(await admin.delete(object));
    writing = false;
    await writer;
    expect([result.state, proxy.requests.length]).toEqual(['finalized', 3]);
  });

  test('six rival registries on one object lose no key', async () => {
    const object = await create(CONFIG_MAP, [X]);
    const keys = [...'abcdef'].map((letter) => `${letter}.example.com/key`);
    const rivals = keys.map((key) => registry({ [key]: done }));
    const all = async (copy) =>
      (await Promise.all(rivals.map((rival) => rival.finalize(copy)))).map(({ state, err }) => err ?? state);
    expect(await all(object)).toEqual(Array(6).fill('live'));
    expect((await admin.keys(object)).sort()).toEqual([...keys, X]);
    await admin.delete(object);
    expect(await all(await admin.get(object))).toEqual(Array(6).fill('finalized'));
    expect(await admin.keys(object)).toEqual([X]);
  });

  test('a Pod in its grace period is finalized, though it still exists', async () => {
    const pod = await deleted(POD, [A], { spec: ON_A_NODE });
    const finalizers = registry(
      { [A]: jest.fn().mockImplementationOnce(waits) },
      { condition: 'example.com/Cleanup' },
    );
    const ours = async () =>
      (await admin.get(pod)).status.conditions.find(({ type }) => type === 'example.com/Cleanup').status;
    await finalizers.finalize(pod);
    await until(async () => (await ours().catch(done)) === 'True');
    expect([(await finalizers.finalize(pod)).state, await admin.keys(pod)]).toEqual(['finalized', []]);
    await until(async () => (await ours()) === 'False');
  });

  test('a handler that waits out the grace period of a Pod runs again when that is cut to 0', async () => {
    const pod = await deleted(POD, [A], { spec: { ...ON_A_NODE, terminationGracePeriodSeconds: 3600 } });
    const handler = ({ metadata }) => {
      const leftMs = Date.parse(metadata.deletionTimestamp) - Date.now();
      return leftMs > 0 ? { requeueAfterMs: leftMs } : undefined;
    };
    const loop = reconcileLoop(watch(realClient(), POD, { namespace }), registry({ [A]: handler }).finalize);
    afterTest(() => loop.stop());
    await until(async () => (await admin.get(pod)).metadata.annotations);
    await admin.delete(pod, { gracePeriodSeconds: 0 });
    await until(async () => !(await admin.get(pod)));
  });

  test('a Namespace can hold a key of ours', async () => {
    const finalizers = registry({ [A]: done });
    const { object } = await finalizers.finalize(
      await admin.get({ ...NAMESPACE, metadata: { name: namespace } }),
    );
    const terminating = await admin.delete(object);
    expect((await finalizers.finalize(terminating)).removed).toEqual([A]);
    await until(async () => !(await admin.get(object)));
    expect((await finalizers.finalize(terminating)).state).toBe('gone');
  });

  test('setStatus works on a kind without the subresource, and keeps the key on a kind without a status', async () => {
    const gadget = await admin.delete(
      await admin.create({ ...GADGET, metadata: { name: unique(), finalizers: [A, X] } }),
    );
    await registry({ [A]: setsPhase }).finalize(gadget);
    expect(await admin.get(gadget)).toMatchObject({
      status: { phase: 'Deleted' },
      metadata: { finalizers: [X] },
    });

    const configMap = await create(CONFIG_MAP, [A]);
    await admin.delete(configMap);
    const result = await registry({ [A]: setsPhase }).finalize(await admin.get(configMap));
    expect([codesOf(result), await admin.keys(configMap)]).toEqual([['STATUS_NOT_STORED'], [A]]);
  });

  test('a CRD that loses its status subresource does not make its objects look gone', async () => {
    const resource = { apiVersion: `${unique('g')}.example.com/v1`, kind: 'Thing' };
    const crd = await admin.installCrd(resource);
    const finalizers = registry({ [A]: setsPhase });
    const { object } = await finalizers.finalize(await create(resource));
    await admin.patch(crd, [{ op: 'remove', path: '/spec/versions/0/subresources' }]);
    await until(
      async () => (await admin.request('GET', `${await admin.pathOf(object)}/status`)).status === 404,
    );
    const terminating = await admin.delete(object);
    expect(await finalizers.finalize(terminating)).toMatchObject({
      state: 'finalizing',
      err: { code: 'UNKNOWN_KIND' },
    });
    await until(async () => (await finalizers.finalize(terminating)).state === 'finalized');
  });

  test('an object stranded by a forced namespace is never gone, and finishes once the namespace is back', async () => {
    // The namespace has the object's name, so only the 404's kind tells the two apart.
    const object = await admin.delete(
      await admin.create({ ...WIDGET, metadata: { namespace, name: namespace, finalizers: [A] } }),
    );
    await admin.forceNamespace(namespace);
    await until(async () => (await admin.patch(object, {}).catch((err) => err)).status === 404);
    const finalizers = registry({ [A]: done });
    const result = await finalizers.finalize(object);
    expect([result.state, codesOf(result), result.requeue]).toEqual([
      'finalizing',
      ['NAMESPACE_MISSING'],
      true,
    ]);
    expect(result.err.message).toContain(`create namespace ${namespace} again`);
    await admin.namespace(namespace);
    await until(async () => (await finalizers.finalize(object)).state === 'finalized');
  });

  test('in a terminating namespace the Event is refused, the annotation is written and cleanup goes on', async () => {
    const { client, proxy } = await proxiedClient();
    const object = await create(CONFIG_MAP, [A]);
    await admin.delete({ ...NAMESPACE, metadata: { name: namespace } });
    await until(async () => (await admin.get(object)).metadata.deletionTimestamp);
    const finalizers = registry({ [A]: jest.fn().mockImplementationOnce(throws) }, { client });
    expect(codesOf(await finalizers.finalize(await admin.get(object)))).toEqual(['HANDLER_FAILED']);
    await until(() => proxy.requests.some(({ method, status }) => method === 'POST' && status === 403));
    await until(
      async () => (await admin.get(object)).metadata.annotations?.[`pending.${A}`] === `failed: ${BOOM}`,
    );
    const result = await finalizers.finalize(await admin.get(object));
    expect([result.state, result.err]).toEqual(['finalized', undefined]);
  });

  test.each([
    ['namespaced', () => create(WIDGET, [A])],
    ['cluster-scoped', () => admin.create({ ...GADGET, metadata: { name: unique(), finalizers: [A] } })],
    [
      'oddly named',
      () =>
        admin.create({
          apiVersion: 'rbac.authorization.k8s.io/v1',
          kind: 'Role',
          metadata: { namespace, name: 'My:Role?', finalizers: [A] },
        }),
    ],
  ])('kubectl describe shows why a %s object is stuck', async (name, make) => {
    const object = await make();
    await admin.delete(object);
    await registry({ [A]: throws }, { name: 'my-operator' }).finalize(await admin.get(object));
    const cache = mkdtempSync(path.join(os.tmpdir(), 'kubectl-'));
    afterTest(() => rmSync(cache, { recursive: true }));
    // kubectl describes a Role without its Events.
    const view = name === 'oddly named' ? ['get', 'events'] : ['describe', object.kind, object.metadata.name];
    const kubectl = () =>
      promisify(execFile)(findBinary('kubectl'), [
        '--kubeconfig',
        kubeconfigPath,
        '--cache-dir',
        cache,
        '-n',
        namespace,
        ...view,
      ]);
    const shown = await until(async () => (await kubectl()).stdout.match(/Warning +CleanupFailed.*/));
    expect(shown[0]).toContain(`${A}: ${BOOM}`);
  });

  test('`get`, `patch` and `update` are enough for keys and annotations, and `name` is their field manager', async () => {
    const token = await admin.tokenWith([
      { apiGroups: [GROUP], resources: ['widgets'], verbs: ['get', 'patch', 'update'] },
    ]);
    const finalizers = registry(
      { [A]: jest.fn().mockImplementationOnce(throws) },
      { client: realClient({ user: { token } }), name: 'team a&b=c' },
    );
    const { object } = await finalizers.finalize(await create(WIDGET, [], { spec: { size: 1 } }));
    expect(object.metadata.managedFields.map(({ manager }) => manager)).toContain('team a&b=c');
    const terminating = await admin.delete(object);
    await finalizers.finalize(terminating);
    await until(async () => (await admin.get(object)).metadata.annotations);
    expect((await finalizers.finalize(terminating)).state).toBe('finalized');
  });

  test("a Role without `patch` gets a reconcile of the user's own one printed error, which names the grant", async () => {
    const print = jest.spyOn(console, 'error').mockImplementation(done);
    afterTest(() => print.mockRestore());
    const token = await admin.tokenWith([
      { apiGroups: [GROUP], resources: ['widgets'], verbs: ['get', 'list', 'watch'] },
    ]);
    await Promise.all([create(WIDGET), create(WIDGET)]);
    const [finalizers, results] = [createFinalizers({ client: realClient({ user: { token } }) }), []];
    finalizers.register(A, done);
    const informer = customInformer(loadKubeConfig(admin.kubeconfig({ user: { token } })), WIDGET, namespace);
    const loop = ownLoop(informer, async (object) => {
      results.push(await finalizers.finalize(object));
      return results.at(-1);
    });
    afterTest(() => loop.stop());
    await until(() => results.length >= 4);
    expect({ proceeded: results.some(({ proceed }) => proceed), printed: print.mock.calls.flat() }).toEqual({
      proceeded: false,
      printed: [expect.stringContaining('Grant the verb "patch" on "widgets"')],
    });
  });

  test('stalled Events, more than the client has connections, hold up no removal', async () => {
    const warning = jest.spyOn(process, 'emitWarning').mockImplementation(done);
    const { client, proxy } = await proxiedClient({ options: { timeoutMs: 600_000 } });
    proxy.intercept = ({ method }) => (method === 'POST' ? 'stall' : undefined);
    const keys = Array.from({ length: 70 }, (_, index) => `example.com/k${index}`);
    const finalizers = registry(
      Object.fromEntries(keys.map((key) => [key, [throws, { giveUpAfterMs: 0 }]])),
      { client },
    );
    for (let round = 0; round < 2; round++) {
      expect((await finalizers.finalize(await deleted(WIDGET, keys))).removed).toEqual(keys);
    }
    client.close();
    await until(() => warning.mock.calls.length === 140);
    warning.mockRestore();
  });

  test('an object whose annotations are full is still finalized', async () => {
    const annotations = { full: 'x'.repeat(256 * 1024 - 10) };
    const object = await admin.delete(
      await admin.create({
        ...WIDGET,
        metadata: { namespace, name: 'full', annotations, finalizers: [A, B] },
      }),
    );
    const result = await registry({ [A]: done, [B]: waits }).finalize(object);
    expect([result.removed, result.err, Object.keys((await admin.get(object)).metadata.annotations)]).toEqual(
      [[A], undefined, ['full']],
    );
  });

  test("reconcileLoop works on a typed informer's first objects, and outlives a broken watch", async () => {
    const { proxy } = await proxiedClient();
    const kubeConfig = loadKubeConfig(admin.kubeconfig({ cluster: proxy.cluster }));
    const list = () => kubeConfig.makeApiClient(CoreV1Api).listNamespacedConfigMap({ namespace });
    const informer = makeInformer(kubeConfig, `/api/v1/namespaces/${namespace}/configmaps`, list);
    const [live, doomed] = [await create(CONFIG_MAP), await create(CONFIG_MAP, [A])];
    await admin.delete(doomed);
    proxy.once(({ path }) => path.includes('watch=true'), 'reset');

    const [cleanup, onError] = [jest.fn(), jest.fn()];
    const finalizers = registry({ [A]: cleanup }, { resource: CONFIG_MAP, onError: undefined });
    const reconcile = jest.fn(finalizers.finalize);
    const loop = reconcileLoop(informer, reconcile, { onError });
    afterTest(() => loop.stop());
    await until(async () => (await admin.keys(live)).length === 1 && !(await admin.get(doomed)));
    await admin.delete(live);
    await until(async () => !(await admin.get(live)));
    expect(reconcile.mock.calls[0][0].kind).toBeUndefined();
    expect(cleanup.mock.calls.map(([{ metadata }]) => typeof metadata.deletionTimestamp)).toEqual([
      'string',
      'string',
    ]);
    expect(onError.mock.calls).toEqual([[expect.anything(), undefined]]);
  });
});
