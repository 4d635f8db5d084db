import type { FinalizeResult, Finalizers, KubeClient } from 'kube-finalizers';
import { setUpCredentials } from './credentials';
import type { Database } from './database';
import type { Kube } from './kube';
import { BACKUP_KEY, setUpBackup } from './teams/backup';
import { setUpCatalog } from './teams/catalog';
import { DNS_KEY, setUpDns } from './teams/dns';
import { setUpStorage, STORAGE_KEY } from './teams/storage';

/** Has each team register its key, in any order, and returns the reconcile. */
export function createOperator(
  finalizers: Finalizers<Database>,
  access: { client: KubeClient; kube: Kube; folder: string },
): (database: Database, signal: AbortSignal) => Promise<FinalizeResult<Database>> {
  const credentials = setUpCredentials(finalizers, access, [BACKUP_KEY, STORAGE_KEY, DNS_KEY]);
  const provisionVolume = setUpStorage(finalizers, credentials);
  const provisionRecord = setUpDns(finalizers, credentials);
  const publish = setUpCatalog(finalizers, access.client, access.kube);
  setUpBackup(finalizers, credentials);

  return async function reconcile(database, signal) {
    const result = await finalizers.finalize(database);
    if (!result.proceed) return result;
    const cloud = await credentials.forProvisioning(result.object, signal);
    await provisionVolume(result.object, cloud);
    await provisionRecord(result.object, cloud);
    await publish(result.object, signal);
    return result;
  };
}
