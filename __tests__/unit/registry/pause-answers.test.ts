// How the answer of a user's `pause` is read. pause.test.ts has what a pause does.
import { eitherPause, toPauseCheck } from '../../../lib/registry/pause';

const read = (pause) => toPauseCheck(pause, String)({});

test.each([
  [undefined, undefined],
  [{ message: 'held' }, { message: 'held' }],
  [{ message: '' }, { message: 'paused' }],
  [
    { message: 'held', requeueAfterMs: 0 },
    { message: 'held', delayMs: 100 },
  ],
])('takes %j for %j', (answer, expected) => {
  expect(read(() => answer)).toEqual(expected);
});

test.each([
  ['a secret', 'returned a string.'],
  [7, 'returned 7.'],
  [{ message: 'held', requeueAfterMs: -1 }, 'negative or not a number'],
  [{ message: 'held', requeueAfterMs: '5' }, 'negative or not a number'],
])('takes %j for a failure', (answer, text) => {
  expect(read(() => answer).fault).toMatchObject({
    code: 'PAUSE_FAILED',
    message: expect.stringContaining(text),
  });
});

test('keeps what it throws as the cause', () => {
  const cause = new Error('boom');
  const pause = () => {
    throw cause;
  };
  expect(read(pause).fault.cause).toBe(cause);
});

test("an outer wrapper's answer comes first, and the inner one's counts if it has none", () => {
  const inner = () => 'inner';
  const answers = [() => 'outer', () => undefined, undefined].map((outer) => eitherPause(outer, inner)({}));
  expect(answers).toEqual(['outer', 'inner', 'inner']);
});
