// `remove` on a key that the object lacks. That is a typo, unless later keys wait for it.
import { Fault } from '../../base/fault';
import { describeRef, finalizersOf, type KubeObject, refTo } from '../../base/object';
import { quote, some } from '../../base/text';
import { explanationOf } from '../../reporting/annotations';
import { CATCH_UP_PREFIX, forcedOps, recordAnnotations } from '../../reporting/catch-up';
import type { Detailed } from '../diagnosis/detailed';
import { knownKey } from '../diagnosis/known-keys';
import { awaitedBy } from '../diagnosis/missing-keys';
import { keysOf } from '../diagnosis/summary';
import { kubectl, wordsFor } from '../suggest';
import type { RemoveFlags } from './removal';

/** The missing keys that the object's keys say they wait for. */
export function awaitedKeys(found: Pick<Detailed, 'object' | 'reports'>): string[] {
  return [...new Set(keysOf(found.object).flatMap((key) => awaitedBy(found, key) ?? []))];
}

/**
 * Throws unless the key's cleanup may be recorded as skipped. A registry with `annotate: false` shows no wait,
 * and a typo looks just the same. A person can then be asked, but a script must not take it for a removal.
 */
export function checkSkippable(flags: RemoveFlags, found: Detailed): 'awaited' | 'unseen' {
  const { key, yes, dryRun } = flags;
  const { kind, object, specKeys = [] } = found;
  const awaited = awaitedKeys(found);
  if (awaited.includes(key) && forcedOps(object, key).length > 0) return 'awaited';
  const mayWait = awaited.length === 0 && mayWaitUnseen(object, key);
  if (mayWait && !yes && !dryRun && process.stdin.isTTY) return 'unseen';

  const ref = refTo(kind, object);
  const held = some([...keysOf(object), ...specKeys.map((own) => `${own} (in its spec)`)], 20);
  const record = Object.entries(recordAnnotations(object, new Map([[key, 'skipped']])));
  const annotate = ['annotate', ...wordsFor(ref), '--overwrite', ...record.map((pair) => pair.join('='))];
  const sentences = [
    `${describeRef(ref)} does not hold ${quote(key)}.`,
    held ? `Its keys are: ${held}.` : 'It has no keys.',
    awaited.includes(key) ? unrecorded(key) : awaited.length > 0 && `They wait for ${some(awaited)}.`,
    mayWait &&
      `If its controller says that it waits for this missing key, skip that with: ${kubectl(flags, ...annotate)}`,
  ];
  throw new Fault('INVALID_KEY', sentences.filter(Boolean).join(' '));
}

/** What to do when the record of a skipped key cannot be stored. */
export function unrecorded(key: string): string {
  return (
    `The annotation ${CATCH_UP_PREFIX}${key} was not stored, so keys that come after ${key} may wait for it. ` +
    'Have the server allow that annotation and run this again, or register the key with `catchUp: false`.'
  );
}

function mayWaitUnseen(object: KubeObject, key: string): boolean {
  const isSilent = (held: string): boolean => !knownKey(held) && !explanationOf(object, held);
  return forcedOps(object, key).length > 0 && finalizersOf(object).some(isSilent);
}
