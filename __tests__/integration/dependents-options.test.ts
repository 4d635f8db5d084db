import { createDependents, createFinalizers } from 'kube-finalizers';
import { unique } from '../support/admin';
import { admin, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import {
  CLUSTER_ROLE,
  codesOf,
  CONFIG_MAP,
  draft,
  isLive,
  ownBucketKind,
  refOf,
  SECRET,
  store,
} from './dependents-support';

const KEY = 'test.example.com/dependents';
const BUCKET = ownBucketKind();
const NOTHING = { deleted: [], unclaimed: [], spared: [], errors: [] };
const RBAC = 'rbac.authorization.k8s.io';
const namespaceNamed = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

describeReal("dependents' options", () => {
  let home, away;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });

  async function setUp({ client = realClient(), ...options } = {}) {
    const dependents = createDependents({ client, owner: BUCKET, kinds: [SECRET], ...options });
    const finalizers = createFinalizers({ client, events: 'off', paced: false, onError() {} });
    finalizers.register(KEY, dependents);
    const newOwner = () => store(draft(options.owner ?? BUCKET, home, { finalizers: [KEY] }));
    const owner = await newOwner();
    const child = (manifest = draft(SECRET, away)) => store(dependents.mark(owner, manifest));
    const finish = async (which = owner) => finalizers.finalize(await admin.delete(which));
    return { dependents, owner, newOwner, child, finish };
  }

  test('the children of an owner that is switched to retain and deleted outlive it and a sweep', async () => {
    const { dependents, owner, child, finish } = await setUp({ retain: ({ spec }) => spec?.retain === true });
    const children = [
      await child(),
      await child(draft(SECRET, away, { name: undefined, generateName: 'a-' })),
    ];
    await admin.patch(owner, { spec: { retain: true } });
    expect((await finish()).removed).toEqual([KEY]);
    expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
    for (const secret of children) {
      const { metadata } = await admin.get(secret);
      expect([metadata.labels, metadata.annotations]).toEqual([undefined, undefined]);
    }
  });

  test('cleanups that run at once share lists, and each deletes only its own children', async () => {
    const { client, proxy } = await proxiedClient();
    const { dependents, newOwner, child } = await setUp({ client });
    const kept = await child();
    const owners = await Promise.all(Array.from({ length: 20 }, newOwner));
    await Promise.all(owners.map((owner) => store(dependents.mark(owner, draft(SECRET, away)))));
    await Promise.all(owners.map(async (owner) => expect(await dependents.finalize(owner)).toBeUndefined()));
    expect(await admin.list(SECRET, away)).toMatchObject([{ metadata: kept.metadata }]);
    expect(proxy.requests.some(({ path }) => decodeURIComponent(path).includes(' in ('))).toBe(true);
    expect(proxy.requests.some(({ path }) => path.includes('resourceVersion=0'))).toBe(true);
  });

  describe('prune', () => {
    test("deletes the child that was renamed in a live owner's spec, whatever became of its status", async () => {
      const { dependents, owner, child } = await setUp({ kinds: [SECRET, CLUSTER_ROLE] });
      const [old, role] = [await child(), await child(draft(CLUSTER_ROLE))];
      const wanted = draft(SECRET, away);
      const renamed = await admin.patch(owner, { spec: { secret: wanted.metadata.name } });
      await child(wanted);
      await admin.patch(owner, { status: { phase: 'Ready' } }, '/status');
      expect(await dependents.prune(renamed, [wanted, role])).toEqual({ deleted: [refOf(old)], errors: [] });
      expect([await isLive(old), await isLive(wanted), await isLive(role)]).toEqual([false, true, true]);
    });

    test.each([
      ['a generation', BUCKET, { spec: { secret: 'new' } }],
      ['no generation', CONFIG_MAP, { data: { secret: 'new' } }],
    ])("a stale copy of an owner with %s does not delete a newer spec's child", async (_, kind, patch) => {
      const { dependents, owner, child } = await setUp({ owner: kind });
      const current = await admin.patch(owner, patch);
      const secret = await child();
      expect(codesOf(await dependents.prune(owner, []))).toEqual(['CONFLICT']);
      expect((await dependents.prune(current, [])).deleted).toEqual([refOf(secret)]);
    });
  });

  describe('a copied mark', () => {
    test.each([
      ['labels', ({ labels }) => ({ labels })],
      ['labels and annotations', ({ labels, annotations }) => ({ labels, annotations })],
    ])('of %s neither holds the owner nor gets the copy deleted', async (_, pick) => {
      const { dependents, child, finish } = await setUp({ kinds: [SECRET, CONFIG_MAP] });
      const secret = await child();
      const { name } = secret.metadata;
      const copied = pick(secret.metadata);
      const copies = [
        await store(draft(SECRET, away, copied)),
        await store(draft(SECRET, home, { ...copied, name })),
        await store(draft(CONFIG_MAP, away, { ...copied, name })),
      ];
      expect((await finish()).removed).toEqual([KEY]);
      expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
      expect(await admin.get(secret)).toBeUndefined();
      for (const copy of copies) expect(await admin.get(copy)).toEqual(copy);
    });

    test('is not seen in a child whose kind, namespace or name the server settles', async () => {
      const { dependents, owner, child, finish } = await setUp({ kinds: [SECRET, CLUSTER_ROLE] });
      const bare = dependents.mark(owner, { metadata: { name: unique() } });
      const children = [
        (await admin.request('POST', `/api/v1/namespaces/${away}/secrets`, bare)).body,
        await child(draft(CLUSTER_ROLE, away)),
        await child(draft(SECRET, away, { name: undefined, generateName: 'a-' })),
      ];
      for (const object of children) expect(await isLive(object)).toBe(true);
      expect((await finish()).removed).toEqual([KEY]);
      for (const object of children) expect(await admin.get(object)).toBeUndefined();
    });
  });

  describe('an optional kind', () => {
    test('does not hold the owner before it is installed or after it is removed, and is cleared in between', async () => {
      const addOn = ownBucketKind();
      const { dependents, newOwner, child, finish } = await setUp({ kinds: [{ ...addOn, optional: true }] });
      expect((await finish(await newOwner())).removed).toEqual([KEY]);
      expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);

      const crd = await admin.installCrd(addOn);
      const object = await child(draft(addOn, away));
      expect((await finish()).removed).toEqual([KEY]);
      expect(await admin.get(object)).toBeUndefined();

      await admin.delete(crd);
      await until(async () => (await admin.request('GET', `/apis/${addOn.apiVersion}`)).status === 404);
      await until(
        async () => (await admin.request('GET', `/apis/${addOn.apiVersion.split('/')[0]}`)).status === 404,
      );
      expect((await finish(await newOwner())).removed).toEqual([KEY]);
    });

    test('holds the owner if it is served in another version, and names that', async () => {
      const { finish } = await setUp({
        kinds: [{ apiVersion: 'apps/v1beta1', kind: 'Deployment', optional: true }],
      });
      const { cause } = (await finish()).err.errors[0];
      expect(cause).toMatchObject({ code: 'UNKNOWN_KIND', message: expect.stringContaining('"apps/v1"') });
    });
  });

  describe('with namespaces', () => {
    /** A client that may list and delete Secrets only through a Role in a new namespace. */
    async function tenant({ mayGetNamespace }) {
      const namespace = await admin.namespace();
      const token = await admin.tokenWith([
        {
          apiGroups: [BUCKET.apiVersion.split('/')[0]],
          resources: ['buckets'],
          verbs: ['get', 'patch', 'update'],
        },
        ...(mayGetNamespace
          ? [{ apiGroups: [''], resources: ['namespaces'], resourceNames: [namespace], verbs: ['get'] }]
          : []),
      ]);
      const user = JSON.parse(Buffer.from(token.split('.')[1], 'base64url').toString()).sub;
      const metadata = { namespace, name: 'dependents' };
      const rules = [{ apiGroups: [''], resources: ['secrets'], verbs: ['list', 'delete'] }];
      const role = await admin.create({ apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules });
      await admin.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup: RBAC, kind: 'Role', name: metadata.name },
        subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
      });
      const listGives = (status) =>
        until(async () => {
          const path = `/api/v1/namespaces/${namespace}/secrets`;
          return (
            (await admin.request('GET', path, undefined, { authorization: `Bearer ${token}` })).status ===
            status
          );
        });
      await listGives(200);
      const revoke = () => admin.delete(role).then(() => listGives(403));
      return {
        namespace,
        revoke,
        ...(await setUp({ client: realClient({ user: { token } }), namespaces: [namespace] })),
      };
    }

    test('a Role is enough for prune, the handler and the sweep', async () => {
      const { namespace, dependents, owner, child, finish } = await tenant({ mayGetNamespace: false });
      const add = () => child(draft(SECRET, namespace));
      const [old, kept] = [await add(), await add()];
      expect(await dependents.prune(owner, [kept])).toEqual({ deleted: [refOf(old)], errors: [] });
      expect((await finish()).removed).toEqual([KEY]);
      const late = await add();
      expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, deleted: [refOf(late)] });
      expect(await admin.list(SECRET, namespace)).toEqual([]);
    });

    test('a forbidden list holds the owner until the namespace is confirmed gone', async () => {
      const { namespace, revoke, finish } = await tenant({ mayGetNamespace: true });
      await revoke();
      expect((await finish()).err.errors[0].cause.code).toBe('FORBIDDEN');
      await admin.forceNamespace(namespace);
      expect(await admin.get(namespaceNamed(namespace))).toBeUndefined();
      expect((await finish()).removed).toEqual([KEY]);
    });

    test('a namespace that may not be read is not taken for gone, and the error names the grant', async () => {
      const { namespace, revoke, finish } = await tenant({ mayGetNamespace: false });
      await revoke();
      await admin.forceNamespace(namespace);
      expect((await finish()).err.errors[0].cause.message).toContain('grant "get" on that Namespace');
    });
  });
});
