import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import tty from 'node:tty';
import { connect, loadKubeConfig } from 'kube-finalizers';
import { everythingIn, finalize, runScript, skipAhead, tempFolder } from '../../support/connecting';
import { LIVE, reply, SECRET, startStub, STORED } from '../../support/stub-server';
import { until } from '../../support/until';

let folder, stub, file;
const clients = [];
beforeEach(async () => {
  folder = tempFolder();
  file = path.join(folder, 'config');
  stub = await startStub((outgoing) => {
    stub.logins.push(outgoing.req.headers.authorization);
    reply(200, STORED)(outgoing);
  });
  stub.logins = [];
});
afterEach(() => {
  clients.splice(0).forEach((client) => client.close());
  jest.restoreAllMocks();
  jest.useRealTimers();
});

function write(user, cluster = {}) {
  const server = `http://127.0.0.1:${stub.port}`;
  const config = {
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server, 'insecure-skip-tls-verify': true, ...cluster } }],
    users: [{ name: 'u', user }],
  };
  writeFileSync(file, JSON.stringify(config));
}

function clientFor(user, options?) {
  write(user);
  clients.push(connect(loadKubeConfig({ path: file }), options));
  return clients.at(-1);
}

async function failureOf(user, options?) {
  const { err } = await finalize(clientFor(user, options), LIVE);
  expect({ code: err.code, sent: stub.logins }).toEqual({ code: 'LOGIN_FAILED', sent: [] });
  expect(err.message).toContain(file);
  expect(everythingIn(err)).not.toContain(SECRET);
  return err.message;
}

const shell = (script, rest = {}) => ({ exec: { command: '/bin/sh', args: ['-c', script], ...rest } });
const answer = (status) => `echo '${JSON.stringify({ status })}'`;

describe('bad input names the file and the fix, and no secret', () => {
  test.each([
    ['a missing file', () => undefined, 'Name one with the `path` option or KUBECONFIG'],
    ['an empty file', () => writeFileSync(file, ''), 'Add a context to it'],
    [
      'a malformed file',
      () => writeFileSync(file, `users: [{ token: ${SECRET}\n`),
      'not valid YAML at line 2',
    ],
    [
      'an unknown context',
      () => write({ token: SECRET }),
      'Pass the `context` option with one of: here',
      'prod',
    ],
    ['a server that is no URL', () => write({}, { server: SECRET }), 'server must be a URL'],
    ['a proxy that is no URL', () => write({}, { 'proxy-url': `me:${SECRET}@x` }), 'proxy-url must be a URL'],
    ['a key that is no PEM', () => write({ 'client-key-data': SECRET }), 'wrong "client-key-data"'],
    ['a plugin with no command', () => write({ exec: { args: [SECRET] } }), 'wrong "exec.command"'],
  ])('%s', (_, prepare, fix, context = undefined) => {
    prepare();
    const load = () => loadKubeConfig({ path: file, context });
    expect(load).toThrow(expect.objectContaining({ code: 'INVALID_OPTION' }));
    expect(load).toThrow(file);
    expect(load).toThrow(fix);
    expect(load).not.toThrow(SECRET);
  });
});

describe('contents in place of a path are not quoted', () => {
  const yaml = `users:\n- user:\n    token: ${SECRET}\n`;
  const base64 = Buffer.from(yaml.repeat(9)).toString('base64');

  test.each([
    ['YAML', yaml, SECRET],
    ['JSON', JSON.stringify({ token: SECRET }), SECRET],
    ['base64', base64, base64.slice(0, 20)],
  ])('a kubeconfig in %s', (_, text, secret) => {
    jest.replaceProperty(process, 'env', { KUBECONFIG: text });
    for (const [options, fix] of [
      [{}, 'Expected a path in KUBECONFIG'],
      [{ path: text }, 'Expected a path in the `path` option'],
      [text, 'must be an object'],
    ]) {
      expect(() => loadKubeConfig(options)).toThrow(fix);
      expect(() => loadKubeConfig(options)).not.toThrow(secret);
    }
  });

  test.each(['client-key', 'tokenFile'])('%s', async (name) => {
    const message = await failureOf({ [name]: `${SECRET}${base64}` });
    expect(message).toContain('in a field that takes the path of a file');
  });

  test('a key that another loader tries to open', async () => {
    const kubeConfig = {
      getCurrentCluster: () => ({ server: `http://127.0.0.1:${stub.port}` }),
      applyToHTTPSOptions: () => void readFileSync(path.join(folder, `${SECRET}${base64}`)),
    };
    clients.push(connect(kubeConfig));
    const { err } = await finalize(clients.at(-1), LIVE);
    expect(err.message).toContain('in a field that takes the path of a file');
    expect(everythingIn(err)).not.toContain(SECRET);
  });

  test('but a file whose name looks like contents is read', () => {
    file = path.join(folder, 'a'.repeat(120));
    write({});
    expect(loadKubeConfig({ path: file }).getCurrentCluster().server).toContain(`:${stub.port}`);
  });
});

