import { readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { connect, loadKubeConfig, watch } from 'kube-finalizers';
import { findBinary } from '../../lib/testing/binaries';
import { crdFor, GROUP, unique, WIDGET } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { everythingIn, finalize, KEY, runScript, tempFolder } from '../support/connecting';
import { connectProxy, listen, socksProxy, tlsFront } from '../support/listeners';
import { run } from '../support/programs';
import { admin, afterTest, describeReal, proxiedClient, realClient } from '../support/real';
import { until } from '../support/until';
import * as command from './cli/command';

/** Finalizes one object, logged in by the environment. */
const CONTROLLER = `
  const { connect, createFinalizers, loadKubeConfig, watch } = require('./lib');
  const client = connect(loadKubeConfig());
  const finalizers = createFinalizers({ client });
  finalizers.register('${KEY}', () => {});
  console.log((await finalizers.finalize(input)).err?.message ?? 'stored');`;

describeReal('loadKubeConfig', () => {
  let namespace, forName;
  beforeAll(async () => {
    namespace = await admin.namespace();
    forName = certificateFor('/CN=front', 'DNS:api.invalid');
  });

  const create = (resource = WIDGET, rest = {}) =>
    admin.create({ ...resource, metadata: { name: unique(), namespace }, ...rest });

  function fileWith(content, name = 'config') {
    const file = path.join(tempFolder(), name);
    writeFileSync(file, content);
    return file;
  }

  function open(kubeConfig) {
    const client = connect(kubeConfig);
    afterTest(() => client.close());
    return client;
  }

  const clientFor = (config) => open(loadKubeConfig({ path: fileWith(admin.kubeconfig(config)) }));
  const write = async (client) => (await finalize(client, await create())).err ?? 'stored';
  const kubectl = (KUBECONFIG, ...args) =>
    run(findBinary('kubectl'), args, { env: { KUBECONFIG, HOME: tempFolder() } });

  async function controller(env, script = CONTROLLER, object = undefined) {
    const process = runScript(script, object ?? (await create()), env);
    await process.ended;
    return process;
  }

  /** The API server under a name that only the tests' proxies can resolve. */
  async function hidden(proxyUrl?) {
    const server = `https://api.invalid:${(await tlsFront(admin, forName)).port}`;
    return { server, 'certificate-authority-data': base64(forName.cert), 'proxy-url': proxyUrl };
  }

  test('merges the files in KUBECONFIG as kubectl does', async () => {
    const { users, ...rest } = JSON.parse(admin.kubeconfig());
    const later = admin.kubeconfig({ user: { token: 'stale' } });
    const files = [JSON.stringify({ users }), JSON.stringify({ ...rest, users: [] }), later];
    const KUBECONFIG = ['/no/such/file', ...files.map((text) => fileWith(text))].join(path.delimiter);
    expect(await kubectl(KUBECONFIG, 'get', '--raw', '/api')).toContain('v1');
    expect((await controller({ KUBECONFIG })).stdout).toBe('stored\n');
  });

  test('reads a rotated token at once after a 401', async () => {
    const tokenFile = fileWith('stale', 'token');
    const client = clientFor({ user: { tokenFile } });
    expect(await write(client)).toMatchObject({ code: 'UNAUTHORIZED' });
    writeFileSync(tokenFile, admin.token);
    expect(await write(client)).toBe('stored');
  });

  describe('an exec plugin', () => {
    const apiVersion = 'client.authentication.k8s.io/v1';
    function plugin(provideClusterInfo, cluster = {}) {
      const [told, answer] = [fileWith('', 'told'), fileWith('', 'answer')];
      const give = (token) =>
        writeFileSync(answer, JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token } }));
      give(admin.token);
      const args = ['-c', `printf %s "$KUBERNETES_EXEC_INFO" > ${told}; cat ${answer}`];
      const exec = { apiVersion, command: '/bin/sh', args, provideClusterInfo, interactiveMode: 'Never' };
      const file = fileWith(admin.kubeconfig({ user: { exec }, cluster }));
      function takeInfo() {
        const info = JSON.parse(readFileSync(told, 'utf8'));
        writeFileSync(told, '');
        return info;
      }
      return { file, give, takeInfo };
    }

    test.each([true, false])('is told what kubectl tells it (provideClusterInfo: %s)', async (provide) => {
      const { file, takeInfo } = plugin(provide, {
        'certificate-authority-data': undefined,
        'certificate-authority': fileWith(admin.ca, 'ca.crt'),
        'tls-server-name': 'kubernetes',
        'disable-compression': true,
        extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'shop', ttl: 5 } }],
      });
      await kubectl(file, 'get', '--raw', '/api');
      const expected = takeInfo();
      expect(await write(open(loadKubeConfig({ path: file })))).toBe('stored');
      expect(takeInfo()).toEqual(expected);
      expect(expected.spec.cluster?.server).toBe(provide ? admin.server : undefined);
    });

    test("is told the same through client-node's KubeConfig", async () => {
      const { file, takeInfo } = plugin(true, { 'proxy-url': (await connectProxy()).url });
      await kubectl(file, 'get', '--raw', '/api');
      const expected = takeInfo();
      const kubeConfig = new KubeConfig();
      kubeConfig.loadFromFile(file);
      expect(await write(open(kubeConfig))).toBe('stored');
      expect(takeInfo()).toEqual(expected);
    });

    test('may answer in YAML, as it may to kubectl', async () => {
      const answer = `apiVersion: ${apiVersion}\nkind: ExecCredential\nstatus:\n  expirationTimestamp: 2200-01-01T00:00:00Z\n  token: ${admin.token}\n`;
      const exec = { apiVersion, command: 'cat', args: [fileWith(answer)], interactiveMode: 'Never' };
      const file = fileWith(admin.kubeconfig({ user: { exec } }));
      expect(await kubectl(file, 'get', '--raw', '/api')).toContain('v1');
      expect(await write(open(loadKubeConfig({ path: file })))).toBe('stored');
    });

    test('runs again after a 401', async () => {
      const { file, give } = plugin(false);
      give('stale');
      const client = open(loadKubeConfig({ path: file }));
      expect(await write(client)).toMatchObject({ code: 'UNAUTHORIZED' });
      give(admin.token);
      expect(await write(client)).toBe('stored');
    });
  });

  describe('a proxy', () => {
    test.each([
      ['SOCKS', socksProxy],
      ['HTTP', () => connectProxy('me:s3cret')],
    ])("of kind %s resolves the server's name, as it does for kubectl", async (_, startTunnel) => {
      const config = { cluster: await hidden((await startTunnel()).url) };
      expect(await kubectl(fileWith(admin.kubeconfig(config)), 'get', '--raw', '/api')).toContain('v1');
      expect([await write(clientFor(config)), await write(realClient(config))]).toEqual(['stored', 'stored']);
    });

    test('may be named in HTTPS_PROXY, and speak TLS itself', async () => {
      const certificate = certificateFor('/CN=proxy', 'IP:127.0.0.1');
      const { stdout } = await controller({
        KUBECONFIG: fileWith(admin.kubeconfig({ cluster: await hidden() })),
        HTTPS_PROXY: (await connectProxy(undefined, certificate)).url,
        NO_PROXY: '',
        no_proxy: '',
        NODE_EXTRA_CA_CERTS: fileWith(certificate.cert),
      });
      expect(stdout).toBe('stored\n');
    });

    test('of kind SOCKS that refuses the login is named, and not tried again', async () => {
      const proxy = await listen(
        net.createServer((socket) => {
          const answers = [Buffer.from([5, 2]), Buffer.from([1, 1])];
          socket.on('data', () => socket.write(answers.shift()));
        }),
      );
      const err = await write(
        clientFor({ cluster: await hidden(`socks5://me:s3cret@127.0.0.1:${proxy.port}`) }),
      );
      expect(err.message).toContain('SOCKS_LOGIN_REFUSED');
      expect(everythingIn(err)).not.toContain('s3cret');
      expect(proxy.connections).toBe(1);
    });

    test.each(['http', 'socks5'])('of kind %s that is down is named', async (scheme) => {
      const gone = await listen(http.createServer());
      await gone.close();
      const err = await write(clientFor({ cluster: await hidden(`${scheme}://127.0.0.1:${gone.port}`) }));
      expect(err.message).toContain(`through the proxy 127.0.0.1:${gone.port} (ECONNREFUSED)`);
    });
  });

  test("the server's warning is shown once, by the library and by the command", async () => {
    const resource = { apiVersion: `${GROUP}/v1`, kind: 'Dated' };
    await admin.installCrd(resource);
    const version = {
      ...crdFor(resource).spec.versions[0],
      deprecated: true,
      deprecationWarning: 'Use "v2".',
    };
    await admin.patch(crdFor(resource), { spec: { versions: [version] } });
    const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    afterTest(() => warn.mockRestore());
    const client = realClient();
    await until(async () => (await finalize(client, await create(resource))) && warn.mock.calls.length > 0);
    const object = await create(resource);
    await finalize(client, object);
    expect(warn.mock.calls).toEqual([
      ['kube-finalizers: The API server warns: Use "v2".', { code: 'KUBE_FINALIZERS_SERVER_WARNING' }],
    ]);

    const scan = await command.run(['stuck', '-n', namespace]);
    await admin.delete(object);
    const removal = await command.run([
      'remove',
      `dated/${object.metadata.name}`,
      '-n',
      namespace,
      '--key',
      KEY,
      '--yes',
    ]);
    expect(scan.stderr).not.toContain('warns');
    expect(removal.stderr.match(/.*warns.*/g)).toEqual(['warning: The API server warns: Use "v2".']);
  });

  test("DEBUG gives a failure's reason and the watch's events, and no secret", async () => {
    const object = await create({ apiVersion: 'v1', kind: 'Secret' }, { stringData: { a: 's3cret' } });
    const token = await admin.tokenWith([
      { apiGroups: [''], resources: ['secrets'], verbs: ['list', 'watch'] },
    ]);
    const script = `${CONTROLLER}
      const informer = watch(client, input, { namespace: input.metadata.namespace });
      informer.on('delete', () => informer.stop());
      await informer.start();
      console.log('watching');`;
    const env = { KUBECONFIG: fileWith(admin.kubeconfig({ user: { token } })), DEBUG: 'kube-finalizers:*' };
    const process = runScript(script, object, env);
    await until(() => process.stdout.includes('watching'));
    await admin.delete(object);
    await process.ended;
    expect(process.stderr).toMatch(/PATCH \S+ 403: .*Grant the verb "patch"/);
    expect(process.stderr).toContain('secrets: listed 1 at version');
    expect(process.stderr).toContain(`DELETED Secret ${namespace}/${object.metadata.name} at version`);
    for (const secret of [token, 's3cret', object.data.a]) expect(process.stderr).not.toContain(secret);
  });

  test('a watch of a kind on which nothing changes is checked, and not listed again', async () => {
    const resource = { apiVersion: `${GROUP}/v1`, kind: 'Quiet' };
    await admin.installCrd(resource);
    await create(resource);
    const { proxy, client } = await proxiedClient();
    const informer = watch(client, resource, { idleTimeoutMs: 500 });
    afterTest(() => informer.stop());
    await informer.start();
    await until(() => proxy.requests.length > 1);
    await create(WIDGET);
    const now = performance.now.bind(performance);
    const clock = jest.spyOn(performance, 'now').mockImplementation(() => now() + 300_000);
    afterTest(() => clock.mockRestore());

    const queries = () => proxy.requests.map(({ path }) => new URL(path, admin.server).searchParams);
    await until(() =>
      queries()
        .slice(0, -1)
        .some((query) => query.get('timeoutSeconds') === '2'),
    );
    expect(queries().flatMap((query) => query.get('limit') ?? [])).toEqual(['50', '1']);
  });
});
