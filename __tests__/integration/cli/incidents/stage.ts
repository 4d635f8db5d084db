// Puts an incident into a control plane that has no controllers, as its actors would have left it.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { load } from 'js-yaml';
import { crdFor } from '../../../support/admin';
import { base64, certificateFor } from '../../../support/certificates';
import { listen } from '../../../support/listeners';
import { afterTest } from '../../../support/real';
import { until } from '../../../support/until';
import { namespaceNamed } from '../command';
import { deletedAt } from '../staging';

const read = (name) => load(readFileSync(path.join(__dirname, name), 'utf8'));
const INSTALLS = Object.entries(read('installs.yaml')).map(([product, one]) => ({ product, ...one }));
const BACKGROUND = INSTALLS.filter(({ background }) => background);

const REPORTS = ['running', 'down', 'gone', 'outside', 'kubernetes', 'sample'].flatMap((file) =>
  read(`reports/${file}.yaml`).map((incident) => ({ file, truth: file, ...incident })),
);

export const INCIDENTS = REPORTS.map((incident) => {
  const [apiVersion, kind, place] = incident.object.split(' ');
  const [name, namespace] = place.split('/').reverse();
  const group = apiVersion.includes('/') ? apiVersion.split('/')[0] : '';
  const plural = `${kind.toLowerCase()}${kind.endsWith('s') ? 'es' : 's'}`;
  const installs = (incident.installs ?? []).map((name) => INSTALLS.find(({ product }) => product === name));
  const workloads = [...installs, ...BACKGROUND].flatMap(({ namespace: home, workloads: all = {} }) =>
    Object.entries(all).map(([own, one]) => ({
      namespace: home,
      name: own,
      kind: 'Deployment',
      account: own,
      ...one,
    })),
  );
  const object = { apiVersion, kind, metadata: { namespace, name } };
  return {
    deleted: 120,
    keys: [],
    shows: [],
    others: [],
    ...incident,
    installs,
    workloads,
    object,
    group,
    plural,
  };
});

const RBAC = 'rbac.authorization.k8s.io/v1';
const NODE = 'worker-1';
const NO_KEYS = { metadata: { finalizers: null } };
const MERGE = { 'content-type': 'application/merge-patch+json' };
/** A field manager whose entries are dropped afterwards, as a mutating webhook leaves none. */
const NOBODY = 'nobody';
/** In minutes, like every time here. */
const LONG_AGO = 3 * 24 * 60;

/** One clock for each incident, so that equal ages give equal times. */
let began = Date.now();
const ago = (minutes) => new Date(began - minutes * 60_000).toISOString().replace(/\.\d+/, '');
const each = (items, act) => Promise.all(items.map(act));
const crdOf = ({ plural, group }) => ({
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: `${plural}.${group}` },
});

function serviceOf(place) {
  const [namespace, name] = place.split('/');
  return { namespace, name };
}

