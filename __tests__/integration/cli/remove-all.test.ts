import { readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { inParallel } from '../../bench/measure';
import { GADGET, unique, WIDGET } from '../../support/admin';
import { admin, afterTest, describeReal } from '../../support/real';
import { until } from '../../support/until';
import { A, B, CONFIG_MAP, oneLine, proxied, ROOT, run, start, stuckObject } from './command';
import { deadWebhook, newController, untilRefused, userWho } from './staging';

describeReal('remove --all', () => {
  let namespace, key;
  beforeEach(async () => {
    namespace = await admin.namespace();
    ({ key } = newController());
  });
  const args = (...more) => ['remove', 'cm', '--all', '--key', key, ...more];
  const stuck = (metadata?) => stuckObject(CONFIG_MAP, { namespace, finalizers: [key], ...metadata });
  const live = (name) => admin.create({ ...CONFIG_MAP, metadata: { namespace, name, finalizers: [key] } });
  const keysOf = (...objects) => Promise.all(objects.map((object) => admin.keys(object)));

  async function asked() {
    const { child, seen, done } = start(args('-n', namespace), { terminal: true });
    await until(() => seen.stderr.includes('[y/N]'));
    return (answer) => child.stdin.write(answer) && done;
  }

  it('frees 300 objects in 20 namespaces with one command and one question', async () => {
    const namespaces = await inParallel(Array.from({ length: 20 }), 8, () => admin.namespace());
    const objects = await inParallel(Array.from({ length: 300 }), 16, (_, at) =>
      stuck({ namespace: namespaces[at % 20], finalizers: at === 0 ? [B, key] : [key] }),
    );
    const { child, done } = start(args('-A'), { terminal: true });
    child.stdin.write('y\n');
    const { code, stdout, stderr } = await done;
    expect({ code, stdout }).toEqual({ code: 0, stdout: `Removed ${key} from 300 objects.\n` });
    expect(stderr).toMatch(/300 of kind ConfigMap in 20 namespaces[^]*last key of 299 [^]*Done 300 of 300/);
    expect(stderr.match(/\[y\/N]/g)).toHaveLength(1);
    expect((await inParallel(objects, 16, admin.keys)).filter(Boolean)).toEqual([[B]]);
  });

  it('updates many objects from one list, but never from a copy that is stale, rounded or unconfirmed', async () => {
    const objects = await inParallel(Array.from({ length: 60 }), 16, (_, at) =>
      stuckObject(WIDGET, { namespace, name: `w-${at}`, finalizers: [key] }),
    );
    await admin.patch(objects[0], { spec: { id: 2 ** 60 } });
    const { proxy, config } = await proxied();
    let namesake;
    proxy.intercept = async ({ method, path, headers }) => {
      if (method === 'PUT' && path.includes('/w-1?'))
        await admin.patch(objects[1], { spec: { changed: true } });
      if (path.includes('/widgets?') && !headers.accept.includes('Metadata')) {
        await admin.setKeys(objects[2], []);
        namesake = await stuckObject(WIDGET, { namespace, name: 'w-2', finalizers: [key] });
      }
    };
    const { stdout } = await run(['remove', 'widgets', '--all', '--key', key, '-n', namespace, '-y'], {
      config,
    });
    expect(stdout).toContain('from 59 objects');
    expect(await admin.list(WIDGET, namespace)).toEqual([namesake]);
    const updatesOf = (name) =>
      proxy.requests.filter(({ method, path }) => method === 'PUT' && path.includes(`/${name}?`));
    expect(updatesOf('w-1').map(({ status }) => status)).toEqual([409, 200]);
    const reads = (name) =>
      proxy.requests.filter(({ method, path }) => method === 'GET' && path.endsWith(`/${name}`));
    // The preview reads the first few, so there it takes one more read to show that the copy was not used.
    expect(['w-0', 'w-10', 'w-59'].map((name) => reads(name).length)).toEqual([2, 1, 0]);
  });

  it('leaves the field managers of objects that outlive their last key', async () => {
    const POD = { apiVersion: 'v1', kind: 'Pod' };
    const spec = { nodeName: 'no-kubelet', containers: [{ name: 'main', image: 'none' }] };
    await inParallel(Array.from({ length: 50 }), 16, async (_, at) =>
      admin.delete(
        await admin.create({ ...POD, metadata: { namespace, name: `p-${at}`, finalizers: [key] }, spec }),
      ),
    );
    await run(['remove', 'pods', '--all', '--key', key, '-n', namespace, '-y']);
    const left = (await admin.list(POD, namespace)).map(({ metadata }) => ({
      keys: metadata.finalizers,
      owned: metadata.managedFields.some(({ fieldsV1 }) => 'f:spec' in fieldsV1),
    }));
    expect(left).toEqual(Array(50).fill({ keys: undefined, owned: true }));
  });

  it('leaves live objects alone, unless --include-live', async () => {
    const objects = [await live('live'), await stuck()];
    expect((await run(args('-n', namespace, '-y'))).stdout).toContain('Left alone: 1 live object');
    expect(await keysOf(...objects)).toEqual([[key], undefined]);
    expect((await run(args('-n', namespace, '-y', '--include-live'))).stdout).toContain('1 LIVE object');
    expect(await keysOf(...objects)).toEqual([[], undefined]);
    expect(await run(args('-n', namespace, '--include-live'))).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('No object'),
    });
  });

  it('says which caught-up cleanup goes with a last key', async () => {
    const object = await stuck();
    const annotations = { [`catch-up.${B}`]: `pending ${object.metadata.uid}` };
    await admin.patch(object, { metadata: { annotations } });
    expect((await run(args('-n', namespace, '--dry-run'))).stdout).toContain(
      `last key of 1 terminating object. The cleanup for ${B}, which some are catching up, is skipped`,
    );
  });

  it('names the namespace in which it found nothing, unless the type has none', async () => {
    expect((await run(args('-n', namespace))).stderr).toContain(`in namespace ${namespace}. -A looks`);
    expect((await run(['remove', 'gadgets', '--all', '--key', key])).stderr).toContain(`holds ${key}.\n`);
  });

  it("works as the manual's uninstall hook, with the rights that the hook grants", async () => {
    const page = readFileSync(path.join(ROOT, 'docs/upgrading.md'), 'utf8');
    const group = `${unique('g')}.example.com`;
    const [, template] = /```yaml\n([^]*?)```/.exec(page);
    const manifests = loadAll(
      template.replace('{{ .Release.Namespace }}', namespace).replaceAll('demo.example.com', group),
    );
    const bucket = { apiVersion: `${group}/v1`, kind: 'Bucket' };
    await admin.installCrd(bucket);
    for (const manifest of manifests) {
      const created = await admin.create({ ...manifest, metadata: { ...manifest.metadata, namespace } });
      afterTest(() => admin.delete(created, { propagationPolicy: 'Background' }));
    }
    const objects = [
      await admin.create({ ...bucket, metadata: { namespace, name: 'live', finalizers: [A, B] } }),
      await stuckObject(bucket, { namespace }),
    ];
    const { serviceAccountName, containers } = manifests.at(-1).spec.template.spec;
    const config = admin.kubeconfig({ user: { token: await admin.tokenFor(namespace, serviceAccountName) } });
    expect(await run(containers[0].args, { config })).toMatchObject({ code: 0, stderr: '' });
    expect(await keysOf(...objects)).toEqual([[B], undefined]);
  });

  it('keeps to its types, its namespace and its selector', async () => {
    const labels = { app: 'shop' };
    const objects = [
      await stuck({ labels }),
      await stuckObject(WIDGET, { namespace, labels, finalizers: [key] }),
      await stuck(),
      await stuck({ labels, namespace: await admin.namespace() }),
      await stuckObject({ apiVersion: 'v1', kind: 'Secret' }, { namespace, labels, finalizers: [key] }),
    ];
    await run(['remove', 'cm,widgets', '--all', '--key', key, '-n', namespace, '-l', 'app=shop', '-y']);
    expect(await keysOf(...objects)).toEqual([undefined, undefined, [key], [key], [key]]);
  });

  it('touches nothing that was not in the confirmed list', async () => {
    const [shown, replaced, deletedLater] = [
      await stuck(),
      await stuck({ name: 'again' }),
      await live('later'),
    ];
    const answer = await asked();
    await admin.setKeys(replaced, []);
    await admin.delete(deletedLater);
    const others = [await stuck({ name: 'again' }), await stuck(), deletedLater];
    expect(await answer('y\n')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('The new one was not changed'),
    });
    expect(await keysOf(shown, ...others)).toEqual([undefined, [key], [key], [key]]);
  });

  it('changes nothing on a no, without a terminal, or with --dry-run', async () => {
    const objects = [await stuck(), await stuck({ finalizers: [key, B] })];
    expect((await (await asked())('n\n')).code).toBe(1);
    expect(oneLine(await run(args('-n', namespace)))).toContain('--yes');
    expect(await run(args('-n', namespace, '--dry-run'))).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`would remove ${key} from 2 objects`),
    });
    expect(await Promise.all(objects.map(admin.get))).toEqual(objects);
  });

  it('goes on past failures, lists them under their cause, and exits with 1', async () => {
    const labels = { guarded: 'yes' };
    const objects = [
      await stuck({ name: 'a', labels }),
      await stuck({ name: 'b', labels }),
      await stuck({ name: 'c' }),
    ];
    const { metadata } = await deadWebhook(namespace, 'UPDATE', { objectSelector: { matchLabels: labels } });
    await untilRefused(objects[0], 'UPDATE');
    const { code, stdout, stderr } = await run(args('-n', namespace, '-y'));
    expect(code).toBe(1);
    expect(stdout).toContain('from 1 object.');
    expect(stderr.match(/(?<=^ +ConfigMap \S+\/)\w/gm).sort()).toEqual(['a', 'b']);
    expect(stderr.split(`kubectl delete validatingwebhookconfiguration/${metadata.name}`)).toHaveLength(2);
    expect(await keysOf(...objects)).toEqual([[key], [key], undefined]);
  });

  it('stops trying once the login is refused, and still lists every object', async () => {
    await inParallel(Array.from({ length: 40 }), 8, () => stuck({ finalizers: [key, B] }));
    const { proxy, config } = await proxied();
    proxy.intercept = ({ method }) => (method === 'PATCH' ? { status: 401 } : undefined);
    const { code, stderr } = await run(args('-n', namespace, '-y'), { config });
    expect(code).toBe(1);
    expect(stderr).toContain('Not tried');
    expect(new Set(stderr.match(/ConfigMap \S+\/[\w-]+/g)).size).toBe(40);
  });

  it('changes nothing unless every type could be listed', async () => {
    const object = await stuck();
    const config = await userWho('get', 'list', 'patch');
    const result = await run(['remove', 'cm,secrets', '--all', '--key', key, '-n', namespace, '-y'], {
      config,
    });
    expect(oneLine(result)).toContain('"list" on "secrets"');
    expect(oneLine(await run(args('-n', namespace, '-y', '-l', 'a in b')))).toContain(
      'refused the selector "a in b"',
    );
    expect(await admin.keys(object)).toEqual([key]);
  });

  it('refuses -n for a cluster-scoped type, which it would not limit', async () => {
    const gadget = await stuckObject(GADGET, { finalizers: [key] });
    const remove = (...more) => run(['remove', 'gadgets', '--all', '--key', key, '-y', ...more]);
    expect(oneLine(await remove('-n', namespace))).toContain('-n would not limit');
    expect(await admin.keys(gadget)).toEqual([key]);
    expect((await remove()).code).toBe(0);
    expect(await admin.keys(gadget)).toBeUndefined();
  });

  it.each([
    [['cm/a', '--all'], 'a type and no name'],
    [['cm', 'a', '--all'], 'a type and no name'],
    [['cm'], 'or pass --all'],
    [['cm/a', '--include-live'], 'need --all'],
    [['cm/a', '-A'], 'need --all'],
    [['cm', '--all', '-A', '-n', 'x'], 'either -n or -A'],
    [['cm', '--all', '-l', ' '], 'must not be empty'],
    [['cm', '--all', '-l', 'a=b', '-l', 'c=d'], 'with a comma'],
  ])('refuses %j', async (words, message) => {
    expect(oneLine(await run(['remove', ...words, '--key', key, '-y']), 2)).toContain(message);
  });
});
