// The verdict on the recommended set-up. Nothing is excused: what is no violation is `open`, under an exact
// condition, and belongs in the headline. Like judge.ts, it does no I/O.
import { VIOLATIONS as COMMON } from './judge';
import { BACKUP, owedBy, pollMsOf, rivalKeysOf, VOLUME } from './keys';
import {
  apply,
  cleanups,
  ends,
  goneWhileLive,
  holds,
  isLive,
  isProvision,
  last,
  leakedKeys,
  mistaken,
  raced,
  storedAt,
  withCalls,
} from './lives';

const FIRST_BACKOFF_MS = 500;
/** A timer can fire a little before the clock says so. */
const SLACK_MS = 10;
/** A leader that lasts this long after an object has gone has had the time to repair or report it. */
const REPAIR_MS = 20_000;

/**
 * Marks each call that overlaps a later leader's work: `usurps` if it was begun after that leader's first call,
 * and `inFlight` if it was begun before it, and only arrived afterwards.
 */
function markOverlaps(calls) {
  const begun = new Map();
  for (const { term, startedAt } of calls) begun.set(term, Math.min(startedAt, begun.get(term) ?? Infinity));
  const starts = [...begun.values()].sort((one, other) => one - other);
  const next = new Map(
    [...begun].map(([term, at]) => [term, starts.find((later) => later > at) ?? Infinity]),
  );
  return calls.map((call) => {
    const usurps = call.startedAt > next.get(call.term);
    return { ...call, usurps, inFlight: !usurps && call.at > next.get(call.term) };
  });
}

/** All that someone other than the operators writes. */
const othersPart = ({ metadata, spec }) =>
  JSON.stringify([spec, metadata.labels, metadata.deletionTimestamp, rivalKeysOf({ metadata })]);

/** Each run of a handler that began before its delay was over, with no news since its last run. */
function earlyRuns(life) {
  const runs = cleanups(life).sort((one, other) => one.startedAt - other.startedAt);
  const previous = (run) => runs.slice(0, runs.indexOf(run)).findLast(({ key }) => key === run.key);
  const hasNews = (before, run) => {
    const shown = life.versions.filter(
      ({ revision }) => revision >= before.version && revision <= run.version,
    );
    return new Set(shown.map(({ object }) => othersPart(object))).size > 1;
  };
  /** The earliest that the key is due after this run. A failure on news may have left the due time as it was. */
  const dueAfter = (run) => {
    if (run.outcome === 'waiting') return run.startedAt + pollMsOf(last(life).object);
    const before = previous(run);
    const kept = before && !['done', 'waiting'].includes(before.outcome) && hasNews(before, run);
    return kept ? dueAfter(before) : run.startedAt + FIRST_BACKOFF_MS;
  };
  return runs.flatMap((run) => {
    const before = previous(run);
    if (!before || before.outcome === 'done' || run.startedAt >= dueAfter(before) - SLACK_MS) return [];
    return hasNews(before, run) ? [] : [{ sameTerm: run.term === before.term }];
  });
}

const provisioned = ({ calls }) => calls.some(isProvision);
const leaked = (life) => leakedKeys(life).length > 0;
const reported = (life) =>
  raced(life) && leaked(life) && leakedKeys(life).every((key) => life.skipped.includes(key));

/** All that was left of a passed delete was in one leader's memory, which went before it could be acted on. */
function forgotten(life) {
  if (!raced(life) || !leaked(life) || reported(life)) return false;
  const { endedAt, killedAt, sawItGo } = life.lastProvider;
  return (sawItGo ? killedAt : Math.min(endedAt, killedAt)) < life.goneTime + REPAIR_MS;
}

/** The only provisions to follow a cleanup were sent by a leader in its own term, and reached the cloud late. */
const provisionedLate = (life) =>
  leaked(life) &&
  !leaked({ ...life, calls: life.calls.filter((call) => !(isProvision(call) && call.inFlight)) });

/** The Secret was gone before the end of a cleanup that needs it. */
const lostItsSecret = (life) =>
  provisioned(life) &&
  owedBy(last(life).object).some((key) => life.secret?.goneAt <= life.calls.find(ends(key))?.revision);

