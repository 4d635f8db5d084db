// What holds an object, apart from its keys.
import { describeRef } from '../../base/object';
import type { Flags } from '../arguments';
import { kubectl, removeCommand, whyCommand, wordsFor } from '../suggest';
import type { Pause } from './details';
import type { Note } from './notes';
import type { Summary } from './summary';

export function pauseNote(flags: Flags, summary: Summary, { place, name }: Pause): Note {
  const lift = {
    annotation: ['annotate', `${name}-`],
    label: ['label', `${name}-`],
    field: ['patch', '--type=merge', '-p', '{"spec":{"paused":false}}'],
  };
  const [verb = '', ...rest] = lift[place];
  const advice = `Lift the pause, once you know why it was set. A move to another cluster pauses objects too, and then their cleanup must not run here:`;
  return {
    message: `paused by the ${place} ${name}, so its controller may leave it alone`,
    next: { advice, commands: [kubectl(flags, verb, ...wordsFor(summary), ...rest)] },
  };
}

export function strandedNote(flags: Flags, namespace: string): Note {
  const advice =
    `Objects in ${namespace} cannot be changed while the namespace is missing. ` +
    'Create it, and delete it again, so that their cleanup can finish:';
  const commands = ['create', 'delete'].map((verb) => kubectl(flags, verb, 'namespace', namespace));
  return { message: `stranded: namespace ${namespace} no longer exists`, next: { advice, commands } };
}

/** The server deletes an object in the write that takes its last key. If that fails halfway, nothing tries again. */
export function keylessNote(flags: Flags, summary: Summary): Note {
  const advice = 'Nothing holds it, and nothing will try again by itself. Delete it again:';
  const commands = [kubectl(flags, 'delete', ...wordsFor(summary), '--wait=false')];
  return { message: 'no key holds it', next: { advice, commands } };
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
