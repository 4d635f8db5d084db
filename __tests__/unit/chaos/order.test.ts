import { BACKUP, CREDENTIALS, DNS, EXPORT, OURS, SNAPSHOT, VOLUME, WHOLE } from '../../chaos/keys';
import { headline } from '../../chaos/verdict';
import { missingKeyMessage } from '../../../lib/reporting/missing-key';
import {
  at,
  clean,
  dying,
  END,
  GONE,
  live,
  namesOf,
  provision,
  START,
  verdictOn,
  violationsIn,
} from './stories';

const annotated = (object, annotations) => ({ ...object, metadata: { ...object.metadata, annotations } });
const REF = { apiVersion: 'test.example.com/v1', kind: 'Widget', namespace: 'default', name: 'widget' };
const waitsFor = (name, keys = [VOLUME]) =>
  annotated(dying(keys), { [`pending.${VOLUME}`]: `blocked: ${missingKeyMessage(REF, name)}` });
const recorded = (name, state, keys = [VOLUME], uid = 'uid') =>
  annotated(dying(keys), { [`catch-up.${name}`]: `${state} ${uid}` });
const skipping = (name) => ({ skips: [{ name }] });
const by = (release, call) => ({ ...call, release, term: `${release}/1` });

/** Each ends with the drop as all that is left, and a key missing before it. */
const SWITCHED_ON = [
  ...[{ ...live([VOLUME, DNS]), spec: { backup: false } }, provision()],
  ...[dying([VOLUME, DNS]), clean(DNS), dying([VOLUME])],
];
const ADDED = [...START, dying(OURS), clean(BACKUP), clean(DNS), dying([VOLUME])];
const EXPORTING = { spec: { export: true } };
const ROLLED_BACK = [
  ...[live([SNAPSHOT, VOLUME, DNS]), by('renamed', provision())],
  ...[dying([SNAPSHOT, VOLUME, DNS]), by('renamed', clean(DNS)), dying([SNAPSHOT, VOLUME]), dying([VOLUME])],
];
const RELEASED = { releasedDuring: [{ name: SNAPSHOT, from: 5, to: 6 }] };
const endIn = (release) => [by(release, clean(VOLUME)), GONE];

/** The DNS key is forced in the write of revision 6. */
const FORCED = [...START, dying(OURS), dying([BACKUP, VOLUME])];
const force = { basis: 5, keys: [DNS] };
const REST = [at(1e9, clean(BACKUP)), dying([VOLUME]), at(1e9, clean(VOLUME)), GONE];
const racing = { ...clean(DNS), version: 5 };

describe("the chaos run's judge of order", () => {
  test.each([
    ['a backup that was switched on', [...SWITCHED_ON, ...END], {}],
    ['a key that a release added', [...ADDED, ...endIn('added')], EXPORTING],
    ['a key that was only released after a rollback', [...ROLLED_BACK, ...endIn('added')], RELEASED],
    [
      'a backup that was still running',
      [...SWITCHED_ON, { ...clean(BACKUP), outcome: 'waiting' }, ...END],
      {},
    ],
    ['a backup under a key that was split', [live([WHOLE]), dying([WHOLE]), ...END], {}],
    [
      'a skip that the administrator never asked for',
      [...SWITCHED_ON, recorded(BACKUP, 'skipped'), ...END],
      {},
    ],
    ['a skip that was not stored', [...SWITCHED_ON, ...END], skipping(BACKUP)],
    [
      'a skip that came later',
      [...SWITCHED_ON, clean(VOLUME), recorded(BACKUP, 'skipped')],
      skipping(BACKUP),
    ],
    [
      "another object's skip",
      [...SWITCHED_ON, recorded(BACKUP, 'skipped', [VOLUME], 'other'), ...END],
      skipping(BACKUP),
    ],
    ['the skip of another key', [...SWITCHED_ON, recorded(EXPORT, 'skipped'), ...END], skipping(EXPORT)],
    ['the force of another key', [...SWITCHED_ON, ...END], { force: { basis: 3, keys: [DNS] } }],
  ])('fails a drop that passed %s', (_, story, notes) => {
    expect(violationsIn(story, notes)).toContain('drops without their backup');
  });

  test.each([
    [
      'its backup was forced',
      [...START, dying(OURS), dying([VOLUME, DNS]), clean(DNS), ...END],
      { force: { basis: 5, keys: [BACKUP] } },
    ],
    ['its release has no export yet', [...ADDED, ...END], EXPORTING],
    [
      'the backup under a split key is on record',
      [dying([WHOLE]), clean(BACKUP), clean(DNS), recorded(BACKUP, 'done', [WHOLE]), ...END],
      {},
    ],
    [
      'the backup under a split key is not wanted, and is on record as skipped',
      [dying([WHOLE]), clean(DNS), recorded(BACKUP, 'skipped', [WHOLE]), ...END],
      { spec: { backup: false } },
    ],
  ])('finds nothing in a drop if %s', (_, story, notes) => {
    expect(violationsIn(story, notes)).toEqual([]);
  });

  test.each([
    ['a drop before the end of a split backup is on record', [dying([WHOLE]), clean(BACKUP), clean(VOLUME)]],
    [
      'a drop after a wanted split backup is on record as skipped',
      [dying([WHOLE]), recorded(BACKUP, 'skipped', [WHOLE]), clean(VOLUME)],
    ],
    [
      'a drop while a renamed backup is held',
      [dying([SNAPSHOT, VOLUME]), ...[BACKUP, VOLUME].map((key) => by('renamed', clean(key)))],
    ],
    ['an export after the drop', [...ADDED, clean(VOLUME), by('added', clean(EXPORT))]],
  ])('fails %s', (_, story) => {
    expect(violationsIn(story)).toContain('cleanups out of order');
  });
});

