import { timeline } from './evidence';
import { GUARDS } from './profiles';

/** No set-up may have these, not even replicas without a leader. */
const NEVER = [
  'lost keys',
  'resurrected keys',
  'duplicated keys',
  'reordered keys',
  'keys removed before their cleanup',
  'cleanups of a live object',
  'statuses written to a namesake',
];

const unexercised = ({ exercised }) =>
  Object.keys(exercised)
    .filter((name) => exercised[name] === 0)
    .map((name) => `The run had no ${name}.`);

/** One object's history for each of these kinds of violation that was found. */
const examples = ({ violations }, names) =>
  names
    .filter((name) => violations[name].length > 0)
    .map((name) => `${name}: ${violations[name].length}, such as ${timeline(violations[name][0])}`);

/** Why a run of the library fails. Empty if it passes. */
export const libraryProblems = (report) => [
  ...unexercised(report),
  ...examples(report, Object.keys(report.violations)),
];

/** Why a run of the naive operator fails to show that the checks work. */
export function controlProblems(report) {
  return report.violations['lost keys'].length > 0 ? [] : ['The naive operator was not caught losing a key.'];
}

/** Why a run with these guards off fails: it does not show that the checks work, or it broke what needs no guard. */
export const unguardedProblems = (report, guards) => [
  ...guards
    .flatMap((guard) => GUARDS[guard])
    .filter((name) => report.violations[name].length === 0)
    .map((name) => `The judge found no ${name}.`),
  ...examples(report, NEVER),
];

/** The run in one line, which leaves nothing out. */
export function headline({ exercised, violations, leaks, waits, open }) {
  const broken = new Set(Object.values(violations).flat()).size;
  const counted = (groups) => Object.entries(groups).map(([name, lives]) => `${lives.length} ${name}`);
  const causes = { ...leaks, 'with no excuse': violations['leaked resources'] };
  const [waited, ...ofThose] = counted(waits);
  const parts = [
    `${exercised.lifecycles} lifecycles: ${broken} with a violation`,
    `${Object.values(causes).flat().length} leaks (${counted(causes).join('; ')})`,
    `${waited} (${ofThose.join('; ')})`,
    ...counted(open),
  ];
  return `${parts.join('; ')}.`;
}
