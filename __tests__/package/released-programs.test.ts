// The programs that release 0.1.0 was tested with, unchanged, against today's tarball.
import { copyFileSync, cpSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';
import { findBinary } from '../../lib/testing/binaries';
import { consumerOf, INSTALL_TIMEOUT_MS, pack, run, shellIn, tool } from '../support/installed';
import { describeReal, kubeconfigPath } from '../support/real';
import { errorsIn } from './compile';
import { expectLifecycle } from './lifecycle';
import { buildRelease } from './release';

let release, consumer;
beforeAll(async () => {
  release = await buildRelease();
  consumer = await consumerOf(await pack(), '@kubernetes/client-node@1', 'prom-client@15');
  cpSync(path.join(release, '__tests__/package/consumer'), consumer, { recursive: true });
  for (const file of ['types.cts', 'types.mts'])
    copyFileSync(path.join(consumer, 'types.ts'), path.join(consumer, file));
}, INSTALL_TIMEOUT_MS);

test.each([
  ['types.cts', {}],
  ['types.mts', { exactOptionalPropertyTypes: true, noUncheckedIndexedAccess: true }],
  ['client-node.mts', {}],
])('%s compiles', (file, options) => {
  expect(errorsIn(consumer, file, { module: ts.ModuleKind.Node16, ...options })).toEqual([]);
});

test.each(['', '/testing', '/prometheus'])(
  'kube-finalizers%s has every export that it had',
  async (entry) => {
    const script = `JSON.stringify(Object.keys(require('kube-finalizers${entry}')))`;
    const [then, now] = await Promise.all(
      [release, consumer].map(async (folder) =>
        JSON.parse(await run('node', ['-p', script], shellIn(folder))),
      ),
    );
    expect(then).not.toEqual([]);
    expect(now).toEqual(expect.arrayContaining(then));
  },
);

test('the unit test on the fake cluster passes', async () => {
  const results = await run(tool('jest'), ['--json', '--cacheDirectory=.jest', 'controller.spec'], {
    cwd: consumer,
  });
  expect(JSON.parse(results)).toMatchObject({ success: true, numPassedTests: 1 });
});

describeReal('on a real server', () => {
  test('the operator sees a deletion through', () =>
    expectLifecycle(consumer, { kubeconfigPath, kubectl: findBinary('kubectl') }));
});
