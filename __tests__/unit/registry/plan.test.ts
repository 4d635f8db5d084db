// Corners of the plan that no lifecycle reaches on its own.
import { makePlan } from '../../../lib/registry/plan/plan';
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
    exact: false,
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
