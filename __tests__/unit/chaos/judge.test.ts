import { BACKUP, CLEANUPS, CREDENTIALS, DNS, OURS, VOLUME } from '../../chaos/keys';
import { headline, unguardedProblems } from '../../chaos/verdict';
import {
  at,
  clean,
  DELETE,
  dying,
  END,
  GONE,
  live,
  MIDDLE,
  namesOf,
  provision,
  START,
  verdictOn,
  violationsIn,
  X,
} from './stories';

const WHOLE = [...START, ...MIDDLE, ...END];
const PASSED = [live([]), DELETE, live(OURS), provision(), GONE];
const REPAIRED = [...PASSED, ...OURS.map(clean)];
const bySuccessor = (step) => (step.verb ? { ...step, term: '2/1' } : step);
const HANDED_OVER = [...START, ...[...MIDDLE, ...END].map(bySuccessor)];

const failed = { ...clean(DNS), outcome: 'failed' };
const waiting = { ...clean(BACKUP), outcome: 'waiting' };
/** The DNS key's runs, in an otherwise correct life. */
const withRuns = (...runs) => [...START, dying(OURS), clean(BACKUP), ...runs, dying([VOLUME]), ...END];
const failingAt = (times) => withRuns(...times.map((time) => at(time, failed)), at(1e9, clean(DNS)));
/** It fails at 100 ms, again after someone has changed the object, and is then retried. */
const retriedAfterChange = (changedAt, retriedAt) =>
  withRuns(
    ...[dying([X, ...OURS], { claim: X }), at(100, failed)],
    ...[dying(OURS), at(changedAt, failed), at(retriedAt, clean(DNS))],
  );
const series = (count, stepMs) => Array.from({ length: count }, (_, index) => 100 + index * stepMs);
const finishedAt = (times) => withRuns(...times.map((time) => at(time, clean(DNS))));
const backedUpAt = (times) => [
  ...[...START, dying(OURS), ...times.map((time) => at(time, clean(BACKUP)))],
  ...[clean(DNS), dying([VOLUME]), at(1e9, clean(VOLUME)), GONE],
];

const PAST_THE_KEY = 'the object was deleted without waiting for the key';
const NAME_IN_USE = `${PAST_THE_KEY}, and its name is in use again`;
const LOOP_STOPPED = `${PAST_THE_KEY}, and the loop stopped before its cleanup had finished`;
const NOT_CALLED = `${PAST_THE_KEY}, and the reconcile did not call \`finalize\` for its last copy`;
const UNSEEN = 'the object went before it was seen terminating';
const BY_FORCE = 'someone else removed the key before its cleanup had finished';
const report = (type, fields) => ({ type, uid: 'uid', term: '1/1', release: 'split', at: 20, ...fields });
const skipped = (keys, message, fields?) =>
  keys.map((key) => report('skipped', { key, message, leads: true, ...fields }));
const sawItGo = report('saw it go', { version: PASSED.length, at: 5 });
const termEnded = (at) => ({ type: 'term ended', term: '1/1', at });
const killed = (at) => ({ type: 'killed', pid: 1, at });
const requestsFailed = (times) => times.map((time) => report('request failed', { at: time + 1 }));
const child = (createdAt, goneAt?) => ({ child: { createdAt, goneAt, deletions: goneAt ? [goneAt] : [] } });

/** The DNS key is forced while its cleanup fails. */
const FORCED = [
  ...START,
  dying(OURS),
  failed,
  dying([BACKUP, VOLUME]),
  clean(BACKUP),
  dying([VOLUME]),
  ...END,
];
const force = { basis: 5, keys: [DNS] };

/** Its backup is wanted but on no list, and never runs. One of the two other keys is forced. */
const NO_BACKUP = [
  { ...live([VOLUME, DNS]), spec: { backup: false } },
  provision(),
  DELETE,
  dying([VOLUME, DNS]),
];
const forcing = (key) => ({ force: { basis: 4, keys: [key] } });

