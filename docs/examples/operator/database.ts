export const DATABASE = { apiVersion: 'db.example.com/v1', kind: 'Database' };

export interface Database {
  apiVersion: string;
  kind: string;
  metadata: {
    namespace: string;
    name: string;
    uid?: string;
    finalizers?: string[];
    annotations?: Record<string, string>;
  };
  spec: { sizeGb: number; secretName: string; backup?: boolean; deletionPolicy?: 'Delete' | 'Retain' };
  status?: { usesCloud?: boolean; finalSnapshot?: string };
}

/** Whether everything that was made for the Database outlives it. */
export const isRetained = ({ spec }: Database): boolean => spec.deletionPolicy === 'Retain';

export const hostOf = ({ metadata }: Database): string =>
  `${metadata.name}.${metadata.namespace}.db.example.com`;

export function uidOf({ metadata }: Database): string {
  if (!metadata.uid) throw new Error(`Database ${metadata.name} has no uid. Pass a copy from the server.`);
  return metadata.uid;
}

/** A restore changes the uid and drops the status, but keeps annotations. */
export const ID_ANNOTATION = 'db.example.com/id';

export const storedId = ({ metadata }: Database): string | undefined => metadata.annotations?.[ID_ANNOTATION];

/** What the Database says that its cloud resources are called. Anyone can say anything: see ownership.ts. */
export function cloudId(database: Database): string {
  const id = storedId(database);
  return id && /^[\w-]{1,63}$/.test(id) ? id : uidOf(database);
}
