// A registry makes later keys wait for an earlier one that the object lacks, until a record says how that ended.
import { hasFinalizer, type KubeObject, type ObjectRef } from '../../base/object';
import { explanationOf } from '../../reporting/annotations';
import { recordOf } from '../../reporting/catch-up';
import { missingKeyIn } from '../../reporting/missing-key';
import type { Flags } from '../arguments';
import { removeCommand } from '../suggest';
import type { Detailed } from './detailed';
import type { Note } from './notes';

/** The missing key that this key waits for, going by its annotation, or else by a condition or an Event. */
export function awaitedBy(
  { object, reports = [] }: Pick<Detailed, 'object' | 'reports'>,
  key: string,
): string | undefined {
  const said =
    explanationOf(object, key) ??
    reports.find(({ message }) => message.startsWith(key) && missingKeyIn(message))?.message;
  const missing = missingKeyIn(said ?? '');
  return missing && isMissing(object, missing) ? missing : undefined;
}

export function isMissing(object: KubeObject, key: string): boolean {
  return !hasFinalizer(object, key) && !recordOf(object, key);
}

/** Both ways on. Only a person can know which is right. */
export function missingKeyNotes(flags: Flags, ref: ObjectRef, missing: string): Note[] {
  const run =
    `To run the cleanup for ${missing}, have its controller register that key with \`catchUp: true\`. ` +
    'Do so only if no later key has started: a backup after a drop could overwrite a good one.';
  const skip = `To skip the cleanup for ${missing}, and let the later keys run without it:`;
  return [
    {
      message: `${missing} is missing: it was never added, and its cleanup has not run`,
      next: { advice: run, commands: [] },
    },
    {
      message: `or someone removed ${missing}, and left no record`,
      next: { advice: skip, commands: [removeCommand(flags, ref, missing)] },
    },
  ];
}
