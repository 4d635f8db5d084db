import type { Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import { cloudId, type Database, type Provision } from '../database';
import { BACKUP_KEY } from './backup';

export const STORAGE_KEY = 'storage.example.com/volume';

/** Gives each Database a volume, which stays until the backup team has finished with it. */
export function setUpStorage(finalizers: Registerer<Database>, cloud: Cloud): Provision {
  finalizers.register(STORAGE_KEY, (database) => cloud.remove('volumes', cloudId(database)), {
    after: [BACKUP_KEY],
  });
  return (database) => cloud.put('volumes', cloudId(database), { sizeGb: database.spec.sizeGb });
}
