import { judge } from '../chaos/judge';
import { judgeStrictly } from '../chaos/strict-judge';
import { BACKUP, DNS, OURS, RIVAL, RIVAL_CLAIM, VOLUME } from '../chaos/keys';
import { runChaos, timeLimitMs } from '../chaos/scenario';
import { controlProblems, headline, libraryProblems, unguardedProblems } from '../chaos/verdict';
import { describeReal } from '../support/real';

describeReal('a short chaos run', () => {
  // The source, as in every other test: the package tests rebuild dist while this one runs.
  const options = { lifecycles: 150, seed: 1, library: require.resolve('../../lib/index.ts') };
  const timeoutMs = timeLimitMs(options.lifecycles) + 120_000;

  test.each(['recommended', 'released'])(
    'the %s set-up keeps every guarantee under every kind of fault',
    async (profile) => {
      expect(libraryProblems(await runChaos({ ...options, profile }))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'a read-modify-write operator is caught under the same faults',
    async () => {
      expect(controlProblems(await runChaos({ ...options, profile: 'naive' }))).toEqual([]);
    },
    timeoutMs,
  );
});

const X = `${RIVAL}x`;
const live = (finalizers, claim = '') => ({
  metadata: { finalizers, annotations: { [RIVAL_CLAIM]: claim } },
});
const dying = (finalizers, { claim = '', status = { backedUp: 'uid' } } = {}) => ({
  metadata: { ...live(finalizers, claim).metadata, deletionTimestamp: '2026-01-01T00:00:00Z' },
  status,
});
const provision = (outcome = 'done') => ({ verb: 'provision', outcome });
const clean = (key) => ({ verb: 'remove', key, outcome: 'done' });
const [DELETE, GONE] = ['deleteSentAt', 'goneAt'];
const START = [live([]), live(OURS), provision(), DELETE];
const MIDDLE = [dying(OURS), clean(BACKUP), clean(DNS), dying([VOLUME])];
const END = [clean(VOLUME), GONE];

/** One object's story, a step for each revision and millisecond: its stored versions, calls and moments. */
function recordOf(story, notes) {
  const life = { uid: 'uid', versions: [], goneTime: 0, ...notes };
  const calls = [];
  for (const [index, step] of story.entries()) {
    const revision = index + 1;
    const timing = { revision, version: life.versions.at(-1)?.revision, startedAt: revision, at: revision };
    if (step.metadata) life.versions.push({ revision, object: { ...step, spec: notes.spec } });
    else if (step.verb) calls.push({ uid: life.uid, term: '1/1', ...timing, ...step });
    else life[step] = revision;
  }
  return { life, calls };
}

const namesOf = (checks) => Object.entries(checks).flatMap(([name, lives]) => lives.map(() => name));

describe("the chaos run's judge", () => {
  function findings(story, notes = {}) {
    const { life, calls } = recordOf(story, notes);
    const { violations, limits } = judge([life], calls);
    return namesOf({ ...violations, ...limits });
  }

  test('finds nothing in a correct lifecycle', () => {
    expect(findings([...START, ...MIDDLE, ...END])).toEqual([]);
  });

  test.each([
    ['leaked resources', [...START, ...MIDDLE, GONE]],
    ['stuck objects', [...START, ...MIDDLE]],
    ['lost keys', [live([X], X), live(OURS, X)]],
    ['lost keys', [...START, dying([X], { claim: X }), GONE]],
    ['resurrected keys', [live([X], X), live([]), live([X, ...OURS])]],
    ['duplicated keys', [live([...OURS, DNS])]],
    ['reordered keys', [live([X, DNS], X), live([DNS, X], X)]],
    ['keys removed before their cleanup', [...START, ...MIDDLE, GONE, clean(VOLUME)]],
    ['keys removed before their cleanup', [live(OURS), live([BACKUP, VOLUME])]],
    ['keys removed before their status', [dying(OURS, { status: {} }), clean(BACKUP), dying([VOLUME, DNS])]],
    ['cleanups out of order', [...START, dying(OURS), clean(BACKUP), clean(VOLUME)]],
    ['cleanups of a live object', [...START, clean(DNS), ...MIDDLE, ...END]],
    ['statuses written to a namesake', [dying(OURS, { status: { backedUp: 'another uid' } })]],
    ['provisioned before the keys were stored', [live([]), provision(), live(OURS)]],
    ['live objects that vanished', [live([]), GONE]],
  ])('finds %s (%#)', (violation, story) => {
    expect(findings(story)).toContain(violation);
  });

  test('counts a fenced provision and a repeated cleanup apart', () => {
    expect(findings([...START, ...MIDDLE, ...END, provision('fenced'), clean(DNS)])).toEqual([
      'stale provisions that the cloud fenced',
      'cleanups repeated after the object was gone',
    ]);
  });

  test('blames the server for passing a key only if the DELETE was sent before the key was stored', () => {
    expect(findings([live([]), DELETE, live(OURS), provision(), GONE])).toEqual([
      'deletes that passed a key being added',
      'leaks from those two races',
    ]);
    expect(findings([...START, GONE])).toEqual(['leaked resources', 'live objects that vanished']);
  });

  test('blames the server for an unasked deletion only if the object had a predecessor', () => {
    const story = [live(OURS), GONE];
    expect(findings(story, { isNamesake: true })).toEqual(['namesakes that the server deleted by mistake']);
    expect(findings(story)).toEqual(['live objects that vanished']);
  });

  test('fails a run in which a kind of fault was never injected', () => {
    const report = { violations: {}, exercised: { resets: 3, stalls: 0 } };
    expect(libraryProblems(report)).toEqual(['The run had no stalls.']);
  });
});

describe('the judge of the recommended set-up', () => {
  const WHOLE = [...START, ...MIDDLE, ...END];
  const PASSED = [live([]), DELETE, live(OURS), provision(), GONE];
  const failed = { ...clean(DNS), outcome: 'failed' };
  const waiting = { ...clean(BACKUP), outcome: 'waiting' };
  const retriedAfterNews = (startedAt) => [
    ...[...START, dying([X, ...OURS], { claim: X }), failed, dying(OURS), { ...failed, startedAt: 400 }],
    ...[clean(BACKUP), { ...clean(DNS), startedAt }, dying([VOLUME]), ...END],
  ];
  const bySuccessor = (step) => (step.verb ? { ...step, term: '2/1' } : step);
  const HANDED_OVER = [...START, ...[...MIDDLE, ...END].map(bySuccessor)];
  const skipped = (keys) => keys.map((key) => ({ type: 'skipped', uid: 'uid', key }));
  const sawItGo = { type: 'saw it go', uid: 'uid', term: '1/1' };
  const termEnded = (at) => ({ type: 'term ended', term: '1/1', at });
  const killed = { type: 'killed', pid: 1, at: 9 };
  const child = (createdAt, goneAt?) => ({ child: { createdAt, goneAt, deletions: goneAt ? [goneAt] : [] } });
  const FORGOTTEN = 'unreported leaks: a passed delete, and then its leader went';

  function verdictOn(story, { reports = [], secret, child, ...notes } = {}) {
    const { life, calls } = recordOf(story, { ...notes, spec: { secret: 'secret' } });
    const history = {
      lives: [life],
      secrets: new Map([['secret', secret]]),
      children: new Map([['uid', child]]),
    };
    return judgeStrictly(history, calls, reports);
  }

  test.each([
    ['a correct lifecycle', WHOLE, { secret: { goneAt: 10 }, ...child(3, 6) }],
    ['a change of leader', HANDED_OVER, {}],
    ['a retry at the time that stood before a run on news', retriedAfterNews(600), {}],
    ['a repaired delete', [...PASSED, ...OURS.map(clean)], {}],
    ['an early run on news', [...START, dying([X, ...OURS], { claim: X }), failed, ...MIDDLE, ...END], {}],
  ])('finds nothing in %s', (_, story, notes) => {
    const { violations, open } = verdictOn(story, notes);
    expect(namesOf({ ...violations, ...open })).toEqual([]);
  });

  test.each([
    ['leaked resources', PASSED, {}],
    ['leaked resources', PASSED, { reports: skipped([BACKUP, VOLUME]) }],
    ['leaked resources', PASSED, { reports: [sawItGo, termEnded(9)] }],
    ['leaked resources', PASSED, { reports: [termEnded(60_000)] }],
    ['leaked resources', [...WHOLE, provision()], { reports: [...skipped(OURS), killed] }],
    ['cleanups out of order', [...START, dying([VOLUME, DNS]), clean(VOLUME)], {}],
    ['namesakes deleted', [live(OURS), GONE], { isNamesake: true }],
    ['two leaders at work', [...HANDED_OVER, clean(DNS)], {}],
    ['keys run early without news', [...START, dying(OURS), failed, ...MIDDLE, ...END], {}],
    ['keys run early without news', [...START, dying(OURS), waiting, ...MIDDLE, ...END], {}],
    ['keys run early without news', retriedAfterNews(450), {}],
    ['needed Secrets that went early', WHOLE, { secret: { goneAt: 8 } }],
    ['Secrets left behind', WHOLE, { secret: {} }],
    ['dependents deleted under a live owner', WHOLE, child(2, 3)],
    ['dependents that outlived their owner', WHOLE, child(3, 11)],
    ['dependents left behind', WHOLE, child(11)],
  ])('finds %s (%#)', (violation, story, notes) => {
    expect(namesOf(verdictOn(story, notes).violations)).toContain(violation);
  });

  test.each([
    ['leaks reported as skipped', PASSED, { reports: skipped(OURS) }],
    [FORGOTTEN, PASSED, { reports: [termEnded(9)] }],
    [FORGOTTEN, PASSED, { reports: [sawItGo, killed] }],
    [
      'unreported leaks: a provision in flight at a change of leader',
      [...HANDED_OVER, { ...provision(), startedAt: 4 }],
      {},
    ],
    [
      'Secrets that went before the repair of a passed delete',
      [...PASSED, ...OURS.map(clean)],
      { secret: { goneAt: 6 } },
    ],
    [
      'keys run early by a new leader',
      [...START, dying(OURS), failed, ...[...MIDDLE, ...END].map(bySuccessor)],
      {},
    ],
  ])('puts %s in the headline (%#)', (name, story, notes) => {
    const line = headline(verdictOn(story, notes));
    expect(line).toContain(': 0 with a violation');
    expect(line).toContain(`; 1 ${name}`);
  });

  test('fails a run in which a guard was off and nothing was found', () => {
    expect(unguardedProblems(verdictOn(WHOLE), ['last-key'])).toEqual([
      'The judge found no namesakes deleted.',
    ]);
  });
});
