// Release 0.1.0, built from this repository's history with the dependencies that it had then.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { attempt, run, tool } from '../support/installed';
import { ROOT } from '../support/snippets';

const COMMIT = '9b11545ac950d0f65ca53bfa7582b88a157079cf';
const FOLDER = path.join(ROOT, '.cache', `release-${COMMIT.slice(0, 7)}`);

/** Resolves to the folder that holds the release's files and its build. */
export async function buildRelease() {
  if (existsSync(FOLDER)) return FOLDER;
  if ((await attempt('git', ['cat-file', '-e', COMMIT], { cwd: ROOT })).code !== 0) {
    throw new Error(
      `These tests build release 0.1.0 from commit ${COMMIT}, which this checkout lacks. ` +
        'In a shallow clone, run `git fetch --unshallow`.',
    );
  }
  // Built aside and then renamed, so that neither an interrupted run nor a parallel one leaves half a build.
  mkdirSync(path.dirname(FOLDER), { recursive: true });
  const cwd = mkdtempSync(`${FOLDER}-`);
  try {
    await run('git', ['archive', '-o', path.join(cwd, 'source.tar'), COMMIT], { cwd: ROOT });
    await run('tar', ['-xf', 'source.tar'], { cwd });
    const flags = ['--omit=dev', '--omit=peer', '--ignore-scripts', '--prefer-offline', '--no-audit'];
    await run('npm', ['ci', ...flags], { cwd });
    await run(tool('tsc'), ['--noCheck', '--declaration', 'false'], { cwd });
    renameSync(cwd, FOLDER);
  } catch (err) {
    if (!existsSync(FOLDER)) throw err;
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
  return FOLDER;
}
