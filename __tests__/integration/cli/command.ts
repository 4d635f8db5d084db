// Runs the built command as a process. It sees no environment but what is given here.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { findBinary } from '../../../lib/testing/binaries';
import { unique } from '../../support/admin';
import { startProxy } from '../../support/proxy';
import { admin, afterTest, kubeconfigPath } from '../../support/real';

export const ROOT = path.resolve(__dirname, '../../..');
export const A = 'storage.example.com/bucket';
export const B = 'dns.example.com/record';
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };

/** A folder that is deleted after the test, holding these files. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(path.join(os.tmpdir(), 'kube-finalizers-cli-'));
  afterTest(() => rmSync(folder, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

/** `config` is a kubeconfig's text. With `terminal`, the command takes its pipes for a terminal. */
export function start(args, { config, env = {}, terminal = false, command } = {}) {
  const home = folderWith({
    ...(config && { config }),
    'terminal.cjs': 'process.stdin.isTTY = process.stderr.isTTY = true;',
  });
  const preload = terminal ? ['--require', path.join(home, 'terminal.cjs')] : [];
  const [file, ...first] = command ?? [process.execPath, ...preload, path.join(ROOT, 'dist/cli/main.js')];
  const KUBECONFIG = config ? path.join(home, 'config') : kubeconfigPath;
  const child = spawn(file, [...first, ...args], { cwd: home, env: { HOME: home, KUBECONFIG, ...env } });
  afterTest(() => child.kill());
  const seen = { stdout: '', stderr: '' };
  for (const name of Object.keys(seen))
    child[name].setEncoding('utf8').on('data', (text) => (seen[name] += text));
  const done = new Promise((resolve, reject) =>
    child.on('error', reject).on('close', (code) => resolve({ ...seen, code })),
  );
  return { child, seen, done };
}

/**
 * Other tests delete their CRDs from the shared server, perhaps between the command's discovery and its list.
 * It rightly reports that kind as unread, so a command that only reads is then run again.
 */
export async function run(args, options?) {
  const mayRepeat = ['why', 'stuck'].includes(args[0]) && !options?.config;
  for (let triesLeft = mayRepeat ? 3 : 0; ; triesLeft--) {
    const result = await start(args, options).done;
    if (triesLeft === 0 || !/-[0-9a-f]{10}\.example\.com/.test(unreadIn(result))) return result;
  }
}

/** What the command says that it could not read. With `-o json`, that is part of its output. */
function unreadIn({ stdout, stderr }) {
  const { errors, unchecked } = stdout.startsWith('{') ? JSON.parse(stdout) : {};
  return JSON.stringify([errors, unchecked, stderr.match(/^(note|warning): .*/gm)]);
}

/** Runs a line that the command printed, in a shell, as a person who pastes it and answers yes. */
export function paste(line, { command, ...options } = {}) {
  const [NODE, MAIN] = command ?? [process.execPath, path.join(ROOT, 'dist/cli/main.js')];
  const script = `kube-finalizers() { "$NODE" "$MAIN" "$@" --yes; }; kubectl() { "$KUBECTL" "$@"; }; ${line}`;
  const env = { NODE, MAIN, KUBECTL: findBinary('kubectl') };
  return start([script], { ...options, env, command: ['/bin/bash', '--norc', '-c'] }).done;
}

export async function json(args, options?) {
  const { stdout, ...rest } = await run([...args, '-o', 'json'], options);
  expect(rest).toEqual({ code: 0, stderr: '' });
  return JSON.parse(stdout);
}

/** Asserts a failure that printed one line and nothing else, and returns the line. */
export function oneLine({ code, stdout, stderr }, expectedCode = 1) {
  expect({ code, stdout, stderr }).toEqual({
    code: expectedCode,
    stdout: '',
    stderr: expect.stringMatching(/^error: .*\n$/),
  });
  return stderr;
}

/** Creates an object with these keys, and deletes it. */
export async function stuckObject(resource, metadata, on = admin) {
  const object = await on.create({ ...resource, metadata: { name: unique(), finalizers: [A], ...metadata } });
  await on.delete(object);
  return on.get(object);
}

/** A recording proxy, and the kubeconfig that leads through it. */
export async function proxied(on = admin) {
  const proxy = await startProxy(on);
  afterTest(() => proxy.close());
  return { proxy, config: on.kubeconfig({ cluster: proxy.cluster }) };
}

export const namespaceNamed = (name) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