/** What every incident shares. `reader` may read any kind but those of RBAC, workloads and Leases. */
export async function prepare(admin) {
  const custom = INCIDENTS.filter(({ group }) => group && group !== 'networking.k8s.io');
  await each(
    [...new Map(custom.map((one) => [`${one.plural}.${one.group}`, one])).values()],
    ({ object, plural }) => {
      const scope = object.metadata.namespace ? 'Namespaced' : 'Cluster';
      const crd = crdFor(object, { scope, names: { plural } });
      crd.metadata.annotations = { 'api-approved.kubernetes.io': 'unapproved, for a test' };
      return admin.create(crd);
    },
  );

  const owners = INCIDENTS.flatMap(({ owner }) => owner ?? []);
  await each(owners, (owner) => admin.create(crdFor(owner)));
  const namespaces = [...INSTALLS, ...INCIDENTS.map(({ object }) => object.metadata)];
  const names = new Set(namespaces.flatMap(({ namespace }) => namespace ?? []));
  await each([...names], (name) => admin.request('POST', '/api/v1/namespaces', namespaceNamed(name)));

  const status = { conditions: [{ type: 'Ready', status: 'True' }] };
  await admin.create({ apiVersion: 'v1', kind: 'Node', metadata: { name: NODE }, status });
  const apiGroups = ['apiextensions.k8s.io', ...INCIDENTS.map(({ group }) => group)];
  const rules = [{ apiGroups, resources: ['*'], verbs: ['get', 'list'] }];
  const metadata = { name: 'reader' };
  await admin.create({ apiVersion: RBAC, kind: 'ClusterRole', metadata, rules });
  const [roleRef, subjects] = [{ kind: 'ClusterRole', name: 'reader' }, [{ kind: 'User', name: 'reader' }]];
  await admin.create({ apiVersion: RBAC, kind: 'ClusterRoleBinding', metadata, roleRef, subjects });

  const cluster = { admin, create: creator(admin, []), incident: {} };
  await each(BACKGROUND, (one) => install(cluster, one));
  await lease(cluster, 'kube-system', 'kube-controller-manager', 'master-1', 'kube-controller-manager', 0);
}

/** Its function creates an object, and writes its status as kube-controller-manager would. */
function creator(admin, made) {
  return async ({ status, ...object }, manager = 'helm') => {
    const collection = await admin.pathOf({ ...object, metadata: { namespace: object.metadata.namespace } });
    const reply = await admin.request('POST', `${collection}?fieldManager=${manager}`, object);
    if (reply.status !== 201) throw new Error(reply.body.message);
    made.push(reply.body);
    if (status) await admin.patch(object, { status }, '/status?fieldManager=kube-controller-manager');
    return reply.body;
  };
}

/** Stages the incident until the test ends. Resolves to the arguments of `why`. */
export async function stage(admin, { kubeconfigPath }, incident) {
  began = Date.now();
  const made = [];
  afterTest(async () => {
    await each(made, (object) => discard(admin, object));
    if (incident.why === 'crd') await endDeletionOfCrd(admin, incident);
  });
  const backdate = (object) => deletedAt(object, ago(incident.deleted), admin, kubeconfigPath);

  const cluster = { admin, create: creator(admin, made), incident, backdate };
  await Promise.all([stageObject(cluster), each(incident.installs, (one) => install(cluster, one))]);
  const target = await stageTarget(cluster);
  await backdate(incident.object);
  if (incident.webhook) await stageWebhook(cluster);
  if (incident.apiService) await stageApiService(cluster);
  if (incident.conversion) await stageConversion(cluster);
  return target;
}

async function discard(admin, object) {
  const path = await admin.pathOf(object);
  await admin.request('DELETE', path, { gracePeriodSeconds: 0, propagationPolicy: 'Background' });
  if (object.metadata.finalizers) await admin.request('PATCH', path, NO_KEYS, MERGE);
}

/** Left to the server, the kind would vanish seconds later, while the next incident's command lists it. */
async function endDeletionOfCrd(admin, incident) {
  await admin.request('PATCH', await admin.pathOf(crdOf(incident)), NO_KEYS, MERGE);
  await until(async () => {
    const { resources = [] } = (await admin.request('GET', `/apis/${incident.object.apiVersion}`)).body;
    return !resources.some(({ name }) => name === incident.plural);
  });
}

