// Stages incidents. The control plane has no kubelet and no workload controllers, so tests write their status.
import { unique, WIDGET } from '../../support/admin';
import { rewrite } from '../../support/etcd';
import { admin, afterTest, kubeconfigPath } from '../../support/real';
import { until } from '../../support/until';

export const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString().replace(/\.\d+/, '');

/** A key and a field manager that nothing else in the shared cluster resembles. */
export function newController() {
  const product = unique('p').replace('-', '');
  return { product, key: `${product}.example.com/cleanup`, manager: `${product}-operator` };
}

/** An object whose key the manager added. It is deleted unless `live`. */
export async function heldBy({ key, manager }, metadata, { live = false, resource = WIDGET, status } = {}) {
  const { annotations, ...rest } = metadata;
  // The server tracks no managers on an object that was created without a single field.
  const labels = { app: 'shop' };
  const object = await admin.create({ ...resource, metadata: { name: unique(), labels, ...rest } });
  await admin.patch(object, { metadata: { finalizers: [key], annotations } }, `?fieldManager=${manager}`);
  if (!live) await admin.delete(object);
  if (status) await admin.patch(object, { status }, '/status');
  return admin.get(object);
}

/** Makes every write that the object has had so far look as if it were made long ago: by default, before `deletedAgo`. */
export const aged = (object, seconds = 7260) => writtenAt(object, ago(seconds));

export async function writtenAt(object, time) {
  const { managedFields } = (await admin.get(object)).metadata;
  // The server ignores a write that changes only these times.
  const metadata = {
    managedFields: managedFields.map((entry) => ({ ...entry, time })),
    labels: { aged: unique() },
  };
  return admin.patch(object, { metadata }, '?fieldManager=kubectl-label');
}

const STORED_AS = {
  nodes: 'minions',
  services: 'services/specs',
  ingresses: 'ingress',
};

/** The object's key in etcd. */
export async function storedAt(object, on = admin) {
  const { namespace, name } = object.metadata;
  const plural = (await on.pathOf(object)).split('/').at(-2);
  const [group] = object.apiVersion.split('/');
  const folder = STORED_AS[plural] ?? (object.apiVersion === 'v1' ? plural : `${group}/${plural}`);
  return ['/registry', folder, namespace, name].filter(Boolean).join('/');
}

/** Moves a terminating object's deletion into the past, and its creation further. */
export function deletedAgo(object, seconds = 7200, on = admin, config = kubeconfigPath) {
  return deletedAt(object, ago(seconds), on, config);
}

export function deletedAt(object, deleted, on = admin, config = kubeconfigPath) {
  return setTimes(object, { created: ago(6 * 86_400), deleted }, on, config);
}

export function createdAgo(object, seconds, on = admin, config = kubeconfigPath) {
  return setTimes(object, { created: ago(seconds) }, on, config);
}

/** Only the server sets these, so they are changed in etcd. */
async function setTimes(object, { created, deleted }, on, config) {
  const { creationTimestamp, deletionTimestamp } = (await on.get(object)).metadata;
  // A time as protobuf stores it in this field of the metadata: its seconds, seven bits to a byte.
  const field = (number, time) => {
    const bytes = [0, 1, 2, 3, 4].map(
      (at) => ((Date.parse(time) / 1000 / 128 ** at) & 127) | (at < 4 ? 128 : 0),
    );
    return String.fromCharCode((number << 3) | 2, 8, 8, ...bytes);
  };
  await rewrite(config, await storedAt(object, on), (stored) =>
    stored.startsWith('{')
      ? stored
          .replace(`"creationTimestamp":"${creationTimestamp}"`, `"creationTimestamp":"${created}"`)
          .replace(`"deletionTimestamp":"${deletionTimestamp}"`, `"deletionTimestamp":"${deleted}"`)
      : stored
          .replace(field(8, creationTimestamp), () => field(8, created))
          .replace(field(9, deletionTimestamp), () => field(9, deleted)),
  );
  const after = await on.get(object);
  expect([after.metadata.creationTimestamp, after.metadata.deletionTimestamp]).toEqual([created, deleted]);
  return after;
}

/** An object that was deleted two hours ago, and whose controller has left no trace since. */
export async function abandoned(controller, metadata, options = {}) {
  const object = await aged(await heldBy(controller, metadata, { ...options, live: true }));
  if (options.live) return object;
  await admin.delete(object);
  return deletedAgo(object);
}

export const RBAC = 'rbac.authorization.k8s.io/v1';

