import { once } from 'node:events';
import { chmodSync, cpSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import path from 'node:path';
import { findBinary } from '../../../lib/testing/binaries';
import { unique } from '../../support/admin';
import { admin, afterTest, describeReal, kubeconfigPath } from '../../support/real';
import { A, CONFIG_MAP, folderWith, json, oneLine, ROOT, run } from './command';
import { abandoned, newController } from './staging';

const PROBE = ['why', 'ns/default'];
const works = async (options, ...args) =>
  expect(await run([...PROBE, ...args], options)).toEqual({
    code: 0,
    stdout: expect.stringContaining('Namespace default'),
    stderr: '',
  });

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close());
  return server.address().port;
}

/** A copy of the built package, with its dependencies and without its peer. Returns its main.js. */
function copyOfPackage(files = {}) {
  const folder = folderWith(files);
  for (const part of ['dist', 'package.json'])
    cpSync(path.join(ROOT, part), path.join(folder, part), { recursive: true });
  mkdirSync(path.join(folder, 'node_modules'), { recursive: true });
  for (const name of ['commander', 'debug', 'js-yaml']) {
    symlinkSync(path.join(ROOT, 'node_modules', name), path.join(folder, 'node_modules', name));
  }
  return path.join(folder, 'dist/cli/main.js');
}
/** A client-node that throws when it is loaded, as 2.x does on Node 20. */
const UNLOADABLE = {
  'node_modules/@kubernetes/client-node/package.json': JSON.stringify({ version: '2.0.2' }),
  'node_modules/@kubernetes/client-node/index.js': 'throw new TypeError("not a function");',
};
const pluginGiving = (status) => ({
  exec: { command: process.execPath, args: ['-p', JSON.stringify(JSON.stringify({ status }))] },
});