async function stageObject({ admin, create, incident }) {
  const { object, fields, annotations, keys, manager, condition, event } = incident;
  const { by = manager, ago: statusAgo = LONG_AGO, ...status } = incident.status ?? {};
  const ownerReferences = incident.owner && [{ ...incident.owner, uid: randomUUID(), controller: true }];
  const metadata = { ...object.metadata, annotations, ownerReferences, labels: { app: 'shop' } };
  const spec = object.kind === 'Pod' ? { nodeName: NODE, containers: [{ name: 'main', image: 'shop' }] } : {};
  // The GitOps tool applied it, unless a person wrote its key.
  const author = manager?.startsWith('kubectl') ? manager : 'argocd-controller';
  const created =
    (await admin.get(object)) ?? (await create({ ...object, metadata, spec, ...fields }, author));
  created.metadata.finalizers = keys;
  await admin.patch(object, { metadata: { finalizers: keys } }, `?fieldManager=${manager ?? NOBODY}`);
  if (condition) {
    const since = Math.max(statusAgo, incident.deleted - 1);
    status.conditions = [{ ...condition, lastTransitionTime: ago(since) }];
  }
  if (Object.keys(status).length > 0) await admin.patch(object, { status }, `/status?fieldManager=${by}`);
  await setWriteTimes(admin, object, (entry) => {
    if (entry.subresource) return statusAgo;
    return entry.manager === manager ? (incident.wrote ?? LONG_AGO) : LONG_AGO;
  });
  const { namespace, name, uid } = created.metadata;
  await each(incident.others, ({ owned, ...other }) => {
    const ownerReferences = owned && [{ apiVersion: object.apiVersion, kind: object.kind, name, uid }];
    return create({ ...other, waits: undefined, metadata: { ...other.metadata, ownerReferences } });
  });
  await admin.delete(object, { gracePeriodSeconds: 0 });
  if (!event) return;
  const { from, ago: minutes, ...words } = event;
  const sent = await create(
    {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { namespace, name: `${name}.17a4c1` },
      involvedObject: { apiVersion: object.apiVersion, kind: object.kind, namespace, name, uid },
      type: 'Warning',
      source: { component: from },
      reportingComponent: from,
      firstTimestamp: ago(incident.deleted - 1),
      lastTimestamp: ago(minutes),
      count: 21,
      ...words,
    },
    manager,
  );
  await setWriteTimes(admin, sent, () => minutes);
}

/** The server ignores a write that changes only these times, so this one also takes a label away. */
async function setWriteTimes(admin, object, minutesFor) {
  const { metadata } = await admin.patch(
    object,
    { metadata: { labels: { x: 'x' } } },
    `?fieldManager=${NOBODY}`,
  );
  const managedFields = metadata.managedFields
    .filter(({ manager }) => manager !== NOBODY)
    .map((entry) => ({ ...entry, time: ago(minutesFor(entry)) }));
  const stored = await admin.patch(object, { metadata: { managedFields, labels: { x: null } } });
  const times = (entries) => entries.map(({ time }) => time).sort();
  expect(times(stored.metadata.managedFields)).toEqual(times(managedFields));
}

async function stageTarget({ admin, incident, backdate }) {
  const { object, why, keys, apiService, plural, group } = incident;
  const { namespace, name } = object.metadata;
  if (why === 'crd') {
    await admin.delete(crdOf(incident));
    return [`crd/${plural}.${group}`];
  }
  if (!why && object.kind !== 'Namespace')
    return [`${plural}${group && `.${group}`}/${name}`, ...(namespace ? ['-n', namespace] : [])];

  const doomed = namespaceNamed(namespace ?? name);
  if (why) await admin.delete(doomed);
  const found = [
    why && ['ContentRemaining', `Some resources are remaining: ${plural}.${group} has 1 resource instances`],
    why && ['FinalizersRemaining', `Some content in the namespace has finalizers remaining: ${keys[0]}`],
    apiService && ['DeletionDiscoveryFailure', 'Discovery failed for some groups, 1 failing'],
  ].filter(Boolean);
  const conditions = found.map(([type, message]) => ({
    type: `Namespace${type}`,
    status: 'True',
    message,
    lastTransitionTime: ago(incident.deleted),
  }));
  await admin.patch(doomed, { status: { conditions } }, '/status?fieldManager=kube-controller-manager');
  if (found.length === 0) {
    const emptied = { ...(await admin.get(doomed)), spec: { finalizers: [] } };
    await admin.request('PUT', `${await admin.pathOf(doomed)}/finalize`, emptied);
  }
  await setWriteTimes(admin, doomed, ({ subresource }) => (subresource ? incident.deleted : LONG_AGO));
  if (why) await backdate(doomed);
  return [`namespace/${doomed.metadata.name}`];
}

