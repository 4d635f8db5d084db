// Every version that was stored, read from the control plane's etcd. A watch on the API server would not do:
// after a restart it cannot replay the writes that it had yet to deliver.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { json } from 'node:stream/consumers';
import { GROUP } from '../support/admin';

const PREFIX = `/registry/${GROUP}/widgets`;
const encode = (text) => Buffer.from(text).toString('base64');
const decode = (text) => Buffer.from(text, 'base64').toString();

/**
 * A life is one uid: { uid, name, isNamesake, versions: [{ revision, object }], goneAt? }. The workload adds
 * `deleteSentAt` to it, and the rival `rivalEmptiedAt`. All times are etcd revisions.
 */
export async function watchHistory(plane, fail) {
  const log = readFileSync(path.join(path.dirname(plane.kubeconfigPath), 'etcd.log'), 'utf8');
  const etcd = /advertise.client.urls\W+(http:\/\/127\.0\.0\.1:\d+)/i.exec(log)?.[1];
  if (!etcd) throw new Error("The log of the control plane's etcd does not give its address.");
  const agent = new http.Agent({ keepAlive: true });
  const lives = [];
  const byName = new Map();

  async function post(route, body) {
    const request = http.request(`${etcd}/v3/${route}`, { method: 'POST', agent });
    const [reply] = await once(request.on('error', fail).end(JSON.stringify(body)), 'response');
    if (reply.statusCode !== 200) throw new Error(`etcd answered ${route} with ${reply.statusCode}.`);
    return reply;
  }

  function record({ type, kv }) {
    const name = path.posix.basename(decode(kv.key));
    const revision = Number(kv.mod_revision);
    if (type === 'DELETE') return void (byName.get(name).goneAt = revision);
    const object = JSON.parse(decode(kv.value));
    delete object.metadata.managedFields;
    if (kv.version === '1') {
      lives.push({ uid: object.metadata.uid, name, versions: [], isNamesake: byName.has(name) });
      byName.set(name, lives.at(-1));
    }
    // etcd counts each key's writes, which shows that none was missed.
    if (byName.get(name).versions.push({ revision, object }) !== Number(kv.version))
      throw new Error(`The history of ${name} has a gap before revision ${revision}.`);
  }

  async function follow(stream) {
    for await (const line of createInterface(stream)) JSON.parse(line).result.events?.forEach(record);
    throw new Error('The watch on etcd ended.');
  }

  const range = { key: encode(`${PREFIX}/`), range_end: encode(`${PREFIX}0`), start_revision: 1 };
  follow(await post('watch', { create_request: range })).catch(fail);

  return {
    lives,
    latestNamed: (name) => byName.get(name),
    /** etcd's revision: the clock that orders calls to the cloud among the stored writes. */
    now: async () => Number((await json(await post('kv/range', { key: encode(PREFIX) }))).header.revision),
    close: () => agent.destroy(),
  };
}