test.each([
  [{ path: '' }, '`path` must be text that is not empty'],
  [{ context: '' }, '`context` must be text that is not empty'],
  [{ kubeconfig: 'a' }, 'unknown option "kubeconfig"'],
  ['config.yaml', 'the options must be an object'],
])('refuses the options %j', (options, message) => {
  expect(() => loadKubeConfig(options)).toThrow(message);
});

test('shows no secret when it is logged, and gives its login to any request', async () => {
  write({ token: SECRET });
  const kubeConfig = loadKubeConfig({ path: file });
  expect(everythingIn([kubeConfig, kubeConfig.getCurrentCluster()])).not.toContain(SECRET);
  const options = { headers: { accept: 'text/plain' } };
  await kubeConfig.applyToHTTPSOptions(options);
  expect(options.headers).toEqual({ accept: 'text/plain', Authorization: `Bearer ${SECRET}` });
});

test('reads a token file again each minute, and keeps its token while the file is empty', async () => {
  const client = clientFor({ tokenFile: 'token' });
  for (const token of ['one\n', '', 'two']) {
    writeFileSync(path.join(folder, 'token'), token);
    await finalize(client, LIVE);
    skipAhead(61_000);
  }
  expect(stub.logins).toEqual(['Bearer one', 'Bearer one', 'Bearer two']);
});

test('sends an OIDC id-token until it expires, and then says how to refresh it', async () => {
  const jwt = (exp) => `${SECRET}.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.x`;
  const oidc = (exp) => ({ 'auth-provider': { name: 'oidc', config: { 'id-token': jwt(exp) } } });
  expect(await failureOf(oidc(1))).toContain('Run any kubectl command');
  const soon = Math.ceil(Date.now() / 1000) + 40;
  const client = clientFor(oidc(soon));
  await finalize(client, LIVE);
  skipAhead(42_000);
  expect((await finalize(client, LIVE)).err.message).toContain('Run any kubectl command');
  expect(stub.logins).toEqual([`Bearer ${jwt(soon)}`]);
});

test('loads neither client-node nor what this login does not need', async () => {
  write({ token: SECRET });
  const run = runScript(
    `const loaded = () => Object.keys(require.cache).join().match(/(?<=node_modules.)(js-yaml|socks|which|cross-spawn|@kubernetes)/g) ?? [];
     const { loadKubeConfig } = require('./lib');
     console.log(...new Set(loaded()));
     await loadKubeConfig(input).applyToHTTPSOptions({});
     console.log(...new Set(loaded()));`,
    { path: file },
  );
  expect({ code: await run.ended, stdout: run.stdout }).toEqual({ code: 0, stdout: '\njs-yaml\n' });
});

