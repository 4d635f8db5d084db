// Follows "Add it to your controller" as a reader would: in an empty folder, with its files and commands as
// printed, and with no rights but those of its role.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { startControlPlane } from '../../lib/testing/control-plane';
import { adminFor, unique } from '../support/admin';
import { nodeOf } from '../support/binaries';
import { INSTALL_TIMEOUT_MS, pack, run, scratchFolder, shellIn } from '../support/installed';
import { startProxy } from '../support/proxy';
import { afterTest, describeReal } from '../support/real';
import { blocksUnder, fileNameOf, parseMarkdown, ROOT } from '../support/snippets';
import { until } from '../support/until';

const PAGE = 'docs/controller.md';
const BUCKET = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' };
const KEY = 'demo.example.com/folder';
const LEASE = {
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'bucket-system', name: 'bucket-operator' },
};

const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, PAGE), 'utf8'));
const files = new Map(
  blocks.filter(({ code }) => fileNameOf(code)).map(({ code }) => [fileNameOf(code), code]),
);
const [installTools, runMain] = blocksUnder(PAGE, 'A loop of your own').at(-1).code.trim().split('\n');

describeReal("the page's controller", () => {
  let plane, admin, token, tarball;
  beforeAll(async () => {
    // A server of its own, since other tests have a kind named Bucket too.
    [plane, tarball] = await Promise.all([startControlPlane({ controllers: false }), pack()]);
    admin = adminFor(plane.kubeconfigPath);
    await Promise.all([admin.installCrd(BUCKET), admin.namespace('shop'), admin.namespace('bucket-system')]);
    const role = await admin.create(load(files.get('rbac.yaml')));
    token = await admin.tokenWith(role.rules);
  }, INSTALL_TIMEOUT_MS);
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  for (const [major, clientNode] of [
    [20, 1],
    [24, 2],
  ]) {
    const node = nodeOf(major);
    (node ? describe : describe.skip)(`on Node ${major}, with client-node ${clientNode}`, () => {
      const cwd = scratchFolder();
      const inProject = (...names) => path.join(cwd, ...names);
      const hasFolder = ({ metadata }) => existsSync(inProject('buckets', metadata.uid));
      const create = (metadata?) =>
        admin.create({ ...BUCKET, metadata: { namespace: 'shop', name: unique(), ...metadata } });
      const goes = (bucket) => until(async () => !(await admin.get(bucket)));

      beforeAll(async () => {
        const npm = { cwd, env: { npm_config_prefer_offline: 'true', npm_config_audit: 'false' } };
        writeFileSync(inProject('package.json'), '{ "private": true }');
        await run('npm', ['install', tarball, `@kubernetes/client-node@${clientNode}`], npm);
        await run('sh', ['-ec', installTools], npm);
        for (const [name, code] of files) writeFileSync(inProject(name), code);
      }, INSTALL_TIMEOUT_MS);

      function start(command, cluster?) {
        const KUBECONFIG = inProject(unique('kubeconfig'));
        writeFileSync(KUBECONFIG, admin.kubeconfig({ user: { token }, cluster }));
        const { env } = shellIn(cwd, { node, env: { KUBECONFIG, NODE_PATH: '' } });
        // A process group of its own, so that a signal reaches what npx has started, as Ctrl-C would.
        const child = spawn('sh', ['-c', `exec ${command}`], {
          cwd,
          env: { ...process.env, ...env },
          detached: true,
        });
        const closed = once(child, 'close');
        const started = {
          stderr: '',
          async stop(signal) {
            if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
            return (await closed)[0];
          },
        };
        child.stderr.on('data', (chunk) => (started.stderr += chunk));
        afterTest(() => started.stop('SIGKILL'));
        return started;
      }

      test('keeps a Bucket until its folder is gone, and tries a failed cleanup again', async () => {
        const controller = start(runMain);
        const bucket = await create();
        await until(() => hasFolder(bucket));
        expect(await admin.keys(bucket)).toEqual([KEY]);

        renameSync(inProject('buckets'), inProject('aside'));
        writeFileSync(inProject('buckets'), 'A file in the place of the folder makes the cleanup fail.');
        await admin.delete(bucket);
        // The third try comes long after the last event, so only the queue's timer can have brought it.
        await until(() => controller.stderr.match(/^kube-finalizers: .*ENOTDIR/gm)?.length >= 3);
        expect((await admin.get(bucket)).metadata.annotations[`pending.${KEY}`]).toMatch(/^failed/);
        const events = await admin.list({ apiVersion: 'v1', kind: 'Event' }, 'shop');
        expect(
          events.filter(({ involvedObject }) => involvedObject.uid === bucket.metadata.uid),
        ).toMatchObject([{ reason: 'CleanupFailed' }]);

        rmSync(inProject('buckets'));
        renameSync(inProject('aside'), inProject('buckets'));
        await goes(bucket);
        expect(hasFolder(bucket)).toBe(false);
      });

      test('starts its informer again after a failed list, and after a broken watch', async () => {
        const proxy = await startProxy(admin);
        afterTest(() => proxy.close());
        const adopted = await create({ finalizers: [KEY] });
        await admin.delete(adopted);
        proxy.once(() => true, { status: 500 });
        const controller = start(runMain, proxy.cluster);
        await goes(adopted);
        expect(controller.stderr).toContain('the watch');

        const isWatch = ({ path }) => path.includes('watch=true');
        const watching = await until(() => proxy.requests.find((one) => isWatch(one) && one.status === 200));
        proxy.once(isWatch, { status: 500 });
        watching.socket.destroy();
        const bucket = await create();
        await until(() => hasFolder(bucket));
        await admin.delete(bucket);
        await goes(bucket);
      });

      test('under whileLeader, hands over to a standby at SIGTERM', async () => {
        const holder = async () => (await admin.get(LEASE))?.spec.holderIdentity;
        const leader = start('node --import tsx leader.ts');
        const bucket = await create();
        await until(() => hasFolder(bucket));
        const first = await holder();

        const standby = start('node --import tsx leader.ts');
        expect({ code: await leader.stop('SIGTERM'), stderr: leader.stderr }).toEqual({
          code: 0,
          stderr: '',
        });
        await admin.delete(bucket);
        await goes(bucket);
        expect(hasFolder(bucket)).toBe(false);
        expect(await holder()).not.toBe(first);
        expect({ code: await standby.stop('SIGTERM'), stderr: standby.stderr }).toEqual({
          code: 0,
          stderr: '',
        });
      });
    });
  }
});
