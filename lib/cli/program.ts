// Each command is loaded only when it runs, so that --help and usage errors are instant.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { printable } from '../base/text';
import { parseTarget, parseTimeout } from './arguments';

const TARGET = 'the object, such as namespace/shop or bucket.demo.example.com/photos';

export function createProgram(name: string): Command {
  const manifest = readFileSync(path.join(__dirname, '../../package.json'), 'utf8');
  const program = new Command(name)
    .description('Find out why Kubernetes objects are stuck terminating, whichever controller holds them.')
    .version((JSON.parse(manifest) as { version: string }).version)
    .option('--kubeconfig <file>', 'the kubeconfig to use (default: $KUBECONFIG, then ~/.kube/config)', named)
    .option('--context <name>', 'the context to use (default: the current one)', named)
    .option('-n, --namespace <name>', "the namespace (default: the context's)", (text) => named(short(text)))
    .option('--request-timeout <time>', 'how long one request may take (default: 15s)', parseTimeout)
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text, write) => write(`${printable(text).trim()}\n`) })
    .exitOverride();
  program.setOptionValue('program', name);

  program
    .command('stuck')
    .summary('list terminating objects, oldest first')
    .description('List terminating objects, oldest first, with their keys, who added each, and the reason.')
    .argument('[types...]', 'only these types, such as pvc,buckets (default: all)')
    .option('-A, --all-namespaces', 'look in every namespace, and at cluster-scoped objects')
    .addOption(outputOption())
    .action(async (types: string[], _: unknown, command: Command) => {
      if (types.some((type) => type.includes('/')))
        command.error(`error: stuck takes types. For one object, use "${name} why".`);
      const { stuck } = await import('./commands/stuck.js');
      const wanted = types.flatMap((list) => list.split(',')).filter(Boolean);
      await stuck(wanted.includes('all') ? [] : wanted, command.optsWithGlobals());
    });

  program
    .command('why')
    .summary('trace an object to what holds it')
    .description('Trace an object down to the objects, keys and reasons that hold it, and say what to do.')
    .usage('<type>/<name> [options]')
    .argument('<type/name...>', TARGET)
    .addOption(outputOption())
    .action(async (words: string[], _: unknown, command: Command) => {
      const target = parseTarget(words) ?? badTarget(command);
      const { why } = await import('./commands/why.js');
      await why(target, command.optsWithGlobals());
    });

  program
    .command('remove')
    .summary('remove one key from one object, skipping its cleanup')
    .description('Remove one key from one object. The cleanup that the key stands for is skipped.')
    .usage('<type>/<name> --key <key> [options]')
    .argument('<type/name...>', TARGET)
    .requiredOption('--key <key>', 'the finalizer to remove', onlyKey)
    .option('-y, --yes', 'do not ask first; required without a terminal')
    .option('--dry-run', 'have the server check the removal, and change nothing')
    .action(async (words: string[], _: unknown, command: Command) => {
      const target = parseTarget(words) ?? badTarget(command);
      const { remove } = await import('./commands/remove.js');
      await remove(target, command.optsWithGlobals());
    });

  return program;
}

function outputOption(): Option {
  return new Option('-o, --output <format>', 'print "json" in place of text').argParser((text) => {
    if (short(text) !== 'json') throw new InvalidArgumentError('The only format is json.');
    return 'json';
  });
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

function badTarget(command: Command): never {
  return command.error('error: Name one object as <type>/<name>, such as namespace/shop.');
}
