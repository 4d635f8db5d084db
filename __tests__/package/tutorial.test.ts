// Follows the tutorial as a reader would: in an empty folder, with its files and commands as printed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { findBinary } from '../../lib/testing/binaries';
import { startControlPlane } from '../../lib/testing/control-plane';
import { INSTALL_TIMEOUT_MS, pack, run, scratchFolder } from '../support/installed';
import { describeReal } from '../support/real';
import { fileNameOf, parseMarkdown, ROOT } from '../support/snippets';
import { until } from '../support/until';

const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, 'docs/tutorial.md'), 'utf8'));
const [install, runTests, firstTerminal, secondTerminal] = blocks
  .filter(({ language }) => language === 'sh')
  .map(({ code }) => code.trim().split('\n'));

const cwd = scratchFolder();
const shell = (lines, env?) => run('sh', ['-ec', lines.join('\n')], { cwd, env });

beforeAll(async () => {
  const tarball = await pack();
  copyFileSync(tarball, path.join(cwd, path.basename(tarball)));
  await shell(install, { npm_config_prefer_offline: 'true', npm_config_audit: 'false' });
  for (const { code } of blocks) if (fileNameOf(code)) writeFileSync(path.join(cwd, fileNameOf(code)), code);
}, INSTALL_TIMEOUT_MS);

test("the tutorial's test passes with no cluster", async () => {
  expect(await shell(runTests)).toMatch(/pass 1\n.*fail 0\n/);
});

describeReal("the tutorial's last step", () => {
  // A server of its own, since other tests have a kind named Bucket too.
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane({ controllers: false });
  });
  afterAll(() => plane?.stop());

  test('keeps a Bucket until its folder is gone, and says why', async () => {
    const env = {
      KUBECONFIG: plane.kubeconfigPath,
      KUBECACHEDIR: path.join(cwd, 'kubectl-cache'),
      PATH: [path.dirname(findBinary('kubectl')), process.env.PATH].join(path.delimiter),
    };
    await shell(firstTerminal.slice(0, -1), env);
    // A process group of its own, so that the signal reaches what npx has started, as Ctrl-C would.
    const controller = spawn('sh', ['-c', firstTerminal.at(-1)], {
      cwd,
      env: { ...process.env, ...env },
      detached: true,
    });
    const closed = once(controller, 'close');
    let output = '';
    controller.stdout.on('data', (chunk) => (output += chunk));
    const eventually = (check) => until(check, 60_000);
    const prints = (line, pattern) => eventually(async () => pattern.test(await shell([line], env)));
    const folders = () => readdirSync(path.join(cwd, 'buckets'));

    try {
      await eventually(() => output.includes('watching Buckets'));
      const [create, list, block, remove, why, unblock, get] = secondTerminal;
      await shell([create], env);
      await prints(list, /^[\w-]{36}\n$/);
      await shell([block, remove], env);
      await prints(why, /the disk is busy/);
      expect(folders()).toHaveLength(1);
      await shell([unblock], env);
      await prints(get, /^$/);
      expect(folders()).toEqual([]);
    } finally {
      process.kill(-controller.pid, 'SIGINT');
      await closed;
    }
  }, 300_000);
});
