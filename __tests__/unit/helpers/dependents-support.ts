import { createDependents } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';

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
