// The example's policies, applied as they are shipped, on a server that has MutatingAdmissionPolicy.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { connect, createFinalizers, releaseKeys } from 'kube-finalizers';
import { startControlPlane } from 'kube-finalizers/testing';
import { createOperator } from '../../docs/examples/operator/operator';
import { findBinary } from '../../lib/testing/binaries';
import { adminFor, unique } from '../support/admin';
import { MUTATING_POLICIES } from '../support/binaries';
import { loadKubeConfig } from '../support/kubeconfig';
import { attempt } from '../support/programs';
import { afterTest, describeReal } from '../support/real';
import { until } from '../support/until';

const EXAMPLE = path.resolve(__dirname, '../../docs/examples/operator');
const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };
const OPERATOR = 'database-operator';
const BACKUP = 'backup.example.com/final-snapshot';
const DNS = 'dns.example.com/record';
const RIVAL = 'rival.example.com/key';
const PROTECTED = { 'db.example.com/protected': 'true' };

const manifests = (file) => loadAll(readFileSync(path.join(EXAMPLE, file), 'utf8'));
const keysIn = (file) =>
  [...manifests(`policies/${file}`)[0].spec.variables[0].expression.matchAll(/'(.*?)'/g)].map(
    ([, key]) => key,
  );
const BORN_WITH = keysIn('keys-from-birth.yaml');

const manifest = (metadata = {}) => ({
  ...DATABASE,
  metadata: { namespace: 'default', name: unique(), ...metadata },
  spec: { sizeGb: 1, secretName: 'cloud' },
});

