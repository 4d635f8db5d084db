// Which cloud resources are a Database's own. Its id annotation survives a restore, but it is also copied with
// a manifest, and its editor can write any id. So the resource's tags decide.
import type { Cloud, Service, Tags } from './cloud';
import { cloudId, type Database, uidOf } from './database';

/** The namespace and the name show whose a resource is. The uid is for the audit. */
export function tagsFor(database: Database): Tags {
  const { namespace, name } = database.metadata;
  return { namespace, name, uid: uidOf(database) };
}

/**
 * The ids that this Database may use and delete, the best one first. Its own uid may also name a resource that
 * has no tags, or one that is still to be made.
 */
export async function ownIds(cloud: Cloud, service: Service, database: Database): Promise<string[]> {
  const { namespace, name, uid } = tagsFor(database);
  const own: string[] = [];
  for (const id of new Set([cloudId(database), uidOf(database)])) {
    const tags = await cloud.tagsOf(service, id);
    if (tags ? tags.namespace === namespace && tags.name === name : id === uid) own.push(id);
  }
  return own;
}
