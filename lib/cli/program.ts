// Each command is loaded only when it runs, so that --help and usage errors are instant.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { printable } from '../base/text';
import { parseAge, parseTarget, parseTimeout, parseTypes } from './arguments';
import type { RemoveAllFlags } from './commands/remove-all';

const TARGET = 'the object, such as namespace/shop or bucket.demo.example.com/photos';

export function createProgram(name: string): Command {
  const manifest = readFileSync(path.join(__dirname, '../../package.json'), 'utf8');
  const program = new Command(name)
    .description('Find out why Kubernetes objects are stuck terminating, whichever controller holds them.')
    .version((JSON.parse(manifest) as { version: string }).version)
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)', named)
    .option('--context <name>', 'the context to use (default: the current one)', named)
    .option('-n, --namespace <name>', "the namespace (default: the context's)", (text) => named(short(text)))
    .option('--as <user>', 'the user to impersonate', named)
    .option('--as-group <group>', 'a group to impersonate, with --as; may be repeated', collect)
    .option(
      '--request-timeout <time>',
      'how long one request may take (default: 15s; 40s for a write)',
      parseTimeout,
    )
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(`${printable(text).trim()}\n`) })
    .exitOverride()
    .hook('preAction', (self) => {
      if (self.getOptionValue('asGroup') && !self.getOptionValue('as'))
        self.error('error: --as-group needs --as: the server impersonates groups only with a user.');
    });
  program.setOptionValue('program', name);

  program
    .command('stuck')
    .summary('list terminating objects, oldest first')
    .description('List terminating objects, oldest first, with their keys, who added each, and the reason.')
    .argument('[types...]', 'only these types, such as pvc,buckets (default: all)')
    .option('-A, --all-namespaces', 'look in every namespace, and at cluster-scoped objects')
    .addOption(selectorOption())
    .option('--key <key>', 'only objects that hold this key; may be repeated', collect)
    .option('--older-than <age>', 'only objects deleted at least this long ago, such as 10m', parseAge)
    .option('--summary', "print a row per key, with its controller's state")
    .option('--exit-code', 'exit with 3 if anything is stuck')
    .addOption(outputOption('json', 'name'))
    .action(async (types: string[], _: unknown, command: Command) => {
      if (types.some((type) => type.includes('/')))
        command.error(`error: stuck takes types. For one object, use "${name} why".`);
      if (command.getOptionValue('summary') && command.getOptionValue('output') === 'name')
        command.error('error: --summary lists keys and -o name lists objects. Pass one of them.');
      const { stuck } = await import('./commands/stuck.js');
      const wanted = parseTypes(types);
      await stuck(wanted.includes('all') ? [] : wanted, command.optsWithGlobals());
    });

  program
    .command('why')
    .summary('trace an object to what holds it')
    .description(
      'Trace an object down to the objects, keys and reasons that hold it, and say what to do. ' +
        'For a live namespace or CRD, show what a deletion would wait for.',
    )
    .usage('<type>/<name> [options]')
    .argument('<type/name...>', TARGET)
    .addOption(outputOption('json'))
    .action(async (words: string[], _: unknown, command: Command) => {
      const target = parseTarget(words) ?? badTarget(command);
      const { why } = await import('./commands/why.js');
      await why(target, command.optsWithGlobals());
    });

  program
    .command('remove')
    .summary('remove one key, skipping its cleanup')
    .description(
      'Remove one key from one object, or from all of a type. The cleanup that the key stands for is skipped.',
    )
    .usage('(<type>/<name> | <type> --all) --key <key> [options]')
    .argument('<type/name...>', TARGET)
    .requiredOption('--key <key>', 'the finalizer to remove', onlyKey)
    .option('--all', 'every terminating object of the type that holds the key')
    .option('-A, --all-namespaces', 'with --all: in every namespace')
    .addOption(selectorOption())
    .option('--include-live', 'with --all: also objects that are not being deleted')
    .option('--reason <text>', 'why, for the Warning Event that records the removal', named)
    .option('-y, --yes', 'do not ask first; required without a terminal')
    .option('--dry-run', 'have the server check the removal, and change nothing')
    .action(async (words: string[], _: unknown, command: Command) => {
      const flags = command.optsWithGlobals<RemoveAllFlags>();
      const problem = removalProblem(words, flags);
      if (problem) command.error(`error: ${problem}`);
      if (flags.all) {
        const { removeAll } = await import('./commands/remove-all.js');
        await removeAll(parseTypes(words), flags);
        return;
      }
      const target = parseTarget(words) ?? badTarget(command, ', or pass --all for every object of a type');
      const { remove } = await import('./commands/remove.js');
      await remove(target, flags);
    });

  return program;
}

/** Where flags disagree about which objects are meant, a removal does not guess. */
function removalProblem(words: readonly string[], flags: RemoveAllFlags): string | undefined {
  if (!flags.all) {
    return (flags.allNamespaces ?? flags.selector ?? flags.includeLive)
      ? '-A, -l and --include-live need --all, and a type in place of one object.'
      : undefined;
  }
  if (words.length > 1 || words[0]?.includes('/') || parseTypes(words).length === 0)
    return '--all takes a type and no name, such as buckets or buckets,records.';
  return flags.allNamespaces && flags.namespace ? 'Pass either -n or -A.' : undefined;
}

function outputOption(...formats: string[]): Option {
  const choice = formats.join(' or ');
  return new Option('-o, --output <format>', `print ${choice} in place of text`).argParser((text) => {
    if (!formats.includes(short(text))) throw new InvalidArgumentError(`The only format is ${choice}.`);
    return short(text);
  });
}

function selectorOption(): Option {
  return new Option('-l, --selector <labels>', 'only objects with these labels, such as app=shop').argParser(
    (text, earlier: string | undefined) => {
      if (earlier !== undefined) throw new InvalidArgumentError('Join the selectors with a comma.');
      return named(short(text).trim());
    },
  );
}

/** kubectl reads `-n=shop` as `-n shop`. */
function short(text: string): string {
  return text.replace(/^=/, '');
}

// An unset shell variable must not turn into the default cluster or namespace.
function named(text: string): string {
  if (!text) throw new InvalidArgumentError('It must not be empty.');
  return text;
}

function onlyKey(key: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Remove one key at a time.');
  return named(key);
}

function collect(text: string, earlier: string[] = []): string[] {
  return [...earlier, named(text)];
}

function badTarget(command: Command, otherwise = ''): never {
  return command.error(`error: Name one object as <type>/<name>, such as namespace/shop${otherwise}.`);
}
