// Writes that no webhook or policy denies, and that fail all the same. The server's answer names no culprit.
import type { FaultDetails } from '../../../base/fault';
import { describeRef, refTo } from '../../../base/object';
import { some } from '../../../base/text';
import { ADMISSION_ADDS_KEY } from '../../../cluster/refusals';
import type { Flags } from '../../arguments';
import { numberAt } from '../../fields';
import { isCustom } from '../../kinds';
import type { Found, Session } from '../../session';
import { kubectl, wordsFor } from '../../suggest';
import type { Note } from '../notes';
import type { AdmissionCheck, Write } from './rules';

/** For a refusal by validation, or by the server's own admission. `checks` are those that saw the write. */
export function refusedNote(
  { flags }: Session,
  { status, problem, serverMessage }: FaultDetails,
  write: Write,
  checks: readonly AdmissionCheck[],
  found: Found | undefined,
): Note {
  const mutators = checks.filter(mutates);
  const names = some(mutators.map(describeCheck), 3);
  if (status !== 422) {
    const advice = `Deal with the server's refusal${mutators.length > 0 ? `, which ${names} may cause` : ''}.`;
    const message = `the server blocks ${subjectOf(write)}: ${problem}`;
    return { message, serverMessage, next: { advice, commands: [] } };
  }
  // Kubernetes' own kinds stay valid once they are stored, so only a change to the update can be at fault.
  if (problem === ADMISSION_ADDS_KEY || (mutators.length > 0 && found && !isCustom(found.kind)))
    return { ...changeNote(flags, mutators, `${subjectOf(write)}: ${problem}`), serverMessage };
  const suspects =
    mutators.length > 0 ? `. The update is first changed by ${names}, which may be the cause` : '';
  const advice =
    'Make the object valid, or loosen the rule in its CRD. Until then nobody can remove a key. ' +
    `The server quotes the rule if you try a change${found ? ':' : '.'}`;
  const words = found ? wordsFor(refTo(found.kind, found.object)) : [];
  const probe = kubectl(flags, 'annotate', ...words, 'probe=1', '--dry-run=server');
  return {
    message: `validation refuses ${subjectOf(write)}: ${problem}${suspects}`,
    next: { advice, commands: found ? [probe, ...mutators.map((check) => showCommand(flags, check))] : [] },
  };
}

/** For a dry run that ends in no refusal. Undefined if no webhook or policy can be the cause. */
export function unnamedNote(
  flags: Flags,
  answer: 'undone' | 'fails' | 'hangs',
  write: Write,
  checks: readonly AdmissionCheck[],
  who: string,
): Note | undefined {
  if (answer === 'hangs') return hangNote(flags, write, checks);
  const mutators = checks.filter(mutates);
  if (answer === 'fails' && mutators.length === 0) return undefined;
  const effect =
    answer === 'undone' ? 'the key is put back' : 'the server fails (500), as when a patch does not apply';
  return changeNote(flags, mutators, `${subjectOf(write)}, when tried as ${who}: ${effect}`);
}

/** The server gives each webhook its own time, so only those with the longest can outlast us. */
function hangNote(flags: Flags, write: Write, checks: readonly AdmissionCheck[]): Note {
  const timeOf = ({ spec }: AdmissionCheck): number => numberAt(spec, 'timeoutSeconds') ?? 0;
  const longest = Math.max(1, ...checks.map(timeOf));
  const slow = checks.filter((check) => timeOf(check) === longest);
  const names = some(slow.map(describeCheck), 3) || 'the server, or a webhook that you may not list,';
  const advice = 'Repair the server that hangs. If its webhook was uninstalled, delete the configuration.';
  return {
    message: `${names} blocks ${subjectOf(write)}: no answer came in time`,
    next: { advice, commands: slow.map((check) => showCommand(flags, check)) },
  };
}

/** For a dead webhook whose `matchConditions` may spare the write. */
export function suspectNote(flags: Flags, check: AdmissionCheck, write: Write, problem: string): Note {
  const advice = `See whether the matchConditions of webhook ${check.webhook ?? ''} spare this write when its controller makes it. If not, bring the webhook back:`;
  return {
    message: `${describeCheck(check)} may block ${subjectOf(write)}: ${problem}`,
    next: { advice, commands: [showCommand(flags, check)] },
  };
}

export function showCommand(flags: Flags, check: AdmissionCheck): string {
  return kubectl(flags, 'get', configurationName(check), '-o', 'yaml');
}

function changeNote(flags: Flags, mutators: readonly AdmissionCheck[], blocked: string): Note {
  const names = some(mutators.map(describeCheck), 3) || 'a mutating webhook or policy';
  const advice = `Have the mutating webhook or policy leave terminating objects alone${mutators.length > 0 ? ':' : '.'}`;
  const commands = mutators.map((check) => showCommand(flags, check));
  return { message: `a change by ${names} blocks ${blocked}`, next: { advice, commands } };
}

function mutates({ configuration }: AdmissionCheck): boolean {
  return configuration.kind.startsWith('Mutating');
}

function describeCheck(check: AdmissionCheck): string {
  return check.webhook ? `webhook ${check.webhook}${within(check)}` : describeRef(check.configuration);
}

export function within(check: AdmissionCheck | undefined): string {
  return check ? ` of ${describeRef(check.configuration)}` : '';
}

/** kubectl needs no group for these, and with it the command outgrows a terminal. */
export function configurationName({ configuration: { kind, name } }: AdmissionCheck): string {
  return `${kind.toLowerCase()}/${name}`;
}

export function subjectOf({ operation }: Write): string {
  return operation === 'DELETE' ? 'deletion' : 'the removal of keys';
}
