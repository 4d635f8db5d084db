// What to do about a key. Forcing it is offered only when its controller is shown to be gone, and then last.
import { describeRef } from '../../base/object';
import type { Flags } from '../arguments';
import type { Step } from '../layout';
import { kubectl, removeCommand, whyCommand, wordsFor } from '../suggest';
import type { Assessment } from './controller/verdict';
import type { Workload } from './controller/workloads';
import type { Detailed, Pause } from './details';
import type { Note } from './notes';
import { type KeySummary, reportFor, type Summary } from './summary';

export interface Advice {
  next?: Step | undefined;
  /** The forced removal. `next` holds something better to try first. */
  lastResort?: Step;
}

const MAY_BE_LOST =
  'Whatever that would have deleted, saved or released is then left to you, and the object may be the only record of it:';

/** What brings a controller back that cannot do its work. Undefined unless it is shown that it cannot. */
export function repairOf(
  { namespaceClosed }: Detailed,
  { key }: KeySummary,
  { verdict, fix, denied }: Assessment,
): Step | undefined {
  if (verdict === 'down') return fix ?? say(`Start the controller of ${key} again.`);
  if (verdict === 'absent') {
    const where = namespaceClosed ? ', in a namespace that is not terminating' : '';
    return say(
      `Unless the deletion is a mistake, install the controller of ${key} again${where}. It will then run its cleanup.`,
    );
  }
  return denied && verdict === 'running'
    ? say(`Give the controller its rights back: ${denied}.${grantHint(namespaceClosed)}`)
    : undefined;
}

function grantHint(namespaceClosed: boolean | undefined): string {
  return namespaceClosed
    ? ' Use a ClusterRoleBinding: a terminating namespace takes no new RoleBinding.'
    : '';
}

export function lastResortFor(flags: Flags, summary: Summary, key: string): Step {
  const advice = `As a last resort, skip the cleanup for ${key}. ${MAY_BE_LOST}`;
  return { advice, commands: [removeCommand(flags, summary, key)] };
}

/** For a key whose controller runs, or may, and that nothing else explains. */
export function inquiryInto(
  flags: Flags,
  { namespaceClosed }: Detailed,
  summary: Summary,
  { key, reason }: KeySummary,
  { verdict, workloads, fix, denied, unseen }: Assessment,
): Step {
  const logs = workloads.map((workload) => logCommand(flags, workload));
  const hasReason = reason !== null || reportFor(summary, key) !== undefined;
  const lead = hasReason ? 'Deal with the reason shown above. ' : '';
  const controller = `controller of ${key}`;
  if (verdict === 'running') {
    const advice = hasReason
      ? `${lead}The ${controller} is running, and its log may say more:`
      : `The ${controller} is running, and has given no reason. Read its log:`;
    return { advice, commands: logs };
  }
  const reinstall = 'If it was uninstalled, install it again.';
  if (unseen) {
    const check = logs.length > 0 ? ' To rule out those that may write the object, read their logs:' : '';
    const advice = `${lead}Nothing in the cluster looks like the ${controller}, but it may run outside. ${reinstall}${check}`;
    return { advice, commands: logs };
  }
  if (logs.length === 0) return say(`${lead}Check that the ${controller} is running, and read its log.`);
  const advice = [
    `${lead}Look for the ${controller} in the candidates' logs.`,
    fix && 'If it is the one that is down, bring it back.',
    denied && `If it lacks the right, give that back.${grantHint(namespaceClosed)}`,
    'If it is none of them, it runs outside the cluster, or has to be installed again.',
  ];
  return { advice: advice.filter(Boolean).join(' '), commands: logs };
}

function logCommand(flags: Flags, workload: Workload): string {
  if (workload.kind === 'CronJob') return kubectl(flags, 'describe', ...wordsFor(workload));
  const command = kubectl(flags, 'logs', ...wordsFor(workload));
  return workload.wanted > 0 ? command : `# when it has a Pod: ${command}`;
}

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

function say(advice: string): Step {
  return { advice, commands: [] };
}
