// The verdict on the recommended set-up. Nothing is excused: what is no violation is counted under an exact
// condition, as one of the `leaks` or as `open`, and belongs in the headline. Like judge.ts, it does no I/O.
import { VIOLATIONS as COMMON } from './judge';
import { auditsByUid, listedWithOwner, listedWrongly, missedByAudit } from './judge-audits';
import { claimOutlivedItsKey, lostItsSecret } from './judge-holds';
import { causeOfLeak, falselySkipped, falseReason, idled, leaked } from './judge-leaks';
import { earlyRuns, reranFinished } from './judge-pace';
import { BACKUP, BORN_WITH, CHILDREN, MEDDLED, owedBy, VOLUME } from './keys';
import {
  apply,
  cleanups,
  deletedPastKeys,
  ends,
  goneWhileLive,
  groupBy,
  holds,
  isLive,
  isProvision,
  last,
  mistaken,
  raced,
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
const backupCameLate = (life) =>
  owedBy(last(life).object).includes(BACKUP) && !life.versions.some(({ object }) => holds(object, BACKUP));

/** A caught-up key is on no list, so this goes by the calls: each backup, and a finished one, before the volume. */
function outOfOrder(life) {
  const volume = life.calls.find(({ key }) => key === VOLUME);
  if (!volume || !owedBy(last(life).object).includes(BACKUP) || waived(life, BACKUP)) return false;
  const backedUp = life.calls.slice(0, life.calls.indexOf(volume)).some(ends(BACKUP));
  return !backedUp || cleanups(life).some(({ key, startedAt }) => key === BACKUP && startedAt > volume.at);
}

const VIOLATIONS = {
  ...COMMON,
  'leaked resources': (life) => causeOfLeak(life) === 'unexplained',
  'cleanups out of order': (life) => COMMON['cleanups out of order'](life) || outOfOrder(life),
  'namesakes deleted': mistaken,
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
  'by a provision in flight at a change of leader': (life) => causeOfLeak(life) === 'in flight',
  'by a passed delete, reported as skipped': (life) => causeOfLeak(life) === 'reported',
  'by a passed delete, unreported as its leader went': (life) => causeOfLeak(life) === 'forgotten',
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
  'backups caught up': (life) =>
    !goneWhileLive(life) && backupCameLate(life) && life.calls.some(ends(BACKUP)),
  'owners provisioned with a Secret': (life) => provisioned(life) && life.secret,
  'owners with a dependent': ({ child }) => child,
  'objects cleaned up through a pool': routed('pool'),
  'objects cleaned up through a batcher': routed('batcher'),
  'objects with calls that were not awaited': routed('twice'),
  'objects that queued for a slot': ({ queued }) => queued,
  'objects with a forced key': ({ force }) => force,
  'objects whose records were meddled with': ({ versions }) =>
    versions.some(({ object }) => object.metadata.annotations?.[MEDDLED]),
  'owners whose hold was meddled with': ({ secret }) => secret?.meddled,
};

const EXERCISED_BY_AUDITS = {
  'resources audited under their owner': ({ audits, goneAt }) =>
    audits.some(({ complete, answeredAt }) => complete && answeredAt < goneAt),
  'resources audited as orphans or unclaimed': (life) =>
    audited('orphan')(life) || audited('unclaimed')(life),
};

const EXERCISED_WITHOUT_POLICY = {
  'deletes that passed a provisioned object': (life) => raced(life) && provisioned(life),
  'passed deletes repaired': (life) => raced(life) && provisioned(life) && !leaked(life),
};

const EXERCISED_WITH_POLICY = {
  'objects deleted before an operator wrote to them': ({ versions }) => !isLive(versions[1]?.object),
};

const sizes = (groups) => Object.fromEntries(groups.map(([name, members]) => [name, members.length]));

/** Gives each life what the other records say of it. */
function gather({ lives, secrets, children }, calls, reports, audits) {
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

/** `history` is from history.ts, `reports` are the fleet's, and `audits` the cloud's, if the run made any. */
export function judgeStrictly(history, calls, reports, { audits, policy = false } = {}) {
  const full = gather(history, calls, reports, audits ?? []);
  const violations = { ...VIOLATIONS, ...(audits && AUDIT_VIOLATIONS), ...(policy && POLICY_VIOLATIONS) };
  const exercised = {
    ...EXERCISED,
    ...(audits && EXERCISED_BY_AUDITS),
    ...(policy ? EXERCISED_WITH_POLICY : EXERCISED_WITHOUT_POLICY),
  };
  const leaks = full.filter(leaked);
  const finalVerdict = (life) => life.audits.find(({ final }) => final)?.verdict ?? 'not listed';
  return {
    violations: apply(violations, full),
    leaks: apply(LEAKS, leaks),
    open: apply(OPEN, full),
    reasons: sizes([...groupBy(leaks, ({ skipped }) => skipped[0]?.message ?? 'not reported')]),
    found: sizes([...groupBy(leaks, finalVerdict)]),
    exercised: {
      ...sizes(Object.entries(apply(exercised, full))),
      terms: new Set(calls.map(({ term }) => term)).size,
    },
  };
}
