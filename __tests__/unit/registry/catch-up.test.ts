// What the plan makes of each kind of trace on a terminating object. ../../behaviour shows whole deletions.
import { toRegistration } from '../../../lib/registry/keys/registration';
import { Registrations } from '../../../lib/registry/keys/registrations';
import { makePlan } from '../../../lib/registry/plan/plan';
import { A, B, C, done, throws, X } from '../../behaviour/world';

const D = 'd.example.com/key';
const OLD = 'old.example.com/key';
/** Legal as a key, but too long for a record's name. */
const LONG = `${'long.'.repeat(49)}example/key`;
const UP = { catchUp: true };
const UNWANTED = { when: () => false, unmatched: 'drop' };
const BROKEN = { when: throws, unmatched: 'drop' };
const FULL = { notes: 'x'.repeat(256 * 1024 - 5) };

/** `records` and `said` map keys to their `catch-up.` and `pending.` annotations. `held` and `started` were seen. */
function planOf(rules, finalizers, situation = {}) {
  const { records = {}, said = {}, held = [], started = [], finished = [], retired = [], live } = situation;
  let book = new Registrations();
  for (const [key, options] of Object.entries(rules)) book = book.with(toRegistration(key, done, options));
  for (const key of retired) book = book.withRetired(key);
  const annotations = { ...situation.annotations };
  for (const [key, state] of Object.entries(records)) annotations[`catch-up.${key}`] = `${state} u`;
  for (const [key, reason] of Object.entries(said)) annotations[`pending.${key}`] = `${reason}: why`;
  const metadata = { uid: 'u', finalizers, annotations, deletionTimestamp: live ? undefined : 'then' };
  const seen = {
    held: (key) => book.get(key).names.some((name) => held.includes(name)),
    started: (key) => started.includes(key),
  };
  const plan = makePlan(book, { metadata }, { finished: new Set(finished), keepOutdated: false, seen });
  const written = [...plan.records].map(([key, state]) => [key, state ?? 'erased']);
  return { ...plan, records: Object.fromEntries(written), missed: plan.missed.map(({ key }) => key) };
}

describe('a missing key, A, that B comes after', () => {
  const CAUGHT_UP = { record: 'pending', missed: [] };
  const TOO_LATE = { record: 'skipped', missed: [A] };
  const fateOf = (rules, finalizers, situation) => {
    const { records, missed } = planOf({ [A]: UP, [C]: {}, ...rules }, finalizers, situation);
    return { record: records[A], missed: missed.filter((key) => key === A) };
  };
  const b = (options?) => ({ [B]: { after: [A], ...options } });
  const afterD = (options?) => ({ [D]: UP, ...b({ after: [A, D], ...options }) });

  test.each([
    ['is missing and has no catchUp', b(), [C], {}, TOO_LATE],
    ['is missing and has catchUp', b(UP), [C], {}, CAUGHT_UP],
    ['is missing and has catchUp, but some key has run', b(UP), [C], { said: { [C]: 'failed' } }, TOO_LATE],
    ['is missing and unwanted', b(UNWANTED), [C], {}, CAUGHT_UP],
    ['is on record as skipped', b(), [C], { records: { [B]: 'skipped' } }, CAUGHT_UP],
    ['is on record as done', b(UP), [C], { records: { [B]: 'done' } }, TOO_LATE],
    ['is being caught up', b(UP), [C], { records: { [B]: 'pending' } }, TOO_LATE],
    ['was seen to go under a former name', b({ ...UP, formerly: [OLD] }), [C], { held: [OLD] }, TOO_LATE],
    [
      'has failed under a former name',
      b({ formerly: [OLD] }),
      [OLD],
      { said: { [OLD]: 'failed' } },
      TOO_LATE,
    ],
    ['is held under a former name', b({ formerly: [OLD] }), [OLD], {}, CAUGHT_UP],
    ['has only been blocked', b(), [B], { said: { [B]: 'blocked' } }, CAUGHT_UP],
    ['is held, and another key before it is done', afterD(), [B], { records: { [D]: 'done' } }, TOO_LATE],
    ['waits for a key that is being caught up', afterD(), [B], { records: { [D]: 'pending' } }, CAUGHT_UP],
    [
      'waits only for the anchor',
      b({ ...UP, after: [A, C] }),
      [C],
      { records: { [C]: 'done', [B]: 'pending' } },
      TOO_LATE,
    ],
  ])('when B %s', (_name, rules, finalizers, situation, fate) => {
    expect(fateOf(rules, finalizers, situation)).toEqual(fate);
  });

  test.each([
    ['left an explanation under a former name', { formerly: [OLD] }, { said: { [OLD]: 'failed' } }, TOO_LATE],
    [
      'is pending again, though this process started B',
      {},
      { records: { [A]: 'pending' }, started: [B] },
      TOO_LATE,
    ],
    ['ran here before B did', {}, { started: [A, B] }, { record: 'skipped', missed: [] }],
    ['is unwanted, and B is about to start', UNWANTED, {}, { record: 'skipped', missed: [] }],
    ['has a broken `when`', BROKEN, {}, { missed: [] }],
    ['has a broken `when`, and B has started', BROKEN, { started: [B] }, { record: 'skipped', missed: [] }],
  ])('when A %s', (_name, options, situation, fate) => {
    expect(fateOf({ [A]: { ...UP, ...options }, ...b() }, [B, C], situation)).toEqual(fate);
  });

  test('stays open while A is unwanted and B cannot start', () => {
    const rules = { [A]: { ...UP, ...UNWANTED }, ...b({ afterExternal: [X] }) };
    expect(fateOf(rules, [B, C, X], {})).toEqual({ missed: [] });
  });
});

