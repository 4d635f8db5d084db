import https from 'node:https';
import { json } from 'node:stream/consumers';
import { connect } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor, GROUP, unique, WIDGET } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { everythingIn, finalize, KEY } from '../support/connecting';
import { loadKubeConfig } from '../support/kubeconfig';
import { listen } from '../support/listeners';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';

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
    let certificate;
    beforeAll(() => void (certificate = certificateFor('/CN=webhook', 'IP:127.0.0.1')));

    async function guard(object, status?, kind = 'Validating') {
      const server = https.createServer(certificate, async (incoming, outgoing) => {
        const { apiVersion, request } = await json(incoming);
        const response = { uid: request.uid, allowed: false, status };
        outgoing.setHeader('content-type', 'application/json');
        outgoing.end(JSON.stringify({ apiVersion, kind: 'AdmissionReview', response }));
      });
      const listener = await listen(server);
      const webhook = {
        name: 'guard.example.com',
        clientConfig: { url: `https://127.0.0.1:${listener.port}`, caBundle: base64(certificate.cert) },
        rules: [UPDATES],
        namespaceSelector: only(object),
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      };
      const configuration = await admin.create({
        apiVersion: `${ADMISSION}/v1`,
        kind: `${kind}WebhookConfiguration`,
        metadata: { name: unique() },
        webhooks: [webhook],
      });
      afterTest(() => admin.delete(configuration));
      await untilRefused(object);
      return listener;
    }

    test.each([
      ...[undefined, 400, 401, 403, 404, 409, 422, 429, 500].map((code) => ['Validating', code]),
      ['Mutating', 404],
      ['Mutating', 422],
    ])('(%s) that denies with status %s is named, asked once, and never means gone', async (kind, code) => {
      const object = await create();
      // As when a webhook passes on the error from a look-up of its own.
      const details = { name: object.metadata.name, kind: 'configmaps' };
      await guard(object, code && { code, message: 's3cret', details }, kind);
      const { proxy, client } = await proxiedClient();
      const { err, state } = await finalize(client, object);
      expect([state, err?.code]).toEqual(['live', 'REJECTED']);
      expect(err.message).toContain('admission webhook "guard.example.com" denied it');
      expect(everythingIn(err)).not.toContain('s3cret');
      expect(proxy.requests.map(({ status }) => status)).toEqual([code ?? 400]);
    });

    test('that is down is named', async () => {
      const object = await create();
      await (await guard(object)).close();
      expect((await finalize(realClient(), object)).err).toMatchObject({
        code: 'SERVER_ERROR',
        message: expect.stringContaining('Check webhook "guard.example.com"'),
      });
    });
  });

  test('a ValidatingAdmissionPolicy that denies is named, whatever its reason', async () => {
    let [on, apiVersion] = [admin, `${ADMISSION}/v1`];
    const { resources } = (await admin.request('GET', `/apis/${apiVersion}`)).body;
    if (!resources.some(({ kind }) => kind === 'ValidatingAdmissionPolicy')) {
      // Before Kubernetes 1.30, policies are off unless asked for.
      apiVersion = `${ADMISSION}/v1beta1`;
      const apiServerArgs = [
        '--feature-gates=ValidatingAdmissionPolicy=true',
        `--runtime-config=${apiVersion}=true`,
      ];
      const plane = await startControlPlane({ controllers: false, apiServerArgs });
      on = adminFor(plane.kubeconfigPath);
      afterTest(() => (on.close(), plane.stop()));
    }
    const client = connect(loadKubeConfig(on.kubeconfig()));
    afterTest(() => client.close());

    for (const reason of ['Invalid', 'Forbidden']) {
      const object = await create(CONFIG_MAP, on);
      const name = unique();
      const install = (kind, spec) => on.create({ apiVersion, kind, metadata: { name }, spec });
      await install('ValidatingAdmissionPolicy', {
        matchConstraints: { resourceRules: [UPDATES], namespaceSelector: only(object) },
        validations: [{ expression: 'false', messageExpression: 'string(object.data.password)', reason }],
      });
      await install('ValidatingAdmissionPolicyBinding', { policyName: name, validationActions: ['Deny'] });
      await untilRefused(object, on);
      const { err } = await finalize(client, object);
      expect(err.code).toBe('REJECTED');
      expect(err.message).toContain(`ValidatingAdmissionPolicy '${name}' denied it`);
      expect(everythingIn(err)).not.toContain('s3cret');
    }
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
