import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { connect } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { findBinary } from '../../lib/testing/binaries';
import { adminFor, unique } from '../support/admin';
import { finalize, runScript, tempFolder } from '../support/connecting';
import { loadKubeConfig } from '../support/kubeconfig';
import { admin, afterTest, describeReal } from '../support/real';
import { until } from '../support/until';

const configMap = (metadata) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: unique(), ...metadata },
});

/** The pids of processes whose arguments name the folder. */
function processesIn(folder) {
  const lines = execFileSync('ps', ['-A', '-ww', '-o', 'pid=,args='], { encoding: 'utf8' }).split('\n');
  return lines.filter((line) => line.includes(folder)).map((line) => parseInt(line));
}

const leftIn = (folder) => [...processesIn(folder), ...readdirSync(folder)];

/** The local addresses on which the processes listen, in Linux's hexadecimal. */
function addressesOf(pids) {
  // `ls` complains of a descriptor that closes as it reads.
  const script = `ls -l ${pids.map((pid) => `/proc/${pid}/fd`).join(' ')} 2>&1 || true`;
  const links = execFileSync('/bin/sh', ['-c', script], { encoding: 'utf8' });
  return ['/proc/net/tcp', '/proc/net/tcp6']
    .filter((file) => existsSync(file))
    .flatMap((file) => readFileSync(file, 'utf8').split('\n'))
    .map((line) => line.trim().split(/\s+/))
    .filter((columns) => columns[3] === '0A' && links.includes(`socket:[${columns[9]}]`))
    .map((columns) => columns[1].split(':')[0]);
}

/** A folder of binaries: `true` for the real one, or else a shell script. */
function binaries(programs) {
  const folder = tempFolder();
  for (const [name, script] of Object.entries(programs)) {
    if (script === true) symlinkSync(findBinary(name), path.join(folder, name));
    else writeFileSync(path.join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
  }
  return folder;
}

describeReal('startControlPlane', () => {
  test('listens on loopback, keeps objects across a restart, and leaves nothing after stop()', async () => {
    const tempDir = tempFolder();
    const plane = await startControlPlane({ tempDir });
    const own = adminFor(plane.kubeconfigPath);
    afterTest(() => (own.close(), plane.stop()));
    const before = processesIn(tempDir);
    const started = () => processesIn(tempDir).filter((pid) => !before.includes(pid));
    // Three servers and the watchdog.
    expect(before).toHaveLength(4);
    expect(statSync(plane.kubeconfigPath).mode & 0o077).toBe(0);
    if (process.platform === 'linux') expect(new Set(addressesOf(before))).toEqual(new Set(['0100007F']));

    const client = connect(loadKubeConfig(own.kubeconfig()));
    const [first, second] = await Promise.all(
      [1, 2].map(() => own.create(configMap({ namespace: 'default' }))),
    );
    await finalize(client, first);
    await Promise.all([plane.restartApiServer(), plane.restartApiServer()]);
    expect(started()).toHaveLength(1);
    expect((await finalize(client, second)).proceed).toBe(true);

    before.push(...started());
    const restarting = plane.restartApiServer().catch((err) => err.message);
    await until(() => started().length === 1);
    await Promise.all([plane.stop(), plane.stop()]);
    expect(await restarting).toContain('has been stopped');
    await expect(plane.restartApiServer()).rejects.toThrow('has been stopped');
    expect(leftIn(tempDir)).toEqual([]);
  });

  test('leaves nothing when its parent is killed', async () => {
    const tempDir = tempFolder();
    const script =
      "await require('./lib/testing').startControlPlane(input); console.log('up'); setInterval(() => {}, 1000);";
    const run = runScript(script, { tempDir });
    await until(() => run.stdout);
    expect(processesIn(tempDir)).toHaveLength(4);
    run.child.kill('SIGKILL');
    await until(() => leftIn(tempDir).length === 0);
  });

  test.each([
    ['a bad flag', () => ({ apiServerArgs: ['--no-such-flag'] }), /kube-apiserver ended[^]*no-such-flag/],
    ['a deadline', () => ({ startTimeoutMs: 1 }), /kube-apiserver was not ready in 1 ms/],
    [
      'a broken etcd',
      () => ({
        controllers: false,
        binDir: binaries({ etcd: 'echo disk full; exit 3', 'kube-apiserver': true }),
      }),
      /etcd ended \(3\)[^]*disk full/,
    ],
    [
      'a broken controller manager',
      () => ({
        binDir: binaries({ etcd: true, 'kube-apiserver': true, 'kube-controller-manager': 'exit 3' }),
      }),
      /kube-controller-manager ended \(3\)/,
    ],
  ])('explains a start that fails on %s, and leaves nothing', async (_, options, why) => {
    const tempDir = tempFolder();
    await expect(startControlPlane({ tempDir, ...options() })).rejects.toThrow(why);
    expect(leftIn(tempDir)).toEqual([]);
  });

  test.each([
    ['no binaries', () => ({ binDir: tempFolder() }), /etcd, kube-apiserver, .* not found.*micromamba/],
    [
      'no controller manager',
      () => ({ binDir: binaries({ etcd: true, 'kube-apiserver': true }) }),
      /controllers: false/,
    ],
    ['no folder', () => ({ tempDir: path.join(tempFolder(), 'missing') }), /Set `tempDir`/],
    ['a misspelt option', () => ({ bindir: '.' }), /unknown option "bindir"/],
  ])('says what to do about %s', async (_, options, why) => {
    await expect(startControlPlane(options())).rejects.toMatchObject({
      code: 'INVALID_OPTION',
      message: expect.stringMatching(why),
    });
  });

  // The shared plane comes from startControlPlane too.
  test("deletes a namespace's contents, and an owner's dependents", async () => {
    const name = await admin.namespace();
    const inside = await admin.create(configMap({ namespace: name }));
    await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

    const namespace = await admin.namespace();
    const owner = await admin.create(configMap({ namespace }));
    const reference = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      name: owner.metadata.name,
      uid: owner.metadata.uid,
    };
    const child = await admin.create(configMap({ namespace, ownerReferences: [reference] }));
    await admin.delete(owner);
    await until(async () => !(await admin.get(child)) && !(await admin.get(inside)));
  });
});