async function install(cluster, { product, namespace, workloads = {}, rights = {} }) {
  const { states = {}, without = [] } = cluster.incident;
  const all = Object.entries(workloads).map(([name, one]) => ({
    name,
    account: name,
    state: states[name],
    ...one,
  }));
  const accounts = new Set(all.flatMap(({ state, account }) => (state === 'deleted' ? [] : account)));
  await Promise.all([
    each([...accounts], (name) =>
      cluster.create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } }),
    ),
    each(all, (one) => workload(cluster, namespace, one)),
    each(without.includes(product) ? [] : Object.entries(rights), (right) =>
      grant(cluster, namespace, ...right),
    ),
  ]);
}

async function grant({ create }, home, holder, right) {
  const [who, namespace] = holder.split(' in ');
  const [name, kind = 'ServiceAccount'] = who.split('=').reverse();
  const subjects = [{ kind, name, namespace: kind === 'ServiceAccount' ? home : undefined }];
  const metadata = { namespace, name };
  const scope = namespace ? 'Role' : 'ClusterRole';
  const [verbs, ...types] = right.split(' ');
  const rules = types.map((type) => {
    const [, plural, group = '', subresource = ''] = /^([^./]+)(?:\.([^/]+))?(\/.+)?$/.exec(type);
    return {
      apiGroups: [group],
      resources: [plural + subresource],
      verbs: ['get', 'list', ...verbs.split(',')],
    };
  });
  if (types.length > 0) await create({ apiVersion: RBAC, kind: scope, metadata, rules });
  const roleRef = { kind: scope, name: types.length > 0 ? name : right };
  await create({ apiVersion: RBAC, kind: `${scope}Binding`, metadata, roleRef, subjects });
}

export const podNameOf = (kind, name) =>
  name + { Deployment: '-6d8f7c5b94-x2kqp', StatefulSet: '-0', DaemonSet: '-x2kqp' }[kind];

async function workload(cluster, namespace, { name, kind = 'Deployment', account, image, state, ...rest }) {
  const podName = podNameOf(kind, name);
  if (rest.lease) {
    const [leaseName, home = namespace] = rest.lease.split('/').reverse();
    const holder = podName + (rest.holder ?? `_${randomUUID()}`);
    await lease(cluster, home, leaseName, holder, rest.manager, state ? cluster.incident.deleted + 5 : 0);
  }
  if (state === 'deleted') return;

  const labels = { 'app.kubernetes.io/name': name };
  const container = { name: rest.container ?? 'manager', image: `${image}:v1` };
  const podSpec = { serviceAccountName: account, containers: [container] };
  const [replicas, ready] = [state === 'zero' ? 0 : 1, state ? 0 : 1];
  const spec = {
    replicas,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: podSpec },
  };
  const status =
    kind === 'DaemonSet'
      ? { desiredNumberScheduled: 1, currentNumberScheduled: 1, numberReady: ready, numberAvailable: ready }
      : { replicas, readyReplicas: ready, availableReplicas: ready };
  const apps = (kind, metadata, fields = { spec, status }) =>
    cluster.create({ apiVersion: 'apps/v1', kind, metadata, ...fields });
  const under = ({ apiVersion, kind, metadata: { name, uid } }, childName) => ({
    namespace,
    name: childName,
    labels,
    ownerReferences: [{ apiVersion, kind, name, uid, controller: true }],
  });
  let owner = await apps(kind, { namespace, name, labels });
  if (kind === 'Deployment') owner = await apps('ReplicaSet', under(owner, `${name}-6d8f7c5b94`));
  if (state === 'zero') return;
  await cluster.create({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: under(owner, podName),
    spec: { ...podSpec, nodeName: state === 'pending' ? undefined : NODE },
    status: podStatus(state, container),
  });
}

