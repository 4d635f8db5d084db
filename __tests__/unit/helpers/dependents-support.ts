import { createDependents } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { apiOf } from '../../../lib/cluster/client';

export const BUCKET = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' };
export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
export const KEY = 'storage.example.com/dependents';
export const context = { signal: new AbortController().signal };
export const fault = (code, text = '') =>
  expect.objectContaining({ code, message: expect.stringContaining(text) });
export const changed = (object, metadata) => ({ ...object, metadata: { ...object.metadata, ...metadata } });

export function setUp(options = {}) {
  const cluster = fakeCluster();
  const dependents = createDependents({
    client: cluster.client,
    owner: BUCKET,
    kinds: [SECRET, CONFIG_MAP],
    ...options,
  });
  const bucket = (name = 'photos', metadata = {}) =>
    cluster.create({ ...BUCKET, metadata: { namespace: 'shop', name, ...metadata } });
  const child = (owner, name, kind = SECRET, metadata = {}) =>
    cluster.create(dependents.mark(owner, { ...kind, metadata: { namespace: 'apps', name, ...metadata } }));
  const litter = (owner, count) =>
    Array.from({ length: count }, (_, index) => child(owner, `child-${index}`));
  const sent = (verb) => cluster.requests.filter((request) => request.verb === verb);
  /** Changes the object before every delete. */
  const keepChanging = (object) =>
    cluster.inject({
      verb: 'delete',
      before: () => cluster.update({ ...cluster.get(object), data: { at: String(cluster.requests.length) } }),
    });
  return { cluster, dependents, bucket, child, litter, sent, keepChanging };
}

/**
 * Gives the fake an API server's cache. A snapshot is taken at each request and by the function that is returned;
 * `pick(snapshots, request)` chooses the one that answers a list from the cache.
 */
export function addCache(cluster, pick) {
  const { transport } = apiOf(cluster.client);
  const send = transport.send.bind(transport);
  const snapshots = [];
  function snapshot() {
    // Any write tells the cluster's resourceVersion.
    const { metadata } = cluster.create({
      apiVersion: 'v1',
      kind: 'Probe',
      metadata: { name: `p${snapshots.length}` },
    });
    snapshots.push({
      version: metadata.resourceVersion,
      objects: [SECRET, CONFIG_MAP].flatMap(cluster.list),
    });
  }
  transport.send = async (request) => {
    snapshot();
    const { kind, namespace, query } = request;
    if (query?.resourceVersion !== '0') return send(request);
    const { version, objects } = pick(snapshots, request);
    const reply = await send(request);
    const items = objects.filter(
      ({ kind: own, metadata }) =>
        own === kind.kind &&
        (namespace ?? metadata.namespace) === metadata.namespace &&
        query.labelSelector.includes(metadata.labels?.['kube-finalizers/owner-uid']),
    );
    return reply.status === 200
      ? { ...reply, body: { metadata: { resourceVersion: version }, items } }
      : reply;
  };
  return snapshot;
}
