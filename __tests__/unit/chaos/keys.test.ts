import { BACKUP, DNS, OURS, SNAPSHOT, VOLUME, WHOLE } from '../../chaos/keys';
import { controlProblems, libraryProblems } from '../../chaos/verdict';
import {
  clean,
  DELETE,
  dying,
  END,
  GONE,
  live,
  MIDDLE,
  provision,
  START,
  verdictOn,
  violationsIn,
  X,
} from './stories';

describe("the chaos run's judge of the list of keys", () => {
  test('finds nothing in a correct lifecycle', () => {
    expect(violationsIn([...START, ...MIDDLE, ...END])).toEqual([]);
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
    ['keys removed before their cleanup', [dying([WHOLE]), clean(BACKUP), clean(VOLUME), GONE]],
    ['keys removed before their cleanup', [dying([SNAPSHOT, VOLUME]), dying([VOLUME])]],
    ['keys removed before their cleanup', [live([WHOLE]), live([VOLUME, DNS])]],
    ['keys removed before their status', [dying(OURS, { status: {} }), clean(BACKUP), dying([VOLUME, DNS])]],
    ['cleanups out of order', [...START, dying(OURS), clean(BACKUP), clean(VOLUME)]],
    ['cleanups of a live object', [...START, clean(DNS), ...MIDDLE, ...END]],
    ['statuses written to a namesake', [dying(OURS, { status: { backedUp: 'another uid' } })]],
    ['provisioned before the keys were stored', [live([]), provision(), live(OURS)]],
    ['provisioned before the keys were stored', [live([WHOLE]), provision(), live(OURS)]],
    ['live objects that vanished', [live([]), GONE]],
  ])('finds %s (%#)', (violation, story) => {
    expect(violationsIn(story)).toContain(violation);
  });

  test("takes a deletion for the rival's, after a later write, only if the server accepted the rival's write", () => {
    const story = [dying([X], { claim: X }), dying([X], { claim: X }), GONE];
    expect(violationsIn(story, { rivalEmptiedAt: 1 })).toEqual(['lost keys']);
    expect(violationsIn(story, { rivalEmptiedAt: 1, rivalDeletedIt: true })).toEqual([]);
  });

  test('lets a live object swap a former name for the new ones', () => {
    expect(violationsIn([live([WHOLE]), ...START.slice(1), ...MIDDLE, ...END])).toEqual([]);
  });

  test('blames the server for passing a key only if the DELETE was sent before the key was stored', () => {
    expect(violationsIn([live([]), DELETE, live(OURS), GONE])).toEqual([]);
    expect(violationsIn([live([]), live(OURS), DELETE, GONE])).toEqual(['live objects that vanished']);
  });

  test('fails a control that was not caught losing a key', () => {
    expect(controlProblems(verdictOn([...START, ...MIDDLE, GONE]))).toHaveLength(1);
    expect(controlProblems(verdictOn([live([X], X), live(OURS, X)]))).toEqual([]);
  });

  test('fails a run in which a kind of fault was never injected', () => {
    const report = { violations: {}, exercised: { resets: 3, stalls: 0 } };
    expect(libraryProblems(report)).toEqual(['The run had no stalls.']);
  });
});
