// The steps of one departure, with stand-ins for the registries.
import { Departed, wentWithItsKeys } from '../../../lib/controller/departed';
import { Entry } from '../../../lib/controller/entry';
import { A, throws } from '../../behaviour/world';
import { copy } from './dispatcher-support';

const LIVE = copy('a', '1', { finalizers: [A] });
const TERMINATING = copy('a', '1', { finalizers: [A], deletionTimestamp: 'then' });

/** A registry whose repair always gives this answer. */
function member(answer = {}, { nested = false, skipped = false } = {}) {
  const repair = { run: jest.fn(async () => answer), abandon: jest.fn(), skipped };
  const departed = jest.fn(({ onlyForget }) => (onlyForget ? undefined : repair));
  return { participant: { departed }, nested, told: 'no', repair, departed };
}

function departure(members, { object = LIVE, presence = 'deleted' } = {}) {
  const onError = jest.fn();
  const entry = Object.assign(new Entry('a', object), { presence, members });
  return Object.assign(new Departed(entry, {}, { onError }), { onError });
}

test('only a live object that has keys went with them', () => {
  expect([LIVE, TERMINATING, copy('a')].map(wentWithItsKeys)).toEqual([true, false, false]);
});

test.each([
  ['a live object that was deleted', {}, true],
  ['a terminating one', { object: TERMINATING }, false],
  ['one that only left the watch', { presence: 'left' }, false],
])('decides whether to show a posthumous copy of %s', (_name, how, expected) => {
  expect(departure([], how).posthumousCopy() !== undefined).toBe(expected);
});

test.each([
  ['deleted', true],
  ['left', false],
])('tells a registry whether the deletion was witnessed: %s', async (presence, witnessed) => {
  const one = member();
  expect(await departure([one], { presence }).run()).toBeUndefined();
  expect(one.departed.mock.calls).toEqual([[expect.objectContaining({ witnessed })]]);
});

test.each([
  [true, true, 0],
  [true, false, 1],
  [false, true, 1],
])(
  'after a skipped key, with nested %s and %s, the next repair runs %i times',
  async (inner, outer, runs) => {
    const next = member({}, { nested: outer });
    await departure([next, member({}, { nested: inner, skipped: true })]).run();
    expect([next.repair.run.mock.calls.length, next.repair.abandon.mock.calls.length]).toEqual([
      runs,
      1 - runs,
    ]);
  },
);

test.each([
  ['fails', { err: 'no' }, undefined, ['no']],
  ['is aborted', { err: 'no' }, AbortSignal.abort(), []],
  ['waits', { requeueAfterMs: 1 }, undefined, []],
])('reports a repair that %s only if that is a failure', async (_name, answer, signal, errors) => {
  const departed = departure([member(answer)]);
  await departed.run(signal);
  expect(departed.onError.mock.calls.map(([err]) => err)).toEqual(errors);
});

test('comes back for the soonest repair, and backs off only for failures', async () => {
  const answer = { requeueAfterMs: 100 };
  const departed = departure([member(answer), member({ requeueAfterMs: 60_000 })]);
  const delays = [await departed.run()];
  Object.assign(answer, { requeueAfterMs: undefined, err: 'no' });
  delays.push(await departed.run(), await departed.run());
  expect(delays).toEqual([100, 500, 1000]);
});

test('reports a registry that throws, and goes on to the next', async () => {
  const [broken, next] = [member(), member()];
  broken.departed.mockImplementation(throws);
  const departed = departure([next, broken]);
  await departed.run();
  expect([departed.onError.mock.calls.length, next.repair.run.mock.calls.length]).toEqual([1, 1]);
});

test.each([
  ['a late call', 'outdated', {}, 1],
  ['a late call beside its repair', 'outdated', { requeueAfterMs: 1 }, 0],
  ['no further call', 'yes', {}, 0],
])('has a registry forget the object again after %s', async (_name, told, answer, times) => {
  const one = member(answer);
  const departed = departure([one]);
  await departed.run();
  one.told = told;
  await departed.run();
  expect(one.departed.mock.calls.filter(([{ onlyForget }]) => onlyForget)).toHaveLength(times);
});

test.each([
  ['waiting', true],
  ['failed', true],
  ['done', false],
])('decides whether to show the copy again after a reconcile that called nobody and is %s', (kind, again) => {
  const departed = departure([]);
  departed.posthumousCopy();
  departed.reconciled({ kind });
  expect(departed.posthumousCopy() !== undefined).toBe(again);
});
