import type { KubeObject } from './object';

/** Shorter values, such as `on`, would blot out parts of ordinary words. */
const MIN_HIDDEN_LENGTH = 4;

/** A handler may quote the object, and a log has other readers than the object has. */
export function withoutContents(message: string, object: KubeObject): string {
  const values: unknown[] = [{ ...object, apiVersion: null, kind: null, metadata: null }];
  const quoted: string[] = [];
  for (const value of values) {
    if (typeof value === 'object' && value) for (const child of Object.values(value)) values.push(child);
    if (typeof value === 'string' && value.length >= MIN_HIDDEN_LENGTH && message.includes(value))
      quoted.push(value);
  }
  // The longest goes first, in case it contains another.
  return quoted
    .sort((a, b) => b.length - a.length)
    .reduce((text, value) => text.replaceAll(value, '[redacted]'), message);
}
