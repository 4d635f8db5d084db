// Whether handlers ran when they were due, and no more often than they had to.
import { BACKUP, keysOf, pollMsOf, REGISTERED, SNAPSHOT, WHOLE } from './keys';
import { cleanups, last } from './lives';
import { namesOf } from './releases';

const FIRST_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 300_000;
/** Retries that fall due together are put off by up to half their backoff. */
const SPREAD = 1.5;
/** A timer can fire a little before the clock says so. */
const SLACK_MS = 10;
/** However often its status is refused, one leader has no cause to repeat a finished handler more often. */
const MAX_RERUNS = 10;
const RECORD = /^(pending|catch-up|needs)\./;

/** All that someone other than the operators writes. A rolled-back release takes the newer key for another's. */
function othersPart({ metadata, spec }, release) {
  const isOurs = (name) => (name === SNAPSHOT ? namesOf(BACKUP, release) : REGISTERED).includes(name);
  const keys = keysOf({ metadata }).filter((name) => !isOurs(name));
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([name]) => !RECORD.test(name));
  const { labels, deletionTimestamp } = metadata;
  return JSON.stringify([spec, labels, deletionTimestamp, keys, annotations]);
}

function changedBetween({ versions }, before, run) {
  const shown = versions.filter(({ revision }) => revision >= before.version && revision <= run.version);
  return new Set(shown.map(({ object }) => othersPart(object, run.release))).size > 1;
}

/** Each key's runs, in the order in which they began. The first release's handler has no call that marks a run. */
function runsByKey(life) {
  const runs = cleanups(life)
    .filter(({ as }) => as !== WHOLE)
    .sort((one, other) => one.startedAt - other.startedAt);
  return [...new Set(runs.map(({ key }) => key))].map((key) => runs.filter((run) => run.key === key));
}

// A clock is what the operator may be holding for a key: so many failures in a row, and a due time from
// `earliest` to `latest`. If it is `vague`, the operator may count more failures than the judge has seen.
const FRESH = { failures: 0, earliest: -Infinity, latest: -Infinity };
const UNKNOWN = { ...FRESH, vague: true };
const endOf = (run) => run.endedAt ?? run.at;

function clockAfter({ failures, vague }, run, life) {
  if (run.outcome === 'waiting') return { ...FRESH, earliest: run.startedAt + pollMsOf(last(life).object) };
  const backoffMs = Math.min(FIRST_BACKOFF_MS * 2 ** failures, MAX_BACKOFF_MS);
  const latest = vague ? Infinity : endOf(run) + SPREAD * backoffMs;
  return { failures: failures + 1, earliest: run.startedAt + backoffMs, latest, vague };
}

/** The clocks that may follow a run. A failure leaves the due time standing only if it came ahead of that time. */
function clocksAfter(clock, run, life, changed) {
  if (run.outcome === 'done') {
    // A key whose status is refused backs off from then, as if its handler had failed.
    const refusal = life.failedRequests.findLast(({ at }) => at >= run.startedAt);
    if (!refusal) return [UNKNOWN];
    const failure = { ...run, outcome: 'failed', endedAt: refusal.at };
    return clocksAfter({ ...clock, vague: true }, failure, life, changed);
  }
  const mayStand = changed && run.outcome === 'failed' && clock.failures > 0;
  return [
    ...(mayStand && run.startedAt < clock.latest ? [clock] : []),
    ...(!mayStand || endOf(run) >= clock.earliest - SLACK_MS ? [clockAfter(clock, run, life)] : []),
  ];
}

/** Each run that began before its key could be due, though nobody had changed the object since the last. */
export function earlyRuns(life) {
  const early = [];
  for (const runs of runsByKey(life)) {
    let clocks = [FRESH];
    for (const [index, run] of runs.entries()) {
      const before = runs[index - 1];
      const changed = before !== undefined && changedBetween(life, before, run);
      const sameTerm = run.term === before?.term;
      const fitting = clocks.filter(({ earliest }) => changed || run.startedAt >= earliest - SLACK_MS);
      if (fitting.length === 0) early.push({ sameTerm });
      // A process that leads again may or may not remember.
      if (before && !sameTerm) clocks = [UNKNOWN, ...fitting];
      else if (fitting.length > 0) clocks = fitting;
      clocks = distinct(clocks.flatMap((clock) => clocksAfter(clock, run, life, changed)));
    }
  }
  return early;
}

const distinct = (clocks) => [...new Map(clocks.map((clock) => [JSON.stringify(clock), clock])).values()];

/** One leader ran a finished handler again and again, or at all if it had no status that was refused. */
export const reranFinished = (life) =>
  runsByKey(life).some((runs) => {
    const reruns = runs
      .slice(1)
      .map((run, index) => ({ run, before: runs[index] }))
      .filter(({ run, before }) => before.outcome === 'done' && run.term === before.term);
    const hasCause = ({ run, before }) =>
      run.key === BACKUP &&
      life.failedRequests.some(({ at }) => at >= before.startedAt && at <= run.startedAt);
    return reruns.length > MAX_RERUNS || !reruns.every(hasCause);
  });
