export const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };

export interface Database {
  apiVersion: string;
  kind: string;
  metadata: { namespace: string; name: string; uid?: string; finalizers?: string[] };
  spec: { sizeGb: number };
  status?: { finalSnapshot?: string };
}

/** Makes one team's part of a Database. It runs on every reconcile, so it must be idempotent. */
export type Provision = (database: Database) => Promise<void>;

/**
 * What the Database's resources are called in the cloud. It needs nothing from `status`, so cleanup finds them
 * even if the operator died just after making them, and the uid keeps a later namesake's resources apart.
 */
export function cloudId({ metadata }: Database): string {
  if (!metadata.uid) throw new Error(`Database ${metadata.name} has no uid. Pass a copy from the server.`);
  return metadata.uid;
}
