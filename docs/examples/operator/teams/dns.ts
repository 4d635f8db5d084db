import type { Handler, Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import type { Credentials } from '../credentials';
import { cloudId, type Database, hostOf, isRetained } from '../database';

export const DNS_KEY = 'dns.example.com/record';

/** Gives each Database a host name. Its cleanup waits for no other team. */
export function setUpDns(finalizers: Registerer<Database>, credentials: Credentials) {
  const removeRecord: Handler<Database> = async (database, { signal }) => {
    if (isRetained(database)) return;
    const cloud = await credentials.forCleanup(database, signal);
    await cloud?.remove('records', cloudId(database));
  };
  finalizers.register(DNS_KEY, removeRecord, { catchUp: true });
  return (database: Database, cloud: Cloud) =>
    cloud.put('records', cloudId(database), { host: hostOf(database) });
}
