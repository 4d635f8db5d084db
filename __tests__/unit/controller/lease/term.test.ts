import { Term } from '../../../../lib/controller/lease/term';

const expired = new Error('expired');
let term, heard;

beforeEach(() => {
  jest.useFakeTimers();
  jest.advanceTimersByTime(500);
  term = new Term(1500, () => expired);
  heard = [];
  term.signal.addEventListener('abort', () => heard.push(term.signal.reason));
});
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

/** Time passes and no timer fires, as in a process that has just been resumed. */
const resumeAt = (now) => jest.spyOn(performance, 'now').mockReturnValue(now);

test('aborts at its deadline, though nobody reads it', () => {
  jest.advanceTimersByTime(999);
  expect(heard).toEqual([]);
  jest.advanceTimersByTime(1);
  expect(heard).toEqual([expired]);
});

test('lasts until the deadline that it was last given', () => {
  term.extend(3000);
  jest.advanceTimersByTime(2499);
  expect(term.signal.aborted).toBe(false);
  jest.advanceTimersByTime(1);
  expect(heard).toEqual([expired]);
});

test.each([
  ['aborted', (signal) => expect(signal.aborted).toBe(true)],
  ['reason', (signal) => expect(signal.reason).toBe(expired)],
  ['throwIfAborted', (signal) => expect(() => signal.throwIfAborted()).toThrow(expired)],
])('after a pause, reading %s aborts it before any timer has fired', (_, read) => {
  resumeAt(1499);
  expect(term.signal.aborted).toBe(false);
  resumeAt(1500);
  read(term.signal);
  expect(heard).toEqual([expired]);
});

test('is not revived by a renewal that comes too late', () => {
  resumeAt(1500);
  term.extend(9000);
  expect(term.signal.aborted).toBe(true);
  expect(jest.getTimerCount()).toBe(0);
});

test('keeps the reason that it was ended with, and leaves no timer', () => {
  term.end('taken');
  resumeAt(9000);
  expect(term.signal.reason).toBe('taken');
  expect(jest.getTimerCount()).toBe(0);
});
