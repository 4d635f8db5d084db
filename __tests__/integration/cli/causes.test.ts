import { inParallel } from '../../bench/measure';
import { GADGET, unique, WIDGET } from '../../support/admin';
import { admin, afterTest, describeReal } from '../../support/real';
import { syntheticConfigMaps } from '../../support/synthetic-list';
import { gate, until } from '../../support/until';
import { webhookOn, WEBHOOK } from '../../support/webhook';
import { A, B, CONFIG_MAP, json, namespaceNamed, proxied, run, stuckObject } from './command';
import {
  abandoned,
  ago,
  deadWebhook,
  grant,
  heldBy,
  newController,
  pod,
  podOf,
  READY,
  untilRefused,
  workload,
} from './staging';

const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [{ apiVersion, kind, name, uid }];
const stepsIn = (text) => text.split('Next:\n- ')[1].split('\n- ');

const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };

describeReal('why finds the cause, and says it once', () => {
  let namespace, controller;
  beforeEach(async () => {
    namespace = await admin.namespace();
    controller = newController();
  });
  const why = async (target, options?) => (await run(['why', target, '-n', namespace], options)).stdout;
  async function running(plural = 'widgets') {
    await podOf(await workload(namespace, controller.manager), READY);
    await grant(namespace, 'default', [{ apiGroups: ['*'], resources: [plural], verbs: ['patch'] }]);
  }

  it('follows terminating dependents, and offers to force only the one at the end', async () => {
    const cluster = await abandoned(controller, { namespace, name: 'cluster' });
    const machine = await abandoned(controller, {
      namespace,
      name: 'machine',
      ownerReferences: ownedBy(cluster),
    });
    const status = { conditions: [{ type: 'Drained', status: 'False', message: 'disk in use' }] };
    await abandoned(controller, { namespace, name: 'vm', ownerReferences: ownedBy(machine) }, { status });
    await admin.create({
      ...WIDGET,
      metadata: { namespace, name: 'live', ownerReferences: ownedBy(cluster) },
    });
    await admin.patch(
      { ...WIDGET, metadata: { namespace, name: 'vm' } },
      [
        { op: 'replace', path: '/metadata/managedFields', value: machine.metadata.managedFields },
        { op: 'add', path: '/metadata/labels/quiet', value: 'yes' },
      ],
      '?fieldManager=kubectl-label',
    );
    const text = await why('widget/cluster');
    expect(text.match(/Widget \S+/g)).toEqual(
      ['cluster', 'machine', 'vm'].map((name) => `Widget ${namespace}/${name}`),
    );
    expect(text).toContain('disk in use');
    expect(text.match(/remove widget\S+/g)).toEqual(['remove widget.test.example.com/vm']);

    await admin.delete(namespaceNamed(namespace));
    expect((await why(`ns/${namespace}`)).match(/disk in use/g)).toHaveLength(1);
  });

  it('offers no removal where a kind that could hold a dependent may not be listed', async () => {
    await abandoned(controller, { namespace, name: 'w' });
    const { proxy, config } = await proxied();
    proxy.intercept = ({ path }) => (path.includes('/secrets?') ? { status: 403 } : undefined);
    expect(await run(['why', 'widget/w', '-n', namespace], { config })).toEqual({
      code: 0,
      stdout: expect.not.stringContaining('kube-finalizers remove'),
      stderr: 'note: Some detail is missing, because you lack rights on secret.\n',
    });
  });

  it('does not suggest --all where that would reach an owner that still waits', async () => {
    const owner = await abandoned(controller, { namespace, name: 'owner' });
    for (const name of 'abcd')
      await abandoned(controller, { namespace, name, ownerReferences: ownedBy(owner) });
    const removals = (await why('widget/owner')).match(/remove widget\S+/g);
    expect(removals.sort()).toEqual([...'abcd'].map((name) => `remove widget.test.example.com/${name}`));
  });

  it.each([
    [
      'annotation cluster.x-k8s.io/paused',
      { metadata: { annotations: { 'cluster.x-k8s.io/paused': '' } } },
      'annotate',
    ],
    ['field spec.paused', { spec: { paused: true } }, 'patch'],
  ])('names the %s, and lifting it comes first', async (named, patch, verb) => {
    await admin.patch(
      await heldBy(controller, { namespace, name: 'w' }),
      patch,
      '?fieldManager=kubectl-edit',
    );
    await workload(namespace, controller.manager, { replicas: 0 });
    await admin.delete(namespaceNamed(namespace));
    for (const target of ['widget/w', `ns/${namespace}`]) {
      const text = await why(target);
      expect(text).toContain(`paused by the ${named}`);
      expect(stepsIn(text)[0]).toContain(`kubectl ${verb} widget.test.example.com/w -n ${namespace} `);
    }
  });

  it("has a claim's data protected before a pause is lifted", async () => {
    const annotations = { 'example.com/paused': 'true' };
    const owner = await heldBy(controller, { namespace, name: 'w', annotations });
    const [accessModes, storage] = [['ReadWriteOnce'], { storage: '1Gi' }];
    const { metadata } = await admin.create({
      ...CLAIM,
      metadata: { namespace, name: 'data', ownerReferences: ownedBy(owner) },
      spec: { accessModes, resources: { requests: storage } },
    });
    const claimRef = { namespace, name: 'data', uid: metadata.uid };
    const place = { hostPath: { path: '/tmp/data' }, persistentVolumeReclaimPolicy: 'Delete' };
    await admin.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name: unique() },
      spec: { accessModes, capacity: storage, claimRef, ...place },
    });
    expect(await why('widget/w')).toMatch(/kubectl patch .*Retain[^]*kubectl annotate /);
  });

  it('gives one step where five keys only wait for a sixth', async () => {
    const waiting = [...'abcde'].map((name) => `${controller.product}.example.com/${name}`);
    const annotations = Object.fromEntries([
      ...waiting.map((key) => [`pending.${key}`, `blocked: waits for ${controller.key}`]),
      [`pending.${controller.key}`, 'failed: account closed'],
    ]);
    const object = await heldBy(controller, { namespace, name: 'w' }, { live: true });
    const metadata = { annotations, finalizers: [...waiting, controller.key] };
    await admin.delete(await admin.patch(object, { metadata }, `?fieldManager=${controller.manager}`));
    const message = Object.entries(annotations)
      .map(([name, text]) => `${name.slice(8)} ${text}`)
      .join('; ');
    const conditions = [{ type: 'Finalizers', status: 'True', reason: 'CleanupFailed', message }];
    await admin.patch(object, { status: { conditions } }, `/status?fieldManager=${controller.manager}`);
    await running();
    const text = await why('widget/w');
    expect(stepsIn(text)).toEqual([expect.stringMatching(/^Deal with the reason.*\n +kubectl logs /)]);
    expect(text.match(/waits for|account closed|controller running/g)).toEqual([
      'waits for',
      'account closed',
      'controller running',
    ]);
  });

  it('tells of one dead webhook once for nine objects, with one command for all', async () => {
    const objects = await inParallel(Array.from({ length: 9 }), 3, () =>
      abandoned(controller, { namespace }, { resource: CONFIG_MAP }),
    );
    await deadWebhook(namespace, 'UPDATE');
    await untilRefused(objects[0], 'UPDATE');
    await admin.delete(namespaceNamed(namespace));
    const text = await why(`ns/${namespace}`);
    expect(text.match(/blocks the removal|kubectl delete \w+|kube-finalizers remove \S+ \S+/g)).toEqual([
      'blocks the removal',
      'kubectl delete validatingwebhookconfiguration',
      'kube-finalizers remove configmap --all',
    ]);
  });

  it('fits 1,000 objects with one cause on a screen of 80 by 24', async () => {
    await workload('default', controller.manager, { replicas: 0 });
    const { metadata } = await heldBy(controller, { namespace }, { resource: CONFIG_MAP });
    await admin.delete(namespaceNamed(namespace));
    const { proxy, config } = await proxied();
    proxy.intercept = syntheticConfigMaps(1000, (at) => ({
      ...metadata,
      name: `zone-${at}`,
      uid: `uid-${at}`,
      deletionTimestamp: ago(5000 - at),
      annotations: {
        [`pending.${controller.key}`]: `failed: zone-${at} has ${at % 7} records (request ${unique()}0)`,
      },
    }));
    const text = await why(`ns/${namespace}`, { config, env: { COLUMNS: '80' } });
    expect(text.split('\n').length).toBeLessThanOrEqual(24);
    expect(text.replace(/[\s│]+/g, ' ')).toMatch(
      /and 995 more of kind ConfigMap.*controller down.*kubectl scale/,
    );
  });

  describe('where the server refuses the removal', () => {
    const patching = (ops) => () => ({
      patchType: 'JSONPatch',
      patch: Buffer.from(JSON.stringify(ops)).toString('base64'),
    });
    const mutate = (object, ops) =>
      webhookOn(object, patching(ops), 'Mutating', ['UPDATE'], { dryRuns: true });

    it('names a live mutating webhook that makes every update of a Pod invalid', async () => {
      const object = await admin.delete(
        await pod({ namespace, name: 'p', finalizers: ['batch.kubernetes.io/job-tracking'] }),
      );
      await mutate(object, [
        { op: 'add', path: '/spec/containers/-', value: { name: 'sidecar', image: 'none' } },
      ]);
      const text = await why('pod/p');
      expect(text).toMatch(
        new RegExp(`webhook ${WEBHOOK} of MutatingWebhookConfiguration \\S+ blocks the removal`),
      );
      expect(stepsIn(text)).toEqual([expect.stringContaining('kubectl get mutatingwebhookconfiguration/')]);
    });

    it('names a mutating webhook that puts the key back', async () => {
      await mutate(await stuckObject(CONFIG_MAP, { namespace, name: 'c' }), [
        { op: 'add', path: '/metadata/finalizers', value: [A] },
      ]);
      expect(await why('cm/c')).toMatch(new RegExp(`webhook ${WEBHOOK} .* the key is put back`));
    });

    it('names a mutating webhook that adds its own key, and so does remove after a few tries', async () => {
      const object = await stuckObject(WIDGET, { namespace, name: 'w' });
      await mutate(object, [{ op: 'add', path: '/metadata/finalizers', value: ['hook.example.com/own'] }]);
      expect(await why('widget/w')).toMatch(
        new RegExp(`webhook ${WEBHOOK} .* admission adds a new finalizer`),
      );

      const { proxy, config } = await proxied();
      const removal = await run(['remove', 'widget/w', '-n', namespace, '--key', A, '-y'], { config });
      expect(removal.code).toBe(1);
      expect(removal.stderr).toMatch(
        /admission adds a new finalizer.*hook.example.com\/own.*leave terminating objects alone/,
      );
      expect(removal.stderr).not.toContain('validation');
      expect(proxy.requests.filter(({ status }) => status === 422).length).toBeLessThanOrEqual(3);
    });

    it('names a mutating webhook whose patch does not apply', async () => {
      await mutate(await stuckObject(CONFIG_MAP, { namespace, name: 'c' }), [
        { op: 'add', path: '/metadata/labels/team', value: 'a' },
        { op: 'remove', path: '/spec/nothing' },
      ]);
      expect(await why('cm/c')).toMatch(
        new RegExp(`webhook ${WEBHOOK} .* blocks the removal.* does not apply`),
      );
    });

    it('names a webhook that hangs', async () => {
      const object = await stuckObject(CONFIG_MAP, { namespace, name: 'c' });
      const released = gate();
      afterTest(released.open);
      const review = ({ object: { metadata } }) => (metadata.finalizers ? undefined : released);
      await webhookOn(object, review, 'Validating', ['UPDATE'], { dryRuns: true });
      const { stdout } = await run(['why', 'cm/c', '-n', namespace, '--request-timeout=4s']);
      expect(stdout).toMatch(new RegExp(`webhook ${WEBHOOK} .* blocks the removal of keys: no answer`));
    });

    it.each([
      [
        'the controller',
        (user) => user !== 'admin',
        /denies the removal of keys, when tried as its controller/,
      ],
      ['people', (user) => user === 'admin', /^(?![^]*webhook)[^]*controller running/],
    ])('asks as the controller, where a webhook denies only %s', async (_, denies, said) => {
      const object = await heldBy(controller, { namespace, name: 'w' });
      await running();
      const review = ({ userInfo }) => ({ allowed: !denies(userInfo.username) });
      await webhookOn(object, review, 'Validating', ['UPDATE'], { dryRuns: true });
      expect(await why('widget/w')).toMatch(said);
    });

    it('says that validation refuses it once a CRD has been tightened, and does not blame the controller', async () => {
      const resource = { apiVersion: `${unique('g')}.example.com/v1`, kind: 'Crate' };
      const crd = await admin.installCrd(resource);
      const object = await heldBy(controller, { namespace, name: 'c' }, { resource });
      await running('crates');
      const schema = '/spec/versions/0/schema/openAPIV3Schema';
      await admin.patch(crd, [
        { op: 'add', path: `${schema}/properties`, value: { zone: { type: 'string' } } },
        { op: 'add', path: `${schema}/x-kubernetes-validations`, value: [{ rule: 'has(self.zone)' }] },
      ]);
      await untilRefused(object, 'UPDATE');
      const text = await why(`crate.${crd.spec.group}/c`);
      expect(text).toContain('validation refuses the removal of keys');
      expect(stepsIn(text)).toEqual([expect.stringMatching(/^Make the object valid/)]);
    });
  });

  describe('on a hold', () => {
    const KEY = 'db.example.com/in-use';
    const heldFor = ({ kind, metadata: { uid, name } }, object) => {
      const owners = [{ group: 'test.example.com', kind, claims: [`${uid} 1 ${namespace}/${name}`] }];
      return {
        namespace,
        finalizers: [KEY],
        annotations: { [`holders.${KEY}`]: JSON.stringify({ v: 1, object, owners }) },
      };
    };

    it('stuck says whom it is held for', async () => {
      const owner = await admin.create({ ...WIDGET, metadata: { namespace, name: 'orders' } });
      await stuckObject(CONFIG_MAP, { name: 'c', ...heldFor(owner, `ConfigMap ${namespace}/c`) });
      for (const flags of [[], ['--summary'], ['-o', 'json']]) {
        const { stdout } = await run(['stuck', 'cm', '-n', namespace, ...flags]);
        expect(stdout).toContain(`held for Widget ${namespace}/orders`);
        expect(stdout).not.toMatch(/unknown:/);
      }
    });

    it('names the order in which a namespace deletes, for a Pod that is held for an owner in it', async () => {
      const owner = await admin.create({ ...WIDGET, metadata: { namespace, name: 'orders' } });
      const held = await pod({ name: 'p', ...heldFor(owner, `Pod ${namespace}/p`) });
      await admin.delete(namespaceNamed(namespace));
      await until(async () => (await admin.get(held)).metadata.deletionTimestamp);
      for (const target of ['pod/p', `ns/${namespace}`]) {
        const text = await why(target);
        expect(text).toContain('deletes its Pods before it touches anything else');
        expect(stepsIn(text)).toEqual([
          expect.stringContaining(`kubectl delete widget.test.example.com/orders -n ${namespace}`),
        ]);
      }
    });
  });

  it("knows a PodGroup's key as Kubernetes' own", async () => {
    const { metadata } = await stuckObject(GADGET, {
      finalizers: ['scheduling.k8s.io/podgroup-protection', B],
    });
    const [own] = (await json(['why', `gadget/${metadata.name}`])).object.finalizers;
    expect(own).toMatchObject({
      reason: expect.stringContaining('no unfinished Pod'),
      next: { advice: expect.stringContaining('Pods of this group'), commands: [] },
    });
  });
});
