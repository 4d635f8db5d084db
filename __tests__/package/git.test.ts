import { pathToFileURL } from 'node:url';
import { consumerOf, copyOfSource, INSTALL_TIMEOUT_MS, run, shellIn } from '../support/installed';

test(
  'the package builds itself when it is installed from a git URL',
  async () => {
    const cwd = copyOfSource();
    // The developer's own hooks and signing have no part in a scratch repository.
    const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_DIR: undefined, GIT_INDEX_FILE: undefined };
    const git = (...args) =>
      run('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd, env });
    await git('init');
    await git('add', '.');
    await git('commit', '-m', 'The working tree');

    const shell = shellIn(await consumerOf(`git+${pathToFileURL(cwd)}`, '@kubernetes/client-node@1'));
    const { imported } = JSON.parse(await run('node', ['load.mjs', 'kube-finalizers'], shell));
    expect(imported).toContain('createFinalizers');
    expect(await run('kube-finalizers', ['--help'], shell)).toContain('stuck');
  },
  INSTALL_TIMEOUT_MS,
);
