// Writes that no webhook or policy denies, and that fail all the same. The server's answer names no culprit.
import type { FaultDetails } from '../../../base/fault';
import { describeRef, refTo } from '../../../base/object';
import { some } from '../../../base/text';
import { ADMISSION_ADDS_KEY } from '../../../cluster/refusals';
import type { Flags } from '../../arguments';
import { isCustom } from '../../kinds';
import type { Step } from '../../layout';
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
  if (problem === ADMISSION_ADDS_KEY || (mutators.length > 0 && found && !isCustom(found.kind))) {
    const message = `a change by ${names || 'a mutating webhook or policy'} blocks ${subjectOf(write)}: ${problem}`;
    return { message, serverMessage, next: inspect(flags, mutators) };
  }
  const suspects =
    mutators.length > 0 ? `. The update is first changed by ${names}, which may be the cause` : '';
  const advice =
    'Make the object valid, or loosen the rule in its CRD. Until then nobody can remove a key. ' +
    `The server quotes the rule if you try a change${found ? ':' : '.'}`;
  const words = found ? wordsFor(refTo(found.kind, found.object)) : [];
  const probe = kubectl(flags, 'annotate', ...words, 'probe=1', '--dry-run=server');
  return {
    message: `validation refuses ${subjectOf(write)}: ${problem}${suspects}`,
    next: { advice, commands: found ? [probe, ...inspect(flags, mutators).commands] : [] },
  };
}

/** For a removal that the server accepts, after which the key is still there. */
export function changedNote(flags: Flags, checks: readonly AdmissionCheck[]): Note {
  const mutators = checks.filter(mutates);
  const names = some(mutators.map(describeCheck), 3) || 'a mutating webhook or policy';
  const message = `a change by ${names} blocks the removal of keys, when tried as you: the key is put back`;
  return { message, next: inspect(flags, mutators) };
}

function inspect(flags: Flags, mutators: readonly AdmissionCheck[]): Step {
  return {
    advice: `Have the mutating webhook or policy leave terminating objects alone${mutators.length > 0 ? ':' : '.'}`,
    commands: mutators.map((check) => kubectl(flags, 'get', configurationName(check), '-o', 'yaml')),
  };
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
