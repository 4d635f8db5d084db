import type { Handler, Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import type { Credentials } from '../credentials';
import { cloudId, type Database, isRetained } from '../database';
import { BACKUP_KEY } from './backup';

export const STORAGE_KEY = 'storage.example.com/volume';

/** Gives each Database a volume, which stays until the backup team has finished with it. */
export function setUpStorage(finalizers: Registerer<Database>, credentials: Credentials) {
  const removeVolume: Handler<Database> = async (database, { signal }) => {
    if (isRetained(database)) return;
    const cloud = await credentials.forCleanup(database, signal);
    await cloud?.remove('volumes', cloudId(database));
  };
  // With `catchUp`, the handler runs even if a deletion overtakes the key.
  finalizers.register(STORAGE_KEY, removeVolume, { after: [BACKUP_KEY], catchUp: true });
  return (database: Database, cloud: Cloud) =>
    cloud.put('volumes', cloudId(database), { sizeGb: database.spec.sizeGb });
}
