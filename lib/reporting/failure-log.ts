import { withoutContents } from '../base/contents';
import { logger } from '../base/log';
import { describeRef, type KubeObject, refTo } from '../base/object';
import type { PendingKey } from './types';

const log = logger('decision');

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