describe("the chaos run's judge of a key that a person removed", () => {
  test.each([
    ['a copy that lacks it', [...FORCED, clean(DNS)], { force }],
    ['an older copy, long afterwards', [...FORCED, at(2_007, racing)], { force }],
    [
      'an older copy, for the second time',
      [...FORCED, { ...racing, outcome: 'failed' }, at(700, racing)],
      { force },
    ],
    [
      'a copy that records its skip',
      [...SWITCHED_ON, recorded(BACKUP, 'skipped'), clean(BACKUP)],
      skipping(BACKUP),
    ],
    [
      'a copy that lacks the name which it shared',
      [dying([WHOLE, EXPORT]), dying([EXPORT]), clean(DNS)],
      { force: { basis: 1, keys: [WHOLE] } },
    ],
  ])('fails a run on %s', (_, story, notes) => {
    expect(violationsIn(story, notes)).toContain('keys run after a person removed them');
  });

  test('allows one start that raced the removal', () => {
    expect(violationsIn([...FORCED, at(2_006, racing), ...REST], { force })).toEqual([]);
  });
});

describe("the chaos run's judge of waits", () => {
  const skip = (name) => [waitsFor(name), recorded(name, 'skipped')];
  const FORCED_BACKUP = [...START, dying(OURS), clean(DNS), dying([VOLUME, DNS]), dying([VOLUME])];
  const BY_SKIP = "by the administrator's skip";

  test.each([
    ['as it was switched on', [...SWITCHED_ON, ...skip(BACKUP), ...END], skipping(BACKUP), [BY_SKIP]],
    // Nothing was ever provisioned for it.
    [
      'as a release added it',
      [...ADDED, ...skip(EXPORT), ...endIn('added')],
      { ...EXPORTING, ...skipping(EXPORT) },
      [],
    ],
    [
      'as its rename was rolled back',
      [...ROLLED_BACK, ...skip(BACKUP), ...endIn('added')],
      { ...RELEASED, ...skipping(BACKUP) },
      [BY_SKIP],
    ],
    [
      'as its rename was rolled back',
      [...ADDED.slice(0, -1), recorded(SNAPSHOT, 'done'), ...skip(BACKUP), ...endIn('added')],
      skipping(BACKUP),
      [],
    ],
    [
      'as it was forced',
      [
        ...[
          live([WHOLE, CREDENTIALS]),
          by('single', provision()),
          dying([WHOLE, CREDENTIALS]),
          dying([CREDENTIALS]),
        ],
        ...[waitsFor(WHOLE, [CREDENTIALS]), recorded(WHOLE, 'skipped', [CREDENTIALS]), GONE],
      ],
      { spec: { backup: false }, force: { basis: 3, keys: [WHOLE] }, ...skipping(WHOLE) },
      ['by a forced key'],
    ],
    [
      'as it was forced',
      [...FORCED_BACKUP, ...skip(BACKUP), ...END],
      { force: { basis: 5, keys: [BACKUP] }, ...skipping(BACKUP) },
      ['by a forced key'],
    ],
  ])('counts a wait %s apart, and its leak as a leak (%#)', (cause, story, notes, leaks) => {
    const verdict = verdictOn(story, notes);
    expect({
      violations: namesOf(verdict.violations),
      waits: namesOf(verdict.waits),
      leaks: namesOf(verdict.leaks),
    }).toEqual({
      violations: [],
      waits: ['waited for a missing key', cause, 'had a key skipped by the administrator'],
      leaks,
    });
    expect(headline(verdict)).toContain(`; ${leaks.length} leaks (`);
  });

  test.each([
    ['an operator has finished', [...ADDED, waitsFor(BACKUP)], {}],
    ['an operator has finished under its former name', [...ADDED, waitsFor(SNAPSHOT)], {}],
    ['has its end on record', [...ADDED, recorded(SNAPSHOT, 'done'), waitsFor(SNAPSHOT)], {}],
    ['the object holds', [...START, dying(OURS), waitsFor(BACKUP, OURS)], {}],
    ['the object does not want', [...ADDED, waitsFor(EXPORT)], {}],
    [
      'an operator took off the live object',
      [...START, live([VOLUME]), dying([VOLUME]), waitsFor(BACKUP)],
      {},
    ],
  ])('fails a wait for a key that %s', (_, story, notes) => {
    expect(violationsIn(story, notes)).toContain('waits for a missing key without cause');
  });

  test('fails a wait that the administrator could not end', () => {
    expect(violationsIn([...SWITCHED_ON, ...skip(BACKUP)], skipping(BACKUP))).toEqual(['stuck objects']);
  });
});
