// docs/compatibility.md lists what this file runs.
import { copyFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { startControlPlane } from '../../lib/testing/control-plane';
import { adminFor, installTestKinds } from '../support/admin';
import { condaEnvironment, kubernetesEnvironment } from '../support/binaries';
import { attempt, consumerOf, INSTALL_TIMEOUT_MS, pack, shellIn } from '../support/installed';
import { errorsIn } from './compile';
import { expectLifecycle } from './lifecycle';

const CLIENT_NODES = ['1.4.0', '2.0.2'];
const KUBERNETES = ['1.29.4', '1.34.3'];
// client-node 2.x does not load on Node 20.
const PAIRS = [
  [20, '1.4.0'],
  [24, '1.4.0'],
  [24, '2.0.2'],
  [26, '2.0.2'],
];

function nodeOf(major) {
  if (process.version.startsWith(`v${major}.`)) return process.execPath;
  const bin = condaEnvironment(`node-${major}`, [`nodejs=${major}`], ['node']);
  return bin && path.join(bin, 'node');
}

const nodes = { 20: nodeOf(20), 24: nodeOf(24), 26: nodeOf(26) };
const binDirs = Object.fromEntries(KUBERNETES.map((version) => [version, kubernetesEnvironment(version)]));
const available = [...Object.values(nodes), ...Object.values(binDirs)].every(Boolean);
if (!available)
  console.warn('SKIPPED: other versions of Node and Kubernetes. Install micromamba to run them.');

const consumers = {};
beforeAll(async () => {
  const tarball = await pack();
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
    const consumer = consumers[CLIENT_NODES[0]];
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

(available ? test : test.skip)("metrics and their types work with prom-client's new name alone", async () => {
  const consumer = await consumerOf(await pack(), '@kubernetes/client-node@1', '@prometheus-io/client');
  expect(errorsIn(consumer, 'metrics.mts', { module: ts.ModuleKind.Node16, skipLibCheck: false })).toEqual(
    [],
  );
  const { stdout } = await attempt(nodes[26], ['metrics.mts'], { cwd: consumer });
  expect(stdout.match(/^kube_finalizers_skipped_total\{.*\} 1$/gm)).toHaveLength(2);
});