/** Its last key, which lets its Secret go, is removed at revision 12. */
const HOLDING = [
  ...[live([...OURS, CREDENTIALS]), provision(), DELETE, dying([...OURS, CREDENTIALS])],
  ...[clean(BACKUP), clean(DNS), dying([VOLUME, CREDENTIALS]), clean(VOLUME), dying([CREDENTIALS])],
  ...['releasing', 'released', GONE],
];
const claimedUntil = (revision) => ({
  secret: {
    goneAt: 50,
    versions: [
      { revision: 1, uids: ['uid'] },
      { revision, uids: [] },
    ],
  },
});

const POLICY = { profile: { policy: true } };
const OWN_LOOP = { profile: { ownLoop: true } };

const audit = (listedAt, found?) => ({
  ...{ listedAt, answeredAt: listedAt, uids: ['uid'], orphans: [], unclaimed: [], errors: 0 },
  ...(found && { [found]: ['uid'] }),
});
const namesake = { uid: 'next', versions: [{ revision: 30, object: live(OURS) }] };

describe("the chaos run's judge", () => {
  test.each([
    ['a correct lifecycle', WHOLE, { secret: { goneAt: 10 }, ...child(3, 6) }],
    ['a change of leader', HANDED_OVER, {}],
    ['a retry at the time that stood before an early run', retriedAfterChange(400, 600), {}],
    ['a retry a whole backoff after a run that came on time', retriedAfterChange(2_000, 3_000), {}],
    ['failures that back off', failingAt([100, 600, 1_600, 3_600, 7_600]), {}],
    ['a rerun after a refused status', backedUpAt([100, 700]), { reports: requestsFailed([100]) }],
    ['a repaired delete', REPAIRED, {}],
    ['a delete that is repaired as soon as it is seen', REPAIRED, { reports: [sawItGo] }],
    [
      'an early run on a change',
      [...START, dying([X, ...OURS], { claim: X }), failed, ...MIDDLE, ...END],
      {},
    ],
    ['a claim that goes before its key', HOLDING, claimedUntil(11)],
    ['an audit that spares what has an owner', WHOLE, { audits: [audit(4)] }],
    ['an object that is born with its keys', [live(CLEANUPS), ...WHOLE.slice(1)], POLICY],
  ])('finds nothing in %s', (_, story, notes) => {
    const { violations, leaks, open } = verdictOn(story, notes);
    expect(namesOf({ ...violations, ...leaks, ...open })).toEqual([]);
  });

  test.each([
    [
      'a leak reported with a false reason',
      [PASSED, { reports: [sawItGo, ...skipped(OURS, NAME_IN_USE)] }],
      'skipped cleanups with a false reason',
    ],
    [
      'a leader that saw a passed delete and idled for 19.9 s',
      [PASSED, { reports: [sawItGo, killed(19_900)] }],
      'repairs that a leader left idle',
    ],
    [
      'a Secret that went while its raced owner existed',
      [[...PASSED.slice(0, -1), 'secretGone', GONE, ...OURS.map(clean)], { secret: { goneAt: 5 } }],
      'needed Secrets that went early',
    ],
    ['200 failures 500 ms apart', [failingAt(series(200, 500))], 'keys run early without a change'],
    [
      '500 reruns of a finished handler',
      [backedUpAt(series(501, 1_000)), { reports: requestsFailed(series(501, 1_000)) }],
      'finished handlers run again without cause',
    ],
    [
      'a false `skipped`',
      [WHOLE, { reports: skipped([DNS], BY_FORCE) }],
      'cleanups reported as skipped that were not',
    ],
    ['a holds handler that does nothing', [HOLDING, claimedUntil(40)], 'holds that outlived their key'],
    [
      'an early retry after a run on a change that came on time',
      [retriedAfterChange(2_000, 2_100)],
      'keys run early without a change',
    ],
  ])('fails %s', (_, [story, notes], violation) => {
    expect(violationsIn(story, notes)).toContain(violation);
  });

  test.each([
    ['leaked resources', PASSED, {}],
    ['leaked resources', PASSED, { reports: skipped([BACKUP, VOLUME], PAST_THE_KEY) }],
    ['leaked resources', PASSED, { reports: [sawItGo, termEnded(9)] }],
    ['leaked resources', PASSED, { reports: [termEnded(60_000)] }],
    ['leaked resources', [...WHOLE, provision()], { reports: [...skipped(OURS, PAST_THE_KEY), killed(9)] }],
    ['leaked resources', [...FORCED.slice(0, -2), GONE], { force }],
    ['leaked resources', [...NO_BACKUP, dying([VOLUME]), ...END], forcing(DNS)],
    ['leaked resources', [...START, ...MIDDLE, GONE], OWN_LOOP],
    [
      'repairs that a leader left idle',
      [...PASSED, ...OURS.map((key) => at(60_000, clean(key)))],
      { reports: [sawItGo] },
    ],
    ['keys removed before their cleanup', FORCED, {}],
    ['cleanups out of order', [...START, ...MIDDLE, clean(VOLUME), clean(BACKUP), GONE], {}],
    ['namesakes deleted', [live(OURS), GONE], { isNamesake: true }],
    ['two leaders at work', [...HANDED_OVER, clean(DNS)], {}],
    ['keys run early without a change', [...START, dying(OURS), failed, ...MIDDLE, ...END], {}],
    ['keys run early without a change', [...START, dying(OURS), waiting, ...MIDDLE, ...END], {}],
    ['keys run early without a change', retriedAfterChange(400, 450), {}],
    ['keys run early without a change', failingAt([100, 600, 1_600, 3_500]), {}],
    ['finished handlers run again without cause', backedUpAt([100, 700]), {}],
    ['finished handlers run again without cause', finishedAt([100, 700]), { reports: requestsFailed([100]) }],
    ['keys run early without a change', backedUpAt([100, 200]), { reports: requestsFailed([100]) }],
    [
      'repairs that a leader left idle',
      PASSED,
      { reports: [sawItGo, ...skipped(OURS, LOOP_STOPPED, { at: 19_900, leads: false })] },
    ],
    ['skipped cleanups with a false reason', PASSED, { reports: skipped(OURS, LOOP_STOPPED) }],
    ['skipped cleanups with a false reason', PASSED, { reports: skipped(OURS, BY_FORCE) }],
    ['skipped cleanups with a false reason', PASSED, { reports: skipped(OURS, PAST_THE_KEY) }],
    ['skipped cleanups with a false reason', PASSED, { reports: skipped(OURS, NOT_CALLED) }],
    ['skipped cleanups with a false reason', PASSED, { reports: [sawItGo, ...skipped(OURS, UNSEEN)] }],
    ['skipped cleanups with a false reason', FORCED, { force, reports: skipped([DNS], PAST_THE_KEY) }],
    ['cleanups reported as skipped that were not', WHOLE, { reports: skipped([DNS], UNSEEN) }],
    ['skipped cleanups with a false reason', PASSED, { reports: skipped(OURS, 'it was raining') }],
    ['cleanups reported as skipped that were not', REPAIRED, { reports: skipped([DNS], PAST_THE_KEY) }],
    ['cleanups reported as skipped that were not', FORCED, { force, reports: skipped([VOLUME], BY_FORCE) }],
    ['needed Secrets that went early', WHOLE, { secret: { goneAt: 8 } }],
    ['Secrets left behind', WHOLE, { secret: {} }],
    ['dependents deleted under a live owner', WHOLE, child(2, 3)],
    ['dependents that outlived their owner', WHOLE, child(3, 11)],
    ['dependents left behind', WHOLE, child(11)],
    ['leaks that an audit missed', FORCED, { force, audits: [] }],
    ['leaks that an audit missed', PASSED, { audits: [audit(20, 'orphans'), audit(30)] }],
    ['leaks that an audit missed', FORCED, { force, audits: [audit(20), audit(30, 'orphans')] }],
    ['resources that an audit listed under their owner', WHOLE, { audits: [audit(6, 'orphans')] }],
    ['resources that an audit put in the wrong list', PASSED, { audits: [audit(20, 'unclaimed')] }],
    [
      'resources that an audit put in the wrong list',
      PASSED,
      { audits: [audit(40, 'orphans')], others: [namesake] },
    ],
    ['objects born without their keys', WHOLE, POLICY],
    ['deletes that passed a key', REPAIRED, POLICY],
  ])('finds %s (%#)', (violation, story, notes) => {
    expect(violationsIn(story, notes)).toContain(violation);
  });

  const REPORTED = 'by a passed delete, reported as skipped';
  const FORGOTTEN = 'by a passed delete, unreported as its leader went';
  test.each([
    [
      REPORTED,
      [...PASSED, clean(BACKUP), clean(DNS)],
      { spec: { export: true }, reports: skipped([VOLUME], PAST_THE_KEY, { release: 'added' }) },
    ],
    ["by a passed delete, unreported in a loop of the user's own", PASSED, OWN_LOOP],
    [REPORTED, PASSED, { reports: [sawItGo, ...skipped(OURS, NAME_IN_USE)], nameReusedAt: 10 }],
    [REPORTED, PASSED, { reports: [sawItGo, ...skipped(OURS, LOOP_STOPPED, { leads: false })] }],
    [FORGOTTEN, PASSED, { reports: [termEnded(9)] }],
    [FORGOTTEN, PASSED, { reports: [sawItGo, killed(9)] }],
    [FORGOTTEN, PASSED, { reports: [sawItGo, { type: 'outage', since: 100, at: 19_000 }, killed(19_900)] }],
    [
      'by a provision in flight at a change of leader',
      [...HANDED_OVER, { ...provision(), startedAt: 4 }],
      {},
    ],
    ['by a forced key', [...NO_BACKUP, dying([DNS]), clean(DNS), GONE], forcing(VOLUME)],
    ['by a forced key', FORCED, { force, audits: [audit(20, 'orphans')] }],
    ['by a forced key', FORCED, { force, reports: skipped([DNS], BY_FORCE) }],
    ['by a forced key', FORCED, { force, reports: skipped([DNS], UNSEEN) }],
  ])('counts a leak %s as a leak (%#)', (cause, story, notes) => {
    const line = headline(verdictOn(story, notes));
    expect(line).toContain(': 0 with a violation; 1 leaks (');
    expect(line).toContain(`1 ${cause}`);
  });

  test('counts a leak that is a violation as a leak too', () => {
    expect(headline(verdictOn(PASSED))).toContain(': 1 with a violation; 1 leaks (');
  });

  test.each([
    ['Secrets that went before the repair of a passed delete', REPAIRED, { secret: { goneAt: 6 } }],
    [
      'keys run early by a new leader',
      [...START, dying(OURS), failed, ...[...MIDDLE, ...END].map(bySuccessor)],
      {},
    ],
  ])('puts %s in the headline', (name, story, notes) => {
    const line = headline(verdictOn(story, notes));
    expect(line).toContain(': 0 with a violation');
    expect(line).toContain(`; 1 ${name}`);
  });

  test('fails a run in which a guard was off and nothing was found', () => {
    expect(unguardedProblems(verdictOn(WHOLE), ['last-key'])).toEqual([
      'The judge found no namesakes deleted.',
    ]);
  });

  test('fails a run in which a guard was off and a key was lost', () => {
    const verdict = verdictOn([live([X], X), live(OURS, X), GONE], { isNamesake: true });
    expect(unguardedProblems(verdict, ['last-key'])).toEqual([expect.stringMatching(/^lost keys: 1, /)]);
  });
});
