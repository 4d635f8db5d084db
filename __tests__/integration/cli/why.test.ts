import { GADGET, unique, WIDGET } from '../../support/admin';
import { rewrite } from '../../support/etcd';
import { admin, afterTest, describeReal, kubeconfigPath } from '../../support/real';
import { until } from '../../support/until';
import { A, CONFIG_MAP, json, namespaceNamed, oneLine, paste, proxied, run, stuckObject } from './command';
import { abandoned, aged, deletedAgo, lease, newController, pod as podWith, storedAt } from './staging';

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }, blockOwnerDeletion) => [
  { apiVersion, kind, name, uid, blockOwnerDeletion },
];
const blockersOf = (trace, key) => trace.finalizers.find((entry) => entry.key === key).blockers;
const FOREGROUND = { propagationPolicy: 'Foreground' };

describeReal('why', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const why = async (target, ...args) => (await run(['why', target, '-n', namespace, ...args])).stdout;
  const trace = async (target) => (await json(['why', target, '-n', namespace])).object;

  it('traces a namespace to the object, the key and the reason', async () => {
    const controller = newController();
    const annotations = { [`pending.${controller.key}`]: 'failed: account closed' };
    await abandoned(controller, { namespace, name: 'photos', annotations });
    await admin.delete(namespaceNamed(namespace));
    const text = await why(`ns/${namespace}`);
    expect(text).toMatch(
      new RegExp(`^Namespace ${namespace} \\(terminating for .*\n└─ kubernetes: waits for everything`),
    );
    expect(text).toMatch(
      / {3}└─ Widget .*\/photos \(terminating for .*\n {6}└─ \w+.example.com\/cleanup.*: failed: account closed\n/,
    );
    expect(text).toContain(
      `    kube-finalizers remove widget.test.example.com/photos -n ${namespace} --key ${controller.key}\n`,
    );
  });

  it("falls back on a namespace's conditions when it may not list the objects", async () => {
    await stuckObject(CONFIG_MAP, { namespace });
    await admin.delete(namespaceNamed(namespace));
    await until(async () => JSON.stringify((await admin.get(namespaceNamed(namespace))).status).includes(A));
    const token = await admin.tokenWith([{ apiGroups: [''], resources: ['namespaces'], verbs: ['get'] }]);
    expect(
      await run(['why', 'namespace', namespace], { config: admin.kubeconfig({ user: { token } }) }),
    ).toEqual({
      code: 0,
      stdout: expect.stringMatching(/NamespaceFinalizersRemaining: .*storage.example.com\/bucket/),
      stderr: expect.stringContaining('warning: You may not list'),
    });
  });

  it('traces a CRD to its objects, and folds a long list', async () => {
    const resource = { apiVersion: `${unique('g')}.example.com/v1`, kind: 'Crate' };
    const crd = await admin.installCrd(resource);
    const crates = await Promise.all(Array.from({ length: 7 }, () => stuckObject(resource, { namespace })));
    await admin.delete(crd);
    const target = `crd/${crd.metadata.name}`;
    const blockers = blockersOf(await trace(target), 'customresourcecleanup.apiextensions.k8s.io');
    expect(blockers.map(({ uid }) => uid).sort()).toEqual(crates.map(({ metadata }) => metadata.uid).sort());
    const text = await why(target);
    expect(text.match(/─ Crate /g)).toHaveLength(1);
    expect(text).toContain('and 2 more of kind Crate');
    for (const crate of crates) await admin.setKeys(crate, []);
  });

  it('follows a foreground deletion to the dependents that block it, and to no others', async () => {
    const owner = await admin.create({ ...CONFIG_MAP, metadata: { namespace, name: 'owner' } });
    await stuckObject(CONFIG_MAP, { namespace, name: 'blocking', ownerReferences: ownedBy(owner, true) });
    await stuckObject(CONFIG_MAP, { namespace, name: 'loose', ownerReferences: ownedBy(owner, false) });
    await stuckObject(CONFIG_MAP, { namespace, name: 'unrelated' });
    await admin.delete(owner, FOREGROUND);
    expect(blockersOf(await trace('cm/owner'), 'foregroundDeletion')).toMatchObject([
      { name: 'blocking', finalizers: [{ key: A }] },
    ]);
  });

  it("finds a cluster-scoped owner's dependents in any namespace", async () => {
    const role = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole' };
    const owner = await admin.create({ ...role, metadata: { name: unique() } });
    await stuckObject(CONFIG_MAP, { namespace, name: 'child', ownerReferences: ownedBy(owner, true) });
    await admin.delete(owner, FOREGROUND);
    const { object } = await json(['why', `clusterrole/${owner.metadata.name}`]);
    expect(blockersOf(object, 'foregroundDeletion')).toMatchObject([{ namespace, name: 'child' }]);
  });

  it('follows a volume to its claim, and the claim to the Pod that uses it', async () => {
    const [accessModes, storage] = [['ReadWriteOnce'], { storage: '1Gi' }];
    const claim = await admin.create({
      apiVersion: 'v1',
      kind: 'PersistentVolumeClaim',
      metadata: { namespace, name: 'data' },
      spec: { accessModes, resources: { requests: storage } },
    });
    const claimRef = { namespace, name: 'data', uid: claim.metadata.uid };
    const volume = await admin.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: unique() },
      spec: {
        accessModes,
        capacity: storage,
        hostPath: { path: '/tmp/data' },
        claimRef,
        persistentVolumeReclaimPolicy: 'Delete',
      },
    });
    const pod = (name, claimName, nodeName?) => {
      const volumes = [{ name: 'v', persistentVolumeClaim: { claimName } }];
      const spec = { nodeName, volumes, containers: [{ name: 'c', image: 'none' }] };
      return admin.create({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace, name }, spec });
    };
    const [user] = await Promise.all([
      pod('user', 'data', 'node'),
      pod('unscheduled', 'data'),
      pod('other', 'logs', 'node'),
    ]);
    await Promise.all([admin.delete(claim), admin.delete(volume)]);

    const [bound] = blockersOf(await trace(`pv/${volume.metadata.name}`), 'kubernetes.io/pv-protection');
    expect(blockersOf(bound, 'kubernetes.io/pvc-protection')).toMatchObject([{ kind: 'Pod', name: 'user' }]);
    const { proxy, config } = await proxied();
    proxy.intercept = ({ path }) => (path.includes('/persistentvolumeclaims/') ? { status: 403 } : undefined);
    const partial = await json(['why', `pv/${volume.metadata.name}`], { config });
    expect(partial.errors).toMatchObject([{ kind: 'PersistentVolumeClaim', code: 'FORBIDDEN' }]);
    const text = await why('pvc/data');
    expect(text).toContain(`the data on volume ${volume.metadata.name} (1Gi) will be destroyed`);
    const [retain, ...later] = text.match(/kubectl .*/g);
    expect(later).toEqual([`kubectl delete pod/user -n ${namespace}`]);
    await paste(retain);
    expect((await admin.get(volume)).spec.persistentVolumeReclaimPolicy).toBe('Retain');
    await admin.delete(user);
    expect(await why('pvc/data')).toContain("waits for its node's kubelet");
  });

  it('follows a claim to the clones that are still being made of it', async () => {
    const claim = (name, metadata, spec?) =>
      admin.create({
        apiVersion: 'v1',
        kind: 'PersistentVolumeClaim',
        metadata: { namespace, name, ...metadata },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, ...spec },
      });
    const key = 'provisioner.storage.kubernetes.io/cloning-protection';
    const dataSource = { kind: 'PersistentVolumeClaim', name: 'data' };
    await admin.delete(await claim('data', { finalizers: [key] }));
    await claim('unfinished', {}, { dataSource });
    await admin.patch(await claim('finished', {}, { dataSource }), { status: { phase: 'Bound' } }, '/status');
    expect(blockersOf(await trace('pvc/data'), key)).toMatchObject([{ name: 'unfinished' }]);
  });

  it('has an object that no key holds deleted again', async () => {
    const object = await stuckObject(WIDGET, { namespace, name: 'w' });
    await rewrite(kubeconfigPath, await storedAt(object), (stored) => stored.replace(`["${A}"]`, '[]'));
    await paste(/kubectl delete .*/.exec(await why('widget/w'))[0]);
    expect(await admin.get(object)).toBeUndefined();
  });

  it("offers to remove one of Kubernetes' own keys only when it has long had nothing to wait for", async () => {
    const finalizers = ['batch.kubernetes.io/job-tracking'];
    const object = await admin.delete(await podWith({ namespace, name: 'p', finalizers }));
    expect(await why('pod/p')).not.toContain('--key');
    await deletedAgo(object);
    await paste(/kube-finalizers remove .*/.exec(await why('pod/p'))[0]);
    expect(await admin.get(object)).toBeUndefined();
  });

  it("offers to remove a load balancer's key only where its controller neither runs nor is hidden", async () => {
    const finalizers = ['service.kubernetes.io/load-balancer-cleanup'];
    const metadata = { namespace, name: 's', finalizers };
    const spec = { clusterIP: 'None' };
    await deletedAgo(
      await admin.delete(await admin.create({ apiVersion: 'v1', kind: 'Service', metadata, spec })),
    );
    expect(await why('service/s')).toContain('--key');

    const { proxy, config } = await proxied();
    proxy.intercept = ({ path }) => (path.includes('/events?') ? { status: 403 } : undefined);
    const { stdout } = await run(['why', 'service/s', '-n', namespace], { config });
    expect(stdout.split('Next:')[1]).not.toContain('--key');

    const held = await lease('kube-system', 'cloud-controller-manager', 'master-1', 0);
    afterTest(() => admin.delete(held));
    expect((await why('service/s')).split('Next:')[1]).not.toContain('--key');
  });

  describe("on a dead product's key in a namespace's spec", () => {
    const { key } = newController();
    async function heldInSpec(finalizers) {
      const self = await admin.get(namespaceNamed(namespace));
      await admin.request('PUT', `${await admin.pathOf(self)}/finalize`, { ...self, spec: { finalizers } });
      await admin.delete(self);
      await until(async () => (await admin.get(self)).status.conditions);
      await until(async () => (await admin.get(self)).spec.finalizers.length === 1);
      return deletedAgo(await aged(self));
    }

    it('takes that one key', async () => {
      const self = await heldInSpec(['kubernetes', key]);
      const [command] = /kube-finalizers remove .*/.exec(await why(`ns/${namespace}`));
      expect((await paste(`${command} --dry-run`)).code).toBe(0);
      expect(await admin.get(self)).toEqual(self);
      await paste(command);
      expect(await admin.get(self)).toBeUndefined();
    });

    it('keeps it while the namespace has objects that it would strand', async () => {
      await stuckObject(CONFIG_MAP, { namespace, name: 'left' });
      const self = await heldInSpec([key]);
      const text = await why(`ns/${namespace}`);
      expect(text).toContain(`ConfigMap ${namespace}/left`);
      expect(text).not.toContain(`--key ${key}`);
      expect(oneLine(await run(['remove', `ns/${namespace}`, '--key', key, '-y']))).toContain('never forces');
      expect((await admin.get(self)).spec.finalizers).toEqual([key]);
    });
  });

  it('says that a live object is not being deleted, and suggests no removal', async () => {
    const { metadata } = await admin.create({ ...GADGET, metadata: { name: unique(), finalizers: [A] } });
    const text = await why(`gadget/${metadata.name}`);
    expect(text).toContain(A);
    expect(text).toContain('It is not being deleted. A deletion would wait for the keys above.');
    expect(text).not.toContain('remove');
  });

  it('repeats the flags that chose the cluster in the commands that it suggests', async () => {
    const controller = newController();
    await abandoned(controller, { namespace, name: 'held' }, { resource: CONFIG_MAP });
    const flags = [
      '--kubeconfig',
      kubeconfigPath,
      '--context',
      'kube-finalizers',
      '--as',
      'ops',
      '--as-group',
      'system:masters',
    ];
    expect(await why('cm/held', ...flags)).toContain(`--key ${controller.key} ${flags.join(' ')}\n`);
  });

  it('explains objects stranded by a forced namespace, and its way out works', async () => {
    const object = await stuckObject(CONFIG_MAP, { namespace, name: 'left' });
    await admin.forceNamespace(namespace);
    for (const target of ['cm/left', `ns/${namespace}`]) {
      const text = await why(target);
      expect(text).toContain(`stranded: namespace ${namespace} no longer exists`);
      expect(text).toContain(
        `kubectl create namespace ${namespace}\n    kubectl delete namespace ${namespace}`,
      );
    }
    expect((await json(['stuck', 'cm', '-n', namespace])).items).toMatchObject([
      { name: 'left', stranded: true },
    ]);
    expect((await run(['stuck', 'cm', '-n', namespace])).stderr).toContain('its objects are stranded');

    const remove = () => run(['remove', 'cm/left', '-n', namespace, '--key', A, '--yes']);
    expect(await remove()).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`create namespace ${namespace} again`),
    });
    await admin.namespace(namespace);
    await admin.delete(namespaceNamed(namespace));
    expect((await remove()).code).toBe(0);
    expect(await admin.get(object)).toBeUndefined();
  });

  it('says in one line that an object or a type does not exist', async () => {
    expect(oneLine(await run(['why', 'cm/none', '-n', namespace]))).toContain(
      `ConfigMap ${namespace}/none does not exist`,
    );
    expect(oneLine(await run(['why', `ns/${unique()}`]))).toContain('does not exist');
    expect(oneLine(await run(['why', 'wodget/x']))).toContain('no type "wodget"');
    expect(oneLine(await run(['why', 'cm/..']))).toContain('is not a Kubernetes name');
  });

  describe('on a hold', () => {
    const KEY = 'db.example.com/in-use';
    async function heldFor(...owners) {
      const claims = owners.map(({ metadata: { uid, name } }) => `${uid} 1 ${namespace}/${name}`);
      const record = {
        v: 1,
        object: `Secret ${namespace}/admin`,
        owners: [{ group: 'test.example.com', kind: 'Widget', claims }],
      };
      const annotations = { [`holders.${KEY}`]: JSON.stringify(record) };
      return stuckObject(
        { apiVersion: 'v1', kind: 'Secret' },
        { namespace, name: 'admin', finalizers: [KEY, A], annotations },
      );
    }
    const gone = { metadata: { uid: 'earlier', name: 'orders' } };

    it('follows it to its owners and their keys, and does not offer to force it', async () => {
      const live = await admin.create({ ...WIDGET, metadata: { namespace, name: 'live' } });
      await heldFor(live, await stuckObject(WIDGET, { namespace, name: 'going' }), gone);
      expect(blockersOf(await trace('secret/admin'), KEY)).toMatchObject([
        { name: 'going', finalizers: [{ key: A }] },
        { name: 'live', notes: [{ message: 'still in use' }] },
      ]);
      expect(await why('secret/admin')).not.toContain(`--key ${KEY}`);
    });

    it('says when every owner is gone, and its way out leaves no record', async () => {
      await admin.create({ ...WIDGET, metadata: { namespace, name: 'orders' } });
      const secret = await heldFor(gone);
      const text = await why('secret/admin');
      expect(text).toContain(`held for Widget ${namespace}/orders, now gone`);
      await run([.../kube-finalizers (remove .*in-use)/.exec(text)[1].split(' '), '-y']);
      const { finalizers, annotations } = (await admin.get(secret)).metadata;
      expect([finalizers, annotations[`holders.${KEY}`]]).toEqual([[A], undefined]);
    });
  });
});