function podStatus(state, container) {
  if (state === 'pending') {
    const message = "0/4 nodes are available: 4 node(s) had a taint that the pod didn't tolerate.";
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
    return { phase: 'Pending', conditions };
  }
  const health =
    state === 'crash'
      ? { ready: false, restartCount: 27, state: { waiting: { reason: 'CrashLoopBackOff' } } }
      : { ready: true, restartCount: 0, state: { running: { startedAt: ago(LONG_AGO) } } };
  return {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: health.ready ? 'True' : 'False' }],
    containerStatuses: [{ ...container, imageID: '', ...health }],
  };
}

// Nothing renews it here, so one that is held lasts longer than all the tests.
async function lease({ admin, create }, namespace, name, holderIdentity, manager, minutes) {
  const spec = {
    holderIdentity,
    renewTime: ago(minutes).replace('Z', '.000000Z'),
    leaseDurationSeconds: minutes > 0 ? 15 : 3600,
  };
  const metadata = { namespace, name };
  const made = await create({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec }, manager);
  if (minutes > 0) await setWriteTimes(admin, made, () => minutes);
}

let certificate;

/** It is either a loopback server that denies everything, or behind a Service that does not exist. */
async function stageWebhook({ admin, create, incident: { webhook, object, group, plural } }) {
  const { name, configuration = name, service, denies } = webhook;
  await create({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'ValidatingWebhookConfiguration',
    metadata: { name: configuration },
    webhooks: [
      {
        name,
        clientConfig: service ? { service: serviceOf(service) } : await denier(denies),
        rules: [{ apiGroups: [group], apiVersions: ['*'], resources: [plural], operations: ['UPDATE'] }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': object.metadata.namespace } },
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  const probe = () => admin.patch(object, { metadata: { finalizers: [] } }, '?dryRun=All');
  await until(async () => (await probe().catch((err) => err)).message?.includes(name));
}

async function denier(message) {
  certificate ??= certificateFor('/CN=webhook', 'IP:127.0.0.1');
  const server = https.createServer(certificate, async (incoming, outgoing) => {
    const { apiVersion, kind, request } = await json(incoming);
    const response = { uid: request.uid, allowed: false, status: { message } };
    outgoing
      .setHeader('content-type', 'application/json')
      .end(JSON.stringify({ apiVersion, kind, response }));
  });
  return { url: `https://127.0.0.1:${(await listen(server)).port}`, caBundle: base64(certificate.cert) };
}

async function stageApiService({ admin, create, incident: { apiService } }) {
  const [, version, group] = /^(\w+)\.(.+)/.exec(apiService.name);
  const made = await create({
    apiVersion: 'apiregistration.k8s.io/v1',
    kind: 'APIService',
    metadata: { name: apiService.name },
    spec: {
      group,
      version,
      groupPriorityMinimum: 100,
      versionPriority: 100,
      service: serviceOf(apiService.service),
    },
  });
  await until(async () => (await admin.get(made)).status.conditions?.[0].reason === 'ServiceNotFound');
}

async function stageConversion({ admin, incident }) {
  const crd = await admin.get(crdOf(incident));
  const { version, service } = incident.conversion;
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { service: serviceOf(service) } };
  const versions = [...crd.spec.versions, { ...crd.spec.versions[0], name: version, storage: false }];
  await admin.patch(crd, { spec: { versions, conversion: { strategy: 'Webhook', webhook } } });
  afterTest(() =>
    admin.patch(crd, {
      spec: { versions: crd.spec.versions, conversion: { strategy: 'None', webhook: null } },
    }),
  );
  const converted = await admin.pathOf({ ...incident.object, apiVersion: `${incident.group}/${version}` });
  await until(async () => (await admin.request('GET', converted)).body.message?.includes('conversion'));
}
