import { createFinalizers, createHolds } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { readHolders } from '../../../lib/reporting/holds';
import { gate } from '../../support/until';

export const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };
export const CACHE = { apiVersion: 'db.example.com/v1', kind: 'Cache' };
export const SECRET = { apiVersion: 'v1', kind: 'Secret' };
export const NAMESPACE = { apiVersion: 'v1', kind: 'Namespace' };
export const KEY = 'db.example.com/in-use';
export const HOLDERS = `holders.${KEY}`;
export const NEEDS = `needs.${KEY}`;
export const OWNER_KEY = 'db.example.com/credentials';

/** Each test gets a new cluster, with two Secrets and an owner in the namespace `shop`. */
export let cluster, holds, a, b, db;

/** Replaces `holds`, as a restart does. */
export const restart = (options = {}) => (holds = start(options));

/** Another replica, or the same one after a restart. */
export const start = (options = {}) =>
  createHolds({ client: cluster.client, owner: DATABASE, kinds: [SECRET], key: KEY, ...options });
export const secret = (name, metadata = {}) =>
  cluster.create({ ...SECRET, metadata: { namespace: 'shop', name, ...metadata } });
export const owner = (name, metadata = {}, kind = DATABASE) =>
  cluster.create({ ...kind, metadata: { namespace: 'shop', name, finalizers: [OWNER_KEY], ...metadata } });
export const need = ({ apiVersion, kind, metadata: { namespace, name } }) => ({
  apiVersion,
  kind,
  namespace,
  name,
});
export const keysOf = (object) => cluster.get(object)?.metadata.finalizers ?? [];
export const isHeld = (object) => keysOf(object).includes(KEY);
export const holdersOf = (object) => readHolders(cluster.get(object), object.kind, KEY).holders ?? [];
export const writes = () => cluster.requests.filter(({ verb }) => verb === 'patch');
export const moved = (object) =>
  cluster.update({ ...cluster.get(object), spec: { n: (cluster.get(object).spec?.n ?? 0) + 1 } });
export const codesOf = ({ errors }) => errors.map(({ code }) => code);
export const fault = (code, text = '') => ({ code, message: expect.stringContaining(text) });

export function edit(object, metadata) {
  const now = cluster.get(object);
  return cluster.update({ ...now, metadata: { ...now.metadata, ...metadata } });
}

export function force(object) {
  cluster.delete(object);
  if (cluster.get(object)) edit(object, { finalizers: [] });
}

export async function finish(object, using = holds) {
  cluster.delete(object);
  const finalizers = createFinalizers({ client: cluster.client, onError() {} });
  finalizers.register(OWNER_KEY, using);
  return finalizers.finalize(cluster.get(object));
}

/** Stops the next matching request before it is served. */
export function stall(match) {
  const [reached, go] = [gate(), gate()];
  cluster.inject({ ...match, times: 1, before: () => (reached.open(), go) });
  return { reached, resume: go.open };
}

afterEach(() => jest.restoreAllMocks());
beforeEach(() => {
  jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  cluster = fakeCluster();
  holds = start();
  [a, b, db] = [secret('a'), secret('b'), owner('orders')];
});
