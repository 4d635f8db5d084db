// The backoff from a controller that keeps undoing our changes of an object's keys.
import { Rewrites } from '../../../lib/registry/pacing/rewrites';
import { A, B } from '../../behaviour/world';

const REF = { uid: 'u', kind: 'Widget', namespace: 'shop', name: 'n' };
const pass = (ms) => jest.advanceTimersByTime(ms);
let rewrites;
const delayOf = (keys = [A]) => rewrites.additionDelay(REF, keys)?.delayMs;
const add = (times, keys = [A]) => Array.from({ length: times }, () => rewrites.added('u', keys));

beforeEach(() => {
  jest.useFakeTimers();
  pass(100_000);
  rewrites = new Rewrites();
});
afterEach(() => jest.useRealTimers());

test('adds a key four times at once, and then backs off with one and the same fault', () => {
  const backoffs = Array.from({ length: 6 }, () => (add(1), rewrites.additionDelay(REF, [A])));
  expect(backoffs.map((one) => one?.delayMs)).toEqual([undefined, undefined, undefined, 500, 1000, 2000]);
  expect(backoffs[5].fault).toBe(backoffs[3].fault);
  expect(backoffs[3].fault.message).toContain(`Someone keeps removing ${A} from Widget shop/n`);
});

test('ends a backoff as little before its time as a timer may fire', () => {
  add(4);
  expect([494, 1].map((ms) => (pass(ms), delayOf()))).toEqual([6, undefined]);
});

test('holds back only an addition that includes a key that was removed', () => {
  add(4, [A, 'other']);
  expect({ b: delayOf([B]), both: delayOf([A, B]) }).toEqual({ b: undefined, both: 500 });
});

test.each([
  [9999, 32_000 - 9999],
  [10_000, undefined],
])('for a key that has stayed for %i ms, the delay is %s', (ms, expected) => {
  add(10);
  pass(ms);
  expect(delayOf()).toBe(expected);
});

test('does not take the time that a key was missing for time that it stayed', () => {
  add(10);
  delayOf();
  pass(20_000);
  expect(delayOf()).toBe(12_000);
});

test.each([1, 4])(
  'a stale copy after %i additions does not make a much later removal part of a fight',
  (count) => {
    add(count);
    delayOf();
    pass(3_600_000);
    add(3);
    expect(delayOf()).toBeUndefined();
  },
);

test('forgets the fight when we remove a key ourselves', () => {
  add(4);
  rewrites.forget('u');
  expect(delayOf()).toBeUndefined();
});

test('waits longer before each further removal of old names, but not for an object with no identity', () => {
  const delays = ['u', 'u', ''].map((id) => (rewrites.migrated(id), pass(100), rewrites.migrationDelay(id)));
  pass(5000);
  expect([...delays, rewrites.migrationDelay('u')]).toEqual([900, 1900, 0, 0]);
});