const terminatingAt = ({ versions }) => versions.find(({ object }) => !isLive(object))?.revision;
const backupCameLate = (life) =>
  owedBy(last(life).object).includes(BACKUP) && !life.versions.some(({ object }) => holds(object, BACKUP));

const VIOLATIONS = {
  ...COMMON,
  'leaked resources': (life) => leaked(life) && !reported(life) && !forgotten(life) && !provisionedLate(life),
  // A caught-up key is on no list, so this goes by the calls.
  'cleanups out of order': (life) =>
    COMMON['cleanups out of order'](life) ||
    (owedBy(last(life).object).includes(BACKUP) &&
      life.calls.some(({ key }, index) => key === VOLUME && !life.calls.slice(0, index).some(ends(BACKUP)))),
  'namesakes deleted': mistaken,
  'two leaders at work': ({ calls }) => calls.some(({ usurps }) => usurps),
  'keys run early without news': (life) => earlyRuns(life).some(({ sameTerm }) => sameTerm),
  'needed Secrets that went early': (life) => lostItsSecret(life) && !raced(life),
  'Secrets left behind': ({ secret }) => secret && !secret.goneAt,
  'dependents deleted under a live owner': (life) =>
    life.child?.deletions.some((at) => isLive(storedAt(life, at))),
  'dependents that outlived their owner': (life) =>
    life.child?.createdAt < terminatingAt(life) && life.goneAt && !(life.child.goneAt < life.goneAt),
  'dependents left behind': ({ child }) => child && !child.goneAt,
};

const OPEN = {
  'leaks reported as skipped': reported,
  'unreported leaks: a passed delete, and then its leader went': forgotten,
  'unreported leaks: a provision in flight at a change of leader': (life) =>
    !reported(life) && !forgotten(life) && provisionedLate(life),
  'calls in flight at a change of leader': ({ calls }) => calls.some(({ inFlight }) => inFlight),
  'Secrets that went before the repair of a passed delete': (life) => lostItsSecret(life) && raced(life),
  'keys run early by a new leader': (life) => earlyRuns(life).some(({ sameTerm }) => !sameTerm),
};

const EXERCISED = {
  'deletes that passed a provisioned object': (life) => raced(life) && provisioned(life),
  'passed deletes repaired': (life) => raced(life) && provisioned(life) && !leaked(life),
  'backups caught up': (life) =>
    !goneWhileLive(life) && backupCameLate(life) && life.calls.some(ends(BACKUP)),
  'owners provisioned with a Secret': (life) => provisioned(life) && life.secret,
  'owners with a dependent': ({ child }) => child,
};

function tally(texts) {
  return Object.fromEntries(texts.map((text) => [text, texts.filter((other) => other === text).length]));
}

/** `secrets` and `children` are maps by name, from history.ts. `reports` are the fleet's. */
export function judgeStrictly({ lives, secrets, children }, calls, reports) {
  const told = new Map();
  for (const report of reports) {
    const id = `${report.type} ${report.uid ?? report.term ?? report.pid}`;
    told.set(id, [...(told.get(id) ?? []), report]);
  }
  const all = (type, subject) => told.get(`${type} ${subject}`) ?? [];
  const full = withCalls(lives, markOverlaps(calls)).map((life) => {
    const term = life.calls.findLast(isProvision)?.term;
    return {
      ...life,
      secret: secrets.get(last(life).object.spec?.secret),
      child: children.get(life.uid),
      skipped: all('skipped', life.uid).map(({ key }) => key),
      whySkipped: all('skipped', life.uid)[0]?.message,
      lastProvider: {
        endedAt: all('term ended', term)[0]?.at ?? Infinity,
        killedAt: all('killed', term?.split('/')[0])[0]?.at ?? Infinity,
        sawItGo: all('saw it go', life.uid).some((report) => report.term === term),
      },
    };
  });
  const counts = Object.entries(apply(EXERCISED, full)).map(([name, found]) => [name, found.length]);
  return {
    violations: apply(VIOLATIONS, full),
    open: apply(OPEN, full),
    reasons: tally(full.filter(reported).map(({ whySkipped }) => whySkipped)),
    exercised: { ...Object.fromEntries(counts), terms: new Set(calls.map(({ term }) => term)).size },
  };
}
