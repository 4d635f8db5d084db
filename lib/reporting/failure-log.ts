import { logger } from '../base/log';
import { describeRef, type KubeObject, refTo } from '../base/object';
import type { PendingKey } from './types';

const log = logger('decision');

/** Shorter values, such as `on`, would blot out parts of ordinary words. */
const MIN_HIDDEN_LENGTH = 4;

/** Tells the debug log why each failed key failed. The messages have had their tokens removed already. */
export function logFailures(object: KubeObject, keys: readonly PendingKey[]): void {
  for (const { key, reason, message } of keys) {
    if (reason !== 'failed') continue;
    log(() => {
      const ref = refTo({ apiVersion: '', kind: object.kind ?? 'object' }, object);
      return `${describeRef(ref)}: ${key} failed: ${withoutContents(message, object)}`;
    });
  }
}

/** A handler may quote the object, and a log has other readers than the object has. */
function withoutContents(message: string, object: KubeObject): string {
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