/** Gives a subject, or the ServiceAccount of that name, these rules or this ClusterRole in one namespace. */
export async function grant(namespace, subject, rules) {
  const metadata = { namespace, name: unique('grant') };
  if (Array.isArray(rules)) await admin.create({ apiVersion: RBAC, kind: 'Role', metadata, rules });
  return admin.create({
    apiVersion: RBAC,
    kind: 'RoleBinding',
    metadata,
    roleRef: Array.isArray(rules)
      ? { kind: 'Role', name: metadata.name }
      : { kind: 'ClusterRole', name: rules },
    subjects: [typeof subject === 'string' ? { kind: 'ServiceAccount', name: subject, namespace } : subject],
  });
}

export function workload(
  namespace,
  name,
  { replicas = 1, kind = 'Deployment', account, image = 'none' } = {},
) {
  const labels = { run: name };
  const containers = [{ name: 'main', image }];
  const template = { metadata: { labels }, spec: { serviceAccountName: account, containers } };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return admin.create({ apiVersion: 'apps/v1', kind, metadata: { namespace, name }, spec });
}

export async function pod(metadata, { spec, status } = {}) {
  const containers = [{ name: 'main', image: 'none' }];
  const created = await admin.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata,
    spec: { containers, ...spec },
  });
  return status ? admin.patch(created, { status }, '/status') : created;
}

export const READY = { conditions: [{ type: 'Ready', status: 'True' }] };

export function podOf({ metadata: { namespace, name }, spec: { template } }, status, suffix = 'x2k') {
  const spec = { serviceAccountName: template.spec.serviceAccountName };
  return pod({ namespace, name: `${name}-7d9f-${suffix}`, labels: { run: name } }, { spec, status });
}

export function lease(namespace, name, holderIdentity, secondsAgo) {
  const renewTime = ago(secondsAgo).replace('Z', '.000000Z');
  const spec = { holderIdentity, renewTime, leaseDurationSeconds: 120 };
  return admin.create({
    apiVersion: 'coordination.k8s.io/v1',
    kind: 'Lease',
    metadata: { namespace, name },
    spec,
  });
}

export async function node(status) {
  const created = await admin.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: unique('node') } });
  const message = status === 'True' ? 'ready' : 'Kubelet stopped posting node status.';
  const conditions = [{ type: 'Ready', status, message, lastTransitionTime: ago(7200) }];
  await admin.patch(created, { status: { conditions } }, '/status');
  return created.metadata.name;
}

export function event({ apiVersion, kind, metadata: { namespace, name, uid } }, fields) {
  return admin.create({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { namespace: namespace ?? 'default', name: unique() },
    involvedObject: { apiVersion, kind, namespace, name, uid },
    type: 'Warning',
    lastTimestamp: ago(0),
    ...fields,
  });
}

export const ADMISSION = 'admissionregistration.k8s.io/v1';
export const inNamespace = (name) => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });
export const onConfigMaps = (operation) => [
  { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: [operation] },
];

/** A webhook on a namespace's ConfigMaps, behind the Service `guard`. No such Service has an address to dial. */
export async function deadWebhook(namespace, operation, { type = 'Validating', ...fields } = {}) {
  const name = unique('guard');
  const configuration = await admin.create({
    apiVersion: ADMISSION,
    kind: `${type}WebhookConfiguration`,
    metadata: { name },
    webhooks: [
      {
        name: `${name}.example.com`,
        clientConfig: { service: { namespace, name: 'guard' } },
        rules: onConfigMaps(operation),
        namespaceSelector: inNamespace(namespace),
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
        ...fields,
      },
    ],
  });
  afterTest(async () => admin.request('DELETE', await admin.pathOf(configuration)));
  return configuration;
}

/** Waits until admission refuses the write. */
export async function untilRefused(object, operation) {
  const path = await admin.pathOf(object);
  const merge = { 'content-type': 'application/merge-patch+json' };
  const attempt = () =>
    operation === 'DELETE'
      ? admin.request('DELETE', path, { dryRun: ['All'] })
      : admin.request('PATCH', `${path}?dryRun=All`, { metadata: { finalizers: [] } }, merge);
  await until(async () => (await attempt()).status >= 400);
}

/** A kubeconfig for a user with these verbs on ConfigMaps and Widgets, and no other rights. */
export async function userWho(...verbs) {
  const rules = [{ apiGroups: ['', 'test.example.com'], resources: ['configmaps', 'widgets'], verbs }];
  return admin.kubeconfig({ user: { token: await admin.tokenWith(rules) } });
}
