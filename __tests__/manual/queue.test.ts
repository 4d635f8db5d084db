// The queue that "Add it to your controller" offers for copying, run as it is printed.
import { runBlock } from '../support/snippets';

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

/** A queue whose work ends only when the test says so. */
function stage(workers?) {
  const [started, printed, open] = [[], [], new Map()];
  const console = { error: (...parts) => printed.push(parts) };
  const { createQueue } = runBlock('docs/controller.md', 'A loop of your own', { console });
  const work = (name) => new Promise((resolve) => (started.push(name), open.set(name, resolve)));
  async function end(name, answer?) {
    open.get(name)(answer);
    await jest.advanceTimersByTimeAsync(0);
  }
  return { add: createQueue(work, workers), end, started, printed };
}

test('a name that is queued while it runs gets one more turn, afterwards', async () => {
  const { add, end, started } = stage();
  ['a', 'a', 'a', 'b'].forEach((name) => add(name));
  expect(started).toEqual(['a', 'b']);
  await end('a');
  await end('a');
  expect(started).toEqual(['a', 'b', 'a']);
});

test('no more names run at once than there are workers, and a busy name starves no other', async () => {
  const { add, end, started } = stage(2);
  ['a', 'b', 'c', 'a'].forEach((name) => add(name));
  expect(started).toEqual(['a', 'b']);
  await end('a');
  expect(started).toEqual(['a', 'b', 'c']);
  await end('b');
  expect(started).toEqual(['a', 'b', 'c', 'a']);
});

test('a name runs again after the delay that its last turn asked for', async () => {
  const { add, end, started } = stage();
  add('a');
  await end('a', 1_000);
  add('a');
  await end('a', 3_000);
  await jest.advanceTimersByTimeAsync(2_999);
  expect(started).toHaveLength(2);
  await jest.advanceTimersByTimeAsync(1);
  expect(started).toHaveLength(3);
  await end('a');
  expect(jest.getTimerCount()).toBe(0);
});

test('a failure is printed, frees its worker, and is tried again', async () => {
  const { add, end, started, printed } = stage(1);
  const err = new Error('down');
  ['a', 'b'].forEach((name) => add(name));
  await end('a', Promise.reject(err));
  await end('b');
  await jest.advanceTimersToNextTimerAsync();
  expect({ started, printed }).toEqual({ started: ['a', 'b', 'a'], printed: [['a', err]] });
});
