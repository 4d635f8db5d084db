// Dependents where the operator's reach is unusual: in a second cluster, and with no ClusterRole at all.
import { connect, createDependents, createFinalizers } from 'kube-finalizers';
import { fakeCluster, startControlPlane } from 'kube-finalizers/testing';
import { adminFor } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, afterTest, describeReal, realClient } from '../support/real';
import { until } from '../support/until';
import { codesOf, draft, isLive, ownBucketKind, refOf, SECRET, store } from './dependents-support';

const KEY = 'test.example.com/dependents';
const BUCKET = ownBucketKind();
const NOTHING = { deleted: [], unclaimed: [], spared: [], errors: [] };
const RBAC = 'rbac.authorization.k8s.io';

describeReal('dependents', () => {
  let home, away;
  beforeAll(async () => {
    [home, away] = await Promise.all([admin.namespace(), admin.namespace(), admin.installCrd(BUCKET)]);
  });

  describe("in a second cluster that also has the owner's CRD", () => {
    let plane, remote, client;
    beforeAll(async () => {
      plane = await startControlPlane({ controllers: false });
      remote = adminFor(plane.kubeconfigPath);
      client = connect(loadKubeConfig(remote.kubeconfig()));
      await Promise.all([remote.installCrd(BUCKET), remote.namespace(home)]);
    });
    afterAll(async () => {
      client?.close();
      remote?.close();
      await plane?.stop();
    });

    test("the registry's client keeps a live owner's child, and prune, the handler and the sweep delete there", async () => {
      const options = { client, owner: BUCKET, kinds: [SECRET] };
      const dependents = createDependents(options);
      const finalizers = createFinalizers({ client: realClient() });
      finalizers.register(KEY, dependents);
      const owner = await store(draft(BUCKET, home, { finalizers: [KEY] }));
      const child = () => remote.create(dependents.mark(owner, draft(SECRET, home)));
      const [kept, old] = [await child(), await child()];

      // A script that has no registry, and forgets `ownerClient`.
      expect(await createDependents(options).sweep({ minAgeMs: 0 })).toEqual({
        ...NOTHING,
        spared: expect.arrayContaining([refOf(kept), refOf(old)]),
      });
      expect(await dependents.sweep({ minAgeMs: 0 })).toEqual(NOTHING);
      expect(await dependents.prune(owner, [kept])).toEqual({ deleted: [refOf(old)], errors: [] });
      expect((await finalizers.finalize(await admin.delete(owner))).removed).toEqual([KEY]);
      expect(await remote.list(SECRET, home)).toEqual([]);

      const late = await child();
      await remote.create(draft(BUCKET, home, { name: owner.metadata.name }));
      expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, deleted: [refOf(late)] });
    });

    test("two hubs that put children in one namespace spare each other's", async () => {
      const options = { client, owner: BUCKET, kinds: [SECRET] };
      const first = createDependents({ ...options, ownerClient: realClient() });
      const second = createDependents({ ...options, ownerClient: fakeCluster().client });
      const owner = await store(draft(BUCKET, home));
      const absent = { metadata: { namespace: home, name: 'absent', uid: 'absent' } };
      const ofFirst = await remote.create(first.mark(owner, draft(SECRET, home)));
      const ofSecond = await remote.create(second.mark(absent, draft(SECRET, home)));
      expect(await first.sweep({ minAgeMs: 0 })).toEqual({ ...NOTHING, spared: [refOf(ofSecond)] });
      expect(await second.sweep({ minAgeMs: 0 })).toEqual({
        ...NOTHING,
        deleted: [refOf(ofSecond)],
        spared: [refOf(ofFirst)],
      });
      await remote.delete(ofFirst);
    });

    test("a sweep deletes nothing while the owners' cluster refuses it", async () => {
      const ownerClient = realClient({ user: { token: await admin.tokenWith([]) } });
      const dependents = createDependents({ client, ownerClient, owner: BUCKET, kinds: [SECRET] });
      const absent = { metadata: { namespace: home, name: 'absent', uid: 'absent' } };
      const child = await remote.create(dependents.mark(absent, draft(SECRET, home)));
      expect(await dependents.sweep({ minAgeMs: 0 })).toMatchObject({
        deleted: [],
        errors: [{ code: 'FORBIDDEN' }],
      });
      expect(await remote.get(child)).toEqual(child);
    });
  });

  test('with Roles alone, a sweep counts and deletes, and unmarkAll frees the rest', async () => {
    await admin.create(draft({ apiVersion: 'v1', kind: 'ServiceAccount' }, home, { name: 'operator' }));
    const token = await admin.tokenFor(home, 'operator');
    async function grant(namespace, kind, resource, verbs) {
      const metadata = { namespace, name: 'operator' };
      const apiGroups = [kind === SECRET ? '' : kind.apiVersion.split('/')[0]];
      const rules = [{ apiGroups, resources: [resource], verbs }];
      await admin.create({ apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules });
      await admin.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup: RBAC, kind: 'Role', name: 'operator' },
        subjects: [{ kind: 'ServiceAccount', namespace: home, name: 'operator' }],
      });
      const [path, as] = [await admin.pathOf(draft(kind, namespace)), { authorization: `Bearer ${token}` }];
      await until(async () => (await admin.request('GET', path, undefined, as)).status === 404);
    }
    await grant(home, BUCKET, 'buckets', ['get']);
    await grant(away, SECRET, 'secrets', ['list', 'delete', 'get', 'patch']);

    const client = realClient({ user: { token } });
    const dependents = createDependents({ client, owner: BUCKET, kinds: [SECRET], namespaces: [away] });
    const [live, gone] = [await store(draft(BUCKET, home)), await store(draft(BUCKET, home))];
    const outOfReach = { metadata: { namespace: 'default', name: 'absent', uid: 'absent' } };
    const child = (owner) => store(dependents.mark(owner, draft(SECRET, away, { labels: { app: 'shop' } })));
    const [kept, orphan, doubtful] = [await child(live), await child(gone), await child(outOfReach)];
    await admin.delete(gone);

    const printed = jest.spyOn(console, 'error').mockImplementation(() => undefined);
    afterTest(() => printed.mockRestore());
    expect(codesOf(await dependents.sweep({ minAgeMs: 0, maxDeletes: 0 }))).toEqual([
      'FORBIDDEN',
      'TOO_MANY_DELETES',
    ]);
    expect(await isLive(orphan)).toBe(true);
    expect(await dependents.sweep({ minAgeMs: 0, maxDeletes: 1 })).toMatchObject({
      deleted: [refOf(orphan)],
      errors: [{ message: expect.stringContaining(`Kept Secret ${away}/${doubtful.metadata.name}`) }],
    });
    expect(await dependents.unmarkAll()).toEqual({
      unmarked: expect.arrayContaining([refOf(kept), refOf(doubtful)]),
      errors: [],
    });
    const left = (await admin.list(SECRET, away)).map(({ metadata: { labels, annotations } }) => ({
      labels,
      annotations,
    }));
    expect(left).toEqual([{ labels: { app: 'shop' } }, { labels: { app: 'shop' } }]);
  });
});
