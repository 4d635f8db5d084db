import { releaseKeys } from 'kube-finalizers';
import { GADGET, unique } from '../support/admin';
import { admin, afterTest, describeReal, proxiedClient } from '../support/real';
import { until } from '../support/until';
import {
  codesOf,
  CONFIG_MAP,
  documentedRules,
  draft,
  isPatch,
  ownBucketKind,
  refOf,
  SECRET,
  store,
  withoutVerb,
} from './dependents-support';

const [A, B, X, Y] = [
  'ours.example.com/a',
  'ours.example.com/b',
  'rival.example.com/x',
  'rival.example.com/y',
];
const BUCKET = ownBucketKind();
const NOTHING = { released: [], errors: [] };

describeReal('releaseKeys', () => {
  beforeAll(() => admin.installCrd(BUCKET));

  async function setUp(resource = BUCKET, user?) {
    const { client, proxy } = await proxiedClient({ user });
    const namespace = await admin.namespace();
    const holding = (finalizers, metadata?, rest?) =>
      store(draft(resource, namespace, { finalizers, ...metadata }, rest));
    const release = (options?) => releaseKeys({ client, resource, keys: [A, B], namespace, ...options });
    return { proxy, namespace, holding, release };
  }

  test('removes exactly the named keys from live and terminating objects, and a second run does nothing', async () => {
    const { proxy, holding, release } = await setUp();
    const objects = [await holding([X, A, Y, B, A]), await holding([A, X]), await holding([B])];
    const other = await holding([X, `${A}2`]);
    await Promise.all(objects.slice(1).map((object) => admin.delete(object)));
    expect(await release()).toEqual({ released: expect.arrayContaining(objects.map(refOf)), errors: [] });
    expect(await Promise.all(objects.map(admin.keys))).toEqual([[X, Y], [X], undefined]);
    expect(await admin.get(other)).toEqual(other);
    expect(await release()).toEqual(NOTHING);
    const writes = proxy.requests.map(({ method }) => method).filter((method) => method !== 'GET');
    expect(writes.sort()).toEqual(['PATCH', 'PATCH', 'PUT']);
  });

  test('a dry run lists the holders and only reads', async () => {
    const { proxy, holding, release } = await setUp();
    const [object] = [await holding([A]), await holding([X])];
    expect(await release({ dryRun: true })).toEqual({ released: [refOf(object)], errors: [] });
    expect(proxy.requests.map(({ method }) => method)).toEqual(['GET']);
  });

  test('keeps to the namespace given, and covers all without one', async () => {
    const [here, there] = [await setUp(), await setUp()];
    const [near, far] = [await here.holding([A]), await there.holding([A])];
    expect((await here.release()).released).toEqual([refOf(near)]);
    for (const { path } of here.proxy.requests) expect(path).toContain(`/namespaces/${here.namespace}/`);
    expect((await here.release({ namespace: undefined })).released).toEqual([refOf(far)]);
  });

  test('a namespace for a cluster-scoped kind releases nothing; without it, a key with no domain goes', async () => {
    const { release } = await setUp(GADGET);
    const keys = [unique('legacy')];
    const gadget = await store(draft(GADGET, undefined, { finalizers: keys }));
    expect(await release({ keys })).toMatchObject({ released: [], errors: [{ code: 'INVALID_OPTION' }] });
    expect(await admin.keys(gadget)).toEqual(keys);
    expect(await release({ keys, namespace: undefined })).toEqual({ released: [refOf(gadget)], errors: [] });
  });

  test("keeps a rival's key that moved after the list, and never fetches a Secret's data", async () => {
    const { proxy, holding, release } = await setUp(SECRET);
    const secret = await holding([A, X], {}, { stringData: { a: 'x'.repeat(200_000) } });
    proxy.once(isPatch, async () => void (await admin.setKeys(secret, [Y, A, X])));
    expect((await release()).released).toEqual([refOf(secret)]);
    expect(await admin.get(secret)).toMatchObject({ data: secret.data, metadata: { finalizers: [Y, X] } });
    expect(proxy.requests.map(({ method }) => method)).toEqual(['GET', 'PATCH', 'GET', 'PATCH']);
    expect(Math.max(...proxy.requests.map(({ replyBytes }) => replyBytes))).toBeLessThan(10_000);
  });

  test('leaves alone an object that took the name after the list', async () => {
    const { proxy, holding, release } = await setUp();
    const object = await holding([A]);
    proxy.once(isPatch, async () => {
      await admin.delete(await admin.setKeys(object, []));
      await holding([A], { name: object.metadata.name });
    });
    expect(await release()).toEqual(NOTHING);
    expect(await admin.keys(object)).toEqual([A]);
  });

  test("carries on past one object's failure, and the next run finishes it", async () => {
    const { proxy, holding, release } = await setUp();
    const [bad, good] = [await holding([A]), await holding([A])];
    proxy.once(({ path }) => path.includes(bad.metadata.name), { status: 403 });
    const { released, errors } = await release();
    expect(released).toEqual([refOf(good)]);
    expect(errors.map(({ message }) => message)).toEqual([expect.stringContaining(bad.metadata.name)]);
    expect(await release()).toEqual({ released: [refOf(bad)], errors: [] });
  });

  test("a key's annotation goes with it, even if someone removes it first, and the others stay", async () => {
    const { proxy, holding, release } = await setUp();
    const annotations = {
      [`pending.${A}`]: 'waiting',
      [`pending.${B}`]: 'waiting',
      [`pending.${X}`]: 'theirs',
    };
    const object = await holding([A, B, X], { annotations });
    proxy.once(isPatch, async () => {
      await admin.patch(object, { metadata: { annotations: { [`pending.${B}`]: null } } });
    });
    expect((await release()).errors).toEqual([]);
    const { metadata } = await admin.get(object);
    expect([metadata.finalizers, metadata.annotations]).toEqual([[X], { [`pending.${X}`]: 'theirs' }]);
  });

  test('a refusal to change annotations does not hold the key', async () => {
    const { proxy, holding, release } = await setUp(CONFIG_MAP);
    const object = await holding([A], { annotations: { [`pending.${A}`]: 'waiting' } });
    const denial = { kind: 'Status', message: 'admission webhook "frozen.example.com" denied the request' };
    proxy.intercept = ({ body }) =>
      body.includes('annotations') ? { status: 400, body: denial } : undefined;
    expect(await release()).toEqual({ released: [refOf(object)], errors: [] });
    expect(await admin.keys(object)).toEqual([]);
    expect(codesOf(await release())).toEqual(['REJECTED']);
  });

  test("each key's four records go, also from objects that lack the key, and nobody else's", async () => {
    const { proxy, holding, release } = await setUp();
    const recordsOf = (key) =>
      Object.fromEntries(['pending', 'catch-up', 'needs', 'holders'].map((it) => [`${it}.${key}`, 'text']));
    const theirs = { ...recordsOf(X), ...recordsOf(`${A}2`), ...recordsOf('plain') };
    const annotations = { ...recordsOf(A), ...recordsOf(B), ...theirs, 'pending.old': 'failed: down' };
    const objects = await Promise.all([[A, X], [X], [X]].map((keys) => holding(keys, { annotations })));
    await admin.delete(objects[2]);
    await holding([X], { annotations: theirs });
    const keys = [A, B, 'plain', 'old'];
    const expected = { released: expect.arrayContaining(objects.map(refOf)), errors: [] };
    expect(await release({ keys, dryRun: true })).toEqual(expected);
    expect(await release({ keys })).toEqual(expected);
    for (const object of objects) {
      const { finalizers, annotations } = (await admin.get(object)).metadata;
      expect({ finalizers, annotations }).toEqual({ finalizers: [X], annotations: theirs });
    }
    expect(await release({ keys })).toEqual(NOTHING);
    expect(proxy.requests.filter(isPatch)).toHaveLength(3);
  });

  test("frees a CRD that is being deleted after the operator was removed, and leaves the CRD's own key alone", async () => {
    const kind = ownBucketKind();
    const crd = await admin.installCrd(kind);
    const { proxy, holding, release } = await setUp(kind);
    const [ours, shared] = [await holding([A]), await holding([A, X])];
    await admin.delete(crd);
    await until(async () => (await admin.get(ours)).metadata.deletionTimestamp);
    expect((await release({ namespace: undefined })).released).toHaveLength(2);
    expect(await admin.keys(crd)).toEqual(['customresourcecleanup.apiextensions.k8s.io']);
    await until(async () => (await admin.get(shared)).metadata.deletionTimestamp);
    expect((await release({ keys: [X] })).released).toEqual([refOf(shared)]);
    await until(async () => !(await admin.get(crd)));
    expect(proxy.requests.filter(({ path }) => path.includes('customresourcedefinitions'))).toEqual([]);
    await until(async () => codesOf(await release())[0] === 'UNKNOWN_KIND');
  });

  test('an object stranded by a forced namespace is an error that gives the way out', async () => {
    const { namespace, holding, release } = await setUp(CONFIG_MAP);
    const object = await holding([A]);
    await admin.forceNamespace(namespace);
    afterTest(() => admin.namespace(namespace));
    // Admission learns of the removal through a cache.
    await until(async () => (await admin.patch(object, {}).catch((err) => err)).status === 404);
    expect(await release()).toMatchObject({ released: [], errors: [{ code: 'NAMESPACE_MISSING' }] });
  });

  test.each([
    ['is enough', undefined, []],
    ['needs list', 'list', ['FORBIDDEN']],
    ['needs patch', 'patch', ['FORBIDDEN']],
    ['needs get', 'get', ['FORBIDDEN']],
    ['needs update', 'update', ['FORBIDDEN']],
  ])("the manual's RBAC %s", async (_, missing, codes) => {
    const token = await admin.tokenWith(withoutVerb(documentedRules('bucket-rollback', BUCKET), missing));
    const { proxy, holding, release } = await setUp(BUCKET, { token });
    const object = await admin.delete(await holding([X, A]));
    proxy.once(isPatch, async () => void (await admin.setKeys(object, [A])));
    expect(codesOf(await release())).toEqual(codes);
    expect(Boolean(await admin.get(object))).toBe(codes.length > 0);
  });
});
