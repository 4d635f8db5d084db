// Every version that was stored, read from the control plane's etcd. A watch on the API server would not do:
// after a restart it cannot replay the writes that it had yet to deliver.
import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { GROUP } from '../support/admin';
import { etcdOf } from '../support/etcd';
import { CHILD_NAMESPACE, NAMESPACE } from './keys';
import { clock } from './wait';

const PREFIX = `/registry/${GROUP}/widgets`;
const UID = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g;
const encode = (text) => Buffer.from(text).toString('base64');
const decode = (text) => Buffer.from(text, 'base64').toString();

/**
 * A life is one uid: { uid, name, isNamesake, versions: [{ revision, at, object }], goneAt?, goneTime? }. The
 * workload adds `deleteSentAt`, `nameReusedAt` and `force` to it, and the rival `rivalEmptiedAt` and
 * `rivalDeletedIt`. `at`, `goneTime` and `nameReusedAt` are times, and each other `At` is an etcd revision. Of
 * Secrets and children only { createdAt, goneAt?, deletions, versions: [{ revision, uids }] } is kept, by name, where
 * `uids` are all that the version mentions.
 */
export async function watchHistory(plane, fail) {
  const etcd = etcdOf(plane.kubeconfigPath);
  const agent = new http.Agent({ keepAlive: true });
  const lives = [];
  const [byName, byUid, secrets, children] = [new Map(), new Map(), new Map(), new Map()];

  async function post(route, body) {
    const request = http.request(`${etcd}/v3/${route}`, { method: 'POST', agent });
    const [reply] = await once(request.on('error', fail).end(JSON.stringify(body)), 'response');
    if (reply.statusCode !== 200) throw new Error(`etcd answered ${route} with ${reply.statusCode}.`);
    return reply;
  }

  const recordIn =
    (objects) =>
    (name, revision, { type, kv }) => {
      const deletions = objects.get(name)?.deletions ?? [];
      if (type === 'DELETE') return void deletions.push((objects.get(name).goneAt = revision));
      if (kv.version === '1') objects.set(name, { createdAt: revision, deletions, versions: [] });
      // The value is protobuf, in which text stands as it is.
      objects.get(name).versions.push({ revision, uids: decode(kv.value).match(UID) ?? [] });
    };

  function recordWidget(name, revision, { type, kv }) {
    if (type === 'DELETE')
      return void Object.assign(byName.get(name), { goneAt: revision, goneTime: clock() });
    const object = JSON.parse(decode(kv.value));
    delete object.metadata.managedFields;
    if (kv.version === '1') {
      lives.push({ uid: object.metadata.uid, name, versions: [], isNamesake: byName.has(name) });
      byName.set(name, lives.at(-1));
      byUid.set(object.metadata.uid, lives.at(-1));
    }
    // etcd counts each key's writes, which shows that none was missed.
    if (byName.get(name).versions.push({ revision, at: clock(), object }) !== Number(kv.version))
      throw new Error(`The history of ${name} has a gap before revision ${revision}.`);
  }

  async function follow(prefix, record) {
    const range = { key: encode(`${prefix}/`), range_end: encode(`${prefix}0`), start_revision: 1 };
    // A later error must not hide the one that ended the loop.
    const lines = createInterface(await post('watch', { create_request: range })).on('error', fail);
    for await (const line of lines) {
      for (const event of JSON.parse(line).result.events ?? [])
        record(path.posix.basename(decode(event.kv.key)), Number(event.kv.mod_revision), event);
    }
    throw new Error('The watch on etcd ended.');
  }

  let [asking, next] = [Promise.resolve(), undefined];
  /** etcd's revision: the clock that orders calls to the cloud among the stored writes. Callers share a read. */
  function now() {
    return (next ??= asking =
      asking.then(async () => {
        next = undefined;
        return Number((await json(await post('kv/range', { key: encode(PREFIX) }))).header.revision);
      }));
  }

  follow(PREFIX, recordWidget).catch(fail);
  follow(`/registry/secrets/${NAMESPACE}`, recordIn(secrets)).catch(fail);
  follow(`/registry/configmaps/${CHILD_NAMESPACE}`, recordIn(children)).catch(fail);

  return {
    lives,
    secrets,
    children,
    latestNamed: (name) => byName.get(name),
    withUid: (uid) => byUid.get(uid),
    now,
    close: () => agent.destroy(),
  };
}
