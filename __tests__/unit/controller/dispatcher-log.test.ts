import debug from 'debug';
import { copy, start } from './dispatcher-support';
import { tick } from './loop-support';

beforeEach(() => {
  jest.useFakeTimers();
  debug.enable('kube-finalizers:loop');
});
afterEach(() => {
  debug.disable();
  jest.restoreAllMocks();
  jest.clearAllTimers();
  jest.useRealTimers();
});

test.each([
  ['a: done', undefined],
  ['a: waiting, again in 700 ms', { requeueAfterMs: 700 }],
  ['a: failed (boom), again in 500 ms', new Error('boom')],
])('the debug log says "%s"', async (line, answer) => {
  const log = jest.spyOn(debug, 'log').mockImplementation(() => undefined);
  start(() => answer).dispatcher.changed(copy('a'));
  await tick();
  expect(log.mock.calls.map(([, text]) => text)).toEqual([`/${line}`]);
});
