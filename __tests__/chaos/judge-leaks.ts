// Why each leak came about, and whether what the operators said of it is true.
import { AFTER, pollMsOf, wantedBy } from './keys';
import { cleanups, ends, excused, holds, isProvision, last, leakedKeys, raced, waived } from './lives';
import { keysUnder, namesOf, RELEASES } from './releases';

/** How long a leader may take for the next step of a repair: a few failed requests, each with its deadline. */
const IDLE_MS = 10_000;
/** How long a leader's watch may be down before it has shown that an object went. */
const BLIND_MS = 20_000;

export const leaked = (life) => leakedKeys(life).length > 0;

const reportOf = ({ skipped }, key) => skipped.find((report) => namesOf(key).includes(report.key));

/** Those that no person called off, and that are not owed only to a provision that reached the cloud late. */
function unexcusedKeys(life) {
  const calls = life.calls.filter((call) => !(isProvision(call) && call.inFlight));
  return leakedKeys({ ...life, calls }).filter((key) => !excused(life, key));
}

/** The leader saw the object go, and then left it alone although it could have got on with the repair. */
export function idled(life) {
  const { sawItGoAt, killedAt } = life.lastProvider;
  if (!raced(life) || sawItGoAt === Infinity) return false;
  const [runs, keys] = [cleanups(life), unexcusedKeys(life)];
  const reportedAt = (key) => reportOf(life, key)?.at ?? Infinity;
  const idleUntil = (to, earlier) => {
    // The longest that a backoff can be, after so many failures.
    const backoffMs = 750 * 2 ** earlier.filter(({ outcome }) => outcome === 'failed').length;
    const delayMs = { done: 0, failed: backoffMs, waiting: pollMsOf(last(life).object) };
    const from = Math.max(sawItGoAt, ...earlier.map(({ at, outcome }) => at + delayMs[outcome]));
    const overlaps = life.outages.map(({ since, at }) => Math.min(at, to) - Math.max(since, from));
    return to - from - overlaps.reduce((sum, ms) => sum + Math.max(ms, 0), 0) > IDLE_MS;
  };
  if (runs.some(({ startedAt }, index) => idleUntil(startedAt, runs.slice(0, index)))) return true;
  return keys.length > 0 && idleUntil(Math.min(killedAt, Math.max(...keys.map(reportedAt))), runs);
}

/** All that was left of a passed delete was in one leader's memory, which went before it could be acted on. */
function forgotten(life) {
  const { endedAt, killedAt, sawItGoAt } = life.lastProvider;
  if (sawItGoAt < Infinity) return killedAt < Infinity && !idled(life);
  return Math.min(endedAt, killedAt) < life.goneTime + BLIND_MS;
}

/** Every leak has one cause. Undefined if nothing leaked. */
export function causeOfLeak(life) {
  if (!leaked(life)) return undefined;
  const keys = unexcusedKeys(life);
  if (leakedKeys(life).every((key) => waived(life, key))) return 'forced';
  if (leakedKeys(life).every((key) => excused(life, key))) return 'skipped';
  if (keys.length === 0) return 'in flight';
  if (!raced(life)) return 'unexplained';
  if (life.inOwnLoop) return 'not repaired';
  if (keys.every((key) => reportOf(life, key))) return 'reported';
  return forgotten(life) ? 'forgotten' : 'unexplained';
}

const isWaived = (life, name) => keysUnder(name).some((key) => waived(life, key));

/** A repair cannot wait, so it skips a key that comes after one which the last copy wanted and lacked. */
function followsMissingKey(life, { key: name, release }) {
  const { object } = last(life);
  const isMissing = (key) =>
    key in RELEASES[release] &&
    wantedBy(object).includes(key) &&
    !namesOf(key, release).some((one) => holds(object, one));
  return keysUnder(name).some((key) => AFTER[key]?.some(isMissing));
}

/** What each reason that a `skipped` event can give claims. The first that matches counts. */
const REASONS = [
  [/its name is in use again/, (life, { at }) => raced(life) && life.nameReusedAt < at],
  [/the loop stopped/, (life, { key, leads }) => (raced(life) || isWaived(life, key)) && !leads],
  [/someone else removed/, (life, { key }) => isWaived(life, key)],
  [
    /before it was seen terminating$/,
    (life, { key, term }) => (raced(life) || isWaived(life, key)) && !life.witnesses.includes(term),
  ],
  [/without waiting for the key$/, (life, report) => raced(life) && followsMissingKey(life, report)],
];

function isTrue(life, report) {
  const [, check] = REASONS.find(([pattern]) => pattern.test(report.message)) ?? [];
  return check?.(life, report);
}

/** The cleanup was done, and the leader that reports it as skipped must know that. */
function wasNotSkipped(life, { key: name, term, leads, at }) {
  const isDone = (by) =>
    keysUnder(name).every((key) => life.calls.some((call) => ends(key)(call) && call.at < at && by(call)));
  if (raced(life)) return leads && isDone((call) => call.term === term);
  const wasForced = keysUnder(name).some((key) => namesOf(key).some((one) => life.force?.keys.includes(one)));
  return !isWaived(life, name) || (isDone(() => true) && !wasForced);
}

export const falselySkipped = (life) => life.skipped.some((report) => wasNotSkipped(life, report));
export const falseReason = (life) =>
  life.skipped.some((report) => !wasNotSkipped(life, report) && !isTrue(life, report));
