import { createHolds, type KubeClient, type Registerer } from 'kube-finalizers';
import { type Cloud, fileCloud } from './cloud';
import { DATABASE, type Database } from './database';
import type { Kube } from './kube';

export const CREDENTIALS_KEY = 'db.example.com/credentials';
export const HOLD_KEY = 'db.example.com/in-use';
const SECRET = { apiVersion: 'v1', kind: 'Secret' };

/** The two ways into a Database's cloud account. */
export interface Credentials {
  /** First holds the Secret, so that it outlives the cleanup even if the namespace is deleted. */
  forProvisioning(database: Database, signal: AbortSignal): Promise<Cloud>;
  /** Undefined if the Database never got as far as the cloud. Its Secret may never have existed. */
  forCleanup(database: Database, signal: AbortSignal): Promise<Cloud | undefined>;
}

/** `neededBy` lists the keys whose handlers log in. */
export function setUpCredentials(
  finalizers: Registerer<Database>,
  { client, kube, folder }: { client: KubeClient; kube: Kube; folder: string },
  neededBy: string[],
): Credentials {
  const holds = createHolds({ client, owner: DATABASE, kinds: [SECRET], key: HOLD_KEY, lastKey: 'update' });
  finalizers.register(CREDENTIALS_KEY, holds, { after: neededBy, catchUp: true });

  const logIn = async (database: Database, signal: AbortSignal) =>
    fileCloud(folder, await kube.readToken(database, signal), signal);

  return {
    async forProvisioning(database, signal) {
      await holds.hold(database, [{ ...SECRET, name: database.spec.secretName }]);
      const cloud = await logIn(database, signal);
      // Stored before anything is made, so that its absence proves that there is nothing to clean up.
      if (!database.status?.usesCloud) await kube.setUsesCloud(database, signal);
      return cloud;
    },
    forCleanup: async (database, signal) =>
      database.status?.usesCloud ? logIn(database, signal) : undefined,
  };
}
