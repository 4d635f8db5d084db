// The documented policies, restated for the judges. They import nothing from lib, so they share no mistake.
import { RETIRED } from './scenario';
import { keysOf, recordOf } from './world';

export const holds = (object, rule) => rule.names.some((name) => keysOf(object).includes(name));

/** Its cleanup is still to come: a key that is caught up counts, and one that only keeps the object does not. */
export function isOwed(object, rule) {
  const record = recordOf(object, rule.key);
  return record === 'pending' || (holds(object, rule) && record !== 'done');
}

/** True, false or 'throw'. */
export const matches = (object, rule) => !rule.unmatched || object.spec[rule.id];

export const isUnmatched = (object, rule, policy) => rule.unmatched === policy && !matches(object, rule);

export const rulesOf = ({ rules }, layer: number) => rules.filter((rule) => rule.layer === layer);

/** One registry's names. The outermost is the one that retires a key. */
export function namesOf(scenario, layer: number): string[] {
  const retired = scenario.retires && layer === 0 ? [RETIRED] : [];
  return [...rulesOf(scenario, layer).flatMap(({ names }) => names), ...retired];
}

export function allNames(scenario): string[] {
  return Array.from({ length: scenario.layers }, (_, layer) => namesOf(scenario, layer)).flat();
}

/** The rules that come before this one, directly or not. */
export function earlierThan(scenario, rule) {
  return scenario.rules
    .filter(({ names }) => names.some((name) => rule.after.includes(name)))
    .flatMap((earlier) => [earlier, ...earlierThan(scenario, earlier)]);
}

export const laterThan = (scenario, rule) =>
  scenario.rules.filter((other) => earlierThan(scenario, other).includes(rule));

export function lacksNoKey(object, rules) {
  return rules.every((rule) => matches(object, rule) !== true || keysOf(object).includes(rule.key));
}
