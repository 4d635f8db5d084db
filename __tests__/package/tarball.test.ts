import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { findBinary } from '../../lib/testing/binaries';
import {
  attempt,
  consumerOf,
  copyOfSource,
  INSTALL_TIMEOUT_MS,
  pack,
  run,
  scratchFolder,
  shellIn,
  tool,
} from '../support/installed';
import { describeReal, kubeconfigPath } from '../support/real';
import { filesUnder, ROOT, snippetsOf } from '../support/snippets';
import { expectLifecycle } from './lifecycle';

const manifest = JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8'));

// Every export is kept for good, so a change to these lists must be meant.
const EXPORTS = {
  'kube-finalizers': [
    'FinalizeError',
    'addFinalizer',
    'connect',
    'createDependents',
    'createFinalizers',
    'createHolds',
    'finalizerKey',
    'findOrphans',
    'hasFinalizer',
    'isTerminating',
    'loadKubeConfig',
    'reconcileLoop',
    'releaseKeys',
    'removeFinalizer',
    'watch',
    'whileInUse',
    'whileLeader',
    'withFinalizer',
    'withFinalizers',
  ],
  'kube-finalizers/testing': [
    'fakeCluster',
    'finalizeResult',
    'mockFinalizers',
    'runHandler',
    'startControlPlane',
    'terminating',
  ],
  'kube-finalizers/prometheus': ['prometheusObserver'],
};

let tarball;
let consumer;
const load = async (entry, env?) =>
  JSON.parse(await run('node', ['load.mjs', entry], shellIn(consumer, { env })));

beforeAll(async () => {
  const source = copyOfSource();
  mkdirSync(path.join(source, 'dist'));
  writeFileSync(path.join(source, 'dist/left-by-an-earlier-build.js'), '');
  tarball = await pack(source);
  consumer = await consumerOf(tarball, '@kubernetes/client-node@1');
}, INSTALL_TIMEOUT_MS);

test('the tarball holds the entry points, the types, the manual, the notices, and nothing else', async () => {
  const code = ['index', 'library', 'testing/index', 'reporting/prometheus', 'cli/main'].map(
    (entry) => `dist/${entry}.js`,
  );
  const forBundlers = ['index', 'shared', 'testing/index'].map((entry) => `dist/module/${entry}.mjs`);
  const types = filesUnder('lib', '.ts').map((file) => file.replace(/^lib(.*)ts$/, 'dist$1d.ts'));
  const built = [
    ...code,
    ...forBundlers,
    ...types,
    ...filesUnder('docs', '').filter((file) => path.extname(file)),
  ];
  const notices = ['README.md', 'CHANGELOG.md'].filter((file) => existsSync(path.join(ROOT, file)));
  const listing = await run('tar', ['-tzf', tarball]);
  expect(listing.match(/(?<=^package\/).*/gm).sort()).toEqual(
    [...built, ...notices, 'LICENSE', 'package.json'].sort(),
  );
});

test.each([
  ['publint', ['--strict']],
  ['attw', ['--no-definitely-typed']],
])('%s finds no problem', async (name, flags) => {
  await expect(run(tool(name), [tarball, ...flags], { cwd: consumer })).resolves.toMatch(
    /All good|No problems/,
  );
});

test('the entry points are these, and the rest of dist is out of reach', async () => {
  const entries = Object.keys(manifest.exports).map((entry) => path.posix.join(manifest.name, entry));
  expect(entries).toEqual([...Object.keys(EXPORTS), 'kube-finalizers/package.json']);
  await expect(load('kube-finalizers/dist/cluster/client.js')).rejects.toThrow(
    'ERR_PACKAGE_PATH_NOT_EXPORTED',
  );
});

test.each(Object.entries(EXPORTS))(
  '%s gives the same exports to import and require',
  async (entry, names) => {
    // The consumer has no prom-client, so its one user borrows the repository's.
    const env = entry.endsWith('prometheus') ? { NODE_PATH: path.join(ROOT, 'node_modules') } : {};
    expect(await load(entry, env)).toMatchObject({ imported: names, required: names });
  },
);

test.each(['kube-finalizers', 'kube-finalizers/testing'])(
  '%s loads no other package, and nothing of the command',
  async (entry) => {
    expect((await load(entry)).packages).toEqual(['kube-finalizers']);
  },
);

test('prom-client is not installed unasked, and the entry that needs it names it', async () => {
  await expect(load('kube-finalizers/prometheus')).rejects.toThrow("Cannot find module 'prom-client'");
});

test("the README's example runs as pasted", async () => {
  writeFileSync(path.join(consumer, 'example.mjs'), snippetsOf('README.md')[0].code);
  expect((await run('node', ['example.mjs'], shellIn(consumer))).split('\n')).toEqual([
    expect.stringContaining('safe to create'),
    ...[2, 1, 0].map((files) => `cleaning up: ${files} files left`),
    '',
  ]);
});

test("a consumer's jest needs no configuration", async () => {
  const results = JSON.parse(
    await run(tool('jest'), ['--json', '--cacheDirectory=.jest'], { cwd: consumer }),
  );
  expect(results).toMatchObject({ success: true, numPassedTests: 1 });
});

test.each(['esm', 'cjs'])(
  "a user's bundle in the format %s runs alone, and keeps the licences",
  async (format) => {
    const outfile = path.join(scratchFolder(), format === 'esm' ? 'bundle.mjs' : 'bundle.cjs');
    const flags = ['--bundle', '--minify', '--platform=node', `--format=${format}`, `--outfile=${outfile}`];
    await run(tool('esbuild'), ['bundled.mjs', ...flags], { cwd: consumer });
    const { code, stdout, stderr } = await attempt('node', [outfile], {
      env: { DEBUG: 'kube-finalizers:*' },
    });
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'gone\n' });
    expect(stderr).toContain('kube-finalizers:');
    expect(readFileSync(outfile, 'utf8')).toMatch(
      /includes parts of zod:[^]*Copyright \(c\) \d+ Colin McDonnell/,
    );
  },
);

test.each(['kube-finalizers', 'kubectl-finalizers'])('%s is installed as a command', async (command) => {
  expect(await run(command, ['--version'], shellIn(consumer))).toBe(`${manifest.version}\n`);
});

describeReal('on a real server', () => {
  test('an operator and the command see a deletion through', () =>
    expectLifecycle(consumer, { kubeconfigPath, kubectl: findBinary('kubectl') }));
});
