// Finds what no finalizer could prevent: a volume whose Database went without its cleanup.
import { findOrphans, type KubeClient } from 'kube-finalizers';
import type { Cloud } from './cloud';
import { DATABASE } from './database';

/** Resolves to one line for each finding. It deletes nothing: a person decides what becomes of data. */
export async function auditVolumes(client: KubeClient, cloud: Cloud, signal: AbortSignal): Promise<string[]> {
  const { orphans, unclaimed, errors } = await findOrphans({
    client,
    owner: DATABASE,
    // This cloud serves one cluster. In a shared account, tag each volume with its cluster and filter by that.
    resources: await cloud.list('volumes'),
    // A retained volume has no uid tag.
    ownerOf: ({ tags }) => (tags?.uid ? { ...tags, uid: tags.uid } : undefined),
    signal,
  });
  const describe = ({ id, tags }: (typeof orphans)[number]) =>
    `volume ${id} of Database ${tags?.namespace}/${tags?.name}`;
  return [
    ...orphans.map((volume) => `The ${describe(volume)} has leaked: the Database is gone.`),
    ...unclaimed.map((volume) => `The ${describe(volume)} is unclaimed: another Database has that name now.`),
    ...errors.map(({ message }) => message),
  ];
}
