// Runs the example operator as a process, and the manual's scripts beside it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import * as library from 'kube-finalizers';
import ts from 'typescript';
import { tool } from '../support/programs';
import { startProxy } from '../support/proxy';
import { admin, afterTest, kubeconfigPath } from '../support/real';
import { snippetsOf } from '../support/snippets';
import { until } from '../support/until';

const ROOT = path.resolve(__dirname, '../..');
const EXAMPLE = path.join(ROOT, 'docs/examples/operator');
const MAIN = path.join(EXAMPLE, 'main.ts');
/** As its README starts it. */
export const UNBUNDLED = ['--import', 'tsx', MAIN];
export const BACKUP = 'backup.example.com/final-snapshot';
export const STORAGE = 'storage.example.com/volume';
export const DNS = 'dns.example.com/record';
export const CATALOG = 'catalog.example.com/entry';
export const CREDENTIALS = 'db.example.com/credentials';
export const HOLD = 'db.example.com/in-use';
export const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };
export const EVENT = { apiVersion: 'v1', kind: 'Event' };
export const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'database-operator', name: 'database-operator' },
};

export const manifests = (file) => loadAll(readFileSync(path.join(EXAMPLE, file), 'utf8'));
export const rules = manifests('rbac.yaml').flatMap((manifest) => manifest.rules ?? []);
export const [SECRET, ORDERS] = manifests('orders.yaml');

let bundle;
/** The example in one file, which starts several times faster than its thousand modules do under tsx. */
function bundled() {
  if (bundle) return bundle;
  bundle = `${kubeconfigPath}-example.cjs`;
  const flags = ['--bundle', '--platform=node', '--log-level=error', `--outfile=${bundle}`];
  execFileSync(tool('esbuild'), [MAIN, ...flags]);
  return bundle;
}

/** The example as a process of its own. It has no environment, so it can reach only what it is given. */
export function run(args, program = [bundled()]) {
  const child = spawn(process.execPath, [...program, ...args], { cwd: ROOT, env: {} });
  const operator = {
    stdout: '',
    stderr: '',
    closed: once(child, 'close'),
    leads: () => until(() => operator.stdout.includes('Leading.')),
    async readiness() {
      const [, port] = await until(() => /on port (\d+)/.exec(operator.stdout));
      const { path: probe } =
        manifests('deployment.yaml')[0].spec.template.spec.containers[0].readinessProbe.httpGet;
      return (await fetch(`http://127.0.0.1:${port}${probe}`)).status;
    },
    kill(signal) {
      child.kill(signal);
      return operator.closed;
    },
  };
  child.stdout.on('data', (chunk) => (operator.stdout += chunk));
  child.stderr.on('data', (chunk) => (operator.stderr += chunk));
  afterTest(() => operator.kill('SIGKILL'));
  return operator;
}

/** A namespace with the Secret, a cloud, and a proxy through which the operator logs in with this token. */
export async function stage(token, program?) {
  const namespace = await admin.namespace();
  const secret = await admin.create({ ...SECRET, metadata: { ...SECRET.metadata, namespace } });
  const folder = mkdtempSync(path.join(os.tmpdir(), 'example-operator-'));
  const proxy = await startProxy(admin);
  const kubeconfig = path.join(folder, 'kubeconfig');
  writeFileSync(kubeconfig, admin.kubeconfig({ user: { token }, cluster: proxy.cluster }));
  afterTest(async () => {
    await proxy.close();
    rmSync(folder, { recursive: true });
    // The next test's operator watches every namespace.
    for (const database of await admin.list(DATABASE, namespace)) {
      await admin.setKeys(database, []);
      await admin.request('DELETE', await admin.pathOf(database));
    }
    await admin.request('DELETE', await admin.pathOf(LEASE));
  });
  const inCloud = (...names) => path.join(folder, ...names);
  return {
    namespace,
    proxy,
    secret,
    start: (leaseMs = 15_000, ...more) =>
      run(
        ['--cloud', folder, '--kubeconfig', kubeconfig, '--port', '0', '--lease-ms', `${leaseMs}`, ...more],
        program,
      ),
    create: (name, sizeGb, more = {}) =>
      admin.create({ ...ORDERS, metadata: { namespace, name }, spec: { ...ORDERS.spec, sizeGb, ...more } }),
    ids: (service) => (existsSync(inCloud(service)) ? readdirSync(inCloud(service)).sort() : []),
    read: (service, { metadata }) => JSON.parse(readFileSync(inCloud(service, metadata.uid), 'utf8')),
    down: (service) => writeFileSync(inCloud(`${service}.down`), ''),
    up: (service) => rmSync(inCloud(`${service}.down`)),
    setToken: (text) => admin.patch(secret, { stringData: { token: text } }),
  };
}

export function removes(key, { method, body }) {
  const ops = method === 'PATCH' && body.startsWith('[') ? JSON.parse(body) : [];
  const place = ops.find(({ op, value }) => op === 'test' && value === key)?.path;
  return ops.some(({ op, path }) => op === 'remove' && path === place);
}
export const entryOf = ({ metadata }) =>
  admin.get({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'database-catalog', name: metadata.uid },
  });
export const provisioned = (database) => until(() => entryOf(database));
export const holds = (object, keys) => until(async () => String(await admin.keys(object)) === String(keys));
export const gone = (object) => until(async () => !(await admin.get(object)));

/** Runs the block of a page that has this text in it, as it is written. Resolves to the lines that it printed. */
export async function runSnippet(page, text, client, more = {}) {
  const { code } = snippetsOf(page).find((snippet) => snippet.code.includes(text));
  const compilerOptions = { module: ts.ModuleKind.CommonJS, target: ts.ScriptTarget.ES2023 };
  const printed = [];
  const names = {
    require: (name) => ({ 'kube-finalizers': library })[name],
    exports: {},
    console: { log: (line) => printed.push(line) },
    client,
    DATABASE,
    SECRET: { apiVersion: 'v1', kind: 'Secret' },
    ...more,
  };
  const AsyncFunction = runSnippet.constructor;
  await AsyncFunction(...Object.keys(names), ts.transpile(code, compilerOptions))(...Object.values(names));
  return { printed, exports: names.exports };
}
