// A dead APIService or conversion webhook can stop every namespace's deletion, so these tests have a control
// plane to themselves. It has two features that later versions turn on by default.
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor } from '../../support/admin';
import { describeReal } from '../../support/real';
import { until } from '../../support/until';
import { A, CONFIG_MAP, json, namespaceNamed, oneLine, proxied, run, stuckObject } from './command';
import { inNamespace, onConfigMaps } from './staging';

const NAME = 'v1.down.example.com';

describeReal('with an API that does not answer', () => {
  let plane, admin, config, service;
  beforeAll(async () => {
    plane = await startControlPlane({
      apiServerArgs: [
        '--feature-gates=AllowUnsafeMalformedObjectDeletion=true,MutatingAdmissionPolicy=true',
        '--runtime-config=admissionregistration.k8s.io/v1beta1=true',
      ],
    });
    admin = adminFor(plane.kubeconfigPath);
    config = admin.kubeconfig();
    // Its Service does not exist, so the server has no address to dial.
    service = await admin.create({
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: NAME },
      spec: {
        group: 'down.example.com',
        version: 'v1',
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { namespace: 'default', name: 'missing' },
      },
    });
    await until(async () => (await admin.get(service)).status.conditions?.[0].reason === 'ServiceNotFound');
    await until(async () => (await json(['stuck', '-A'], { config })).errors.length > 0);
    await stuckObject(CONFIG_MAP, { namespace: 'default', name: 'held' }, admin);
  });
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  it.each(['aggregated', 'legacy'])(
    'stuck reports it and carries on, with %s discovery',
    async (discovery) => {
      const { proxy, config } = await proxied(admin);
      proxy.intercept = (request) => {
        if (request.discovery && discovery === 'legacy') request.headers.accept = 'application/json';
      };
      expect(await json(['stuck', '-A'], { config })).toMatchObject({
        items: [{ name: 'held' }],
        errors: [
          { apiVersion: 'down.example.com/v1', code: 'API_DOWN', message: expect.stringContaining(NAME) },
        ],
      });
    },
  );

  it('an unknown type is not ruled out', async () => {
    expect(oneLine(await run(['why', 'thing/x'], { config }))).toContain(
      'not answering: down.example.com/v1',
    );
  });

  it("why names it as what holds an empty namespace, and why's advice frees the namespace", async () => {
    const namespace = namespaceNamed(await admin.namespace('empty'));
    expect((await run(['why', 'ns/empty'], { config })).stdout).toMatch(
      /APIService .* is unavailable[^]*not being deleted/,
    );
    await admin.delete(namespace);
    await until(async () => (await admin.get(namespace)).status.conditions);
    const { stdout } = await run(['why', 'ns/empty'], { config });
    expect(stdout).toContain(`APIService ${NAME} is unavailable (ServiceNotFound: `);
    expect(stdout).toContain('NamespaceDeletionDiscoveryFailure: ');
    expect(stdout).toContain(`kubectl delete apiservice/${NAME}\n`);

    const token = await admin.tokenWith([{ apiGroups: [''], resources: ['*'], verbs: ['get', 'list'] }]);
    const limited = await run(['why', 'ns/empty'], { config: admin.kubeconfig({ user: { token } }) });
    expect(limited.stdout).toContain(`APIService ${NAME} is unavailable`);

    await admin.delete(service);
    await until(async () => !(await admin.get(namespace)));
  });

  it('why names a MutatingAdmissionPolicy that denies the removal', async () => {
    const namespace = await admin.namespace();
    const object = await stuckObject(CONFIG_MAP, { namespace, name: 'c' }, admin);
    const [apiVersion, metadata] = ['admissionregistration.k8s.io/v1beta1', { name: 'stamp' }];
    const matchConstraints = {
      resourceRules: onConfigMaps('UPDATE'),
      namespaceSelector: inNamespace(namespace),
    };
    const expression = '[JSONPatch{op: "add", path: "/metadata/labels", value: {"team": object.data.team}}]';
    const mutations = [{ patchType: 'JSONPatch', jsonPatch: { expression } }];
    const spec = { matchConstraints, mutations, reinvocationPolicy: 'Never' };
    await admin.create({ apiVersion, kind: 'MutatingAdmissionPolicy', metadata, spec });
    await admin.create({
      apiVersion,
      kind: 'MutatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: 'stamp' },
    });
    const dryRun = () => admin.patch(object, { metadata: { finalizers: [] } }, '?dryRun=All');
    await until(() =>
      dryRun().then(
        () => false,
        () => true,
      ),
    );
    const { stdout } = await run(['why', 'cm/c', '-n', namespace], { config });
    expect(stdout).toContain("MutatingAdmissionPolicy 'stamp' denies the removal of keys");
    expect(stdout).toContain('kubectl get mutatingadmissionpolicy/stamp');
  });

  it('names a dead conversion webhook, and reads and frees the objects as they are stored', async () => {
    const resource = { apiVersion: 'old.example.com/v1', kind: 'Crate' };
    const crd = await admin.installCrd(resource);
    const namespace = await admin.namespace();
    const [one, other] = await Promise.all(
      ['a', 'b'].map((name) => stuckObject(resource, { namespace, name }, admin)),
    );
    const [stored] = crd.spec.versions;
    const clientConfig = { service: { namespace: 'default', name: 'converter' } };
    const conversion = { strategy: 'Webhook', webhook: { conversionReviewVersions: ['v1'], clientConfig } };
    await admin.patch(crd, {
      spec: { conversion, versions: [stored, { ...stored, name: 'v2', storage: false }] },
    });
    const here = (...args) => run([...args, '-n', namespace], { config });
    const named =
      'the conversion webhook of CRD crates.old.example.com fails: Service default/converter does not exist';
    await until(async () => (await here('stuck', 'crates')).stderr.includes(named));

    expect(await json(['stuck', 'crates', '-n', namespace], { config })).toMatchObject({
      items: [resource, resource],
      errors: [],
      notes: [{ serverMessage: expect.stringContaining('service "converter" not found') }],
    });
    for (const target of ['crate/a', `ns/${namespace}`, `crd/${crd.metadata.name}`]) {
      const { stdout } = await here('why', target);
      expect(stdout.split(named)).toHaveLength(2);
      expect(stdout).toContain(`Crate ${namespace}/a`);
    }

    // With a newer etcd, lists come from the watch cache, which cannot start. A resourceVersion leads there too.
    const { proxy, config: throughCache } = await proxied(admin);
    proxy.intercept = async ({ path }) => {
      if (!path.includes('/v2/') || !path.includes('/crates?')) return undefined;
      const reply = await admin.request('GET', path.replace(/\?.*/, '?resourceVersion=0'));
      expect(reply.status).toBe(429);
      return { ...reply, headers: { 'content-type': 'application/json' } };
    };
    expect(await json(['stuck', 'crates', '-n', namespace], { config: throughCache })).toMatchObject({
      items: [resource, resource],
      notes: [{ message: expect.stringContaining(named) }],
    });

    expect((await here('remove', 'crate/a', '--key', A, '-y')).code).toBe(0);
    expect(await admin.get(one)).toBeUndefined();

    const [, patch] = /kubectl patch crd\S+ --type=merge -p '(.*)'/.exec(
      (await here('why', 'crate/b')).stdout,
    );
    await admin.patch(crd, JSON.parse(patch));
    await until(async () => !(await here('stuck', 'crates')).stderr.includes('conversion'));
    expect(await admin.keys(other)).toEqual([A]);
  });
});
