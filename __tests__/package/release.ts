// The releases, built from this repository's history with the dependencies that they had then.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { attempt, run, tool } from '../support/programs';
import { ROOT } from '../support/snippets';

const QUIET = ['--omit=peer', '--ignore-scripts', '--prefer-offline', '--no-audit'];

const RELEASES = {
  '0.1.0': {
    commit: '9b11545ac950d0f65ca53bfa7582b88a157079cf',
    async build(cwd) {
      await run('npm', ['ci', '--omit=dev', ...QUIET], { cwd });
      const types = ['--typeRoots', path.join(ROOT, 'node_modules/@types')];
      await run(tool('tsc'), ['--noCheck', '--declaration', 'false', ...types], { cwd });
    },
  },
  '0.2.0': {
    commit: 'c86018966aac36cf04747213dd6afd68d8dff72a',
    build: (cwd) => bundle(cwd, ['valibot']),
  },
  '0.3.0': {
    commit: '261fad8b784a14786230013a0ae300dda6112601',
    build: (cwd) => bundle(cwd, ['zod', 'commander']),
  },
};

/** Installs only the development tools that the bundle needs. The lock file still picks their versions. */
async function bundle(cwd, bundled) {
  const tools = ['esbuild', ...bundled].map((name) => `devDependencies.${name}=*`);
  await run('npm', ['pkg', 'delete', 'devDependencies'], { cwd });
  await run('npm', ['pkg', 'set', ...tools], { cwd });
  await run('npm', ['install', '--include=dev', ...QUIET], { cwd });
  await run(process.execPath, ['esbuild.config.mjs'], { cwd });
}

export const VERSIONS = Object.keys(RELEASES);

/** Resolves to the folder that holds the release's files and its build, which has no type declarations. */
export async function buildRelease(version) {
  const { commit, build } = RELEASES[version];
  const folder = path.join(ROOT, '.cache', `release-${commit.slice(0, 7)}`);
  if (existsSync(folder)) return folder;
  if ((await attempt('git', ['cat-file', '-e', commit], { cwd: ROOT })).code !== 0) {
    throw new Error(
      `These tests build release ${version} from commit ${commit}, which this checkout lacks. ` +
        'In a shallow clone, run `git fetch --unshallow`.',
    );
  }
  // Built aside and then renamed, so that neither an interrupted run nor a parallel one leaves half a build.
  mkdirSync(path.dirname(folder), { recursive: true });
  const cwd = mkdtempSync(`${folder}-`);
  try {
    await run('git', ['archive', '-o', path.join(cwd, 'source.tar'), commit], { cwd: ROOT });
    await run('tar', ['-xf', 'source.tar'], { cwd });
    await build(cwd);
    renameSync(cwd, folder);
  } catch (err) {
    if (!existsSync(folder)) throw err;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
  return folder;
}
