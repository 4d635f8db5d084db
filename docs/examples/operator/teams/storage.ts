import type { Handler, Registerer } from 'kube-finalizers';
import type { Cloud } from '../cloud';
import type { Credentials } from '../credentials';
import { type Database, isRetained } from '../database';
import { ownIds, tagsFor } from '../ownership';
import { BACKUP_KEY } from './backup';

export const STORAGE_KEY = 'storage.example.com/volume';

/** Gives each Database a volume, which stays until the backup team has finished with it. */
export function setUpStorage(finalizers: Registerer<Database>, credentials: Credentials) {
  const removeVolume: Handler<Database> = async (database, { signal }) => {
    const cloud = await credentials.forCleanup(database, signal);
    if (!cloud) return;
    for (const id of await ownIds(cloud, 'volumes', database)) {
      if (isRetained(database)) await retain(cloud, id, database);
      else await cloud.remove('volumes', id);
    }
  };
  finalizers.register(STORAGE_KEY, removeVolume, { after: [BACKUP_KEY] });
  return (database: Database, cloud: Cloud, id: string) =>
    cloud.put('volumes', id, { sizeGb: database.spec.sizeGb }, tagsFor(database));
}

/** Without its uid tag the volume is no leak to the audit. By the other two, a restored Database still finds it. */
async function retain(cloud: Cloud, id: string, { metadata: { namespace, name } }: Database): Promise<void> {
  const volume = await cloud.get('volumes', id);
  if (volume) await cloud.put('volumes', id, volume, { namespace, name });
}
