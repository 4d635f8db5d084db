import type { KubeObject } from '../../base/object';
import type { Address } from '../../cluster/api';
import type { Target } from '../arguments';
import { conversionNotes } from '../diagnosis/apis';
import type { Note } from '../diagnosis/notes';
import type { ClusterReader } from '../diagnosis/reader';
import { isKind, resolveType } from '../kinds';
import { tell } from '../terminal';
import { atReadableVersion } from '../versions';

/** The metadata of the object that the user named. A Namespace comes whole: its main key is in its spec. */
export async function readTarget(
  reader: ClusterReader,
  { type, name }: Target,
): Promise<{ address: Address; object: KubeObject | undefined }> {
  const { session } = reader;
  try {
    return await atReadableVersion(
      session,
      resolveType(session.catalog, type),
      async ({ apiVersion, kind, namespaced }) => {
        const address = { apiVersion, kind, namespace: namespaced ? session.namespace : undefined, name };
        return {
          address,
          object: await session.api.get(address, { metadataOnly: !isKind(address, 'Namespace') }),
        };
      },
    );
  } catch (err) {
    await warnOfConversions(reader);
    throw err;
  }
}

export async function warnOfConversions(reader: ClusterReader): Promise<void> {
  for (const note of await conversionNotes(reader)) tellNote('warning', note);
}

/** A finding outside a tree, with its step. */
export function tellNote(level: 'warning' | 'cause', { message, next }: Note): void {
  tell(`${level}: ${message}.${next ? ` ${next.advice}` : ''}`, next?.commands);
}
