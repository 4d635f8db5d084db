// A cluster administrator for tests. It shares no code with the package, so that it can judge it.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import { setTimeout as delay } from 'node:timers/promises';
import { until } from './until';

export const GROUP = 'test.example.com';
/** Namespaced, with a status subresource. Any fields are kept. */
export const WIDGET = { apiVersion: `${GROUP}/v1`, kind: 'Widget' };
/** Cluster-scoped, with no status subresource. Any fields are kept. */
export const GADGET = { apiVersion: `${GROUP}/v1`, kind: 'Gadget' };

export const unique = (prefix = 'x') => `${prefix}-${randomBytes(5).toString('hex')}`;

export function crdFor(
  { apiVersion, kind },
  { scope = 'Namespaced', status = true, names = {}, schema = {} } = {},
) {
  const [group, version] = apiVersion.split('/');
  const allNames = { kind, plural: `${kind.toLowerCase()}s`, ...names };
  const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true, ...schema };
  const subresources = status ? { status: {} } : {};
  const versions = [
    { name: version, served: true, storage: true, subresources, schema: { openAPIV3Schema } },
  ];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${allNames.plural}.${group}` },
    spec: { group, scope, names: allNames, versions },
  };
}

export function adminFor(kubeconfigPath) {
  const config = JSON.parse(readFileSync(kubeconfigPath, 'utf8'));
  const { server, 'certificate-authority-data': caData } = config.clusters[0].cluster;
  const { token } = config.users[0].user;
  const ca = Buffer.from(caData, 'base64');
  // The timeout closes an idle connection before the server does, which could cut a write.
  const agent = new https.Agent({ ca, keepAlive: true, timeout: 30_000 });
  const kinds = new Map();

  /** Any status resolves. The body is parsed JSON, or else the text. */
  async function request(method, path, body?, headers = {}) {
    for (let tries = 1; ; tries++) {
      try {
        return await requestOnce(method, path, body, headers);
      } catch (err) {
        // The server may cut a connection, as has been seen while a CRD changes. A read is safe to repeat.
        if (method !== 'GET' || err.code !== 'ECONNRESET' || tries === 5) throw err;
        await delay(50 * tries);
      }
    }
  }

  function requestOnce(method, path, body, headers) {
    const text = body === undefined ? undefined : JSON.stringify(body);
    const all = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...headers };
    if (text) all['content-length'] = Buffer.byteLength(text);
    return new Promise((resolve, reject) => {
      const outgoing = https.request(server + path, { method, agent, headers: all }, (incoming) => {
        const chunks = [];
        incoming.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
        incoming.on('end', () => {
          const reply = Buffer.concat(chunks).toString();
          const isJson = incoming.headers['content-type']?.includes('json');
          resolve({ status: incoming.statusCode, body: isJson ? JSON.parse(reply) : reply });
        });
      });
      outgoing.on('error', reject).end(text);
    });
  }

  async function must(method, path, body?, headers?) {
    const reply = await until(async () => {
      const answer = await request(method, path, body, headers);
      // While it swaps an edited CRD's storage, the server turns that kind's requests away unprocessed.
      const isSwapping = answer.status === 503 && answer.body.message === 'apiserver is shutting down';
      return isSwapping ? undefined : answer;
    });
    if (reply.status < 300) return reply.body;
    const message = `${method} ${path}: ${reply.status} ${reply.body.message ?? reply.body}`;
    throw Object.assign(new Error(message), { status: reply.status });
  }

  /** The URL path of an object, or of its collection if it has no name. */
  async function pathOf({ apiVersion, kind, metadata = {} }) {
    const base = `${apiVersion.includes('/') ? '/apis' : '/api'}/${apiVersion}`;
    const id = `${base} ${kind}`;
    if (!kinds.has(id)) {
      const find = async () =>
        (await request('GET', base)).body.resources?.find((r) => r.kind === kind && !r.name.includes('/'));
      kinds.set(id, await until(find));
    }
    const { name: plural, namespaced } = kinds.get(id);
    const scope = namespaced && metadata.namespace ? `/namespaces/${metadata.namespace}` : '';
    return `${base}${scope}/${plural}${metadata.name ? `/${encodeURIComponent(metadata.name)}` : ''}`;
  }

  const collectionOf = (resource, namespace) => pathOf({ ...resource, metadata: { namespace } });

  const admin = {
    server,
    ca,
    token,
    request,
    pathOf,
    create: async (object) => must('POST', await collectionOf(object, object.metadata.namespace), object),
    /** Whatever object has this name now, or undefined. */
    async get(object) {
      const reply = await request('GET', await pathOf(object));
      if (reply.status !== 200 && reply.status !== 404) throw new Error(`GET gave ${reply.status}`);
      return reply.status === 200 ? reply.body : undefined;
    },
    list: async (resource, namespace?, query = '') =>
      (await must('GET', `${await collectionOf(resource, namespace)}?${query}`)).items,
    /** A merge patch, or a JSON patch if it is a list. `subresource` is like '/status'. */
    async patch(object, patch, subresource = '') {
      const type = `application/${Array.isArray(patch) ? 'json' : 'merge'}-patch+json`;
      return must('PATCH', (await pathOf(object)) + subresource, patch, { 'content-type': type });
    },
    /** Resolves to the terminating object if finalizers hold it, and otherwise to a Status. */
    delete: async (object, options = {}) => must('DELETE', await pathOf(object), options),
    /** The object's keys now, or undefined if it is gone. */
    async keys(object) {
      const current = await admin.get(object);
      return current && (current.metadata.finalizers ?? []);
    },
    setKeys: (object, finalizers) => admin.patch(object, { metadata: { finalizers } }),
    async namespace(name = unique('ns')) {
      await admin.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      return name;
    },
    /** Removes a namespace as `/finalize` does, which strands whatever it still holds. */
    async forceNamespace(name) {
      const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name } };
      await request('DELETE', await pathOf(namespace));
      await until(async () => {
        const current = await admin.get(namespace);
        if (current)
          await request('PUT', `${await pathOf(namespace)}/finalize`, {
            ...current,
            spec: { finalizers: [] },
          });
        return !current;
      });
    },
    async installCrd(resource, options?) {
      const crd = await admin.create(crdFor(resource, options));
      await until(async () => (await request('GET', await collectionOf(resource))).status === 200);
      return crd;
    },
    /** A token for a service account. */
    async tokenFor(namespace, name) {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      return (await must('POST', path, { spec: {} })).status.token;
    },
    /** A token that has these RBAC rules in every namespace, and no others. */
    async tokenWith(rules) {
      const name = unique('user');
      const rbac = 'rbac.authorization.k8s.io';
      await admin.create({
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { name, namespace: 'default' },
      });
      // The extra rule shows when the authorizer has seen the binding.
      const probe = { nonResourceURLs: [`/${name}`], verbs: ['get'] };
      await admin.create({
        apiVersion: `${rbac}/v1`,
        kind: 'ClusterRole',
        metadata: { name },
        rules: [...rules, probe],
      });
      await admin.create({
        apiVersion: `${rbac}/v1`,
        kind: 'ClusterRoleBinding',
        metadata: { name },
        roleRef: { apiGroup: rbac, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
      });
      const granted = await admin.tokenFor('default', name);
      const as = { authorization: `Bearer ${granted}` };
      await until(async () => (await request('GET', `/${name}`, undefined, as)).status === 404);
      return granted;
    },
    /** A kubeconfig's text. `user` replaces the login; `cluster` is merged in, in kubeconfig spelling. */
    kubeconfig({ user = { token }, cluster = {} } = {}) {
      const clusters = [{ ...config.clusters[0], cluster: { ...config.clusters[0].cluster, ...cluster } }];
      return JSON.stringify({ ...config, clusters, users: [{ ...config.users[0], user }] });
    },
    close: () => agent.destroy(),
  };
  return admin;
}

export async function installTestKinds(admin) {
  await Promise.all([
    admin.installCrd(WIDGET),
    admin.installCrd(GADGET, { scope: 'Cluster', status: false }),
  ]);
}
