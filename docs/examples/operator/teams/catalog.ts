import { createDependents, type KubeClient, type Registerer } from 'kube-finalizers';
import { DATABASE, type Database, hostOf, isRetained } from '../database';
import type { Kube } from '../kube';

export const CATALOG_KEY = 'catalog.example.com/entry';
export const CATALOG = 'database-catalog';
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' } as const;

/** Lists each Database in a shared namespace, where an owner reference cannot reach. */
export function setUpCatalog(finalizers: Registerer<Database>, client: KubeClient, kube: Kube) {
  const dependents = createDependents({
    client,
    owner: DATABASE,
    kinds: [CONFIG_MAP],
    namespaces: [CATALOG],
    retain: isRetained,
  });
  finalizers.register(CATALOG_KEY, dependents);
  return {
    publish(database: Database, id: string, signal: AbortSignal) {
      const entry = {
        ...CONFIG_MAP,
        metadata: { namespace: CATALOG, name: id },
        data: { host: hostOf(database) },
      };
      // Marked in every reconcile, which is how a restored Database claims its entry.
      return kube.apply(dependents.mark(database, entry), signal);
    },
    sweep: (signal: AbortSignal) => dependents.sweep({ signal }),
  };
}
