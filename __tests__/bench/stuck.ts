// `stuck -A` against what people do without it: `kubectl api-resources`, then `kubectl get -A` for each kind.
import assert from 'node:assert/strict';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor, WIDGET } from '../support/admin';
import { startProxy } from '../support/proxy';
import { ownersAndDependents, syntheticConfigMaps } from '../support/synthetic-list';
import { withCommands } from './commands';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const OBJECTS = 5000;
const BINDINGS = 2000;
const WORKLOADS = 500;
const data = { setting: 'x'.repeat(1000) };
const SHAPES = [
  { apiVersion: 'v1', kind: 'ConfigMap', data },
  { apiVersion: 'v1', kind: 'Secret', stringData: data },
  { ...WIDGET, spec: data },
];

/** Objects of about 1 KB in ten namespaces. Resolves to the uids of the 1 in 50 that are stuck. */
async function populate(admin) {
  const namespaces = await Promise.all(Array.from({ length: 10 }, () => admin.namespace()));
  const uids = await inParallel(Array.from({ length: OBJECTS }), 16, async (_, index) => {
    const finalizers = index % 50 === 0 ? ['bench.example.com/held'] : undefined;
    const namespace = namespaces[Math.floor((index * namespaces.length) / OBJECTS)];
    const object = await admin.create({
      ...SHAPES[index % 3],
      metadata: { name: `o-${index}`, namespace, finalizers },
    });
    if (!finalizers) return [];
    await admin.delete(object);
    return object.metadata.uid;
  });
  return uids.flat().sort();
}

async function againstKubectl(expected, { ours, kubectl }) {
  const types = async () =>
    (await kubectl(['api-resources', '--verbs=list,delete', '-o', 'name'])).trim().split('\n');
  const get = async (type) => {
    const filter = 'jsonpath={.items[?(@.metadata.deletionTimestamp)].metadata.uid}';
    return (await kubectl(['get', type, '-A', '-o', filter])).split(' ').filter(Boolean);
  };
  const timed = (find) => () => time(async () => assert.deepEqual((await find()).sort(), expected));

  const { items, errors } = JSON.parse(await ours(['stuck', '-A', '-o', 'json']));
  assert.deepEqual([items.map(({ uid }) => uid).sort(), errors], [expected, []]);
  return alternate(
    {
      // The table, since that also looks for each key's controller.
      stuck: () =>
        time(async () =>
          assert.equal((await ours(['stuck', '-A'])).match(/\/o-\d+ /g).length, expected.length),
        ),
      perKind: timed(async () => (await inParallel(await types(), 1, get)).flat()),
      oneGet: timed(async () => get((await types()).join(','))),
    },
    3,
  );
}

/** `why` on a namespace of foreground owners. A proxy makes up their list, so this is the command's own time. */
async function onOwners(admin) {
  const name = await admin.namespace();
  await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const proxy = await startProxy(admin, { record: false });
  const why = (ours, owners) => () => {
    proxy.intercept = syntheticConfigMaps(owners * 2, ownersAndDependents(name));
    return time(async () =>
      assert.ok((await ours(['why', `ns/${name}`])).includes(`and ${owners - 5} more`)),
    );
  };
  const config = admin.kubeconfig({ cluster: proxy.cluster });
  return withCommands({ config }, ({ ours }) =>
    alternate({ few: why(ours, 1500), many: why(ours, 15_000) }, 2),
  ).finally(proxy.close);
}