test('writes no record on a live object, for a key without catchUp, or under a second name', () => {
  expect({
    live: planOf({ [A]: UP, [B]: {} }, [B], { live: true }).records,
    plain: planOf({ [A]: {}, [B]: UP }, [A, B], { finished: [A] }).records,
    renamed: planOf({ [A]: { ...UP, formerly: [OLD] }, [B]: {} }, [B], { records: { [OLD]: 'pending' } })
      .records,
  }).toEqual({ live: {}, plain: {}, renamed: {} });
});

test.each([
  ['is on record, and the object stays', [B, X], { [A]: 'pending' }, { [A]: 'done' }],
  ['is on record, and the object goes', [B], { [A]: 'pending' }, {}],
  ['has no record', [B, X], {}, {}],
])('with our last key, closes a caught-up key that %s', (_name, finalizers, records, written) => {
  expect(planOf({ [A]: UP, [B]: {} }, finalizers, { records, finished: [A, B] }).records).toEqual(written);
});

describe('the anchor', () => {
  const pending = { [A]: 'pending' };
  test.each([
    [
      'is one that can be recorded',
      { [LONG]: {}, [B]: {} },
      [LONG, B],
      { remove: [LONG], anchor: B, records: { [B]: 'done' } },
    ],
    ['may be one that cannot', { [LONG]: {} }, [LONG], { remove: [], anchor: LONG, records: {} }],
    [
      'keeps all its names',
      { [B]: { formerly: [OLD] } },
      [B, OLD],
      { remove: [], anchor: B, records: { [B]: 'done' } },
    ],
    ['may be one retired name', {}, ['r1', 'r2'], { remove: ['r2'], records: {} }],
    [
      'needs only one missing key with a record',
      { [B]: {}, [C]: {} },
      [B],
      { remove: [], anchor: B, records: { [B]: 'done' } },
    ],
  ])('%s', (_name, rules, finalizers, expected) => {
    const situation = { records: pending, finished: [LONG, B], retired: ['r1', 'r2'] };
    const { remove, anchor, records } = planOf({ [A]: UP, ...rules }, finalizers, situation);
    expect({ remove, anchor, records }).toEqual(expected);
  });

  test('gets no record that would not be believed', () => {
    const { anchor, records } = planOf({ [A]: { ...UP, ...BROKEN }, [B]: UP }, [B], { finished: [B] });
    expect({ anchor, records }).toEqual({ anchor: B, records: {} });
  });

  test('may be a dropped key that comes after the caught-up one', () => {
    const rules = { [A]: UP, [B]: { ...UNWANTED, after: [A] } };
    expect(planOf(rules, [B], { records: pending }).records).toEqual({ [B]: 'done' });
  });
});

describe('a false `done`', () => {
  const rules = { [A]: { formerly: [OLD] }, [B]: UP, [C]: {} };
  test.each([
    [
      'is erased, and no other record, when one is written',
      [A, C],
      { [A]: 'done', [C]: 'skipped' },
      [],
      { [A]: 'erased', [B]: 'pending' },
    ],
    ['is erased under a former name', [A], { [OLD]: 'done' }, [], { [OLD]: 'erased', [B]: 'pending' }],
    ['costs no write of its own', [A, B], { [A]: 'done' }, [], {}],
    ['stays once it has come true', [A], { [A]: 'done' }, [A], { [B]: 'pending' }],
  ])('%s', (_name, finalizers, records, finished, written) => {
    expect(planOf(rules, finalizers, { records, finished }).records).toEqual(written);
  });
});

describe('with full annotations', () => {
  test.each([
    ['no record of a key that leaves', { [A]: UP, [B]: { after: [A] } }, [A, B], { finished: [A] }, {}],
    ['no record of a missing key that holds nothing up', { [A]: UP, [B]: {} }, [B], {}, {}],
    ['the record of one that does', { [A]: UP, [B]: { after: [A] } }, [B], {}, { [A]: 'pending' }],
    [
      'the record of an anchor that does',
      { [A]: {}, [B]: { ...UP, after: [A] } },
      [A],
      { finished: [A] },
      { [A]: 'done' },
    ],
    [
      'a record in place of another',
      { [A]: UP, [B]: {} },
      [B],
      { records: { [A]: 'pending' }, finished: [A] },
      { [A]: 'done' },
    ],
  ])('asks for %s', (_name, rules, finalizers, situation, written) => {
    expect(planOf(rules, finalizers, { ...situation, annotations: FULL }).records).toEqual(written);
  });
});

test.each([
  ['a retired name', {}, { retired: [B] }, true],
  ['a dropped key', { [B]: UNWANTED }, {}, false],
  ['a retired name on a live object', {}, { retired: [B], live: true }, false],
])("whether the removal of %s can wait for the handlers' patch", (_name, rules, situation, expected) => {
  expect(planOf({ [A]: {}, ...rules }, [A, B], situation).canShareHandlersPatch).toBe(expected);
});
