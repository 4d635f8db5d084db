import { unique } from '../../support/admin';
import { admin, afterTest, describeReal } from '../../support/real';
import { until } from '../../support/until';
import { A, CONFIG_MAP, json, namespaceNamed, proxied, run, stuckObject } from './command';
import {
  abandoned,
  ADMISSION,
  deadWebhook,
  heldBy,
  inNamespace,
  newController,
  onConfigMaps,
  untilRefused,
  userWho,
} from './staging';

describeReal('what blocks the write', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const why = async (target, options?) => (await run(['why', target, '-n', namespace], options)).stdout;
  const held = () => stuckObject(CONFIG_MAP, { namespace, name: 'c' });
  const remove = () => run(['remove', 'cm/c', '-n', namespace, '--key', A, '--yes']);

  it.each(['Validating', 'Mutating'])(
    'names a %s webhook on UPDATE whose Service is gone, and its fix works',
    async (type) => {
      const object = await held();
      const configuration = await deadWebhook(namespace, 'UPDATE', { type });
      const { name } = configuration.metadata;
      await untilRefused(object, 'UPDATE');
      const named = `of ${type}WebhookConfiguration ${name} blocks the removal of keys: Service ${namespace}/guard does not exist`;
      const fix = `kubectl delete ${type.toLowerCase()}webhookconfiguration/${name}\n`;
      const [text, { code, stderr }] = [await why('cm/c'), await remove()];
      expect(code).toBe(1);
      for (const output of [text, stderr])
        for (const part of [named, fix, 'service "guard" not found']) expect(output).toContain(part);
      expect(text).not.toContain('kube-finalizers remove');

      await admin.delete(configuration);
      await until(async () => (await remove()).code === 0);
    },
  );

  it('names a webhook on DELETE that holds a namespace, and does not blame kube-controller-manager', async () => {
    const object = await admin.create({ ...CONFIG_MAP, metadata: { namespace, name: 'c' } });
    const { metadata } = await deadWebhook(namespace, 'DELETE');
    await untilRefused(object, 'DELETE');
    const named = `${metadata.name} blocks deletion: Service ${namespace}/guard does not exist`;
    expect(await why(`ns/${namespace}`)).toContain(named);
    await admin.delete(namespaceNamed(namespace));
    const text = await why(`ns/${namespace}`);
    expect(text).toContain(named);
    expect(text).not.toContain('kube-controller-manager');
  });

  it('names a Service without ready endpoints, also to a user who may not try the write', async () => {
    const object = await held();
    await admin.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { namespace, name: 'guard' },
      spec: { clusterIP: 'None' },
    });
    await deadWebhook(namespace, 'UPDATE');
    await untilRefused(object, 'UPDATE');
    const token = await admin.tokenWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    expect(await why('cm/c', { config: admin.kubeconfig({ user: { token } }) })).toContain(
      `Service ${namespace}/guard has no ready endpoints`,
    );
  });

  it("gives the server's words to a user who may not read webhook configurations", async () => {
    const object = await held();
    const { webhooks } = await deadWebhook(namespace, 'UPDATE');
    await untilRefused(object, 'UPDATE');
    expect(await why('cm/c', { config: await userWho('get', 'patch') })).toMatch(
      new RegExp(`webhook ${webhooks[0].name} blocks.*\n.*not found`),
    );
  });

  it('blames no webhook that the write does not depend on', async () => {
    await held();
    await deadWebhook(namespace, 'CREATE');
    await deadWebhook(namespace, 'UPDATE', { failurePolicy: 'Ignore' });
    await deadWebhook(namespace, 'UPDATE', { objectSelector: { matchLabels: { guarded: 'yes' } } });
    await deadWebhook(namespace, 'UPDATE', { namespaceSelector: inNamespace(unique()) });
    const token = await admin.tokenWith([{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    expect(await why('cm/c', { config: admin.kubeconfig({ user: { token } }) })).not.toContain('webhook');
    await deadWebhook(namespace, 'UPDATE', { matchConditions: [{ name: 'never', expression: 'false' }] });
    expect(await why('cm/c')).not.toContain('webhook');
  });

  it.each([
    [
      'a reader, if it may skip terminating objects',
      '!has(object.metadata.deletionTimestamp)',
      ['get', 'list'],
    ],
    ['someone whom it exempts', "request.userInfo.username.endsWith('operator')", ['get', 'list', 'patch']],
  ])('only suspects a dead webhook, for %s', async (_, expression, verbs) => {
    await held();
    const { metadata } = await deadWebhook(namespace, 'UPDATE', {
      matchConditions: [{ name: 'a', expression }],
    });
    const rules = [
      { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
      { apiGroups: [''], resources: ['configmaps'], verbs },
    ];
    const text = await why('cm/c', {
      config: admin.kubeconfig({ user: { token: await admin.tokenWith(rules) } }),
    });
    expect(text).toContain(`${metadata.name} may block the removal of keys`);
    expect(text).not.toMatch(/ blocks |kubectl delete/);
  });

  it('still offers the removal when the controller went with its webhook', async () => {
    const object = await abandoned(newController(), { namespace, name: 'c' }, { resource: CONFIG_MAP });
    await deadWebhook(namespace, 'UPDATE');
    await untilRefused(object, 'UPDATE');
    expect(await why('cm/c')).toMatch(/kubectl delete validatingwebhook[^]*kube-finalizers remove/);
  });

  it("names an admission policy, in the policy's own words", async () => {
    const object = await held();
    const name = unique('keep');
    const matchConstraints = {
      resourceRules: onConfigMaps('UPDATE'),
      namespaceSelector: inNamespace(namespace),
    };
    const validations = [
      { expression: 'has(object.metadata.finalizers)', message: 'ask the storage team first' },
    ];
    for (const [kind, spec] of [
      ['ValidatingAdmissionPolicy', { matchConstraints, validations }],
      ['ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] }],
    ]) {
      const created = await admin.create({ apiVersion: ADMISSION, kind, metadata: { name }, spec });
      afterTest(() => admin.delete(created));
    }
    await untilRefused(object, 'UPDATE');
    for (const output of [await why('cm/c'), (await remove()).stderr]) {
      expect(output).toContain('ask the storage team first');
      expect(output).toContain(`kubectl get validatingadmissionpolicy/${name}`);
    }
  });

  describe("why's dry runs", () => {
    async function ownerOfLiveAndHeld() {
      // A copy with a made-up deletion, since the garbage collector would delete a real owner's dependents.
      const owner = await admin.create({ ...CONFIG_MAP, metadata: { namespace, name: 'owner' } });
      const ownerReferences = [
        { ...CONFIG_MAP, name: 'owner', uid: owner.metadata.uid, blockOwnerDeletion: true },
      ];
      const live = await admin.create({
        ...CONFIG_MAP,
        metadata: { namespace, name: 'live', ownerReferences },
      });
      const stuck = await stuckObject(CONFIG_MAP, { namespace, ownerReferences });
      const metadata = {
        ...owner.metadata,
        deletionTimestamp: '2024-01-01T00:00:00Z',
        finalizers: ['foregroundDeletion'],
      };
      return { live, stuck, answer: { status: 200, body: { ...CONFIG_MAP, metadata } } };
    }

    it('change nothing', async () => {
      const { live, stuck, answer } = await ownerOfLiveAndHeld();
      for (const operation of ['UPDATE', 'DELETE'])
        await deadWebhook(namespace, operation, { failurePolicy: 'Ignore' });
      const { proxy, config } = await proxied();
      proxy.intercept = ({ path }) => (path.includes('/configmaps/owner') ? answer : undefined);
      await json(['why', 'cm/owner', '-n', namespace], { config });
      const accepted = proxy.requests.filter(({ method, status }) => method !== 'GET' && status === 200);
      expect(accepted.map(({ method }) => method).sort()).toEqual(['DELETE', 'PATCH']);
      expect([await admin.get(live), await admin.get(stuck)]).toEqual([live, stuck]);
    });

    it('are never sent to an aggregated API, which may ignore dryRun', async () => {
      await heldBy(newController(), { namespace, name: 'w' });
      const rules = [
        { apiGroups: ['*'], apiVersions: ['*'], resources: ['widgets'], operations: ['UPDATE'] },
      ];
      await deadWebhook(namespace, 'UPDATE', { rules });
      const { proxy, config } = await proxied();
      const body = {
        metadata: { name: 'v1.test.example.com', uid: 'u' },
        spec: { service: { name: 'elsewhere' } },
      };
      proxy.intercept = ({ path }) => (path.includes('/apiservices/') ? { status: 200, body } : undefined);
      expect(await why('widget/w', { config })).toContain('guard does not exist');
      expect(proxy.all.filter(({ method }) => method !== 'GET')).toEqual([]);
    });
  });
});
