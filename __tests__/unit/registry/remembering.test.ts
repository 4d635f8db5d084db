// What a registry keeps of an object between calls, and what it tells observers when it lets go.
import { MAX_REMEMBERED } from '../../../lib/base/bounded-map';
import { failedReason, waitingReason } from '../../../lib/registry/pacing/reason';
import { RegistryMemory } from '../../../lib/registry/pacing/registry-memory';
import { A, B, C } from '../../behaviour/world';

const REF = { uid: 'u' };
const live = (resourceVersion = '1', finalizers = [A]) => ({ metadata: { resourceVersion, finalizers } });
const terminating = (...args) => ({ metadata: { ...live(...args).metadata, deletionTimestamp: 'then' } });
let memory, known, told;

beforeEach(() => {
  jest.useFakeTimers();
  jest.advanceTimersByTime(100_000);
  told = [];
  memory = new RegistryMemory({ emit: ({ type, key }) => told.push(`${type} ${key}`) });
  known = memory.recall('u', REF);
});
afterEach(() => jest.useRealTimers());

describe('a live copy of a deleted object may be a restored one', () => {
  const restored = (version) => memory.mayBeRestored(REF, live(version));

  test('if it is newer than every terminating copy', () => {
    for (const version of ['5', '7', '6']) memory.sawTerminating(REF, terminating(version));
    expect(['7', '8'].map(restored)).toEqual([false, true]);
  });

  test('if no terminating copy has been seen for 5 s', () => {
    memory.sawTerminating(REF, terminating('5'));
    jest.advanceTimersByTime(3000);
    memory.sawTerminating(REF, terminating('5'));
    expect([5000, 1].map((ms) => (jest.advanceTimersByTime(ms), restored('1')))).toEqual([false, true]);
  });

  test('also if only a result has shown its end', () => {
    memory.remember(known, { state: 'finalizing', object: terminating('5') });
    expect(['5', '6'].map(restored)).toEqual([false, true]);
  });

  test('but not if its end is unknown, or has been called off', () => {
    memory.sawTerminating(REF, terminating('5'));
    memory.revive(REF);
    expect({ restored: restored('9'), knows: memory.knows('u') }).toEqual({ restored: false, knows: false });
  });
});

test('an object that is gone stays gone, whatever a later call makes of an old copy', () => {
  const ends = ['finalizing', 'finalized', 'gone', 'finalizing'].map((state) => {
    memory.remember(known, { state, object: terminating() });
    return memory.endOf(REF);
  });
  expect(ends).toEqual(['finalizing', 'finalized', 'gone', 'gone']);
});

test('remembers no end without a uid, and nothing at all without an id', () => {
  const ref = { uid: '' };
  memory.sawTerminating(ref, terminating());
  for (const id of ['', 'Widget//n'])
    memory.remember(memory.recall(id, ref), { state: 'finalizing', object: terminating(), requeue: true });
  expect({ end: memory.endOf(ref), nameless: memory.knows(''), named: memory.knows('Widget//n') }).toEqual({
    end: undefined,
    nameless: false,
    named: true,
  });
});

test('keeps a live object only while it needs another call, or a handler runs', () => {
  const kept = (requeue, runningSince?) => {
    known.of(A).runningSince = runningSince;
    memory.remember(known, { state: 'live', object: live(), requeue });
    return memory.knows('u');
  };
  expect([kept(true), kept(false), kept(false, 0)]).toEqual([true, false, true]);
});

test('takes back an object that it had to forget, once there is room', () => {
  const keep = (id) =>
    memory.remember(memory.recall(id, { uid: id }), { state: 'live', object: live(), requeue: true });
  for (let id = 0; id <= MAX_REMEMBERED; id++) keep(`${id}`);
  const before = memory.knows('0');
  keep('0');
  expect({ before, after: memory.knows('0') }).toEqual({ before: false, after: true });
});

test('keeps nothing of a closed object but a handler that still runs', () => {
  known.saw(terminating());
  Object.assign(known.of(A), { runningSince: 0, owed: true, firstRunAt: 0, last: waitingReason('later') });
  known.schedule.wait(A, 5000);
  memory.close(known, false);
  expect({ ...memory.find('u').of(A), due: known.schedule.isDue(A), told }).toMatchObject({
    runningSince: 0,
    owed: false,
    firstRunAt: undefined,
    last: undefined,
    due: true,
    told: [],
  });
  known.of(A).runningSince = undefined;
  memory.close(known, false);
  expect(memory.find('u')).toBeUndefined();
});

test.each([
  ['terminating', terminating(), [`skipped ${A}`, `skipped ${B}`]],
  ['live', live(), []],
])('reports the unfinished keys of a %s object that has gone, once', (_name, object, expected) => {
  known.saw(object);
  known.of(A).owed = known.of(C).owed = true;
  known.of(B).last = waitingReason('later');
  known.finish(C);
  known.of('idle');
  for (let call = 0; call < 2; call++) memory.close(known, true);
  expect(told).toEqual(expected);
});

test('starts every key afresh when the object turns terminating, or back', () => {
  known.saw(terminating('1', [A]));
  known.saw(terminating('2', [A, B]));
  Object.assign(known.of(A), { started: true, removalSent: true });
  known.finish(A);
  const state = () => ({
    held: [A, B, C].filter(known.seen.held.has),
    started: [A, B].filter(known.seen.started.has),
    finished: [...known.finished],
    removalSent: known.of(A).removalSent,
  });
  expect(state()).toEqual({ held: [A, B], started: [A], finished: [A], removalSent: true });
  expect(known.saw(live())).toBe(true);
  expect(state()).toEqual({ held: [], started: [], finished: [], removalSent: false });
});

test('unfinishes one key and leaves the others', () => {
  for (const key of [A, B]) known.finish(key);
  expect({ was: [A, A].map((key) => known.unfinish(key)), left: [...known.finished] }).toEqual({
    was: [true, false],
    left: [B],
  });
});

test.each([
  ['failed', 'boom', true],
  ['failed', 'forbidden', false],
  ['blocked', 'boom', false],
])("remembers that it said '%s: %s', and shares the key's own failure: %s", (reason, message, shared) => {
  const last = (known.of(A).last = failedReason(A, 'HANDLER_FAILED', 'boom'));
  memory.setPending(known, [{ key: A, reason, message }]);
  const [said] = known.pending;
  expect({ reason: said.reason, message: said.message, shared: said === last }).toEqual({
    reason,
    message,
    shared,
  });
});

test('a key is ahead only of a copy that is older than the one it ran on', () => {
  known.of(A).shown = { version: 5 };
  expect(['4', '5'].map((version) => known.keysAheadOf(live(version)))).toEqual([[A], []]);
});