describe('an exec plugin', () => {
  const opaque = `${SECRET}0123456789abcdef0123456789`;
  test.each([
    [
      'a reason',
      shell('printf "\\033[31mSSO session\\nexpired\\033[0m" >&2; exit 3'),
      '(exit code 3), and said: "SSO session expired"',
    ],
    ['a named secret', shell(`echo "bad password=${SECRET}" >&2; exit 1`), '"bad password=[redacted]"'],
    ['a bare token', shell(`echo "cached ${opaque} is stale" >&2; exit 1`), '"cached [redacted] is stale"'],
    [
      'a secret from its environment',
      shell('echo "tried $MY_KEY" >&2; exit 1', { env: [{ name: 'MY_KEY', value: SECRET }] }),
      '"tried [redacted]"',
    ],
    [
      'secrets from its arguments',
      shell('', {
        args: ['-c', 'echo "tried ${0#*=}, $2" >&2; exit 1', `--client-secret=${SECRET}`, '--key', 'letmein'],
      }),
      '"tried [redacted], [redacted]"',
    ],
    [
      'a whole command line for a name',
      { exec: { command: `no-such-plugin --token ${SECRET}` } },
      'no-such-plugin --token [redacted] (ENOENT)',
    ],
    [
      'the token that it printed',
      shell(`${answer({ token: SECRET })}; echo "got ${SECRET}" >&2; exit 1`),
      '"got [redacted]"',
    ],
    [
      'a long trace',
      shell('(echo first; yes trace | head -500; echo last) >&2; exit 1'),
      /"first trace.{280,620}trace last"/,
    ],
    ['a signal', shell('kill -TERM $$'), 'failed (SIGTERM)'],
    ['no JSON', shell(`echo ${SECRET}`), 'printed no ExecCredential'],
    ['no credential', shell(answer({})), 'printed no ExecCredential'],
    ['half a pair', shell(answer({ token: SECRET, clientKeyData: SECRET })), 'printed no ExecCredential'],
    ['endless output', shell('yes'), 'printed no ExecCredential'],
    [
      'its absence',
      { exec: { command: 'no-such-plugin', installHint: 'See\nthe wiki.' } },
      '(ENOENT). See the wiki.',
    ],
    ['an impossible argument', shell(`${SECRET}\0`), 'could not start'],
  ])('that fails with %s is reported', async (_, user, expected) => {
    expect(await failureOf(user)).toMatch(expected);
  });

  test('is found in our PATH, though it is given another', async () => {
    const env = [{ name: 'PATH', value: folder }];
    await finalize(clientFor(shell(answer({ token: 't' }), { command: 'sh', env })), LIVE);
    expect(stub.logins).toEqual(['Bearer t']);
  });

  /** The login that a process of its own gets, or its error, once it has run this code. */
  async function loginAfter(setUp) {
    const run = runScript(
      `const { loadKubeConfig } = require('./lib');
       ${setUp}
       const options = {};
       await loadKubeConfig({ path: input.file }).applyToHTTPSOptions(options);
       console.log(options.headers.Authorization);`,
      { file, folder },
    );
    await run.ended;
    return run.stdout + run.stderr;
  }

  test('is not taken from the working directory for an empty entry in PATH', async () => {
    writeFileSync(path.join(folder, 'sh'), `#!/bin/sh\n${answer({ token: 'planted' })}`, { mode: 0o755 });
    write(shell(answer({ token: 't' }), { command: 'sh' }));
    const setUp = `process.chdir(input.folder); process.env.PATH = ':' + process.env.PATH;`;
    expect(await loginAfter(setUp)).toBe('Bearer t\n');
  });

  test("may be a .cmd file on Windows, which is run by the system's shell", async () => {
    const comspec = path.join(folder, 'stand-in-for-cmd');
    const told = path.join(folder, 'told');
    writeFileSync(path.join(folder, 'login.cmd'), '');
    writeFileSync(comspec, `#!/bin/sh\nprintf %s "$*" > ${told}\n${answer({ token: 't' })}`, { mode: 0o755 });
    write({ exec: { command: 'login', args: ['a&b'] } });
    const setUp = `Object.assign(process.env, ${JSON.stringify({ PATH: folder, PATHEXT: '.CMD', comspec })});
      Object.defineProperty(process, 'platform', { value: 'win32' });`;
    expect(await loginAfter(setUp)).toBe('Bearer t\n');
    expect(readFileSync(told, 'utf8')).toMatch(/\/c .*\/login\.cmd.* .*&b/);
  });

  test('runs again only once its credential has expired', async () => {
    const runs = path.join(folder, 'runs');
    const status = path.join(folder, 'status');
    const client = clientFor(shell(`echo >> ${runs}; cat ${status}`));
    const counts = [];
    for (const ms of [0, 61_000, 600_000]) {
      skipAhead(ms);
      const expirationTimestamp = new Date(Date.now() + 600_000);
      writeFileSync(status, JSON.stringify({ status: { token: 't', expirationTimestamp } }));
      await finalize(client, LIVE);
      counts.push(readFileSync(runs).length);
    }
    expect(counts).toEqual([1, 1, 2]);
  });

  test('is not waited for once it has ended, though its helper holds its standard error', async () => {
    const helper = `(while [ -e ${file} ]; do sleep 0.1; done) >/dev/null &`;
    await finalize(clientFor(shell(`${helper} ${answer({ token: 't' })}`), { timeoutMs: 600_000 }), LIVE);
    expect(stub.logins).toEqual(['Bearer t']);
  });

  describe('that waits', () => {
    const isRunning = (pid) =>
      /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString().trim());

    /** Starts a login whose plugin has a child that lives until `release`, or until the test ends. */
    async function startWaiting({ terminal = false, says = '' }) {
      jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'setImmediate'] });
      jest.spyOn(tty, 'isatty').mockImplementation((descriptor) => terminal && descriptor === 2);
      const shown = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
      const [pidFile, flag] = ['pid', 'flag'].map((name) => path.join(folder, name));
      const child = `while [ -e ${file} -a ! -e ${flag} ]; do sleep 0.05; done`;
      const client = clientFor(
        shell(`printf '${says}' >&2; (${child}) & echo $! > ${pidFile}; wait; ${answer({ token: 't' })}`),
      );
      const result = finalize(client, LIVE);
      const pid = await until(() => existsSync(pidFile) && readFileSync(pidFile, 'utf8').trim());
      return { client, result, pid, shown, release: () => writeFileSync(flag, '') };
    }

    test('is killed at the deadline, with what it has started', async () => {
      const { result, pid, shown } = await startWaiting({ says: 'Open the browser' });
      expect(isRunning(pid)).toBe(true);
      jest.advanceTimersByTime(15_000);
      expect((await result).err.message).toMatch(/config: .* took over 15000 ms.* Run it by hand/);
      await until(() => !isRunning(pid));
      expect(shown).not.toHaveBeenCalled();
    });

    test('is killed by close()', async () => {
      const { client, result, pid } = await startWaiting({});
      client.close();
      expect((await result).err.code).toBe('CLOSED');
      await until(() => !isRunning(pid));
    });

    test('is killed when the program exits', async () => {
      const pidFile = path.join(folder, 'pid');
      write(
        shell(
          `echo $$ > ${pidFile}.new; mv ${pidFile}.new ${pidFile}; while [ -e ${file} ]; do sleep 0.05; done`,
        ),
      );
      const run = runScript(
        `require('./lib').loadKubeConfig({ path: input.file }).applyToHTTPSOptions({});
         setInterval(() => require('node:fs').existsSync(input.pidFile) && process.exit(0), 10);`,
        { file, pidFile },
      );
      expect(await run.ended).toBe(0);
      await until(() => !isRunning(readFileSync(pidFile, 'utf8').trim()));
    });

    test('on a terminal leaves no child whose output is read for ever', async () => {
      jest.spyOn(tty, 'isatty').mockImplementation((descriptor) => descriptor === 2);
      const pidFile = path.join(folder, 'pid');
      const child = `echo $$ > ${pidFile}; while [ -e ${file} ]; do printf %099999d 0; done`;
      await failureOf(shell(`sh -c '${child}' & wait`));
      await until(() => !isRunning(readFileSync(pidFile, 'utf8').trim()));
    });

    test('in silence on a terminal, as for a browser, has five minutes', async () => {
      const patient = await startWaiting({ terminal: true });
      jest.advanceTimersByTime(299_000);
      patient.release();
      expect(await patient.result).toMatchObject({ proceed: true });
    });

    test('on a terminal is killed in the end', async () => {
      const { result } = await startWaiting({ terminal: true });
      jest.advanceTimersByTime(300_000);
      expect((await result).err.message).toContain('took over 300000 ms');
    });

    test('for the person at a terminal is shown to them, and given time', async () => {
      const { result, shown, release } = await startWaiting({ terminal: true, says: 'Enter the code' });
      await until(() => shown.mock.calls.some(([text]) => text === 'Enter the code'));
      jest.advanceTimersByTime(120_000);
      release();
      expect(await result).toMatchObject({ proceed: true });
    });
  });
});
