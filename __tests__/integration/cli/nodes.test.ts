import { unique } from '../../support/admin';
import { admin, describeReal } from '../../support/real';
import { until } from '../../support/until';
import { A, json, run } from './command';
import { abandoned, newController, node, pod } from './staging';

describeReal('waits that end on a node', () => {
  let namespace;
  beforeEach(async () => (namespace = await admin.namespace()));
  const output = async (...args) => (await run([...args, '-n', namespace])).stdout;

  async function deletedPod(nodeName, gracePeriodSeconds, finalizers?) {
    const created = await pod({ namespace, name: 'p', finalizers }, { spec: { nodeName } });
    return admin.delete(created, { gracePeriodSeconds });
  }

  it('marks a Pod within its grace period as shutting down, and does not count it as stuck', async () => {
    const { metadata } = await deletedPod(await node('True'), 3600);
    await until(() => Date.now() > Date.parse(metadata.deletionTimestamp) - 3599_000);
    const listed = await run(['stuck', 'pods', '-n', namespace, '--exit-code']);
    expect(listed).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/pod\/p +[1-9]\w+ .*shutting down, with 59m/),
    });
    expect((await json(['stuck', 'pods', '-n', namespace])).items).toMatchObject([{ shuttingDown: true }]);
    expect((await json(['stuck', 'pods', '-n', namespace, '--older-than=0'])).items).toEqual([]);
    expect(await output('why', 'pod/p')).toContain('Wait for Pods to shut down.');
  });

  it.each([
    [() => node('Unknown'), 'is NotReady (for 2h): Kubelet stopped posting node status'],
    [() => unique('node'), 'no longer exists'],
  ])('names the dead node of a Pod (%#)', async (stage, problem) => {
    const name = await stage();
    const { metadata } = await deletedPod(name, 1, [A]);
    await until(() => Date.now() > Date.parse(metadata.deletionTimestamp));
    const said = `node ${name} ${problem}`;
    expect(await run(['stuck', 'pods', '-n', namespace, '--exit-code'])).toMatchObject({
      code: 3,
      stdout: expect.stringContaining(said),
    });
    expect(await output('why', 'pod/p')).toContain(said);
    const preview = await output('remove', 'pod/p', '--key', A, '--dry-run');
    expect(preview).toContain(said);
    expect(preview).not.toContain('nothing here delays');
  });

  it("has no Pod deleted for a drain, once the controller of a Node's key has gone", async () => {
    const resource = { apiVersion: 'v1', kind: 'Node' };
    const { name } = (await abandoned(newController(), {}, { resource })).metadata;
    const labels = { app: 'db' };
    await pod({ namespace, name: 'db', labels }, { spec: { nodeName: name } });
    await admin.create({
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { namespace, name: 'db' },
      spec: { minAvailable: 1, selector: { matchLabels: labels } },
    });
    const { stdout } = await run(['why', `node/${name}`]);
    expect(stdout).toMatch(/allows no eviction[^]*remove node/);
    expect(stdout).not.toContain('kubectl delete');
  });

  it("names a volume's VolumeAttachment, its node and its error", async () => {
    const [name, nodeName, key] = [unique(), await node('Unknown'), 'external-attacher/csi-example-com'];
    const volume = await admin.create({
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name, finalizers: [key] },
      spec: { accessModes: ['ReadWriteOnce'], capacity: { storage: '1Gi' }, hostPath: { path: '/data' } },
    });
    const attachment = await admin.create({
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { name: `csi-${name}` },
      spec: { attacher: 'csi.example.com', nodeName, source: { persistentVolumeName: name } },
    });
    await admin.patch(
      attachment,
      { status: { attached: true, detachError: { message: 'disk is busy' } } },
      '/status',
    );
    await admin.delete(volume);
    await admin.setKeys(volume, [key]);
    const said = new RegExp(
      `VolumeAttachment csi-${name} attaches it to node ${nodeName}, which is NotReady.*disk is busy`,
    );
    expect(await output('why', `pv/${name}`)).toMatch(said);
    const preview = await output('remove', `pv/${name}`, '--key', key, '--dry-run');
    expect(preview).toMatch(said);
    expect(preview).not.toContain('nothing here delays');
  });
});
