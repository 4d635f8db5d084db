import { timeline } from './evidence';
import { GUARDS } from './profiles';

const unexercised = ({ exercised }) =>
  Object.keys(exercised)
    .filter((name) => exercised[name] === 0)
    .map((name) => `The run had no ${name}.`);

/** Why a run of the library fails, with one object's history for each kind of violation. Empty if it passes. */
export function libraryProblems(report) {
  const broken = Object.entries(report.violations).filter(([, lives]) => lives.length > 0);
  return [
    ...unexercised(report),
    ...broken.map(([name, lives]) => `${name}: ${lives.length}, such as ${timeline(lives[0])}`),
  ];
}

/** Why a run of the naive operator fails to show that the checks work. */
export function controlProblems(report) {
  const caught = report.violations['lost keys'].length > 0;
  return [...unexercised(report), ...(caught ? [] : ['The naive operator was not caught losing a key.'])];
}

/** Why a run with these guards off fails to show that the checks work. */
export const unguardedProblems = ({ violations }, guards) =>
  guards
    .flatMap((guard) => GUARDS[guard])
    .filter((name) => violations[name].length === 0)
    .map((name) => `The judge found no ${name}.`);

/** The run in one line, which leaves nothing out. */
export function headline({ exercised, violations, leaks, open, limits }) {
  const broken = new Set(Object.values(violations).flat()).size;
  const counted = (groups) => Object.entries(groups).map(([name, lives]) => `${lives.length} ${name}`);
  const causes = { ...leaks, 'with no excuse': violations['leaked resources'] };
  const leaked = leaks
    ? [`${Object.values(causes).flat().length} leaks (${counted(causes).join('; ')})`]
    : [];
  const rest = [...leaked, ...counted(open ?? limits)];
  return [`${exercised.lifecycles} lifecycles: ${broken} with a violation`, ...rest].join('; ') + '.';
}
