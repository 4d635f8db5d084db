import type { FinalizeResult, Finalizers } from 'kube-finalizers';
import type { Cloud } from './cloud';
import type { Database } from './database';
import { setUpBackup } from './teams/backup';
import { setUpDns } from './teams/dns';
import { setUpStorage } from './teams/storage';

/** Has each team register its key, in any order, and returns the reconcile. */
export function createOperator(
  finalizers: Finalizers<Database>,
  cloud: Cloud,
): (database: Database) => Promise<FinalizeResult<Database>> {
  const provisionVolume = setUpStorage(finalizers, cloud);
  const provisionRecord = setUpDns(finalizers, cloud);
  setUpBackup(finalizers, cloud);

  return async function reconcile(database) {
    const result = await finalizers.finalize(database);
    if (!result.proceed) return result;
    await provisionVolume(result.object);
    await provisionRecord(result.object);
    return result;
  };
}
