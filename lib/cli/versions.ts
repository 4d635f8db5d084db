// While a CRD's conversion webhook is down, its objects can still be read and written in the version that
// they are stored in, since that needs no conversion.
import { isFault } from '../base/fault';
import type { Kind } from './catalog';
import { pluralName, versionsOf } from './kinds';
import type { Session } from './session';

export interface ConversionFailure {
  /** What the server said. */
  words: string | undefined;
  /** The version that could be read, if any. */
  readAs?: string;
}

/** Runs `read` on the kind, and if conversion fails, on its other versions until one works. */
export async function atReadableVersion<T>(
  session: Session,
  kind: Kind,
  read: (kind: Kind) => Promise<T>,
): Promise<T> {
  try {
    return await read(kind);
  } catch (err) {
    if (!isFault(err) || err.details?.blocker?.type !== 'conversion') throw err;
    const failure: ConversionFailure = { words: err.details.serverMessage };
    session.conversionFailures.set(pluralName(kind), failure);
    for (const other of versionsOf(session.catalog, kind)) {
      if (other.apiVersion === kind.apiVersion) continue;
      try {
        const result = await read(other);
        failure.readAs = other.apiVersion;
        return result;
      } catch {
        // The first failure is the one to report.
      }
    }
    throw err;
  }
}