describeReal('reaching the cluster', () => {
  it('reads a kubeconfig with a byte-order mark, CRLF and relative paths', async () => {
    const lines = [
      'current-context: here',
      'contexts: [{ name: here, context: { cluster: c, user: u } }]',
      `clusters: [{ name: c, cluster: { server: "${admin.server}/", certificate-authority: pki/ca.crt } }]`,
      'users: [{ name: u, user: { tokenFile: ../token } }]',
    ];
    const folder = folderWith({
      'kube/config': `\ufeff${lines.join('\r\n')}\r\n`,
      'kube/pki/ca.crt': admin.ca,
      token: `${admin.token}\r\n`,
    });
    await works(
      { env: { KUBECONFIG: path.join(folder, 'absent') } },
      '--kubeconfig',
      path.join(folder, 'kube/config'),
    );
  });

  it('uses ~/.kube/config when KUBECONFIG is empty', async () => {
    await works({ env: { KUBECONFIG: '', HOME: folderWith({ '.kube/config': admin.kubeconfig() }) } });
  });

  it('logs in with an exec plugin that lies beside the kubeconfig', async () => {
    const exec = {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: './login',
      env: [{ name: 'TOKEN', value: admin.token }],
    };
    const folder = folderWith({
      config: admin.kubeconfig({ user: { exec } }),
      login: `#!${process.execPath}
        const { KUBERNETES_EXEC_INFO: info, TOKEN: token } = process.env;
        console.log(JSON.stringify({ ...JSON.parse(info), status: { token } }));`,
    });
    chmodSync(path.join(folder, 'login'), 0o755);
    await works({ env: { KUBECONFIG: path.join(folder, 'config') } });
  });

  it('gives up on an exec plugin that hangs', async () => {
    const exec = { command: process.execPath, args: ['-e', 'setInterval(() => {}, 1000)'] };
    const result = await run([...PROBE, '--request-timeout=300ms'], {
      config: admin.kubeconfig({ user: { exec } }),
    });
    expect(oneLine(result)).toMatch(/Could not log in with .*config: .* took over 300 ms/);
  });

  it('presents a client certificate', async () => {
    const [cert, key] = ['crt', 'key'].map((type) =>
      path.join(path.dirname(kubeconfigPath), `certs/apiserver.${type}`),
    );
    const presented = [];
    const tls = {
      cert: readFileSync(cert),
      key: readFileSync(key),
      requestCert: true,
      rejectUnauthorized: false,
    };
    const server = https.createServer(tls, ({ socket }, reply) => {
      presented.push(socket.getPeerCertificate().subject?.CN);
      reply.writeHead(403).end();
    });
    const cluster = { server: `https://127.0.0.1:${await listening(server)}` };
    const user = { 'client-certificate': cert, 'client-key-data': tls.key.toString('base64') };
    oneLine(await run(PROBE, { config: admin.kubeconfig({ cluster, user }) }));
    expect(presented[0]).toMatch(/^127\.0\.0\.1@/);
  });

  it('goes through proxy-url', async () => {
    let tunnels = 0;
    const proxy = http.createServer().on('connect', (_, client) => {
      tunnels++;
      const upstream = net.connect(Number(new URL(admin.server).port), '127.0.0.1');
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.on('error', () => upstream.destroy()).pipe(upstream);
      upstream.on('error', () => client.destroy()).pipe(client);
    });
    await works({
      config: admin.kubeconfig({ cluster: { 'proxy-url': `http://127.0.0.1:${await listening(proxy)}` } }),
    });
    expect(tunnels).toBeGreaterThan(0);
  });

  it('acts as the user and groups that the kubeconfig impersonates', async () => {
    const user = { token: admin.token, as: 'nobody' };
    expect(oneLine(await run(PROBE, { config: admin.kubeconfig({ user }) }))).toContain('forbidden');
    await works({
      config: admin.kubeconfig({ user: { ...user, 'as-groups': ['others', 'system:masters'] } }),
    });
  });

  it('acts as the user and groups of --as and --as-group, in any alphabet', async () => {
    expect(oneLine(await run([...PROBE, '--as', 'nobody']))).toContain('forbidden');
    await works({}, '--as', 'nobody', '--as-group', 'others', '--as-group', 'system:masters');
    const name = `José ${unique()}`;
    const apiGroup = 'rbac.authorization.k8s.io';
    // This user may only read: one who may write everything would put other tests' "absent" in doubt.
    const metadata = { name: unique() };
    const rules = [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }];
    await admin.create({ apiVersion: `${apiGroup}/v1`, kind: 'ClusterRole', metadata, rules });
    await admin.create({
      apiVersion: `${apiGroup}/v1`,
      kind: 'ClusterRoleBinding',
      metadata,
      roleRef: { apiGroup, kind: 'ClusterRole', ...metadata },
      subjects: [{ apiGroup, kind: 'User', name }],
    });
    await works({ config: admin.kubeconfig({ user: { token: admin.token, as: name } }) });
  });

  it('uses the token of a user who also has an exec plugin, as kubectl does', async () => {
    const answer = JSON.stringify({ status: { token: 'someone-else' } });
    const exec = { command: process.execPath, args: ['-p', JSON.stringify(answer)] };
    await works({ config: admin.kubeconfig({ user: { token: admin.token, exec } }) });
  });

  it("runs no plugin that kuberc's credentialPluginPolicy forbids", async () => {
    const config = admin.kubeconfig({ user: pluginGiving({ token: admin.token }) });
    const under = (kuberc) => ({ config, env: { HOME: folderWith({ '.kube/kuberc': kuberc }) } });
    expect(oneLine(await run(PROBE, under('credentialPluginPolicy: DenyAll')))).toContain('is DenyAll');
    const allowlist = `credentialPluginAllowlist: [{ command: "${process.execPath}" }]`;
    await works(under(`credentialPluginPolicy: Allowlist\n${allowlist}`));
  });

  it('loads client-node for an auth provider that needs it', async () => {
    const tokenFile = path.join(folderWith({ token: admin.token }), 'token');
    const user = { 'auth-provider': { name: 'tokenFile', config: { tokenFile } } };
    await works({ config: admin.kubeconfig({ user }) });
  });

  it('sends no credentials over plain HTTP, but still impersonates', async () => {
    const sent = [];
    const server = http.createServer(
      ({ headers }, reply) =>
        sent.push(`${headers.authorization} as ${headers['impersonate-user']}`) && reply.end('<html>'),
    );
    const cluster = { server: `http://127.0.0.1:${await listening(server)}` };
    expect(oneLine(await run([...PROBE, '--as=ops'], { config: admin.kubeconfig({ cluster }) }))).toContain(
      'is not JSON',
    );
    expect([...new Set(sent)]).toEqual(['undefined as ops']);
  });

  it('says in one line that the server is dead', async () => {
    const server = net.createServer((socket) => socket.destroy());
    const cluster = { server: `https://127.0.0.1:${await listening(server)}` };
    expect(oneLine(await run(['stuck'], { config: admin.kubeconfig({ cluster }) }))).toContain(
      `Could not reach ${cluster.server}`,
    );
  });

  it.each([
    ['a refused token', { user: { token: 'hunter2' } }, 'refused the login (401)'],
    ['a missing token file', { user: { tokenFile: 'absent' } }, 'absent (ENOENT)'],
    [
      'an untrusted server',
      { cluster: { 'certificate-authority-data': undefined } },
      'certificate authority',
    ],
    [
      'an authority that would be ignored',
      { cluster: { 'insecure-skip-tls-verify': true } },
      'Remove insecure',
    ],
    ['a server that is no URL', { cluster: { server: 'hunter2' } }, 'must be a URL'],
  ])('says in one line what is wrong with %s', async (_, config, message) => {
    const line = oneLine(await run(['stuck'], { config: admin.kubeconfig(config) }));
    expect(line).toContain(message);
    expect(line).not.toContain('hunter2');
  });

  it('says in one line that there is no kubeconfig, or no such context', async () => {
    const HOME = folderWith();
    expect(oneLine(await run(['stuck'], { env: { HOME, KUBECONFIG: path.join(HOME, 'absent') } }))).toContain(
      'No kubeconfig found',
    );
    expect(oneLine(await run(['stuck', '--context', 'prod']))).toContain('no context "prod"');
  });
});