describeReal("the example's policies", () => {
  let plane, admin;

  const kubectl = (...args) =>
    attempt(findBinary('kubectl'), args, {
      cwd: EXAMPLE,
      env: { KUBECONFIG: plane.kubeconfigPath, KUBECACHEDIR: `${plane.kubeconfigPath}.cache` },
    });
  const succeeds = async (...args) => expect(await kubectl(...args)).toMatchObject({ code: 0 });
  const dryRun = async (method, object, body?) =>
    admin.request(method, `${await admin.pathOf(object)}?dryRun=All`, body);
  const keysAtBirth = async () =>
    (await dryRun('POST', { ...DATABASE, metadata: { namespace: 'default' } }, manifest())).body.metadata
      ?.finalizers;
  const strip = (object, ...flags) =>
    kubectl(
      'patch',
      'database',
      object.metadata.name,
      '--type=merge',
      '-p={"metadata":{"finalizers":null}}',
      ...flags,
    );

  async function clientFor(account?) {
    const user = account && { token: await admin.tokenFor(account, account) };
    const client = connect(loadKubeConfig(admin.kubeconfig({ user })));
    afterTest(() => client.close());
    return client;
  }

  beforeAll(async () => {
    plane = await startControlPlane({ apiServerArgs: MUTATING_POLICIES });
    admin = adminFor(plane.kubeconfigPath);
    await succeeds('apply', '-f', 'crd.yaml', '-f', 'rbac.yaml', '-f', 'policies/');
    await until(keysAtBirth);
    const probe = await admin.create(manifest({ labels: PROTECTED }));
    await until(async () => (await dryRun('DELETE', probe)).status === 403);
    await until(async () => (await strip(probe, '--dry-run=server')).code !== 0);
  });
  afterAll(async () => {
    admin?.close();
    await plane?.stop();
  });

  test("name exactly the operator's keys, which drops at once one that an object does not want", async () => {
    const client = await clientFor(OPERATOR);
    const finalizers = createFinalizers({ client });
    createOperator(finalizers, { client, kube: {}, folder: '' });
    const keys = finalizers.keys().sort();
    expect(keysIn('guard-keys.yaml').sort()).toEqual(keys);
    const database = await admin.create(manifest());
    expect([...database.metadata.finalizers].sort()).toEqual(keys);
    expect(await finalizers.finalize(database)).toMatchObject({
      proceed: true,
      added: [],
      removed: [BACKUP],
    });
  });

  test("an object is born with a rival's key as well, and with none twice", async () => {
    const { metadata } = await admin.create(manifest({ finalizers: [RIVAL, DNS] }));
    expect(metadata.finalizers).toEqual([RIVAL, DNS, ...BORN_WITH.filter((key) => key !== DNS)]);
  });

  test('the operator has nothing to add, and may remove its keys, also under a new name', async () => {
    const client = await clientFor(OPERATOR);
    const cleaned = [];
    function registry(renamed = {}) {
      const finalizers = createFinalizers({ client });
      for (const key of BORN_WITH)
        finalizers.register(renamed[key] ?? key, () => void cleaned.push(key), {
          formerly: renamed[key] ? [key] : [],
        });
      return finalizers;
    }
    const database = await admin.create(manifest());
    expect(await registry().finalize(database)).toMatchObject({ proceed: true, updated: false });

    const upgraded = registry({ [DNS]: 'dns.example.com/host' });
    await upgraded.finalize(database);
    expect(await admin.keys(database)).toContain('dns.example.com/host');
    expect(await admin.keys(database)).not.toContain(DNS);
    await upgraded.finalize(await admin.delete(database));
    expect({ left: await admin.get(database), cleaned: cleaned.sort() }).toEqual({
      left: undefined,
      cleaned: [...BORN_WITH].sort(),
    });
  });

  test("an administrator may remove a rival's key, but ours only as the break-glass group", async () => {
    const database = await admin.create(manifest({ finalizers: [RIVAL] }));
    await admin.setKeys(database, BORN_WITH);
    await expect(admin.setKeys(database, BORN_WITH.slice(1))).rejects.toThrow('database-break-glass');
    const current = await admin.get(database);
    const replaced = { ...current, metadata: { ...current.metadata, finalizers: undefined } };
    expect((await admin.request('PUT', await admin.pathOf(database), replaced)).status).toBe(403);
    expect(await admin.keys(database)).toEqual(BORN_WITH);

    await strip(database, '--as=someone', '--as-group=database-break-glass', '--as-group=system:masters');
    expect(await admin.keys(database)).toEqual([]);
  });

  test("an administrator may annotate an object, but not forge a cleanup's record", async () => {
    const database = await admin.create(manifest());
    const annotate = (name) => admin.patch(database, { metadata: { annotations: { [name]: 'done' } } });
    await annotate(`note.${DNS}`);
    await expect(annotate(`catch-up.${DNS}`)).rejects.toThrow('records of a cleanup');
    await expect(annotate(`pending.${DNS}`)).rejects.toThrow('records of a cleanup');
  });

  test('a protected object outlives a delete, and holds its namespace until the label goes', async () => {
    const namespace = await admin.namespace();
    const database = await admin.create(manifest({ namespace, labels: PROTECTED }));
    const bystander = await admin.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name: 'c' },
    });
    await expect(admin.delete(database)).rejects.toThrow('first remove its label');

    const itsNamespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } };
    await admin.delete(itsNamespace);
    await until(async () => JSON.stringify((await admin.get(itsNamespace)).status).includes('is protected'));
    expect(await admin.get(bystander)).toBeUndefined();
    expect((await admin.get(database)).metadata.deletionTimestamp).toBeUndefined();

    await admin.patch(database, { metadata: { labels: null } });
    await until(async () => (await admin.get(database)).metadata.deletionTimestamp);
  });

  test("the operator's Lease requests, and no others, are served as leader election", async () => {
    const [schema] = manifests('policies/lease-priority.yaml');
    const { uid } = (await admin.get(schema)).metadata;
    // Priority is decided before impersonation, so this logs in as the operator.
    const token = `--token=${await admin.tokenFor(OPERATOR, OPERATOR)}`;
    const served = async (url) => (await kubectl('get', '--raw', url, token, '-v=8')).stderr.includes(uid);
    expect(await served(`/apis/coordination.k8s.io/v1/namespaces/${OPERATOR}/leases/${OPERATOR}`)).toBe(true);
    expect(await served('/apis/db.example.com/v1/databases')).toBe(false);
    expect((await admin.get(schema)).status.conditions).toMatchObject([
      { type: 'Dangling', status: 'False' },
    ]);
  });

  // These two end what the others need, so they come last.
  test('deleting the CRD deletes a protected object too', async () => {
    const database = await admin.create(manifest({ labels: PROTECTED }));
    const anchor = await admin.create(manifest({ finalizers: [RIVAL] }));
    await admin.delete(manifests('crd.yaml')[0]);
    await until(async () => (await admin.get(database)).metadata.deletionTimestamp);
    expect(await admin.keys(anchor)).toContain(RIVAL);
  });

  test('an uninstall works only once the policies are deleted', async () => {
    const options = { client: await clientFor(), resource: DATABASE, keys: BORN_WITH, namespace: 'default' };
    const refused = await releaseKeys(options);
    expect(refused.released).toEqual([]);
    expect(refused.errors[0].message).toContain('database-guard-keys');

    await succeeds('delete', '--ignore-not-found', '-f', 'policies/');
    await until(async () => (await releaseKeys(options)).errors.length === 0);
    const left = (await admin.list(DATABASE, 'default')).flatMap(({ metadata }) => metadata.finalizers ?? []);
    expect(left).toContain(RIVAL);
    expect(left.filter((key) => BORN_WITH.includes(key))).toEqual([]);
  });
});
