import type { Handler, Registerer } from 'kube-finalizers';
import type { Credentials } from '../credentials';
import { type Database, uidOf } from '../database';
import { ownIds } from '../ownership';

export const BACKUP_KEY = 'backup.example.com/final-snapshot';

/** Takes a last snapshot of a deleted Database's volume, if it asks for one. The snapshot is meant to stay. */
export function setUpBackup(finalizers: Registerer<Database>, credentials: Credentials): void {
  const takeSnapshot: Handler<Database> = async (database, { signal, setStatus }) => {
    const cloud = await credentials.forCleanup(database, signal);
    if (!cloud) return;
    const [volumeId] = await ownIds(cloud, 'volumes', database);
    const volume = volumeId && (await cloud.get('volumes', volumeId));
    // A Database can be deleted before its volume was made.
    if (!volume) return;

    // Not the volume's id: a restored Database must not take an earlier snapshot for its own.
    const id = uidOf(database);
    // Slow work goes a step a call, with its progress in the cloud, so a restart loses none of it.
    const snapshot = await cloud.get('snapshots', id);
    const copiedGb = Math.min((snapshot?.copiedGb ?? 0) + 1, volume.sizeGb);
    await cloud.put('snapshots', id, { copiedGb });
    setStatus({ finalSnapshot: id });
    if (copiedGb < volume.sizeGb) {
      return { requeueAfterMs: 1_000, message: `copied ${copiedGb} of ${volume.sizeGb} GB` };
    }
  };

  finalizers.register(BACKUP_KEY, takeSnapshot, {
    when: ({ spec }) => spec.backup === true,
    unmatched: 'drop',
    // Someone may turn `backup` on and delete the Database before this key has been added. Without
    // `catchUp`, the volume would then wait for a person to decide.
    catchUp: true,
  });
}
