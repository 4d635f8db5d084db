import { judge } from '../../chaos/judge';
import { BACKUP, DNS, OURS, VOLUME } from '../../chaos/keys';
import { libraryProblems } from '../../chaos/verdict';
import {
  clean,
  DELETE,
  dying,
  END,
  GONE,
  live,
  MIDDLE,
  namesOf,
  provision,
  recordOf,
  START,
  X,
} from './stories';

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

  test("takes a deletion for the rival's, after a later write, only if the server accepted the rival's write", () => {
    const story = [dying([X], { claim: X }), dying([X], { claim: X }), GONE];
    expect(findings(story, { rivalEmptiedAt: 1 })).toEqual(['lost keys']);
    expect(findings(story, { rivalEmptiedAt: 1, rivalDeletedIt: true })).toEqual([]);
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
