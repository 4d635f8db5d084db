import { CoreV1Api } from '@kubernetes/client-node';
import { connect } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { refTo } from '../../lib/base/object';
import { applyPatch } from '../../lib/cluster/apply-patch';
import { apiOf } from '../../lib/cluster/client';
import { adminFor, GROUP, unique, WIDGET } from '../support/admin';
import { everythingIn, finalize, KEY } from '../support/connecting';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import { webhookOn } from '../support/webhook';

const ADMISSION = 'admissionregistration.k8s.io';
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const UPDATES = { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['configmaps'] };

describeReal('refusals', () => {
  async function create(resource = CONFIG_MAP, on = admin) {
    const metadata = { name: unique(), namespace: await on.namespace() };
    return on.create({ ...resource, metadata, data: { password: 's3cret' } });
  }

  const only = ({ metadata }) => ({ matchLabels: { 'kubernetes.io/metadata.name': metadata.namespace } });

  const untilRefused = (object, on = admin) =>
    until(() =>
      on.patch(object, { data: { probe: unique() } }).then(
        () => false,
        () => true,
      ),
    );

  async function planeWith(feature, apiVersion) {
    const apiServerArgs = [`--feature-gates=${feature}=true`, `--runtime-config=${apiVersion}=true`];
    const plane = await startControlPlane({ controllers: false, apiServerArgs });
    const on = adminFor(plane.kubeconfigPath);
    const client = connect(loadKubeConfig(on.kubeconfig()));
    afterTest(() => (client.close(), on.close(), plane.stop()));
    return { on, client };
  }

  test('a 403 names the verb, the resource and the group to grant', async () => {
    const as = async (verbs, resource = 'widgets') =>
      realClient({
        user: { token: await admin.tokenWith([{ apiGroups: [GROUP], resources: [resource], verbs }]) },
      });
    const object = await create(WIDGET);
    const { err } = await finalize(await as(['update', 'patch'], 'widgets/finalizers'), object);
    expect(err.code).toBe('FORBIDDEN');
    expect(err.message).toContain(`"patch" on "widgets" in API group "${GROUP}"`);

    await admin.setKeys(object, [KEY]);
    const deleted = await admin.delete(object);
    expect((await finalize(await as(['patch']), deleted)).err.message).toContain('"get" on "widgets"');
    const handler = (_, { setStatus }) => setStatus({ phase: 'Leaving' });
    const result = await finalize(await as(['get', 'patch']), deleted, { handler });
    expect(result.err.message).toContain('"patch" on "widgets/status"');
    expect(await admin.keys(object)).toEqual([KEY]);
  });

  describe('a webhook', () => {
    const guard = (object, status?, type?) => webhookOn(object, () => ({ allowed: false, status }), type);

    test.each([
      ...[undefined, 400, 401, 403, 404, 409, 422, 429, 500].map((code) => ['Validating', code]),
      ['Mutating', 404],
      ['Mutating', 422],
    ])('(%s) that denies with status %s is named, asked once, and never means gone', async (kind, code) => {
      const object = await create();
      // As when a webhook passes on the error from a look-up of its own.
      const details = { name: object.metadata.name, kind: 'configmaps' };
      await guard(object, code && { code, message: 'frozen until Monday, token=s3cret', details }, kind);
      const { proxy, client } = await proxiedClient();
      const { err, state } = await finalize(client, object);
      expect([state, err?.code]).toEqual(['live', 'REJECTED']);
      expect(err.message).toContain('admission webhook "guard.example.com" denied it');
      if (code) expect(err.message).toContain('"frozen until Monday, token=[redacted]"');
      expect(everythingIn(err)).not.toContain('s3cret');
      expect(proxy.requests.map(({ status }) => status)).toEqual([code ?? 400]);
    });

    test('that denies at length is cut short, and about a Secret is not quoted', async () => {
      const secret = await admin.create({
        apiVersion: 'v1',
        kind: 'Secret',
        metadata: { name: unique(), namespace: await admin.namespace() },
      });
      const messageFor = async (object) => {
        await guard(object, { message: 'no way\n'.repeat(10_000) });
        return (await finalize(realClient(), object)).err.message;
      };
      expect(await messageFor(await create())).toMatch(
        /^.{0,200}: "(no way ){73}…"\. Allow this change there\.$/,
      );
      expect(await messageFor(secret)).toMatch(/denied it \(400\)\. Allow/);
    });

    test('that is down is named', async () => {
      const object = await create();
      await (await guard(object)).close();
      expect((await finalize(realClient(), object)).err).toMatchObject({
        code: 'SERVER_ERROR',
        message: expect.stringMatching(/connection refused.* Check webhook "guard.example.com"/),
      });
    });
  });

  test('a ValidatingAdmissionPolicy that denies is named, whatever its reason', async () => {
    const { resources } = (await admin.request('GET', `/apis/${ADMISSION}/v1`)).body;
    // Before Kubernetes 1.30, policies are off unless asked for.
    const stable = resources.some(({ kind }) => kind === 'ValidatingAdmissionPolicy');
    const apiVersion = `${ADMISSION}/${stable ? 'v1' : 'v1beta1'}`;
    const { on, client } = stable
      ? { on: admin, client: realClient() }
      : await planeWith('ValidatingAdmissionPolicy', apiVersion);

    for (const reason of ['Invalid', 'Forbidden']) {
      const object = await create(CONFIG_MAP, on);
      const name = unique();
      const install = (kind, spec) => on.create({ apiVersion, kind, metadata: { name }, spec });
      await install('ValidatingAdmissionPolicy', {
        matchConstraints: { resourceRules: [UPDATES], namespaceSelector: only(object) },
        validations: [
          {
            expression: 'false',
            messageExpression: "'frozen, password=' + string(object.data.password)",
            reason,
          },
        ],
      });
      await install('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] });
      await untilRefused(object, on);
      const { err } = await finalize(client, object);
      expect(err.code).toBe('REJECTED');
      expect(err.message).toContain(`ValidatingAdmissionPolicy '${name}' denied it`);
      expect(err.message).toContain('"frozen, password=[redacted]"');
      expect(everythingIn(err)).not.toContain('s3cret');
    }
  });

  test('a MutatingAdmissionPolicy that fails is named, and no grant is advised', async () => {
    const { minor } = (await admin.request('GET', '/version')).body;
    // The kind came with Kubernetes 1.32, and is off unless asked for.
    if (parseInt(minor) < 32) return;
    const apiVersion = `${ADMISSION}/${parseInt(minor) < 34 ? 'v1alpha1' : 'v1beta1'}`;
    const { on, client } = await planeWith('MutatingAdmissionPolicy', apiVersion);
    const object = await create(CONFIG_MAP, on);
    const install = (kind, spec) => on.create({ apiVersion, kind, metadata: { name: 'stamp' }, spec });
    const expression = "[JSONPatch{op: 'add', path: '/data/copy', value: object.data.absent}]";
    await install('MutatingAdmissionPolicy', {
      matchConstraints: { resourceRules: [UPDATES], namespaceSelector: only(object) },
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    });
    await install('MutatingAdmissionPolicyBinding', { policyName: 'stamp' });
    await untilRefused(object, on);
    const { err } = await finalize(client, object);
    expect(err.code).toBe('REJECTED');
    expect(err.message).toMatch(/MutatingAdmissionPolicy 'stamp' denied it .*no such key: absent/);
  });

  test('a dead conversion webhook is named, with the reason', async () => {
    const resource = { apiVersion: `${unique()}.example.com/v1`, kind: 'Converted' };
    const crd = await admin.installCrd(resource);
    afterTest(() => admin.patch(crd, { spec: { conversion: { strategy: 'None', webhook: null } } }));
    const object = await create(resource);
    const [v1] = crd.spec.versions;
    const clientConfig = { service: { namespace: 'default', name: 'gone' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await admin.patch(crd, { spec: { versions: [v1, { ...v1, name: 'v2', storage: false }], conversion } });
    const asV2 = { ...object, apiVersion: resource.apiVersion.replace('/v1', '/v2') };
    await until(async () => (await admin.request('GET', await admin.pathOf(asV2))).status === 500);
    const [fault] = (await finalize(realClient(), asV2)).err.errors;
    expect(fault.details).toMatchObject({
      blocker: { type: 'conversion', name: 'Converted', denied: false },
      serverMessage: expect.stringContaining('service "gone" not found'),
    });
  });

  test("a key that takes an object over etcd's limit is tried once, and the size is blamed", async () => {
    const object = await create(WIDGET);
    const fits = (size) =>
      admin.patch(object, { fill: 'x'.repeat(size) }).then(
        () => true,
        () => false,
      );
    // The limit counts etcd's own framing too, so it is found by halving.
    let size = 1.5 * 2 ** 20 - 2048;
    for (let step = 1024; step >= 16; step /= 2) if (await fits(size + step)) size += step;
    const { proxy, client } = await proxiedClient();
    const { err } = await finalize(client, await admin.get(object));
    expect(err).toMatchObject({ code: 'REJECTED', message: expect.stringContaining('too large') });
    expect(proxy.requests.map(({ status }) => status)).toEqual([500]);
  });

  test('a tested value may hold the characters that the server escapes', async () => {
    const theirs = {
      type: 'Ready',
      status: 'False',
      reason: 'Low',
      message: '1 < 2 && 3 > 2 \u2028\u2029 é😀\x7f\b\f\x01',
    };
    const object = await admin.patch(await create(WIDGET), { status: { conditions: [theirs] } }, '/status');
    const ops = [
      { op: 'test', path: '/status/conditions', value: [theirs] },
      { op: 'add', path: '/status/conditions/1', value: { ...theirs, type: 'Ours' } },
    ];
    await apiOf(realClient()).patch(refTo(WIDGET, object), ops, { status: true });
    expect((await admin.get(object)).status.conditions).toEqual([theirs, { ...theirs, type: 'Ours' }]);
  });

  test('a test against null fails where a patch in memory says that it does', async () => {
    const object = await create();
    const ops = [{ op: 'test', path: '/metadata/annotations/absent', value: null }];
    const passes = (copy) =>
      admin.patch(copy, ops).then(
        () => true,
        () => false,
      );
    expect([await passes(object), applyPatch(object, ops)]).toEqual([false, undefined]);
    const annotated = await admin.patch(object, { metadata: { annotations: { other: 'x' } } });
    expect([await passes(annotated), applyPatch(annotated, ops)]).toEqual([true, annotated]);
  });

  test("a handler's own client is told from missing RBAC when its namespace is terminating", async () => {
    const object = await admin.setKeys(await create(), [KEY]);
    const { namespace } = object.metadata;
    await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
    const core = loadKubeConfig(admin.kubeconfig()).makeApiClient(CoreV1Api);
    const handler = () =>
      until(() =>
        core
          .createNamespacedConfigMap({ namespace, body: { metadata: { name: unique() } } })
          .then(() => false),
      );
    const { err } = await finalize(realClient(), await admin.delete(object), { handler });
    expect(err.message).toMatch(/answered 403 .*: its namespace is being terminated/);
  });

  test("a failed validation names the field, and neither a value nor a map's key", async () => {
    const resource = { apiVersion: `${unique()}.example.com/v1`, kind: 'Strict' };
    const counts = { type: 'object', additionalProperties: { type: 'integer' } };
    const status = { type: 'object', properties: { counts } };
    await admin.installCrd(resource, { schema: { properties: { status } } });
    const object = await admin.setKeys(await create(resource), [KEY]);
    const handler = (_, { setStatus }) => setStatus({ counts: { s3cret: 's3cret' } });
    const { err } = await finalize(realClient(), await admin.delete(object), { handler });
    expect(err).toMatchObject({
      code: 'REJECTED',
      // Kubernetes 1.29 leaves "status." out of the path.
      message: expect.stringMatching(/(status.counts|the object): FieldValue/),
    });
    expect(everythingIn(err)).not.toContain('s3cret');
  });

  test('an object stranded by a forced namespace is not gone, even if it shares its name', async () => {
    const name = await admin.namespace();
    const object = await admin.create({
      ...CONFIG_MAP,
      metadata: { name, namespace: name, finalizers: [KEY] },
    });
    const deleted = await admin.delete(object);
    await admin.forceNamespace(name);
    // The server's admission cache learns of the removal a moment later.
    await untilRefused(object);
    expect(await finalize(realClient(), deleted)).toMatchObject({
      state: 'finalizing',
      err: { code: 'NAMESPACE_MISSING' },
    });
    expect(await admin.keys(object)).toEqual([KEY]);
  });

  const absent = (resource) => ({
    ...resource,
    metadata: { name: unique(), namespace: 'default', uid: 'u' },
  });

  test.each([
    { apiVersion: 'v1', kind: 'Namespace' },
    { apiVersion: 'events.k8s.io/v1', kind: 'Event' },
    { apiVersion: 'apps/v1', kind: 'Deployment' },
    { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' },
    { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' },
    WIDGET,
  ])('a missing $kind is gone', async (resource) => {
    expect(await finalize(realClient(), absent(resource))).toMatchObject({ state: 'gone', requeue: false });
  });

  test.each([
    ['group', { apiVersion: 'nothing.example.com/v1', kind: 'Widget' }],
    ['version', { apiVersion: `${GROUP}/v9`, kind: 'Widget' }],
    ['kind', { apiVersion: 'v1', kind: 'configmap' }],
  ])('an unknown %s is not gone', async (_, resource) => {
    const result = await finalize(realClient(), absent(resource));
    expect(result).toMatchObject({ state: 'live', proceed: false, err: { code: 'UNKNOWN_KIND' } });
  });
});