describeReal('starting the command', () => {
  it.each([
    [['stuk'], 'Did you mean stuck?'],
    [['stuck', '-o', 'yaml'], 'The only format is json'],
    [['stuck', '--context='], 'must not be empty'],
    [['stuck', '--older-than', '10'], 'like 10m'],
    [['stuck', '--as-group', 'ops'], 'needs --as'],
    [['stuck', '--summary', '-o', 'name'], 'Pass one of them'],
    [['why', 'pods'], '<type>/<name>'],
    [['remove', 'cm/a'], '--key'],
    [['remove', 'cm/a', 'cm/b', '--key', A], 'Name one object'],
    [['remove', 'cm/a', '--key', A, '--key', 'b'], 'one key at a time'],
  ])('refuses %j with one line and exit code 2', async (args, message) => {
    expect(oneLine(await run(args), 2)).toContain(message);
  });

  it('works as `kubectl finalizers`, and calls itself that', async () => {
    const main = copyOfPackage();
    const bin = folderWith();
    chmodSync(main, 0o755);
    symlinkSync(main, path.join(bin, 'kubectl-finalizers'));
    const options = {
      command: [findBinary('kubectl'), 'finalizers'],
      env: { PATH: [bin, path.dirname(process.execPath)].join(path.delimiter) },
    };
    const namespace = await admin.namespace();
    const object = await abandoned(newController(), { namespace, name: 'held' }, { resource: CONFIG_MAP });

    expect((await run(['why', '--help'], options)).stdout).toMatch(/^Usage: kubectl finalizers why /);
    expect((await json(['stuck', '-n', namespace], options)).items).toMatchObject([{ name: 'held' }]);
    const { stdout } = await run(['why', 'cm/held', '-n', namespace], options);
    const suggested = /kubectl finalizers (remove .*)/.exec(stdout)[1].split(' ');
    expect((await run([...suggested, '--yes'], options)).code).toBe(0);
    expect(await admin.get(object)).toBeUndefined();
  });

  describe.each([
    ['missing', {}],
    ['unloadable', UNLOADABLE],
  ])('when client-node is %s', (_, files) => {
    it('gives help, and logs in with a token or an exec plugin', async () => {
      const command = [process.execPath, copyOfPackage(files)];
      expect(await run(['--help'], { command })).toMatchObject({
        code: 0,
        stdout: expect.stringMatching(/^Usage: kube-finalizers /),
      });
      await works({ command });
      await works({ command, config: admin.kubeconfig({ user: pluginGiving({ token: admin.token }) }) });
    });

    it('says what to install for an auth provider that needs it', async () => {
      const command = [process.execPath, copyOfPackage(files)];
      const config = admin.kubeconfig({ user: { 'auth-provider': { name: 'stand-in' } } });
      expect(oneLine(await run(['stuck'], { command, config }))).toMatch(
        /needs Node 22.19.* npm install @kubernetes\/client-node@1/,
      );
    });
  });
});
