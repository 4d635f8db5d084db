import { Schedule, Spreader, toDelay, WritePace } from '../../../lib/registry/pacing/schedule';

const pass = (ms) => jest.advanceTimersByTime(ms);
let spreader, schedule;
/** What is left of a delay. */
const left = (name = 'a') => (schedule.startCountdown(), schedule.delayMs(name));

beforeEach(() => {
  jest.useFakeTimers();
  // Not 0, which would hide a wrong sign.
  pass(10_000);
  jest.spyOn(Math, 'random').mockReturnValue(0.5);
  spreader = new Spreader();
  schedule = new Schedule(spreader, 'uid');
});
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

test('a delay that the user names can neither spin nor overflow a timer', () => {
  expect([0, 0.9, 1, 700, Infinity].map(toDelay)).toEqual([100, 100, 1, 700, 2 ** 31 - 1]);
});

test('a name with no due time is due, but is not what makes a direct call due', () => {
  expect([schedule.has('a'), schedule.isDue('a'), schedule.anyDue(), left()]).toEqual([
    false,
    true,
    false,
    1,
  ]);
});

test('each name falls due at its own time, or as little before it as a timer may fire', () => {
  schedule.wait('a', 1000);
  schedule.wait('b', 5000);
  pass(994);
  expect([schedule.has('a'), schedule.isDue('a'), schedule.anyDue()]).toEqual([true, false, false]);
  pass(1);
  expect([schedule.isDue('a'), schedule.isDue('b'), schedule.anyDue()]).toEqual([true, false, true]);
});

test.each([
  ['wait', () => schedule.wait('a', 500)],
  ['fail', () => schedule.fail('a')],
  ['cap', () => (schedule.wait('a', 9000), pass(50), schedule.startCountdown(), schedule.cap('a', 500))],
])(
  'a delay from `%s` is given whole to the call that set it, and to later ones less what has passed',
  (_name, set) => {
    set();
    pass(200);
    expect([schedule.delayMs('a'), left()]).toEqual([500, 300]);
  },
);

test('a delay counts from when the handler ended', () => {
  schedule.wait('a', 1000, performance.now() - 300);
  schedule.fail('b', { from: performance.now() - 300 });
  expect([left('a'), left('b')]).toEqual([700, 200]);
});

test('failures on time double the backoff, until a wait', () => {
  const failOnTime = () => {
    pass(left());
    schedule.fail('a');
    return left();
  };
  expect([failOnTime(), failOnTime(), failOnTime()]).toEqual([500, 1000, 2000]);
  schedule.wait('a', 60_000);
  schedule.fail('a');
  expect([left(), failOnTime()]).toEqual([500, 1000]);
});

test('an early failure keeps the due time, unless it names a later one', () => {
  schedule.fail('a');
  pass(200);
  schedule.startCountdown();
  schedule.fail('a');
  schedule.fail('a', { floorMs: 300 });
  pass(100);
  expect(schedule.delayMs('a')).toBe(200);
  schedule.fail('a', { floorMs: 250 });
  expect(left()).toBe(250);
  pass(250);
  schedule.fail('a');
  expect(left()).toBe(1000);
});

test('a caller may count an early failure as due', () => {
  schedule.fail('a');
  schedule.fail('a', { due: true });
  expect(left()).toBe(1000);
});

test('a floor replaces only a shorter backoff', () => {
  schedule.fail('a', { floorMs: 499 });
  schedule.fail('b', { floorMs: 501 });
  expect([left('a'), left('b')]).toEqual([500, 501]);
});

test('a cap only ever brings a due time forward, and keeps the count of failures', () => {
  schedule.cap('none', -1);
  schedule.fail('a');
  pass(100);
  schedule.startCountdown();
  schedule.cap('a', 400);
  pass(100);
  expect([schedule.has('none'), schedule.delayMs('a')]).toEqual([false, 300]);
  schedule.cap('a', 50);
  pass(50);
  schedule.fail('a');
  expect(left()).toBe(1000);
});

test('forgets the names that it is not told to keep', () => {
  for (const name of 'ab') schedule.wait(name, 1000);
  schedule.keepOnly((name) => name === 'a');
  expect([schedule.has('a'), schedule.has('b')]).toEqual([true, false]);
});

test('a Retry-After is a floor under every delay, and a fault without one changes nothing', () => {
  const fault = { retryAfterMs: 32_000 };
  schedule.wait('a', 1000);
  schedule.wait('b', 60_000);
  expect(schedule.throttled).toBeUndefined();
  schedule.obey(fault);
  schedule.obey({});
  pass(2000);
  expect([schedule.throttled, left('a'), left('b')]).toEqual([fault, 30_000, 58_000]);
  pass(29_994);
  expect(schedule.throttled).toBe(fault);
  pass(1);
  expect(schedule.throttled).toBeUndefined();
});

describe('retries that fall due together', () => {
  const crowd = (name, delayMs) => [...'uvwx'].map((owner) => spreader.spread(owner, name, delayMs));

  test('are exact for the first four objects, and later for the rest', () => {
    expect([...crowd('a', 500), spreader.spread('y', 'a', 500), spreader.spread('u', 'a', 500)]).toEqual([
      500, 500, 500, 500, 625, 500,
    ]);
  });

  test('are those of one key, within a tenth of a second', () => {
    crowd('a', 1000);
    pass(500);
    const delays = [
      ['b', 500],
      ['a', 499],
      ['a', 600],
      ['a', 599],
    ].map((args) => spreader.spread('y', ...args));
    expect(delays).toEqual([500, 499, 600, 749]);
  });

  test('include no delay that a handler named', () => {
    crowd('a', 500);
    schedule.fail('a', { floorMs: 500 });
    const other = new Schedule(spreader, 'other');
    other.fail('a');
    expect([left(), other.delayMs('a')]).toEqual([500, 625]);
  });
});

describe('writes on the object', () => {
  let pace;
  beforeEach(() => void (pace = new WritePace()));

  test('repeat a report only when the delay has nearly passed', () => {
    const taken = [0, 899, 1, 0].map((ms) => (pass(ms), pace.takeReport('a', 1000)));
    expect(taken).toEqual([true, false, true, false]);
  });

  test('tell four new sets of reasons early, each once, and always that none is left', () => {
    const taken = ['a', 'b', 'b', 'c', 'd', 'e', 'f', '', ''].map((reasons) =>
      pace.takeReport(reasons, 1000),
    );
    expect(taken).toEqual([true, true, false, true, true, true, false, true, true]);
  });

  test('fall due at the shortest delay that was reported', () => {
    for (const [reasons, delayMs] of [
      ['a', 60_000],
      ['b', 1000],
      ['c', 60_000],
    ])
      pace.takeReport(reasons, delayMs);
    pass(900);
    expect(pace.takeReport('a', 1000)).toBe(true);
  });

  test('may be tried again at once after a failure', () => {
    pace.takeReport('a', 1000);
    pace.failed();
    expect(pace.takeReport('a', 1000)).toBe(true);
  });

  test('store four early statuses, and then only those on time', () => {
    const taken = [0, 0, 0, 0, 0, 0, 900, 0].map((ms) => (pass(ms), pace.takeStatus(1000)));
    expect(taken).toEqual([true, true, true, true, true, false, true, false]);
  });
});
