// Commands to paste. Each repeats the flags that chose the cluster and the user, so that it cannot reach another.
import type { Resource } from '../base/object';
import { escapeBytes, printable, shellWord } from '../base/text';
import type { Address } from '../cluster/api';
import type { Flags } from './arguments';
import { groupBy } from './fields';
import { typeName } from './kinds';

const MAX_JOINED = 10;

export function kubectl(flags: Flags, ...words: string[]): string {
  return commandLine(flags, 'kubectl', words);
}

export function whyCommand(flags: Flags, address: Address): string {
  return commandLine(flags, flags.program, ['why', ...wordsFor(address)]);
}

export function removeCommand(flags: Flags, address: Address, key: string): string {
  return commandLine(flags, flags.program, ['remove', ...wordsFor(address), '--key', key]);
}

/** One command for objects of any kinds. It shows what it found, and asks, before it changes anything. */
export function removeAllCommand(
  flags: Flags,
  objects: readonly [Address, ...Address[]],
  key: string,
): string {
  const namespace = sharedNamespace(objects);
  const scope = namespace ? ['-n', namespace] : ['-A'];
  const types = [...new Set(objects.map(typeName))].join(',');
  return commandLine(flags, flags.program, ['remove', types, '--all', ...scope, '--key', key]);
}

/** Each command once, and those that differ only in their object as one, where kubectl takes several. */
export function joinCommands(commands: readonly string[]): string[] {
  const parsed = [...new Set(commands)].map((command) => {
    const [, verb, object, rest] =
      /^(kubectl (?:annotate|label|delete|describe)) ([\w.-]+\/[\w.:-]+)( .*|)$/.exec(command) ?? [];
    return { verb, object, rest, command };
  });
  const groups = groupBy(parsed, ({ verb, rest = '', command }) => (verb ? verb + rest : command));
  return [...groups.values()].flatMap((group) => {
    const [{ verb, rest = '', command }] = group;
    if (!verb) return command;
    const objects = group.map(({ object }) => object);
    const joined = `${verb} ${objects.slice(0, MAX_JOINED).join(' ')}${rest}`;
    const more = objects.length - MAX_JOINED;
    return more > 0 ? [joined, `# and ${more} more, which "-o json" has`] : joined;
  });
}

/** The words that name an object, for kubectl and for this command. */
export function wordsFor(address: Address): string[] {
  return [`${typeName(address)}/${address.name}`, ...(address.namespace ? ['-n', address.namespace] : [])];
}

/** `bucket.demo.example.com/photos`. What cannot be printed is escaped with `%`, which no name can have. */
export function pathName(address: Resource & { name: string }): string {
  const name = address.name.replace(/[^ -~]/gu, (char) =>
    printable(char) === char ? char : escapeBytes(char, '%'),
  );
  return `${typeName(address)}/${name}`;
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
