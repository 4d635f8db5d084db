// The work queue by itself: who gets a worker next.
import { WorkQueue } from '../../../lib/controller/work-queue';

const tick = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** Each name works for as long as `msOf` says. */
function queueOf(workers, { elastic = false, msOf = () => 10 } = {}) {
  const [started, tasks] = [[], {}];
  const queue = new WorkQueue({ workers, elastic }, async (name, worker) => {
    started.push(name);
    tasks[name] = worker;
    if (msOf(name) > 0) await new Promise((resolve) => setTimeout(resolve, msOf(name)));
  });
  const add = (names, lane) => [...names].forEach((name) => queue.add(name, lane));
  return { queue, add, tasks, order: () => started.join('') };
}

test('folds a burst into one run, and runs a name again, but not beside itself, if it comes meanwhile', async () => {
  const { add, order } = queueOf(2);
  add('aa', 'live');
  await tick(5);
  add('aa', 'live');
  await tick(4);
  expect(order()).toBe('a');
  await tick(100);
  expect(order()).toBe('aa');
});

test('moves a name out of the live lane, and keeps its place when it is added there again', async () => {
  const { add, order } = queueOf(1);
  add('abcda', 'live');
  add('d', 'terminating');
  await tick(100);
  expect(order()).toBe('adbc');
});

test.each([
  ['instant tasks take turns', () => 0, 'aXbYcZde'],
  ['the lane that has had less time goes first', (name) => (name < 'a' ? 25 : 10), 'aXbcYdeZ'],
])('with one worker, %s', async (_name, msOf, expected) => {
  const { add, order } = queueOf(1, { msOf });
  add('abcde', 'live');
  add('XYZ', 'terminating');
  await tick(1000);
  expect(order()).toBe(expected);
});

test('shares workers equally, and counts those of every lane', async () => {
  const { add, order } = queueOf(6);
  add('abcd', 'live');
  add('WXYZ', 'terminating');
  add('1234', 'urgent');
  await tick();
  expect(order()).toBe('aW1bX2');
});

test('takes no credit from a lane that has been waiting, when more is added to it', async () => {
  async function orderWithLastAddedAt(ms) {
    const { add, order } = queueOf(3, { msOf: (name) => ('ab'.includes(name) ? 100 : 10) });
    add('abcdefghijklmnopqrstuvwxy', 'live');
    add('ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789', 'terminating');
    await tick(ms);
    add('z', 'live');
    await tick(1000);
    return order();
  }
  expect(await orderWithLastAddedAt(95)).toBe(await orderWithLastAddedAt(0));
});

test('lets an idle lane save up no credit', async () => {
  const { add, order } = queueOf(1);
  add('abcdefg', 'live');
  await tick(45);
  add('XYZ', 'terminating');
  await tick(1000);
  expect(order()).toBe('abcdeXfYgZ');
});

test.each([
  [true, 'abcdefghijABCDEFGH'],
  [false, 'abcdefghij'],
])(
  'when all workers are busy, an elastic loop (%s) gives a starved lane eight more',
  async (elastic, expected) => {
    const { add, order } = queueOf(10, { elastic });
    add('abcdefghijk', 'live');
    await tick();
    add('ABCDEFGHI', 'terminating');
    await tick();
    expect(order()).toBe(expected);
  },
);

test.each([
  [true, 'abcdefghi'],
  [false, 'abcdefgh'],
])(
  'in an elastic loop (%s), a task lends one worker for as long as it has a reason to rest',
  async (elastic, expected) => {
    const { add, order, tasks } = queueOf(8, { elastic, msOf: (name) => (name === 'i' ? 10 : 1000) });
    add('abcdefghijk', 'live');
    await tick();
    const [first, second] = [tasks.a.rest(), tasks.a.rest()];
    await tick();
    first();
    await tick();
    expect(order()).toBe(expected);
    second();
    await tick(100);
    expect(order()).toBe(expected);
    await tick(1000);
    expect(order()).toBe('abcdefghijk');
  },
);

test('calls back after the backlog, at once if there is none, and when it closes', async () => {
  const { queue, add, order } = queueOf(1);
  const seen = [];
  const mark = () => queue.afterBacklog('live', () => seen.push(order()));
  mark();
  add('ab', 'live');
  mark();
  add('cd', 'live');
  mark();
  await tick(25);
  const closed = jest.fn();
  void queue.close().then(closed);
  add('e', 'live');
  await tick();
  expect(closed).not.toHaveBeenCalled();
  await tick(100);
  expect({ seen, order: order(), closed: closed.mock.calls.length }).toEqual({
    seen: ['', 'ab', 'abc'],
    order: 'abc',
    closed: 1,
  });
});

test('starts nothing once the first of a batch has closed it', async () => {
  const started = [];
  const queue = new WorkQueue({ workers: 2, elastic: false }, async (name) => {
    started.push(name);
    void queue.close();
  });
  for (const name of 'ab') queue.add(name, 'live');
  await tick();
  expect(started).toEqual(['a']);
});

test('gives a lane no credit either when its names come one at a time', async () => {
  const { add, order } = queueOf(1);
  add('abcdefg', 'live');
  await tick(45);
  add('X', 'terminating');
  await tick(10);
  add('Y', 'terminating');
  await tick(1000);
  expect(order()).toBe('abcdeXfYg');
});

test('calls back at once if nothing waits, even though every worker is busy', async () => {
  const { queue, add } = queueOf(1);
  const callback = jest.fn();
  add('a', 'live');
  await tick();
  queue.afterBacklog('live', callback);
  expect(callback).toHaveBeenCalledTimes(1);
});
