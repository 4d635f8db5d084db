// Corners of the plan that no lifecycle reaches on its own.
import { makePlan, owesCleanup } from '../../../lib/registry/plan/plan';
import { toRegistration } from '../../../lib/registry/keys/registration';
import { Registrations } from '../../../lib/registry/keys/registrations';
import { A, B, C, done, throws, X } from '../../behaviour/world';

const UNMATCHED = { when: () => false, unmatched: 'cleanup' };

function planOf(rules, finalizers, { deletionTimestamp, finished = [] } = {}) {
  const book = Object.entries(rules).reduce(
    (all, [key, options]) => all.with(toRegistration(key, done, options)),
    new Registrations(),
  );
  const next = makePlan(
    book,
    { metadata: { finalizers, deletionTimestamp } },
    { finished: new Set(finished), keepOutdated: false },
  );
  return {
    ...next,
    run: next.run.map(({ key }) => key),
    blocked: next.blocked.map(({ registration, by }) => [registration.key, by()]),
  };
}

test('blocks a key that waits for one of ours and one of theirs', () => {
  const next = planOf({ [A]: {}, [B]: { after: [A], afterExternal: [X] } }, [A, B, X], {
    deletionTimestamp: 'then',
  });
  expect([next.run, next.blocked]).toEqual([[A], [[B, [A, X]]]]);
});

test('blocks a live cleanup until the removal before it is stored, under whichever name', () => {
  const next = planOf(
    { [A]: { ...UNMATCHED, formerly: ['old'] }, [B]: { ...UNMATCHED, after: [A] } },
    ['old', B],
    { finished: [A] },
  );
  expect([next.remove, next.run, next.blocked]).toEqual([['old'], [], [[B, ['old']]]]);
});

test("lets a live cleanup run though an unrelated key's `when` fails", () => {
  const rules = { [A]: {}, [B]: { ...UNMATCHED, after: [A] }, [C]: { when: throws, unmatched: 'keep' } };
  expect(planOf(rules, [A, B]).run).toEqual([B]);
});

test('asks for no exact version once a finished key is gone', () => {
  expect(planOf({ [A]: UNMATCHED, [B]: {} }, [], { finished: [A] })).toMatchObject({
    add: [B],
    needsExactVersion: false,
  });
});

test('counts no name as outdated on a terminating object', () => {
  const object = { metadata: { finalizers: ['old'], deletionTimestamp: 'then' } };
  const next = makePlan(new Registrations().withRetired('old'), object, {
    finished: new Set(),
    keepOutdated: true,
  });
  expect([next.remove, next.outdated]).toEqual([['old'], []]);
});

test.each([
  [() => 'private', 'it must return true or false, without a promise, but returned a string'],
  [done, 'it must return true or false, without a promise, but returned undefined'],
  [throws, 'boom'],
])("says why a `when` gave no verdict, without the object's contents (%#)", (when, message) => {
  expect(planOf({ [A]: { when, unmatched: 'drop' } }, [A]).undecided[0].cause.message).toBe(message);
});

/** The plan for a terminating object. `records` maps keys to the state that their `catch-up.` record gives. */
function planWith(
  rules,
  finalizers,
  { records = {}, retired = [], finished = [], live = false, ...progress } = {},
) {
  let book = new Registrations();
  for (const [key, options] of Object.entries(rules)) book = book.with(toRegistration(key, done, options));
  for (const key of retired) book = book.withRetired(key);
  const annotations = Object.fromEntries(
    Object.entries(records).map(([key, state]) => [`catch-up.${key}`, `${state} u`]),
  );
  const metadata = { uid: 'u', finalizers, annotations, deletionTimestamp: live ? undefined : 'then' };
  const plan = makePlan(
    book,
    { metadata },
    { finished: new Set(finished), keepOutdated: false, ...progress },
  );
  return {
    plan,
    ...plan,
    records: Object.fromEntries(plan.records),
    run: plan.run.map(({ key }) => key),
    missed: plan.missed.map(({ key }) => key),
  };
}
const DROPPED = { when: () => false, unmatched: 'drop' };

describe('while paused', () => {
  const paused = (rules, finalizers, options?) => planWith(rules, finalizers, { ...options, keepKeys: true });

  test('only a finished key goes, and a dropped one still holds up a later one', () => {
    const rules = { [A]: DROPPED, [B]: { after: [A] }, [C]: {} };
    expect(paused(rules, [A, B, C, 'old'], { retired: ['old'], finished: [C] })).toMatchObject({
      remove: [C],
      kept: [A, 'old'],
      run: [],
      needsExactVersion: false,
    });
  });

  test('a live object still gets its keys, under their new names', () => {
    const rules = { [A]: { formerly: ['old'] }, [B]: {}, [C]: DROPPED };
    expect(paused(rules, ['old', C], { live: true })).toMatchObject({ keys: [A, C, B], kept: [C] });
  });

  test.each([
    ['stays after its catch-up is called off', 'skipped', [], { remove: [], kept: [A] }],
    ['goes with a caught-up key that has finished', 'pending', [B], { remove: [A], kept: [] }],
  ])('an anchor %s', (_name, state, finished, expected) => {
    const records = { [A]: 'done', [B]: state };
    expect(paused({ [A]: {}, [B]: { catchUp: true } }, [A], { records, finished })).toMatchObject(expected);
  });

  test('no missing key is given up, until our last key goes', () => {
    const rules = { [A]: { catchUp: true }, [B]: { after: [A] }, [C]: {} };
    const { records, missed } = paused(rules, [C]);
    expect({ records, missed }).toEqual({ records: {}, missed: [] });
    expect(paused(rules, [C], { finished: [C] }).missed).toEqual([A]);
  });
});

test('owes a cleanup for the keys that run, wait or are undecided, and for no others', () => {
  const rules = { [A]: {}, [B]: { after: [A] }, [C]: { when: throws, unmatched: 'keep' }, [X]: DROPPED };
  const { plan } = planWith(rules, [A, B, C, X, 'old'], { retired: ['old'] });
  expect([A, B, C, X, 'old'].filter((key) => owesCleanup(plan, key))).toEqual([A, B, C]);
});

test("refuses to retire the scheduler's key on a PodGroup", () => {
  expect(() => new Registrations().withRetired('scheduling.k8s.io/podgroup-protection')).toThrow(
    'belongs to Kubernetes',
  );
});
