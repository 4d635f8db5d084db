// What the tests of `connect` share.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { inspect } from 'node:util';
import { createFinalizers } from 'kube-finalizers';

export const KEY = 'test.example.com/key';

const cleanups = [];
afterEach(() => cleanups.splice(0).forEach((cleanup) => cleanup()));

/** One call on a new registry, so that nothing is answered from memory. */
export function finalize(client, object, { signal, handler = () => undefined } = {}) {
  const finalizers = createFinalizers({ client, events: 'off', annotate: false, onError() {} });
  finalizers.register(KEY, handler);
  return finalizers.finalize(object, { signal });
}

/** All that a logger could print of a value. */
export const everythingIn = (value) =>
  inspect(value, { depth: null, showHidden: true, maxStringLength: null, maxArrayLength: null });

/** Moves `Date.now()` on for the rest of the test. Timers keep their pace. */
export function skipAhead(ms) {
  const now = Date.now;
  Date.now = () => now() + ms;
  cleanups.unshift(() => (Date.now = now));
}

/** A folder that is removed after the test. */
export function tempFolder() {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'test-'));
  cleanups.push(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Runs a script in a Node process of its own, where it can `require('./lib')` and read `input`. */
export function runScript(script, input, env = {}) {
  const source = `const input = JSON.parse(process.env.INPUT); (async () => { ${script} })();`;
  const child = spawn(process.execPath, ['--require', 'tsx/cjs', '-e', source], {
    cwd: path.resolve(__dirname, '../..'),
    env: { ...process.env, ...env, INPUT: JSON.stringify(input) },
  });
  cleanups.unshift(() => child.kill('SIGKILL'));
  const run = { child, stdout: '', stderr: '', ended: once(child, 'close').then(([code]) => code) };
  for (const name of ['stdout', 'stderr']) child[name].on('data', (chunk) => (run[name] += chunk));
  return run;
}
