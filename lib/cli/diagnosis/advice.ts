// What to do about a key that nothing else explains. Forcing it comes first only when nothing better is known.
import { describeRef } from '../../base/object';
import type { Flags } from '../arguments';
import type { Step } from '../layout';
import { kubectl, removeCommand, whyCommand, wordsFor } from '../suggest';
import type { Assessment } from './controller/verdict';
import type { Note } from './notes';
import { type KeySummary, reportFor, type Summary } from './summary';

export interface Advice {
  next?: Step | undefined;
  /** The forced removal, where `next` holds something better to try first. */
  lastResort?: Step;
}

/** For another controller's key. `denied` says which rights the controller lacks, if it does. */
export function adviseOn(
  flags: Flags,
  summary: Summary,
  { key, manager, reason }: KeySummary,
  { verdict, workload, fix }: Assessment,
  denied?: string,
): Advice {
  const owner = `the controller that owns ${key}${manager ? ` (added by ${manager})` : ''}`;
  const hasReason = reason !== null || reportFor(summary, key) !== undefined;
  const commands = [removeCommand(flags, summary, key)];
  const lastResort = { advice: `If the cleanup for ${key} can never finish, skip it:`, commands };
  const say = (advice: string): Step => ({ advice, commands: [] });

  if (verdict === 'running') {
    if (denied) return { next: say(`Give ${owner} its rights back: ${denied}.`) };
    const lead = hasReason ? `Deal with the reason given by ${owner}.` : `Give ${owner} time.`;
    const log = workload ? [kubectl(flags, 'logs', ...wordsFor(workload))] : [];
    return {
      next: {
        advice: `${lead} It is running, and its log may say more${workload ? ':' : '.'}`,
        commands: log,
      },
    };
  }
  if (verdict === 'down') return { next: fix ?? say(`Start ${owner} again.`), lastResort };
  if (verdict === 'absent') {
    const advice = `If ${owner} was uninstalled, install it again until its objects have gone.`;
    return hasReason
      ? { next: say(advice), lastResort }
      : { next: { advice: `${advice} Or skip its cleanup:`, commands } };
  }
  if (hasReason)
    return { next: say(`Deal with the reason given by ${owner}, and check that it still runs.`), lastResort };
  const advice = `Check that ${owner} is running, and read its log. If it can never finish, skip its cleanup:`;
  return { next: { advice, commands } };
}

export function strandedNote(flags: Flags, namespace: string): Note {
  const advice =
    `Objects in ${namespace} cannot be changed while the namespace is missing. ` +
    'Create it, and delete it again, so that their cleanup can finish:';
  const commands = ['create', 'delete'].map((verb) => kubectl(flags, verb, 'namespace', namespace));
  return { message: `stranded: namespace ${namespace} no longer exists`, next: { advice, commands } };
}

export function keylessNote(flags: Flags, summary: Summary): Note {
  const commands = [kubectl(flags, 'describe', ...wordsFor(summary))];
  return {
    message: 'no key holds it',
    next: { advice: 'It should go in a moment. If it stays, read its Events:', commands },
  };
}

export function cycleNote(flags: Flags, summary: Summary): Note {
  const advice = 'These objects wait for each other. Let one of them go first:';
  const commands = [removeCommand(flags, summary, 'foregroundDeletion')];
  return { message: 'a cycle: it is waiting for itself', next: { advice, commands } };
}

export function inUseNote(flags: Flags, summary: Summary): Note {
  const advice = `Delete what is still in use, once you no longer need it:`;
  return {
    message: 'still in use',
    next: { advice, commands: [kubectl(flags, 'delete', ...wordsFor(summary))] },
  };
}

export function tooDeepNote(flags: Flags, summary: Summary): Note {
  const advice = `The chain of objects goes on from ${describeRef(summary)}:`;
  return { message: 'not followed further', next: { advice, commands: [whyCommand(flags, summary)] } };
}
