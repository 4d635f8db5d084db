// Which of a kind's versions to read an object in, and whether a write to it is safe.
import { Fault, isFault } from '../base/fault';
import { groupOf, type Resource } from '../base/object';
import type { Api } from '../cluster/api';
import type { Catalog, Kind } from './catalog';
import { CRD, pluralName, typeName, versionsOf } from './kinds';
import { tell } from './terminal';

export interface ConversionFailure {
  /** What the server said. */
  words: string | undefined;
  /** The version that could be read, if any. */
  readAs?: string;
}

/** Keys are written through a CRD's storage version. Rejects if that is not served. */
export async function checkStorageVersion(api: Api, resource: Resource): Promise<void> {
  const { plural, storageVersionHash } = await api.transport.serve(resource);
  const group = groupOf(resource.apiVersion);
  // A CRD's group has a dot.
  if (storageVersionHash || !group.includes('.')) return;
  // An aggregated API may give no hash either.
  const crd = await api
    .get({ ...CRD, name: `${plural}.${group}` }, { metadataOnly: true })
    .catch((err: unknown) => {
      if (!isFault(err, 'FORBIDDEN')) throw err;
      tell(
        `warning: The server does not say which version ${typeName(resource)} is stored in, and you may not read ` +
          `CRDs. Stored fields that ${resource.apiVersion} lacks would be dropped.`,
      );
    });
  if (!crd) return;
  throw new Fault(
    'REJECTED',
    `The type ${typeName(resource)} is stored in a version that is not served, and a write through another ` +
      'can drop fields. Set "served: true" on the storage version in its CRD. Nothing was changed.',
  );
}

/**
 * Runs `read` on the kind, and if conversion fails, on its other versions until one works. While a conversion
 * webhook is down, an object can still be read in the version that it is stored in.
 */
export async function atReadableVersion<T>(
  session: { catalog: Catalog; conversionFailures: Map<string, ConversionFailure> },
  kind: Kind,
  read: (kind: Kind) => Promise<T>,
): Promise<T> {
  try {
    return await read(kind);
  } catch (err) {
    // A watch cache that cannot convert never starts, and its lasting 429 may give no reason.
    const named = isFault(err) && err.details?.blocker?.type === 'conversion';
    if (!named && !isFault(err, 'THROTTLED')) throw err;
    const failure: ConversionFailure = { words: err.details?.serverMessage };
    if (named) session.conversionFailures.set(pluralName(kind), failure);
    for (const other of versionsOf(session.catalog, kind)) {
      if (other.apiVersion === kind.apiVersion) continue;
      try {
        const result = await read(other);
        session.conversionFailures.set(pluralName(kind), { ...failure, readAs: other.apiVersion });
        return result;
      } catch {
        // The first failure is the one to report.
      }
    }
    throw err;
  }
}
