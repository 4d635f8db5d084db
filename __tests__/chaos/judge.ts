// The verdict, from the stored versions, the cloud's log and the operators' reports. It does no I/O. Nothing is
// excused: what is no violation is counted under an exact condition, as `leaks`, `waits` or `open`.
import { auditsByUid, listedWithOwner, listedWrongly, missedByAudit } from './judge-audits';
import { claimOutlivedItsKey, lostItsSecret } from './judge-holds';
import { KEY_VIOLATIONS } from './judge-keys';
import { causeOfLeak, falselySkipped, falseReason, idled, leaked } from './judge-leaks';
import { droppedWithoutBackup, outOfOrder, ranAfterRemoval } from './judge-order';
import { earlyRuns, reranFinished } from './judge-pace';
import { waited, waitedAs } from './judge-waits';
import { BACKUP, BORN_WITH, CHILDREN, CLEANUPS, MEDDLED, SNAPSHOT, WHOLE } from './keys';
import {
  apply,
  calledOff,
  cleanups,
  deletedPastKeys,
  groupBy,
  holds,
  isLive,
  isProvision,
  last,
  raced,
  skippedByHand,
  storedAt,
  terminatingAt,
  waived,
  withCalls,
} from './lives';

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

const provisioned = ({ calls }) => calls.some(isProvision);

const VIOLATIONS = {
  'leaked resources': (life) => causeOfLeak(life) === 'unexplained',
  ...KEY_VIOLATIONS,
  'drops without their backup': droppedWithoutBackup,
  'cleanups out of order': outOfOrder,
  'keys run after a person removed them': ranAfterRemoval,
  'waits for a missing key without cause': waitedAs('none'),
  'two leaders at work': ({ calls }) => calls.some(({ usurps }) => usurps),
  'keys run early without a change': (life) => earlyRuns(life).some(({ sameTerm }) => sameTerm),
  'finished handlers run again without cause': reranFinished,
  'repairs that a leader left idle': idled,
  'cleanups reported as skipped that were not': falselySkipped,
  'skipped cleanups with a false reason': falseReason,
  'needed Secrets that went early': (life) => lostItsSecret(life, raced(life) ? life.goneAt : Infinity),
  'holds that outlived their key': claimOutlivedItsKey,
  'Secrets left behind': ({ secret }) => secret && !secret.goneAt,
  'dependents deleted under a live owner': (life) =>
    life.child?.deletions.some((at) => isLive(storedAt(life, at))),
  'dependents that outlived their owner': (life) =>
    life.child?.createdAt < terminatingAt(life) &&
    life.goneAt &&
    !(life.child.goneAt < life.goneAt) &&
    !waived(life, CHILDREN),
  'dependents left behind': ({ child }) => child && !child.goneAt,
};

const AUDIT_VIOLATIONS = {
  'leaks that an audit missed': missedByAudit,
  'resources that an audit listed under their owner': listedWithOwner,
  'resources that an audit put in the wrong list': listedWrongly,
};

const POLICY_VIOLATIONS = {
  'objects born without their keys': ({ versions }) =>
    !BORN_WITH.every((key) => holds(versions[0].object, key)),
  'deletes that passed a key': deletedPastKeys,
};

/** With 'leaked resources', these count each leak once. */
const LEAKS = {
  'by a forced key': (life) => causeOfLeak(life) === 'forced',
  "by the administrator's skip": (life) => causeOfLeak(life) === 'skipped',
  'by a provision in flight at a change of leader': (life) => causeOfLeak(life) === 'in flight',
  'by a passed delete, reported as skipped': (life) => causeOfLeak(life) === 'reported',
  'by a passed delete, unreported as its leader went': (life) => causeOfLeak(life) === 'forgotten',
  "by a passed delete, unreported in a loop of the user's own": (life) =>
    causeOfLeak(life) === 'not repaired',
};

const WAITS = {
  'waited for a missing key': waited,
  'as it was switched on': waitedAs('switched on'),
  'as a release added it': waitedAs('added'),
  'as its rename was rolled back': waitedAs('rolled back'),
  'as it was forced': waitedAs('forced'),
  'had a key skipped by the administrator': (life) => CLEANUPS.some((key) => skippedByHand(life, key)),
  'had a command of the administrator fail': ({ skips }) => skips?.some(({ error }) => error !== undefined),
};

const OPEN = {
  'calls in flight at a change of leader': ({ calls }) => calls.some(({ inFlight }) => inFlight),
  'Secrets that went before the repair of a passed delete': (life) =>
    raced(life) && lostItsSecret(life) && !lostItsSecret(life, life.goneAt),
  'keys run early by a new leader': (life) => earlyRuns(life).some(({ sameTerm }) => !sameTerm),
};

const audited = (verdict) => (life) => life.audits.some((audit) => audit.verdict === verdict);
const routed = (route) => (life) => last(life).object.spec?.route === route && cleanups(life).length > 0;

