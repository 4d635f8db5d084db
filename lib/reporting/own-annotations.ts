import { hasFinalizer, type KubeObject } from '../base/object';
import { PENDING_PREFIX, explanationOf } from './annotations';
import { CATCH_UP_PREFIX, isRecordText, recordOf } from './catch-up';

/** How the two records of a hold begin, as the name and then the value. */
const HOLD_RECORD = /^(holders\.[^ ]+ \{"v":\d+,"object":"|needs\.[^ ]+ \{"v":\d+,"uid":")/;

/**
 * The annotations that this package did not write, in this registry or in any other. A name alone does not
 * tell: `pending.example.com/approval` and `needs.example.com/review` are names that anyone might choose.
 * `ours` are the registry's own names, whose explanations may outlast them.
 */
export function usersAnnotations(object: KubeObject, ours: ReadonlySet<string>): [string, string][] {
  const isRecord = (name: string, value: string): boolean => {
    if (name.startsWith(CATCH_UP_PREFIX)) return isRecordText(value);
    if (!name.startsWith(PENDING_PREFIX)) return HOLD_RECORD.test(`${name} ${value}`);
    const key = name.slice(PENDING_PREFIX.length);
    const isKey = ours.has(key) || hasFinalizer(object, key) || recordOf(object, key) !== undefined;
    return isKey && explanationOf(object, key) !== undefined;
  };
  return Object.entries(object.metadata?.annotations ?? {}).filter(([name, value]) => !isRecord(name, value));
}
