// Commands to paste. Each repeats the flags that chose the cluster and the user, so that it cannot reach another.
import type { Resource } from '../base/object';
import type { Address } from '../cluster/api';
import { type Flags, shellWord } from './arguments';
import { typeName } from './kinds';

export function kubectl(flags: Flags, ...words: string[]): string {
  return commandLine(flags, 'kubectl', words);
}

export function whyCommand(flags: Flags, address: Address): string {
  return commandLine(flags, flags.program, ['why', ...wordsFor(address)]);
}

export function removeCommand(flags: Flags, address: Address, key: string): string {
  return commandLine(flags, flags.program, ['remove', ...wordsFor(address), '--key', key]);
}

/** One command for objects of one kind. It shows what it found, and asks, before it changes anything. */
export function removeAllCommand(
  flags: Flags,
  objects: readonly [Address, ...Address[]],
  key: string,
): string {
  const namespace = sharedNamespace(objects);
  const scope = namespace ? ['-n', namespace] : ['-A'];
  return commandLine(flags, flags.program, ['remove', typeName(objects[0]), '--all', ...scope, '--key', key]);
}

/** The words that name an object, for kubectl and for this command. */
export function wordsFor(address: Address): string[] {
  return [pathName(address), ...(address.namespace ? ['-n', address.namespace] : [])];
}

/** `bucket.demo.example.com/photos`. */
export function pathName(address: Resource & { name: string }): string {
  return `${typeName(address)}/${address.name}`;
}

/** The namespace that holds all of these, if one does. */
export function sharedNamespace(objects: readonly { namespace?: string | undefined }[]): string | undefined {
  const first = objects[0]?.namespace;
  return objects.every(({ namespace }) => namespace === first) ? first : undefined;
}

function commandLine(flags: Flags, program: string, words: string[]): string {
  if (flags.kubeconfig) words.push('--kubeconfig', flags.kubeconfig);
  if (flags.context) words.push('--context', flags.context);
  if (flags.as) words.push('--as', flags.as);
  for (const group of flags.asGroup ?? []) words.push('--as-group', group);
  return [program, ...words.map(shellWord)].join(' ');
}
