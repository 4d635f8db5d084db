// What others do to a hold's records on a real cluster.
import { createHolds } from 'kube-finalizers';
import { findBinary } from '../../lib/testing/binaries';
import { GROUP, unique, WIDGET } from '../support/admin';
import { run } from '../support/installed';
import { admin, afterTest, describeReal, kubeconfigPath, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import { CONFIG_MAP, draft, SECRET, store } from './dependents-support';

const POD = { apiVersion: 'v1', kind: 'Pod' };
const DEPLOYMENT = { apiVersion: 'apps/v1', kind: 'Deployment' };
const RBAC = 'rbac.authorization.k8s.io';
const NOTHING = { released: [], errors: [] };
const containers = [{ name: 'main', image: 'none' }];

const need = ({ apiVersion, kind, metadata: { namespace, name } }) => ({ apiVersion, kind, namespace, name });
const annotationsOf = async (object) => (await admin.get(object)).metadata.annotations;

/** A PUT, as a controller that owns the object makes it. */
async function replace(object, metadata) {
  const now = await admin.get(object);
  const body = { ...now, metadata: { ...now.metadata, ...metadata } };
  expect((await admin.request('PUT', await admin.pathOf(object), body)).status).toBe(200);
}

describeReal("a hold's records", () => {
  let key, namespace, secret, first, second, warning;
  const start = (options = {}) =>
    createHolds({ client: realClient(), owner: WIDGET, kinds: [SECRET], key, ...options });

  beforeEach(async () => {
    warning = jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    key = `${unique('k')}.example.com/in-use`;
    namespace = await admin.namespace();
    [secret, first, second] = await Promise.all(
      [SECRET, WIDGET, WIDGET].map((kind) => store(draft(kind, namespace))),
    );
  });
  afterEach(() => warning.mockRestore());

  it("a tenant's claim with a live owner's uid and a false name frees nothing, and is reported", async () => {
    await start().hold(first, [need(secret)]);
    const theirs = await store(draft(SECRET, await admin.namespace(unique('z'))));
    const place = `Secret ${theirs.metadata.namespace}/${theirs.metadata.name}`;
    const owners = [
      { group: GROUP, kind: WIDGET.kind, claims: [`${first.metadata.uid} 1 ${namespace}/nobody`] },
    ];
    await replace(theirs, {
      annotations: { [`holders.${key}`]: JSON.stringify({ v: 1, object: place, owners }) },
    });
    expect(await start().sweep()).toMatchObject({
      released: [],
      errors: [{ code: 'INVALID_HOLD', message: expect.stringContaining(place) }],
    });
    expect(await admin.keys(secret)).toEqual([key]);
  });

  it.each([
    ['a custom resource that holds two lists', WIDGET, false],
    ['a ConfigMap that holds two lists', CONFIG_MAP, false],
    // Its generation rises with each change of an annotation.
    ['a Deployment that holds two lists', DEPLOYMENT, false],
    ['a Deployment whose record is wiped', DEPLOYMENT, true],
  ])('%s in each reconcile is written with backoff, and gets one report', async (_, kind, wiped) => {
    const labels = { app: 'shop' };
    const spec = {
      replicas: 0,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    };
    const owner = await store(draft(kind, namespace, {}, kind === DEPLOYMENT ? { spec } : {}));
    const other = await store(draft(SECRET, namespace));
    const holds = start({ owner: kind });
    async function reconcile() {
      await holds.hold(await admin.get(owner), [need(secret)]);
      if (wiped) await admin.patch(owner, { metadata: { annotations: null } });
      else await holds.hold(await admin.get(owner), [need(other)]);
    }
    // The backoff then depends on no machine's speed.
    const clock = jest.spyOn(performance, 'now').mockReturnValue(performance.now());
    afterTest(() => clock.mockRestore());
    const errors = [];
    for (let round = 0; round < 10; round++) await reconcile().catch((err) => errors.push(err));
    expect(errors).toHaveLength(wiped ? 6 : 8);
    expect([...new Set(errors)]).toMatchObject([
      { code: 'CONFLICT', message: expect.stringContaining('again and again') },
    ]);
  });

  it('a list of many owners serves later releases, but not of a Secret that was claimed and wiped since', async () => {
    const { client, proxy } = await proxiedClient();
    const holds = start({ client });
    const pairs = await Promise.all(
      Array.from({ length: 60 }, async () => {
        const [held, by] = await Promise.all([SECRET, WIDGET].map((kind) => store(draft(kind, namespace))));
        await holds.hold(by, [need(held)]);
        return { held, by };
      }),
    );
    const last = pairs.pop();
    for (const { by } of pairs.slice(0, 20)) await holds.finalize(by);
    // The garbage collector may take a list away.
    expect(proxy.requests.filter(({ path }) => path.includes('/widgets?')).length).toBeLessThan(10);
    expect(await admin.keys(pairs[19].held)).toEqual([]);

    await start().hold(first, [need(last.held)]);
    await replace(last.held, { annotations: undefined });
    await holds.finalize(last.by);
    expect(await admin.keys(last.held)).toEqual([key]);
  });

  it("a claim's forged revision leaves the owner unharmed", async () => {
    await start().hold(first, [need(secret)]);
    const before = await admin.get(first);
    const text = (await annotationsOf(secret))[`holders.${key}`].replace(' 1 ', ' 999999999999999 ');
    await replace(secret, { annotations: { [`holders.${key}`]: text } });
    await start().hold(before, [need(secret)]);
    expect(await admin.get(first)).toEqual(before);
    await start().finalize(before);
    expect(await admin.keys(secret)).toEqual([]);
  });

  it.each(['patch', 'update'])(
    "a Secret's controller that replaces its annotations strands no owner (%s)",
    async (lastKey) => {
      const sync = (annotations) => replace(secret, { annotations });
      await start().hold(first, [need(secret)]);
      await sync({ synced: '1' });
      await start().hold(second, [need(secret)]);
      await sync({ synced: '2' });
      await admin.delete(secret);
      await start({ lastKey }).finalize(first);
      expect(await annotationsOf(secret)).toEqual({
        synced: '2',
        [`holders.${key}`]: expect.stringContaining(second.metadata.uid),
      });
      await sync(undefined);
      await start({ lastKey }).finalize(second);
      expect(await admin.get(secret)).toBeUndefined();
    },
  );

  it('`kubectl rollout undo` does not free a Deployment that a second owner needs', async () => {
    const labels = { run: 'x' };
    const specOf = (image) => ({
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers: [{ name: 'main', image }] } },
    });
    const deployment = await store(draft(DEPLOYMENT, namespace, {}, { spec: specOf('old') }));
    const { name, uid } = deployment.metadata;
    // No Deployment controller runs here. It copies the Deployment's annotations to each revision's ReplicaSet.
    const roll = async (revision, image) => {
      const { metadata } = await admin.patch(deployment, { spec: specOf(image) });
      const annotations = { ...metadata.annotations, 'deployment.kubernetes.io/revision': revision };
      const ownerReferences = [{ ...DEPLOYMENT, name, uid, controller: true }];
      const kind = { apiVersion: 'apps/v1', kind: 'ReplicaSet' };
      await store(draft(kind, namespace, { labels, annotations, ownerReferences }, { spec: specOf(image) }));
    };
    const holds = () => start({ kinds: [DEPLOYMENT] });
    await holds().hold(first, [need(deployment)]);
    await roll('1', 'old');
    await roll('2', 'new');
    await holds().hold(second, [need(deployment)]);
    await run(findBinary('kubectl'), ['rollout', 'undo', `deployment/${name}`, '-n', namespace], {
      env: { KUBECONFIG: kubeconfigPath },
    });
    expect((await annotationsOf(deployment))[`holders.${key}`]).not.toContain(second.metadata.uid);

    await admin.delete(deployment);
    await holds().finalize(first);
    expect(await admin.keys(deployment)).toEqual([key]);
    await holds().finalize(second);
    expect(await admin.get(deployment)).toBeUndefined();
  });

  it('a sweep holds a Secret again after a PUT has wiped its key', async () => {
    await start().hold(first, [need(secret)]);
    const held = await annotationsOf(secret);
    for (const annotations of [held, undefined]) {
      await replace(secret, { finalizers: undefined, annotations });
      expect(await start().sweep()).toEqual(NOTHING);
      expect([await admin.keys(secret), await annotationsOf(secret)]).toEqual([[key], held]);
    }
  });

  it("a Pod that is held in its owner's namespace causes a warning, since it blocks that namespace's deletion", async () => {
    const pod = await store(draft(POD, namespace, {}, { spec: { containers } }));
    const holds = start({ kinds: [POD] });
    for (const owner of [first, second]) await holds.hold(owner, [need(pod)]);
    expect(warning.mock.calls).toEqual([
      [expect.stringContaining(pod.metadata.name), { code: 'KUBE_FINALIZERS_POD_HELD' }],
    ]);

    if (parseInt((await admin.request('GET', '/version')).body.minor) < 33) return;
    const whole = await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    // The controller writes the conditions at the end of a pass.
    await until(async () => (await admin.get(whole)).status.conditions);
    expect((await admin.get(pod)).metadata.deletionTimestamp).toBeDefined();
    expect((await admin.get(first)).metadata.deletionTimestamp).toBeUndefined();
    for (const owner of [first, second]) await holds.finalize(owner);
    await until(async () => !(await admin.get(first)));
  });

  it('Roles in two namespaces are enough, with `namespaces`', async () => {
    const namespaces = [namespace, await admin.namespace()];
    const name = unique('operator');
    await admin.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
    const token = await admin.tokenFor(namespace, name);
    const rules = [
      { apiGroups: ['', GROUP], resources: ['secrets', 'widgets'], verbs: ['get', 'patch', 'list'] },
    ];
    for (const each of namespaces) {
      const metadata = { namespace: each, name };
      await admin.create({ apiVersion: `${RBAC}/v1`, kind: 'Role', metadata, rules });
      await admin.create({
        apiVersion: `${RBAC}/v1`,
        kind: 'RoleBinding',
        metadata,
        roleRef: { apiGroup: RBAC, kind: 'Role', name },
        subjects: [{ kind: 'ServiceAccount', namespace, name }],
      });
      const path = `/api/v1/namespaces/${each}/secrets`;
      await until(
        async () =>
          (await admin.request('GET', path, undefined, { authorization: `Bearer ${token}` })).status === 200,
      );
    }
    const client = realClient({ user: { token } });
    const far = await store(draft(SECRET, namespaces[1]));
    await start({ client, namespaces }).hold(first, [need(far)]);
    await start({ client, namespaces }).hold(second, [need(secret)]);
    await admin.delete(first);
    await replace(secret, { finalizers: undefined, annotations: undefined });

    expect((await start({ client }).sweep()).errors).toMatchObject(
      ['secrets', 'widgets'].map((kind) => ({ code: 'FORBIDDEN', message: expect.stringContaining(kind) })),
    );
    expect(await start({ client, namespaces }).sweep()).toMatchObject({ released: [need(far)], errors: [] });
    expect([await admin.keys(far), await admin.keys(secret)]).toEqual([[], [key]]);
  });
});
