import type { Handler, Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import type { Credentials } from '../credentials';
import { type Database, hostOf, isRetained } from '../database';
import { ownIds, tagsFor } from '../ownership';

export const DNS_KEY = 'dns.example.com/record';

/** Gives each Database a host name. Its cleanup waits for no other team. */
export function setUpDns(finalizers: Registerer<Database>, credentials: Credentials) {
  const removeRecord: Handler<Database> = async (database, { signal }) => {
    if (isRetained(database)) return;
    const cloud = await credentials.forCleanup(database, signal);
    if (!cloud) return;
    for (const id of await ownIds(cloud, 'records', database)) await cloud.remove('records', id);
  };
  finalizers.register(DNS_KEY, removeRecord);
  return (database: Database, cloud: Cloud, id: string) =>
    cloud.put('records', id, { host: hostOf(database) }, tagsFor(database));
}
