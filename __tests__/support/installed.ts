// The package as a user gets it. All of it happens outside the repository, whose node_modules would hide
// a missing dependency, and whose dist other tests are reading.
import { cpSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { run } from './programs';

export { attempt, run, tool } from './programs';

const ROOT = path.resolve(__dirname, '../..');
const NOT_SOURCE = ['.cache', '.git', 'coverage', 'dist', 'node_modules'];

/** For a hook or test that runs npm, which may have to download everything. */
export const INSTALL_TIMEOUT_MS = 600_000;

const folders = [];
afterAll(() => folders.forEach((folder) => rmSync(folder, { recursive: true, force: true })));

export function scratchFolder() {
  folders.push(realpathSync(mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-package-'))));
  return folders.at(-1);
}

/** A copy of the working tree, with nothing built or installed. */
export function copyOfSource() {
  const folder = scratchFolder();
  cpSync(ROOT, folder, {
    recursive: true,
    filter: (file) => !NOT_SOURCE.includes(path.relative(ROOT, file)),
  });
  return folder;
}

/** Runs `npm pack`, and resolves to the tarball's path. */
export async function pack(source = copyOfSource()) {
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(source, 'node_modules'));
  const output = await run('npm', ['pack', '--silent'], { cwd: source });
  return path.join(source, output.trim().split('\n').at(-1));
}

/** A new project that has run `npm install ...packages`, and holds the files of package/consumer. */
export async function consumerOf(...packages) {
  const cwd = scratchFolder();
  cpSync(path.join(ROOT, '__tests__/package/consumer'), cwd, { recursive: true });
  writeFileSync(path.join(cwd, 'package.json'), '{ "private": true }');
  await run('npm', ['install', '--prefer-offline', '--no-audit', '--no-fund', ...packages], { cwd });
  return cwd;
}

/** Options for `run`, as in a user's shell: the consumer's commands are on PATH, and so is this `node`. */
export function shellIn(consumer, { node = process.execPath, env = {} } = {}) {
  const PATH = [path.join(consumer, 'node_modules/.bin'), path.dirname(node), process.env.PATH];
  return { cwd: consumer, env: { PATH: PATH.join(path.delimiter), ...env } };
}
