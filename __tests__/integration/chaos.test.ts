import { judge } from '../chaos/judge';
import { BACKUP, DNS, OURS, RIVAL, RIVAL_CLAIM, VOLUME } from '../chaos/keys';
import { runChaos, timeLimitMs } from '../chaos/scenario';
import { controlProblems, libraryProblems } from '../chaos/verdict';
import { describeReal } from '../support/real';

describeReal('a short chaos run', () => {
  // The source, as in every other test: the package tests rebuild dist while this one runs.
  const options = { lifecycles: 150, seed: 1, library: require.resolve('../../lib/index.ts') };
  const timeoutMs = timeLimitMs(options.lifecycles) + 120_000;

  test(
    'the library keeps every guarantee under every kind of fault',
    async () => {
      expect(libraryProblems(await runChaos(options))).toEqual([]);
    },
    timeoutMs,
  );

  test(
    'a read-modify-write operator is caught under the same faults',
    async () => {
      expect(controlProblems(await runChaos({ ...options, naive: true }))).toEqual([]);
    },
    timeoutMs,
  );
});

describe("the chaos run's judge", () => {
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

  /** The checks that hold for one object's story: its stored versions, calls and moments, in order. */
  function findings(story, notes = {}) {
    const life = { uid: 'uid', versions: [], ...notes };
    const calls = [];
    for (const [index, step] of story.entries()) {
      const revision = index + 1;
      if (step.metadata) life.versions.push({ revision, object: step });
      else if (step.verb) calls.push({ ...step, uid: life.uid, revision });
      else life[step] = revision;
    }
    const { violations, limits } = judge([life], calls);
    return Object.entries({ ...violations, ...limits }).flatMap(([name, lives]) => lives.map(() => name));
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