/** The requests that `stuck` and `why` make on a namespace of stuck objects, apart from a list's further pages. */
async function lookUps(admin) {
  const name = await admin.namespace();
  const proxy = await startProxy(admin);
  const count = async (ours, objects, keys) => {
    proxy.all.length = 0;
    proxy.intercept = syntheticConfigMaps(objects, (at) => ({
      ...ownersAndDependents(name)(at),
      finalizers: [`k${at % keys}.example.com/held`],
      ownerReferences: undefined,
      creationTimestamp: '2024-01-01T00:00:00Z',
    }));
    assert.match(await ours(['stuck', '-n', name]), /configmap\/o-0 /);
    assert.match(await ours(['why', `ns/${name}`]), /controller absent/);
    return proxy.requests.filter(({ path }) => !path.includes('continue=')).length;
  };
  await admin.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: name, name: 'c', finalizers: ['bench.example.com/held'] },
  });
  await admin.delete({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
  const config = admin.kubeconfig({ cluster: proxy.cluster });
  return withCommands({ config }, async ({ ours }) => ({
    few: await count(ours, 600, 20),
    objects: await count(ours, 6000, 20),
    keys: await count(ours, 600, 600),
  })).finally(proxy.close);
}

/** Bindings and workloads that have nothing to do with the key, spread as in a cluster that many teams share. */
async function crowd(admin, own) {
  const RBAC = 'rbac.authorization.k8s.io/v1';
  const namespaces = [own, ...(await inParallel(Array.from({ length: 49 }), 8, () => admin.namespace()))];
  const placeOf = (index) => ({
    namespace: namespaces[index % namespaces.length],
    name: `app-${index % WORKLOADS}`,
  });
  await inParallel(Array.from({ length: WORKLOADS }), 16, async (_, index) => {
    const { namespace, name } = placeOf(index);
    await admin.create(deployment(namespace, name));
    const rules = [
      { apiGroups: ['', `${name}.example.org`], resources: ['configmaps', 'things'], verbs: ['*'] },
    ];
    await admin.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata: { name }, rules });
  });
  await inParallel(Array.from({ length: BINDINGS }), 16, (_, index) => {
    const { namespace, name } = placeOf(index);
    const everywhere = index < BINDINGS / 4;
    return admin.create({
      apiVersion: RBAC,
      kind: everywhere ? 'ClusterRoleBinding' : 'RoleBinding',
      metadata: { name: `grant-${index}`, namespace: everywhere ? undefined : namespace },
      roleRef: { kind: 'ClusterRole', name },
      subjects: [{ kind: 'ServiceAccount', namespace, name }],
    });
  });
}

function deployment(namespace, name, replicas = 1) {
  const labels = { app: name };
  const containers = [{ name: 'main', image: `example.org/${name}:1`, args: ['--port=8080'] }];
  const template = { metadata: { labels }, spec: { serviceAccountName: name, containers } };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name }, spec };
}

/** `why` on one object, in turns on two control planes of its own, so that the other rows see neither. */
async function onCrowdedCluster() {
  const planes = [];
  const contender = async (fill, next) => {
    const plane = await startControlPlane({ controllers: false });
    const admin = adminFor(plane.kubeconfigPath);
    planes.push({ plane, admin });
    await admin.installCrd(WIDGET);
    const namespace = await admin.namespace();
    const object = await admin.create({ ...WIDGET, metadata: { namespace, name: 'w' }, spec: data });
    await admin.patch(
      object,
      { metadata: { finalizers: ['bench.example.com/held'] } },
      '?fieldManager=bench-operator',
    );
    await admin.delete(object);
    await admin.create(deployment(namespace, 'bench-operator', 0));
    await fill?.(admin, namespace);
    return withCommands(plane, ({ ours }) =>
      next(() =>
        time(async () => assert.match(await ours(['why', 'widget/w', '-n', namespace]), /controller down/)),
      ),
    );
  };
  try {
    return await contender(undefined, (empty) =>
      contender(crowd, (crowded) => alternate({ empty, crowded }, 5)),
    );
  } finally {
    for (const { plane, admin } of planes) {
      admin.close();
      await plane.stop();
    }
  }
}

export async function run({ admin, kubeconfigPath }) {
  const expected = await populate(admin);
  const ms = await withCommands({ kubeconfigPath }, (commands) => againstKubectl(expected, commands));
  const owners = await onOwners(admin);
  const requests = await lookUps(admin);
  const why = await onCrowdedCluster();
  return [
    { name: `stuck -A on ${OBJECTS} objects, ms`, value: Math.round(ms.stuck) },
    { name: 'kubectl api-resources, then kubectl get per kind, ms', value: Math.round(ms.perKind) },
    { name: 'times faster than kubectl get per kind', value: ms.perKind / ms.stuck, atLeast: 5 },
    { name: 'times faster than one kubectl get that names every kind', value: ms.oneGet / ms.stuck },
    { name: 'why on 15,000 foreground owners, ms', value: Math.round(owners.many) },
    { name: 'times as long as on 1,500', value: owners.many / owners.few, atMost: 12 },
    { name: 'look-ups of stuck and why on 600 objects with 20 keys', value: requests.few },
    { name: 'times as many for 6,000 objects', value: requests.objects / requests.few, atMost: 1 },
    { name: 'times as many for 600 keys', value: requests.keys / requests.few, atMost: 1 },
    { name: 'why with 2,000 role bindings and 500 workloads, ms', value: Math.round(why.crowded) },
    { name: 'times as long as on an empty cluster', value: why.crowded / why.empty, atMost: 3 },
  ];
}
