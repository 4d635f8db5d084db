import type { KubeObject } from '../base/object';

/** The server's limit on the names and values of one object's annotations, together. */
const MAX_BYTES = 256 * 1024;

/** Whether the server would take these annotations, once those named in `removed` have gone. */
export function hasRoomFor(
  object: KubeObject,
  changes: Readonly<Record<string, string | null>>,
  removed: readonly string[] = [],
): boolean {
  if (Object.keys(changes).length === 0) return true;
  let bytes = 0;
  for (const [name, value] of Object.entries({ ...object.metadata?.annotations, ...changes })) {
    if (typeof value === 'string' && !removed.includes(name)) bytes += name.length + Buffer.byteLength(value);
  }
  return bytes <= MAX_BYTES;
}
