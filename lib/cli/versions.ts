// Which of a kind's versions to read an object in, and which to write it through.
import { Fault, isFault } from '../base/fault';
import type { Resource } from '../base/object';
import type { Api } from '../cluster/api';
import { storageVersionOf } from '../cluster/storage-version';
import type { Catalog, Kind } from './catalog';
import { pluralName, typeName, versionsOf } from './kinds';
import { tell } from './terminal';

export interface ConversionFailure {
  /** What the server said. */
  words: string | undefined;
  /** The version that could be read, if any. */
  readAs?: string;
}

/** The kind in the version through which a write drops no field. Rejects if that version is not served. */
export async function atStorageVersion(api: Api, resource: Resource): Promise<Resource> {
  const apiVersion = await storageVersionOf(api, resource).catch((err: unknown) => {
    if (!isFault(err, 'FORBIDDEN')) throw err;
    tell(
      `warning: The server does not say which version ${typeName(resource)} is stored in, and you may not read ` +
        `CRDs. Stored fields that ${resource.apiVersion} lacks would be dropped.`,
    );
    return resource.apiVersion;
  });
  if (apiVersion) return { apiVersion, kind: resource.kind };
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
