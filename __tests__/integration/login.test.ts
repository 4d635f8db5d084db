import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { connect, loadKubeConfig as loadFile } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { apiOf } from '../../lib/cluster/client';
import { adminFor, unique } from '../support/admin';
import { base64, certificateFor } from '../support/certificates';
import { everythingIn, finalize, KEY, skipAhead, tempFolder } from '../support/connecting';
import { loadKubeConfig } from '../support/kubeconfig';
import { connectProxy, socksProxy } from '../support/listeners';
import { startProxy } from '../support/proxy';
import { afterTest, describeReal } from '../support/real';
import { until } from '../support/until';

const STALE = 'stale-s3cret';
const MAY_PATCH = [{ apiGroups: [''], resources: ['configmaps'], verbs: ['patch'] }];

describeReal('logging in', () => {
  // The shared server trusts no client certificates.
  let plane, admin, trusted, powerless, untrusted;
  beforeAll(async () => {
    trusted = certificateFor('/O=system:masters/CN=trusted');
    powerless = certificateFor('/CN=powerless');
    untrusted = certificateFor('/O=system:masters/CN=untrusted');
    const apiServerArgs = [`--client-ca-file=${fileWith(trusted.cert + powerless.cert)}`];
    plane = await startControlPlane({ controllers: false, apiServerArgs });
    admin = adminFor(plane.kubeconfigPath);
  });
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  function fileWith(content) {
    const file = path.join(tempFolder(), 'file');
    writeFileSync(file, content);
    return file;
  }

  function open(kubeConfig, options?) {
    const client = connect(kubeConfig, options);
    afterTest(() => client.close());
    return client;
  }

  async function recorder() {
    const proxy = await startProxy(admin);
    afterTest(() => proxy.close());
    return proxy;
  }

  const clientFor = (user, cluster?, options?) =>
    open(loadKubeConfig(admin.kubeconfig({ user, cluster })), options);

  /** Adds a key to a new object. Resolves to 'stored', or to the error. */
  async function write(client) {
    const metadata = { name: unique(), namespace: 'default' };
    const object = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
    const { err } = await finalize(client, object);
    expect(await admin.keys(object)).toEqual(err ? [] : [KEY]);
    expect(everythingIn(err)).not.toMatch(/s3cret|PRIVATE KEY/);
    return err ?? 'stored';
  }

  const shell = (script, ...args) => ({
    exec: { command: '/bin/sh', args: ['-c', script, 'plugin', ...args] },
  });

  /** An exec plugin whose answer is kept for good, unless `expirationTimestamp` says otherwise. */
  function plugin(first) {
    const [answer, runs] = [fileWith(''), fileWith('')];
    const give = (status) =>
      writeFileSync(
        answer,
        JSON.stringify({ status: { expirationTimestamp: '2200-01-01T00:00:00Z', ...status } }),
      );
    give(first);
    const user = shell('echo >> "$2"; cat "$1"', answer, runs);
    return { user, give, answer, runs: () => readFileSync(runs).length };
  }

  const asStatus = ({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key });
  const asData = ({ cert, key }) => ({
    'client-certificate-data': base64(cert),
    'client-key-data': base64(key),
  });

  function certificateFiles(first) {
    const user = { 'client-certificate': fileWith(first.cert), 'client-key': fileWith(first.key) };
    const replace = ({ cert, key }) => {
      writeFileSync(user['client-certificate'], cert);
      writeFileSync(user['client-key'], key);
    };
    return { user, replace };
  }

  test('a token works', async () => {
    expect(await write(clientFor({ token: admin.token }))).toBe('stored');
  });

  test("loadKubeConfig logs in with a certificate, its own or a plugin's", async () => {
    const login = (user) => write(open(loadFile({ path: fileWith(admin.kubeconfig({ user })) })));
    const idle = plugin(asStatus(powerless));
    expect(await login({ ...idle.user, ...certificateFiles(trusted).user })).toBe('stored');
    expect(await login(plugin(asStatus(trusted)).user)).toBe('stored');
    expect(idle.runs()).toBe(0);
  });

  test('beside a token, an exec plugin is never run', async () => {
    const { user, runs } = plugin(asStatus(powerless));
    expect([await write(clientFor({ ...user, token: admin.token })), runs()]).toEqual(['stored', 0]);
  });

  test.each(['José', '山田'])('%s can be impersonated, with and without a body', async (name) => {
    const rbac = 'rbac.authorization.k8s.io';
    await admin.create({
      apiVersion: `${rbac}/v1`,
      kind: 'ClusterRoleBinding',
      metadata: { name: unique() },
      roleRef: { apiGroup: rbac, kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ apiGroup: rbac, kind: 'User', name }],
    });
    const client = clientFor({ token: admin.token, as: name });
    await until(async () => (await write(client)) === 'stored', 20_000);
    const address = { apiVersion: 'v1', kind: 'Namespace', name: 'default' };
    expect(await apiOf(client).get(address)).toBeDefined();
  });

  test('a token file may end in a newline', async () => {
    expect(await write(clientFor({ 'token-file': fileWith(`${admin.token}\n`) }))).toBe('stored');
  });

  test('a refused token is tried twice, and is not shown', async () => {
    const proxy = await recorder();
    expect(await write(clientFor({ token: STALE }, proxy.cluster))).toMatchObject({ code: 'UNAUTHORIZED' });
    expect(proxy.all).toHaveLength(2);
  });

  test('a token that cannot be sent is named as the cause', async () => {
    const err = await write(clientFor({ token: `${STALE}\nmore` }));
    expect(err).toMatchObject({ code: 'LOGIN_FAILED', message: expect.stringContaining('character') });
  });

  test('a user with no credentials is not told to change RBAC', async () => {
    expect(await write(clientFor({}))).toMatchObject({
      code: 'FORBIDDEN',
      message: expect.stringContaining('no credentials'),
    });
  });

  test('in a cluster, a rotated token is read at once after a 401', async () => {
    const root = tempFolder();
    const folder = path.join(root, 'var/run/secrets/kubernetes.io/serviceaccount');
    mkdirSync(folder, { recursive: true });
    writeFileSync(path.join(folder, 'ca.crt'), admin.ca);
    writeFileSync(path.join(folder, 'token'), STALE);
    const kubeConfig = new KubeConfig();
    kubeConfig.loadFromCluster(root);
    // The address comes from the real process.env, which a jest test cannot set.
    kubeConfig.clusters[0].server = admin.server;
    const client = open(kubeConfig);
    expect(await write(client)).toMatchObject({ code: 'UNAUTHORIZED' });

    writeFileSync(path.join(folder, 'token'), await admin.tokenWith(MAY_PATCH));
    expect(await write(client)).toBe('stored');
  });

  test("an OIDC provider's id-token is sent", async () => {
    // client-node passes on any JWT that has not expired, so one that the server issued will do.
    const config = { 'id-token': await admin.tokenWith(MAY_PATCH) };
    expect(await write(clientFor({ 'auth-provider': { name: 'oidc', config } }))).toBe('stored');
  });

  test('an expired OIDC id-token, which client-node cannot refresh, is named as the cause', async () => {
    const expired = ['{}', '{"exp":1}', 'x'].map((part) => Buffer.from(part).toString('base64url')).join('.');
    const config = {
      'id-token': expired,
      'client-id': 'c',
      'refresh-token': STALE,
      'idp-issuer-url': admin.server,
    };
    expect(await write(clientFor({ 'auth-provider': { name: 'oidc', config } }))).toMatchObject({
      code: 'LOGIN_FAILED',
      message: expect.stringContaining('OIDC id-token has expired'),
    });
  });

  test('impersonation acts as the other user', async () => {
    const err = await write(clientFor({ token: admin.token, as: 'nobody' }));
    expect(err.message).toContain('Grant the verb "patch" on "configmaps"');
  });

  test('a user who may not impersonate is told so', async () => {
    const err = await write(clientFor({ ...asData(powerless), as: 'somebody' }));
    expect(err).toMatchObject({ code: 'FORBIDDEN', message: expect.stringContaining('"impersonate"') });
  });

  describe('an exec plugin', () => {
    test('runs once for many calls', async () => {
      const { user, runs } = plugin({ token: admin.token });
      const client = clientFor(user);
      expect(await Promise.all([write(client), write(client), write(client)])).toEqual(
        Array(3).fill('stored'),
      );
      expect(runs()).toBe(1);
    });

    test.each([
      ['token', () => [{ token: STALE }, { token: admin.token }]],
      ['certificate', () => [asStatus(untrusted), asStatus(trusted)]],
    ])('runs again after a 401, though its %s has not expired', async (_, credentials) => {
      const [refused, good] = credentials();
      const { user, give } = plugin(refused);
      const client = clientFor(user);
      expect(await write(client)).toMatchObject({ code: 'UNAUTHORIZED' });
      give(good);
      expect(await write(client)).toBe('stored');
    });

    test('runs once more when many requests are refused together', async () => {
      const proxy = await recorder();
      const { user, give, runs } = plugin({ token: admin.token });
      const client = clientFor(user, proxy.cluster);
      await write(client);
      give({ token: await admin.tokenWith(MAY_PATCH) });
      proxy.intercept = ({ headers }) => headers.authorization.endsWith(admin.token) && { status: 401 };
      expect(await Promise.all(Array.from({ length: 8 }, () => write(client)))).toEqual(
        Array(8).fill('stored'),
      );
      expect(runs()).toBe(2);
    });

    test('runs again before its expired token is sent, which a gateway may answer with a 403', async () => {
      const proxy = await recorder();
      const expirationTimestamp = new Date(Date.now() + 40_000).toISOString();
      const { user, give, answer } = plugin({ token: admin.token, expirationTimestamp });
      const client = clientFor(user, proxy.cluster);
      await write(client);
      skipAhead(41_000);
      const expired = [];
      proxy.intercept = ({ headers }) =>
        headers.authorization.endsWith(admin.token) && expired.push(headers) && { status: 403 };

      writeFileSync(answer, 'no credential');
      expect(await write(client)).toMatchObject({ code: 'LOGIN_FAILED' });
      give({ token: await admin.tokenWith(MAY_PATCH) });
      expect({ result: await write(client), expired }).toEqual({ result: 'stored', expired: [] });
    });

    test.each([
      [
        'fails',
        shell(`echo ${STALE}; echo expired: token=${STALE} >&2; exit 1`),
        'expired: token=[redacted]',
      ],
      ['prints no JSON', shell(`echo ${STALE}`), 'exec plugin'],
      ['is not installed', { exec: { command: '/no/such/plugin' } }, '/no/such/plugin (ENOENT)'],
    ])('that %s is reported with no secret', async (_, user, why) => {
      expect(await write(clientFor(user))).toMatchObject({
        code: 'LOGIN_FAILED',
        message: expect.stringContaining(why),
      });
    });

    test('that hangs meets the deadline, and close() does not wait for it', async () => {
      const flag = fileWith('');
      const user = shell('echo >> "$1"; while [ -e "$1" ]; do sleep 0.1; done', flag);
      expect((await write(clientFor(user, {}, { timeoutMs: 50 }))).message).toContain('took over 50 ms');

      const client = clientFor(user, {}, { timeoutMs: 600_000 });
      const writing = write(client);
      await until(() => readFileSync(flag).length === 2);
      client.close();
      expect(await writing).toMatchObject({ code: 'CLOSED' });
    });
  });

  describe.each([
    ['directly', async () => ({})],
    ['through a CONNECT proxy', connectProxy],
    ['through a SOCKS proxy', socksProxy],
  ])('a client certificate, %s,', (_, startTunnel) => {
    let cluster;
    beforeEach(async () => void (cluster = { 'proxy-url': (await startTunnel()).url }));

    test('is read again after a 401', async () => {
      const { user, replace } = certificateFiles(untrusted);
      const client = clientFor(user, cluster);
      expect(await write(client)).toMatchObject({ code: 'UNAUTHORIZED' });
      replace(trusted);
      expect(await write(client)).toBe('stored');
    });

    test('is read again after a minute', async () => {
      const { user, replace } = certificateFiles(powerless);
      const client = clientFor(user, cluster);
      expect(await write(client)).toMatchObject({ code: 'FORBIDDEN' });
      replace(trusted);
      skipAhead(61_000);
      expect(await write(client)).toBe('stored');
    });

    test('with the wrong key is an error until the pair is mended', async () => {
      const { user, replace } = certificateFiles({ cert: trusted.cert, key: untrusted.key });
      const client = clientFor(user, cluster);
      expect(await write(client)).toMatchObject({ code: 'LOGIN_FAILED' });
      replace(trusted);
      expect(await write(client)).toBe('stored');
    });
  });

  test('a client keeps its context when the KubeConfig switches to another', async () => {
    const kubeConfig = loadKubeConfig(admin.kubeconfig());
    kubeConfig.addUser({ name: 'other', token: STALE });
    kubeConfig.addContext({ ...kubeConfig.contexts[0], name: 'other', user: 'other' });
    const first = open(kubeConfig);
    kubeConfig.setCurrentContext('other');
    expect(await write(first)).toBe('stored');
    expect(await write(open(kubeConfig))).toMatchObject({ code: 'UNAUTHORIZED' });
  });

  test("another cluster's credentials are never sent to this one", async () => {
    const proxy = await recorder();
    const kubeConfig = loadKubeConfig(admin.kubeconfig({ cluster: proxy.cluster }));
    const client = open(kubeConfig);
    kubeConfig.loadFromString(admin.kubeconfig());
    expect(await write(client)).toMatchObject({ code: 'LOGIN_FAILED' });
    expect(proxy.all).toEqual([]);
  });
});
