#!/usr/bin/env node
import path from 'node:path';
import { CommanderError } from 'commander';
import { createProgram } from './program';
import { describeError, tell } from './terminal';

// A reader that has seen enough, such as `head`, is no reason to fail, nor to stop halfway through a removal.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (err: NodeJS.ErrnoException) => {
    if (err.code === 'EPIPE') return;
    if (stream === process.stdout) tell(`error: Could not write the output (${err.code ?? err.name}).`);
    process.exit(1);
  });
}

const asPlugin = path.basename(process.argv[1] ?? '').startsWith('kubectl-');
// kubectl's spelling. Were the value optional to the parser, it would swallow the word after a bare --dry-run.
const argv = process.argv.map((word) => word.replace(/^--dry-run=(server|client)$/, '--dry-run'));

createProgram(asPlugin ? 'kubectl finalizers' : 'kube-finalizers')
  .parseAsync(argv)
  .catch((err: unknown) => {
    if (err instanceof CommanderError) {
      process.exitCode = err.exitCode === 0 ? 0 : 2;
      return;
    }
    // A login plugin that hangs would otherwise hold the process open.
    tell(`error: ${describeError(err)}`, [], () => process.exit(1));
  });
