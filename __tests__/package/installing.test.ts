import path from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  attempt,
  consumerOf,
  copyOfSource,
  INSTALL_TIMEOUT_MS,
  pack,
  run,
  scratchFolder,
  shellIn,
} from '../support/installed';
import { describeReal, kubeconfigPath } from '../support/real';

jest.setTimeout(INSTALL_TIMEOUT_MS);

const QUICK = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

async function gitUrl() {
  const cwd = copyOfSource();
  // The developer's own hooks and signing have no part in a scratch repository.
  const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_DIR: undefined, GIT_INDEX_FILE: undefined };
  const git = (...args) =>
    run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd, env });
  await git('init');
  await git('add', '.');
  await git('commit', '-m', 'The working tree');
  return `git+${pathToFileURL(cwd)}`;
}

test('the package builds itself when it is installed from a git URL', async () => {
  const shell = shellIn(await consumerOf(await gitUrl(), '@kubernetes/client-node@1'));
  const { imported } = JSON.parse(await run('node', ['load.mjs', 'kube-finalizers'], shell));
  expect(imported).toContain('createFinalizers');
  expect(await run('kube-finalizers', ['--help'], shell)).toContain('stuck');
});

describe('on a fresh clone', () => {
  test('`npm start` alone runs the demo', async () => {
    expect(await run('npm', ['start'], { cwd: copyOfSource(), env: QUICK })).toContain('The Bucket is gone.');
  });

  test('`npm test` alone passes, and says what it skipped for want of a server', async () => {
    const bin = scratchFolder();
    await run('sh', ['-c', 'for name in node npm sh; do ln -s "$(command -v $name)" .; done'], { cwd: bin });
    const env = { ...QUICK, PATH: bin, KUBEBUILDER_ASSETS: '', NO_SKIPS: '' };
    const some = ['unit/base/text', 'integration/kubernetes'];
    const { code, stderr } = await attempt('npm', ['test', '--', ...some], { cwd: copyOfSource(), env });
    expect(stderr).toMatch(
      /SKIPPED[^]*integration\/kubernetes.test.ts[^]*micromamba[^]*[1-9]\d* passed, 0 failed/,
    );
    expect(code).toBe(0);
  });
});

describeReal.each([
  ['the tarball', pack],
  ['a git URL', gitUrl],
])('the command alone, from %s', (_name, source) => {
  const stuck = ['stuck', '-n', 'kube-public', '-o', 'json'];
  const env = { ...QUICK, KUBECONFIG: kubeconfigPath };
  let spec;
  beforeAll(async () => {
    spec = await source();
  });

  test('runs after a global install', async () => {
    const cwd = scratchFolder();
    await run('npm', ['install', '--global', '--prefix', cwd, spec], { cwd, env });
    const output = await run(path.join(cwd, 'bin/kube-finalizers'), stuck, { cwd, env });
    expect(JSON.parse(output)).toMatchObject({ items: [] });
  });

  test('runs by npx', async () => {
    const args = ['--yes', `--package=${spec}`, 'kube-finalizers', ...stuck];
    expect(JSON.parse(await run('npx', args, { cwd: scratchFolder(), env }))).toMatchObject({ items: [] });
  });
});
