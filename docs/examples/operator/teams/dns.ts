import type { Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import { cloudId, type Database, type Provision } from '../database';

export const DNS_KEY = 'dns.example.com/record';

/** Gives each Database a host name. Its cleanup waits for no other team, and holds up none. */
export function setUpDns(finalizers: Registerer<Database>, cloud: Cloud): Provision {
  finalizers.register(DNS_KEY, (database) => cloud.remove('records', cloudId(database)));
  return (database) => {
    const { name, namespace } = database.metadata;
    return cloud.put('records', cloudId(database), { host: `${name}.${namespace}.db.example.com` });
  };
}
