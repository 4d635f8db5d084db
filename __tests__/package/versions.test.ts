// "Compatibility" in docs/api.md lists what this file runs.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { startControlPlane } from '../../lib/testing/control-plane';
import { adminFor, installTestKinds } from '../support/admin';
import { kubernetesEnvironment, nodeOf } from '../support/binaries';
import { attempt, consumerOf, INSTALL_TIMEOUT_MS, pack, shellIn } from '../support/installed';
import { errorsIn } from './compile';
import { expectLifecycle } from './lifecycle';

// The oldest that the peer range allows, and the newest of each major version.
const CLIENT_NODES = ['1.0.0', '1.4.0', '2.0.2'];
const KUBERNETES = ['1.29.4', '1.34.3'];
// client-node 2.x does not load on Node 20.
const PAIRS = [
  [20, '1.0.0'],
  [20, '1.4.0'],
  [22, '1.4.0'],
  [22, '2.0.2'],
  [24, '1.4.0'],
  [24, '2.0.2'],
  [26, '2.0.2'],
];

const nodes = { 20: nodeOf(20), 22: nodeOf(22), 24: nodeOf(24), 26: nodeOf(26) };
const binDirs = Object.fromEntries(KUBERNETES.map((version) => [version, kubernetesEnvironment(version)]));
const available = [...Object.values(nodes), ...Object.values(binDirs)].every(Boolean);
if (!available)
  console.warn('SKIPPED: other versions of Node and Kubernetes. Install micromamba to run them.');

const consumers = {};
let tarball;
beforeAll(async () => {
  tarball = await pack();
  for (const version of CLIENT_NODES)
    consumers[version] = await consumerOf(tarball, `@kubernetes/client-node@${version}`, 'prom-client@15');
}, INSTALL_TIMEOUT_MS);

describe('types', () => {
  const node16 = { module: ts.ModuleKind.Node16 };
  const bundler = { module: ts.ModuleKind.ESNext, moduleResolution: ts.ModuleResolutionKind.Bundler };
  const exact = { exactOptionalPropertyTypes: true, noUncheckedIndexedAccess: true };

  test.each([
    ['CommonJS', 'types.cts', node16],
    ['an ES module', 'types.mts', node16],
    ['a bundler', 'types.mts', bundler],
    ['exactOptionalPropertyTypes', 'types.mts', { ...node16, ...exact }],
  ])('keep their promises to %s, with skipLibCheck off', (_name, file, options) => {
    const consumer = consumers['1.4.0'];
    copyFileSync(path.join(consumer, 'types.ts'), path.join(consumer, file));
    expect(errorsIn(consumer, file, { ...options, skipLibCheck: false })).toEqual([]);
  });

  test.each(CLIENT_NODES)("accept client-node %s's", (version) => {
    for (const options of [{ ...node16, ...exact }, bundler])
      expect(errorsIn(consumers[version], 'client-node.mts', options)).toEqual([]);
  });
});

(available ? describe : describe.skip).each(KUBERNETES)('Kubernetes %s', (version) => {
  let plane;
  beforeAll(async () => {
    plane = await startControlPlane({ binDir: binDirs[version], controllers: false });
    const admin = adminFor(plane.kubeconfigPath);
    expect((await admin.request('GET', '/version')).body.gitVersion).toContain(version);
    await installTestKinds(admin);
    admin.close();
  });
  afterAll(() => plane?.stop());

  test.each(PAIRS)('Node %s and client-node %s see a deletion through', (major, clientNode) =>
    expectLifecycle(consumers[clientNode], {
      kubeconfigPath: plane.kubeconfigPath,
      kubectl: path.join(binDirs[version], 'kubectl'),
      node: nodes[major],
    }),
  );

  test('the command runs on Node 20 beside client-node 2.x, which cannot load there', async () => {
    const shell = shellIn(consumers['2.0.2'], { node: nodes[20], env: { KUBECONFIG: plane.kubeconfigPath } });
    const { code, stdout } = await attempt('kube-finalizers', ['stuck', '-o', 'json'], shell);
    expect({ code, found: JSON.parse(stdout).items }).toEqual({ code: 0, found: [] });
  });
});

(available ? describe : describe.skip)('metrics', () => {
  const countedIn = ({ stdout }) => stdout.match(/^kube_finalizers_skipped_total\{.*\} 1$/gm)?.length;

  test.each([
    ['the oldest prom-client', 'prom-client', '14.0.0'],
    ["prom-client's new name alone", '@prometheus-io/client', 'latest'],
  ])('and their types work with %s', async (_, name, version) => {
    const consumer = await consumerOf(tarball, '@kubernetes/client-node@1', `${name}@${version}`);
    const file = path.join(consumer, 'metrics.mts');
    writeFileSync(file, readFileSync(file, 'utf8').replace('@prometheus-io/client', name));
    expect(errorsIn(consumer, 'metrics.mts', { module: ts.ModuleKind.Node16, skipLibCheck: false })).toEqual(
      [],
    );
    expect(countedIn(await attempt(nodes[26], ['metrics.mts'], { cwd: consumer }))).toBe(2);
  });

  test('need to be told the registry when both packages are installed', async () => {
    const cwd = await consumerOf(
      tarball,
      '@kubernetes/client-node@1',
      '@prometheus-io/client',
      'prom-client@15',
    );
    expect((await attempt(nodes[26], ['metrics.mts'], { cwd })).stderr).toContain('serve as `registry`');
    const file = path.join(cwd, 'metrics.mts');
    writeFileSync(file, readFileSync(file, 'utf8').replace('Observer()', 'Observer({ registry: register })'));
    expect(countedIn(await attempt(nodes[26], ['metrics.mts'], { cwd }))).toBe(2);
  });
});
