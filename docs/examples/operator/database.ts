export const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };

export interface Database {
  apiVersion: string;
  kind: string;
  metadata: { namespace: string; name: string; uid?: string; finalizers?: string[] };
  spec: { sizeGb: number; secretName: string; backup?: boolean; deletionPolicy?: 'Delete' | 'Retain' };
  status?: { usesCloud?: boolean; finalSnapshot?: string };
}

/** Whether everything that was made for the Database outlives it. */
export const isRetained = ({ spec }: Database): boolean => spec.deletionPolicy === 'Retain';

export const hostOf = ({ metadata }: Database): string =>
  `${metadata.name}.${metadata.namespace}.db.example.com`;

/**
 * What the Database's resources are called in the cloud. It needs nothing from `status`, so cleanup finds them
 * even if the operator died just after making them, and the uid keeps a later namesake's resources apart.
 */
export function cloudId({ metadata }: Database): string {
  if (!metadata.uid) throw new Error(`Database ${metadata.name} has no uid. Pass a copy from the server.`);
  return metadata.uid;
}