const EXERCISED = {
  'waits for a backup that was switched on': waitedAs('switched on'),
  'owners provisioned with a Secret': (life) => provisioned(life) && life.secret,
  'owners with a dependent': ({ child }) => child,
  'objects cleaned up through a pool': routed('pool'),
  'objects cleaned up through a batcher': routed('batcher'),
  'objects with calls that were not awaited': routed('twice'),
  'objects that queued for a slot': ({ queued }) => queued,
  'objects with a forced key': ({ force }) => force,
  'keys forced after their handler had begun': (life) =>
    cleanups(life).some(({ key, revision }) => life.force && revision < calledOff(life, key)?.revision),
  'objects whose records were meddled with': ({ versions }) =>
    versions.some(({ object }) => object.metadata.annotations?.[MEDDLED]),
  'owners whose hold was meddled with': ({ secret }) => secret?.meddled,
};

const ranUnder = (name, held) => (life) =>
  cleanups(life).some(({ as, revision }) => as === name && holds(storedAt(life, revision), held));

/** For each change of the keys that was rolled out. */
const EXERCISED_BY_CHANGES = {
  split: ['deletions finished under a key that was split', ranUnder(BACKUP, WHOLE)],
  added: ['waits for a key that a release added', waitedAs('added')],
  renamed: ['deletions finished under a former name', ranUnder(SNAPSHOT, BACKUP)],
  'rolled back': ['waits for a key whose rename was rolled back', waitedAs('rolled back')],
};

const EXERCISED_BY_AUDITS = {
  'resources audited under their owner': ({ audits, goneAt }) =>
    audits.some(({ complete, answeredAt }) => complete && answeredAt < goneAt),
  'resources audited as orphans or unclaimed': (life) =>
    audited('orphan')(life) || audited('unclaimed')(life),
};

const EXERCISED_WITHOUT_POLICY = {
  'deletes that passed a provisioned object': (life) => raced(life) && provisioned(life),
};

const EXERCISED_BY_REPAIRS = {
  'passed deletes repaired': (life) => raced(life) && provisioned(life) && !leaked(life),
};

const EXERCISED_WITH_POLICY = {
  'objects deleted before an operator wrote to them': ({ versions }) => !isLive(versions[1]?.object),
};

const sizes = (groups) => Object.fromEntries(groups.map(([name, members]) => [name, members.length]));

/** Gives each life what the other records say of it. */
function gather({ lives, secrets, children, calls, reports, audits = [], profile }) {
  const told = groupBy(reports, (report) => `${report.type} ${report.uid ?? report.term ?? report.pid}`);
  const all = (type, subject?) => told.get(`${type} ${subject}`) ?? [];
  const byName = groupBy(lives, ({ name }) => name);
  const auditsOf = auditsByUid(audits);
  return withCalls(lives, markOverlaps(calls)).map((life) => {
    const term = life.calls.findLast(isProvision)?.term;
    const sightings = all('saw it go', life.uid);
    const endOf = (call) => all('run ended', life.uid).find(({ startedAt }) => startedAt === call.startedAt);
    return {
      ...life,
      inOwnLoop: profile.ownLoop,
      raceMs: profile.timeoutMs,
      calls: life.calls.map((call) => ({ ...call, endedAt: endOf(call)?.at })),
      secret: secrets.get(last(life).object.spec?.secret),
      child: children.get(life.uid),
      namesakes: byName.get(life.name).filter(({ uid }) => uid !== life.uid),
      audits: auditsOf.get(life.uid) ?? [],
      skipped: all('skipped', life.uid),
      failedRequests: all('request failed', life.uid),
      queued: all('queued', life.uid).length > 0,
      outages: all('outage'),
      // The server's own DELETED event has the revision of the deletion, and a copy from a cache an earlier one.
      witnesses: sightings.filter(({ version }) => version === life.goneAt).map((report) => report.term),
      lastProvider: {
        endedAt: all('term ended', term)[0]?.at ?? Infinity,
        killedAt: all('killed', term?.split('/')[0])[0]?.at ?? Infinity,
        sawItGoAt: sightings.find((report) => report.term === term)?.at ?? Infinity,
      },
    };
  });
}

/**
 * The record has history.ts's `lives`, `secrets` and `children`, the cloud's `calls` and `audits`, the fleet's
 * `reports`, the `changes` that were rolled out, and the run's `profile`.
 */
export function judge(record) {
  const { calls, audits, changes = [], profile } = record;
  const { policy, ownLoop } = profile;
  const full = gather(record);
  const violations = { ...VIOLATIONS, ...(audits && AUDIT_VIOLATIONS), ...(policy && POLICY_VIOLATIONS) };
  const exercised = {
    ...EXERCISED,
    ...(audits && EXERCISED_BY_AUDITS),
    ...(policy ? EXERCISED_WITH_POLICY : EXERCISED_WITHOUT_POLICY),
    ...(!policy && !ownLoop && EXERCISED_BY_REPAIRS),
    ...Object.fromEntries([...changes].map((change) => EXERCISED_BY_CHANGES[change])),
  };
  const leaks = full.filter(leaked);
  const finalVerdict = (life) => life.audits.find(({ final }) => final)?.verdict ?? 'not listed';
  return {
    violations: apply(violations, full),
    leaks: apply(LEAKS, leaks),
    waits: apply(WAITS, full),
    open: apply(OPEN, full),
    reasons: sizes([...groupBy(leaks, ({ skipped }) => skipped[0]?.message ?? 'not reported')]),
    found: sizes([...groupBy(leaks, finalVerdict)]),
    exercised: {
      ...sizes(Object.entries(apply(exercised, full))),
      terms: new Set(calls.map(({ term }) => term)).size,
    },
  };
}
