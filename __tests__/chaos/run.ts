// `npm run chaos -- [--profile recommended] [--lifecycles 2000] [--seed 1] [--without GUARD,...]` tests the built
// package. `--minutes N` ends a run early and judges what ran. `--save FILE` keeps the judge's evidence, for
// `v8.deserialize`. Ctrl-C needs no handler: the operators and the control plane end when this process does.
import { writeFileSync } from 'node:fs';
import os from 'node:os';
import { parseArgs } from 'node:util';
import { serialize } from 'node:v8';
import { ensureBinaries, NO_BINARIES } from '../support/binaries';
import { timeline } from './evidence';
import { GUARDS, PROFILES } from './profiles';
import { runChaos } from './scenario';
import { controlProblems, headline, libraryProblems, unguardedProblems } from './verdict';

const MIN_LIFECYCLES = 100;
const SECTIONS = {
  exercised: 'What happened (none may be 0)',
  violations: 'Objects with a violation (all must be 0, unless a guard is off or the operator is naive)',
  leaks: 'Objects that leaked, apart from the leaked resources above',
  waits: 'Objects that needed a person',
  open: 'Objects that met what cannot be closed',
  reasons: 'What the operators said of each leak',
  found: 'What the last audit said of each leak',
  seconds: 'Seconds',
};

function wholeNumber(name, text, least) {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  throw new Error(`--${name} must be a whole number, ${least} or more.`);
}

function oneOf(name, text, choices) {
  if (Object.hasOwn(choices, text)) return text;
  throw new Error(`--${name} must be one of: ${Object.keys(choices).join(', ')}.`);
}

function readOptions() {
  const text = (fallback?) => ({ type: 'string', default: fallback });
  const { values } = parseArgs({
    options: {
      profile: text('recommended'),
      lifecycles: text('2000'),
      seed: text('1'),
      without: text(),
      minutes: text(),
      save: text(),
    },
  });
  if (values.without !== undefined && values.profile !== 'recommended')
    throw new Error('--without needs the recommended profile. Leave --profile out.');
  return {
    profile: oneOf('profile', values.profile, PROFILES),
    without: values.without?.split(',').map((guard) => oneOf('without', guard, GUARDS)),
    lifecycles: wholeNumber('lifecycles', values.lifecycles, MIN_LIFECYCLES),
    seed: wholeNumber('seed', values.seed, 0),
    minutes: values.minutes === undefined ? undefined : wholeNumber('minutes', values.minutes, 1),
    save: values.save,
  };
}

function print(report) {
  for (const [name, [life]] of Object.entries({ ...report.leaks, ...report.open }))
    if (life) console.log(`\nAn example of "${name}": ${timeline(life)}`);
  for (const [section, title] of Object.entries(SECTIONS)) {
    console.log(`\n${title}`);
    for (const [name, figure] of Object.entries(report[section]))
      console.log(`${`${figure.length ?? figure}`.padStart(9)}  ${name}`);
  }
}

function problemsOf(report, { profile, without }) {
  if (without) return unguardedProblems(report, without);
  return profile === 'naive' ? controlProblems(report) : libraryProblems(report);
}

async function main() {
  const options = readOptions();
  const { profile, without, lifecycles, seed } = options;
  if (!ensureBinaries()) throw new Error(NO_BINARIES);
  // The control plane inherits this, and spends memory in place of time on its garbage.
  process.env.GOGC ??= '800';
  console.log(`Node ${process.version}, ${os.availableParallelism()} cores, ${os.cpus()[0]?.model}`);
  console.log(
    `Running ${lifecycles} lifecycles, seed ${seed}: ${profile}${without ? `, without ${without}` : ''}`,
  );
  const onProgress = (begun) => console.log(`${begun} begun after ${Math.round(process.uptime())} s`);
  const report = await runChaos({ ...options, onProgress });
  if (options.save) writeFileSync(options.save, serialize(report.record));
  print(report);
  const problems = problemsOf(report, options);
  const success = without || profile === 'naive' ? 'CAUGHT, as it must be' : 'PASSED';
  console.log(['', ...problems, headline(report), problems.length > 0 ? 'FAILED' : success].join('\n'));
  if (problems.length > 0) process.exitCode = 1;
}

main().catch((err) => {
  console.error(err.message);
  process.exit(1);
});
