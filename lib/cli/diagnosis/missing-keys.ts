// A registry makes later keys wait for an earlier one that the object lacks, until a record says how that ended.
import { hasFinalizer, type KubeObject, type ObjectRef } from '../../base/object';
import { explanationOf } from '../../reporting/annotations';
import { recordOf } from '../../reporting/catch-up';
import { missingKeyIn } from '../../reporting/missing-key';
import type { Flags } from '../arguments';
import { removeCommand } from '../suggest';
import type { Advice } from './advice';
import type { Detailed } from './detailed';
import { knownKey } from './known-keys';
import { keysOf } from './summary';

/** The missing key that this key waits for, going by its annotation, or else by a condition or an Event. */
export function awaitedBy(
  { object, reports = [] }: Pick<Detailed, 'object' | 'reports'>,
  key: string,
): string | undefined {
  if (knownKey(key)) return undefined;
  // Keys that were split from this one report under their own names, which the object does not hold.
  const isOwn = (text: string): boolean =>
    text.includes(key) || !keysOf(object).some((other) => text.includes(other));
  const said =
    explanationOf(object, key) ??
    reports.find(({ message }) => missingKeyIn(message) && isOwn(message))?.message;
  const missing = missingKeyIn(said ?? '');
  return missing && isMissing(object, missing) ? missing : undefined;
}

export function isMissing(object: KubeObject, key: string): boolean {
  return !hasFinalizer(object, key) && !recordOf(object, key);
}

/** Both ways on. Only a person can know which is right. */
export function forMissing(flags: Flags, ref: ObjectRef, missing: string): Advice {
  const run =
    `The object lacks ${missing}: it was deleted before that key was added, or someone removed it. To run ` +
    'its cleanup, have its controller register it with `catchUp: true`. Do so only if no later key has ' +
    'started: a backup after a drop could overwrite a good one.';
  const skip = `To skip the cleanup for ${missing}, and let the later keys run without it:`;
  return {
    next: { advice: run, commands: [] },
    lastResort: { advice: skip, commands: [removeCommand(flags, ref, missing)] },
  };
}
