import { createHolds, type HoldsSweepResult, type KubeClient, type Registerer } from 'kube-finalizers';
import { type Cloud, fileCloud } from './cloud';
import { DATABASE, type Database, storedId } from './database';
import type { Kube } from './kube';
import { ownIds } from './ownership';

export const CREDENTIALS_KEY = 'db.example.com/credentials';
export const HOLD_KEY = 'db.example.com/in-use';
const SECRET = { apiVersion: 'v1', kind: 'Secret' };

/** The two ways into a Database's cloud account. */
export interface Credentials {
  /**
   * First holds the Secret, so that it outlives the cleanup even if the namespace is deleted. `id` is what to
   * call the Database's resources.
   */
  forProvisioning(database: Database, signal: AbortSignal): Promise<{ cloud: Cloud; id: string }>;
  /** Undefined if the Database never got as far as the cloud. Its Secret may never have existed. */
  forCleanup(database: Database, signal: AbortSignal): Promise<Cloud | undefined>;
  /** Lets go of the Secrets whose Databases went without their cleanup. */
  sweep(signal: AbortSignal): Promise<HoldsSweepResult>;
}

/** `neededBy` lists the keys whose handlers log in. */
export function setUpCredentials(
  finalizers: Registerer<Database>,
  { client, kube, folder }: { client: KubeClient; kube: Kube; folder: string },
  neededBy: string[],
): Credentials {
  const holds = createHolds({ client, owner: DATABASE, kinds: [SECRET], key: HOLD_KEY });
  finalizers.register(CREDENTIALS_KEY, holds, { after: neededBy });

  const logIn = async (database: Database, signal: AbortSignal) =>
    fileCloud(folder, await kube.readToken(database, signal), signal);

  return {
    async forProvisioning(database, signal) {
      await holds.hold(database, [{ ...SECRET, name: database.spec.secretName }]);
      const cloud = await logIn(database, signal);
      const [id] = await ownIds(cloud, 'volumes', database);
      if (!id) throw new Error("the volume is tagged as another Database's: correct its tags");
      // Stored before anything is made, so that their absence proves that there is nothing to clean up.
      if (storedId(database) !== id || !database.status?.usesCloud)
        await kube.setUsesCloud(database, signal, id);
      return { cloud, id };
    },
    // A restore drops the status, and `kubectl replace` drops the annotation. Either is enough.
    forCleanup: async (database, signal) =>
      database.status?.usesCloud || storedId(database) ? logIn(database, signal) : undefined,
    sweep: (signal) => holds.sweep({ signal }),
  };
}
