import type { FinalizeResult, Finalizers, KubeClient } from 'kube-finalizers';
import { auditVolumes } from './audit';
import { fileCloud } from './cloud';
import { setUpCredentials } from './credentials';
import type { Database } from './database';
import type { Kube } from './kube';
import { BACKUP_KEY, setUpBackup } from './teams/backup';
import { setUpCatalog } from './teams/catalog';
import { DNS_KEY, setUpDns } from './teams/dns';
import { setUpStorage, STORAGE_KEY } from './teams/storage';

/** The audit has no Database whose Secret it could read. A real cloud would give it a read-only account. */
const AUDIT_TOKEN = 'read-only';

export interface Operator {
  /** The reconcile. */
  (database: Database, signal: AbortSignal): Promise<FinalizeResult<Database>>;
  /** Sweeps up after Databases that went without their cleanup. Resolves to what a person should look at. */
  audit(signal: AbortSignal): Promise<string[]>;
}

/** Has each team register its key, in any order, and returns the reconcile. */
export function createOperator(
  finalizers: Finalizers<Database>,
  access: { client: KubeClient; kube: Kube; folder: string },
): Operator {
  const credentials = setUpCredentials(finalizers, access, [BACKUP_KEY, STORAGE_KEY, DNS_KEY]);
  const provisionVolume = setUpStorage(finalizers, credentials);
  const provisionRecord = setUpDns(finalizers, credentials);
  const catalog = setUpCatalog(finalizers, access.client, access.kube);
  setUpBackup(finalizers, credentials);

  async function reconcile(database: Database, signal: AbortSignal) {
    const result = await finalizers.finalize(database);
    if (!result.proceed) return result;
    const { cloud, id } = await credentials.forProvisioning(result.object, signal);
    await provisionVolume(result.object, cloud, id);
    await provisionRecord(result.object, cloud, id);
    await catalog.publish(result.object, id, signal);
    return result;
  }

  async function audit(signal: AbortSignal) {
    const sweeps = [await catalog.sweep(signal), await credentials.sweep(signal)];
    const cloud = fileCloud(access.folder, AUDIT_TOKEN, signal);
    const volumes = await auditVolumes(access.client, cloud, signal).catch((err: unknown) => [
      `The volumes could not be listed: ${String(err)}`,
    ]);
    return [...sweeps.flatMap(({ errors }) => errors.map(({ message }) => message)), ...volumes];
  }

  return Object.assign(reconcile, { audit });
}
