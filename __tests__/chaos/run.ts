// `npm run chaos -- [--lifecycles 2000] [--seed 1]` tests the built package. See docs/chaos.md.
// Ctrl-C needs no handler: the operators and the control plane end when this process does.
import os from 'node:os';
import { parseArgs } from 'node:util';
import { ensureBinaries, NO_BINARIES } from '../support/binaries';
import { timeline } from './evidence';
import { runChaos } from './scenario';
import { controlProblems, libraryProblems } from './verdict';

const MIN_LIFECYCLES = 100;
/** The naive operator is caught long before this. */
const MAX_NAIVE_LIFECYCLES = 300;
const SECTIONS = {
  exercised: 'What happened (none may be 0)',
  violations: 'Objects with a violation (all must be 0 for the library)',
  limits: 'Objects that met a known limit',
  seconds: 'Seconds',
};

function wholeNumber(name, text, least) {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${name} must be a whole number, ${least} or more.`);
}

function print(reports) {
  const row = (name, cells) =>
    console.log(name.padEnd(58) + cells.map((cell) => `${cell}`.padStart(9)).join(''));
  for (const [section, title] of Object.entries(SECTIONS)) {
    console.log();
    row(title, ['library', 'naive']);
    for (const name of Object.keys(reports[0][section])) {
      const figures = reports.map((report) => report[section][name].length ?? report[section][name]);
      row(`  ${name}`, figures);
    }
  }
}

async function main() {
  const { values } = parseArgs({
    options: { lifecycles: { type: 'string', default: '2000' }, seed: { type: 'string', default: '1' } },
  });
  const lifecycles = wholeNumber('lifecycles', values.lifecycles, MIN_LIFECYCLES);
  const seed = wholeNumber('seed', values.seed, 0);
  if (!ensureBinaries()) throw new Error(NO_BINARIES);
  console.log(
    `Node ${process.version}, ${os.availableParallelism()} cores, ${os.cpus()[0]?.model}, seed ${seed}`,
  );
  console.log(`Running ${lifecycles} lifecycles with the library`);
  const library = await runChaos({ lifecycles, seed });
  const fewer = Math.min(lifecycles, MAX_NAIVE_LIFECYCLES);
  console.log(`Running ${fewer} lifecycles with the naive operator`);
  const naive = await runChaos({ lifecycles: fewer, seed, naive: true });

  print([library, naive]);
  for (const [name, [life]] of Object.entries(library.limits))
    if (life) console.log(`\nOne of the ${name}: ${timeline(life)}`);
  const problems = [...libraryProblems(library), ...controlProblems(naive)];
  console.log(['', ...problems, problems.length > 0 ? 'FAILED' : 'PASSED'].join('\n'));
  if (problems.length > 0) process.exitCode = 1;
}

main().catch((err) => {
  console.error(err.message);
  process.exit(1);
});
