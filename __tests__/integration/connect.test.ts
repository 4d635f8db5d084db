import os from 'node:os';
import { crdFor, GADGET, unique, WIDGET } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { everythingIn, finalize, KEY, runScript, skipAhead } from '../support/connecting';
import { connectProxy, silentServer, socksProxy, tlsFront } from '../support/listeners';
import { startProxy } from '../support/proxy';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';

const RBAC = 'rbac.authorization.k8s.io/v1';

/** Finalizes copies of one object at once, with one signal, and leaves the client open. */
const CONTROLLER = `
  const { connect, createFinalizers } = require('./lib');
  const kubeConfig = new (await import('@kubernetes/client-node')).KubeConfig();
  kubeConfig.loadFromString(input.kubeconfig);
  const client = connect(kubeConfig, input.options);
  const { signal } = new AbortController();
  const results = await Promise.all(Array.from({ length: 20 }, () => {
    const finalizers = createFinalizers({ client });
    finalizers.register('${KEY}', () => {});
    return finalizers.finalize(input.object, { signal });
  }));
  console.log(...new Set(results.map(({ err }) => err?.code ?? 'stored')));`;

describeReal('connect', () => {
  let namespace, forIp, forName, chain;
  beforeAll(async () => {
    namespace = await admin.namespace();
    forIp = certificateFor('/CN=front', 'IP:127.0.0.1,IP:::1');
    forName = certificateFor('/CN=front', 'DNS:localhost,DNS:api.test');
    const intermediate = certificateFor('/CN=intermediate', undefined, certificateFor('/CN=root'));
    const [leaf, sibling] = ['/CN=leaf', '/CN=sibling'].map((name) =>
      certificateFor(name, 'IP:127.0.0.1', intermediate),
    );
    chain = { leaf, intermediate, sibling };
  });

  const create = (resource = WIDGET, name = unique(), rest = {}) =>
    admin.create({ ...resource, metadata: { name, namespace }, ...rest });

  async function expectWholeLife(client, object) {
    expect((await finalize(client, object)).err).toBeUndefined();
    expect(await admin.keys(object)).toEqual([KEY]);
    await admin.delete(object);
    const deleted = await admin.get(object);
    expect(await finalize(client, deleted)).toMatchObject({ state: 'finalized', removed: [KEY] });
    expect(await admin.get(object)).toBeUndefined();
    expect(await finalize(client, deleted)).toMatchObject({ state: 'gone', requeue: false });
  }

  async function frontedBy(certificate, proxyUrl?) {
    const front = await tlsFront(admin, certificate);
    const cluster = {
      server: `https://127.0.0.1:${front.port}`,
      'certificate-authority-data': base64(certificate.cert),
      'proxy-url': proxyUrl,
    };
    return { front, cluster };
  }

  describe.each([
    ['directly', async () => ({})],
    ['through a CONNECT proxy', () => connectProxy('user:s3cret')],
    ['through a SOCKS proxy', socksProxy],
  ])('%s', (_, startTunnel) => {
    let tunnel;
    beforeEach(async () => void (tunnel = await startTunnel()));

    test('sequential calls share one connection, across renewals, until close()', async () => {
      const { front, cluster } = await frontedBy(forIp, tunnel.url);
      const client = realClient({ cluster });
      await expectWholeLife(client, await create());
      skipAhead(61_000);
      await expectWholeLife(client, await create());
      expect([front.connections, tunnel.connections]).toEqual([1, tunnel.url && 1]);

      client.close();
      await until(() => front.open.size === 0);
      expect((await finalize(client, await create())).err.code).toBe('CLOSED');
    });

    test('a certificate for another name is refused without a retry, unless tls-server-name names it', async () => {
      const { front, cluster } = await frontedBy(forName, tunnel.url);
      const { err } = await finalize(realClient({ cluster }), await create());
      expect(err).toMatchObject({ code: 'UNREACHABLE', message: expect.stringContaining('ALTNAME') });
      expect(everythingIn(err)).not.toContain('s3cret');
      expect(front.connections).toBe(1);
      const named = { ...cluster, 'tls-server-name': 'api.test' };
      await expectWholeLife(realClient({ cluster: named }), await create());
    });

    test('an unknown authority is refused, unless insecure-skip-tls-verify is set', async () => {
      const cluster = { 'certificate-authority-data': base64(forIp.cert), 'proxy-url': tunnel.url };
      const { err } = await finalize(realClient({ cluster }), await create());
      expect(err.message).toContain('certificate authority');
      const unchecked = {
        ...cluster,
        'insecure-skip-tls-verify': true,
        'certificate-authority-data': undefined,
      };
      await expectWholeLife(realClient({ cluster: unchecked }), await create());
    });

    test('the authority may be an intermediate or the very leaf, but not their sibling', async () => {
      const { leaf, intermediate, sibling } = chain;
      const { cluster } = await frontedBy({ ...leaf, cert: leaf.cert + intermediate.cert }, tunnel.url);
      const trusting = ({ cert }) =>
        realClient({ cluster: { ...cluster, 'certificate-authority-data': base64(cert) } });
      await expectWholeLife(trusting(intermediate), await create());
      await expectWholeLife(trusting(leaf), await create());
      expect((await finalize(trusting(sibling), await create())).err.code).toBe('UNREACHABLE');
    });

    test('a process with an open client exits by itself, with no warning', async () => {
      const kubeconfig = admin.kubeconfig({ cluster: { 'proxy-url': tunnel.url } });
      const run = runScript(CONTROLLER, {
        kubeconfig,
        object: await create(),
        options: { timeoutMs: 600_000 },
      });
      expect([await run.ended, run.stdout, run.stderr]).toEqual([0, 'stored\n', '']);
    });
  });

  test.each(['http', 'socks5'])('a stalled %s proxy meets the deadline, and is let go', async (scheme) => {
    const proxy = await silentServer();
    const cluster = { 'proxy-url': `${scheme}://127.0.0.1:${proxy.port}` };
    const { err } = await finalize(realClient({ cluster }, { timeoutMs: 200 }), await create());
    expect(err).toMatchObject({
      code: 'TIMEOUT',
      message: expect.stringContaining(`proxy 127.0.0.1:${proxy.port}`),
    });
    // Sooner than the 30 s after which the SOCKS library would give up by itself.
    await until(() => proxy.connections > 0 && proxy.open.size === 0, 20_000);
  });

  test("a proxy's refusal is named, and not retried", async () => {
    const proxy = await connectProxy('user:right');
    const cluster = { 'proxy-url': proxy.url.replace('right', 's3cret') };
    const { err } = await finalize(realClient({ cluster }), await create());
    expect(err).toMatchObject({ code: 'UNREACHABLE', message: expect.stringContaining('PROXY_407') });
    expect(everythingIn(err)).not.toContain('s3cret');
    expect(proxy.connections).toBe(1);
  });

  test('a server URL may have a path prefix', async () => {
    const proxy = await startProxy(admin, { prefix: '/k8s/clusters/c-1' });
    afterTest(() => proxy.close());
    await expectWholeLife(realClient({ cluster: proxy.cluster }), await create());
  });

  const addresses = Object.values(os.networkInterfaces()).flat();
  if (addresses.some(({ address }) => address === '::1')) {
    test('a server URL may hold an IPv6 address', async () => {
      const { port } = await tlsFront(admin, forIp, '::1');
      const cluster = { server: `https://[::1]:${port}`, 'certificate-authority-data': base64(forIp.cert) };
      await expectWholeLife(realClient({ cluster }), await create());
    });
  }

  test('DEBUG shows each request, and neither token nor contents', async () => {
    const object = await create({ apiVersion: 'v1', kind: 'Secret' }, unique(), {
      stringData: { a: 's3cret' },
    });
    const run = runScript(
      CONTROLLER,
      { kubeconfig: admin.kubeconfig(), object },
      { DEBUG: 'kube-finalizers:*' },
    );
    await run.ended;
    expect(run.stderr).toContain(`PATCH ${await admin.pathOf(object)} 200`);
    for (const secret of [admin.token, 's3cret', object.data.a]) expect(run.stderr).not.toContain(secret);
  });

  test('concurrent cold calls share one discovery request per group', async () => {
    const { proxy, client } = await proxiedClient();
    const kinds = [WIDGET, GADGET, { apiVersion: 'v1', kind: 'ConfigMap' }];
    const objects = await Promise.all([...kinds, ...kinds, ...kinds].map((kind) => create(kind)));
    const results = await Promise.all(objects.map((object) => finalize(client, object)));
    expect(results.map(({ proceed }) => proceed)).toEqual(Array(9).fill(true));
    const asked = proxy.all.filter(({ discovery }) => discovery).map(({ path }) => path);
    expect(asked.sort()).toEqual(['/api/v1', `/apis/${WIDGET.apiVersion}`]);
  });

  const ODD_NAMES = ['MyRole', 'system:x', 'a?watch=1', 'a#b', 'a b', 'a+b&c', 'ü😀', 'status', '"\\'];
  test.each([
    ['ConfigMap', 'v1', 'plain'],
    ['Endpoints', 'v1', 'irregular-plural'],
    ['ClusterRole', RBAC, 'system:Connect'],
    [GADGET.kind, GADGET.apiVersion, 'connect'],
    ...ODD_NAMES.map((name) => ['Role', RBAC, name]),
  ])('serves a %s in %s named %s', async (kind, apiVersion, name) => {
    await expectWholeLife(realClient(), await create({ apiVersion, kind }, name));
  });

  describe('a CRD', () => {
    let resource, client;
    beforeEach(() => {
      resource = { apiVersion: `${unique()}.example.com/v1`, kind: 'Thing' };
      client = realClient();
    });

    const statusOf = async (path) => (await admin.request('GET', path)).status;
    const isListed = async (plural) =>
      (await admin.request('GET', `/apis/${resource.apiVersion}`)).body.resources?.some(
        ({ name }) => name === plural,
      );

    /** Installs the CRD with one object. The admin's own paths would go stale here. */
    async function install(options = {}) {
      const crd = await admin.create(crdFor(resource, options));
      const { plural } = crd.spec.names;
      const path = `/apis/${resource.apiVersion}${options.scope ? '' : `/namespaces/${namespace}`}/${plural}`;
      await until(() => isListed(plural));
      const object = await until(async () => {
        const reply = await admin.request('POST', path, { ...resource, metadata: { name: 'one' } });
        return reply.status === 201 && reply.body;
      });
      async function uninstall() {
        await admin.setKeys(object, []);
        await admin.delete(crd);
        await until(
          async () => !(await admin.get(crd)) && !(await isListed(plural)) && (await statusOf(path)) === 404,
        );
      }
      return { crd, object, uninstall };
    }

    test('is found when it is installed later', async () => {
      const early = await finalize(client, { ...resource, metadata: { name: 'one', namespace, uid: 'u' } });
      expect(early.err.code).toBe('UNKNOWN_KIND');
      expect((await finalize(client, (await install()).object)).proceed).toBe(true);
    });

    test('is found again under another plural, and its absence is never `gone`', async () => {
      const { object, uninstall } = await install();
      await finalize(client, object);
      await uninstall();
      expect(await finalize(client, object)).toMatchObject({ state: 'live', err: { code: 'UNKNOWN_KIND' } });
      const again = await install({ names: { plural: 'thingies' } });
      expect((await finalize(client, again.object)).proceed).toBe(true);
    });

    test.each([
      ['cluster-scoped', {}, { scope: 'Cluster' }],
      ['namespaced', { scope: 'Cluster' }, {}],
    ])('is served at once when it comes back %s', async (_, before, after) => {
      const { object, uninstall } = await install(before);
      await finalize(client, object);
      await uninstall();
      const again = await install(after);
      expect(await finalize(client, again.object)).toMatchObject({ proceed: true });
    });

    test('that gains a status subresource has it used within a minute', async () => {
      const { crd, object } = await install({ status: false });
      await finalize(client, object);
      await admin.patch(crd, [{ op: 'add', path: '/spec/versions/0/subresources', value: { status: {} } }]);
      const statusPath = `${await admin.pathOf(object)}/status`;
      await until(async () => (await isListed('things/status')) && (await statusOf(statusPath)) === 200);
      skipAhead(61_000);
      const handler = (_, { setStatus }) => (setStatus({ phase: 'Leaving' }), { requeue: true });
      await finalize(client, await admin.delete(object), { handler });
      expect((await admin.get(object)).status).toEqual({ phase: 'Leaving' });
    });
  });
});
