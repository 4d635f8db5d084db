import { Fault } from '../../../lib/base/fault';
import { patchUntilSettled } from '../../../lib/cluster/guarded';

const ref = { kind: 'Widget', name: 'n', uid: 'u' };
const [OP, EXTRA] = ['/needed', '/extra'].map((path) => ({ op: 'remove', path }));
const failing = (code) => () => Promise.reject(new Fault(code, code));

function patching(patch, options?) {
  const api = { patch: jest.fn(patch), read: async () => ({}), transport: { pause: jest.fn() } };
  const outcome = patchUntilSettled(api, ref, {}, ({ settled }) => (settled ? [] : [OP]), options).catch(
    (err) => err,
  );
  return outcome.then((value) => ({
    value,
    sizes: api.patch.mock.calls.map(([, ops]) => ops.length),
    pauses: api.transport.pause.mock.calls.map(([ms]) => ms),
  }));
}
afterEach(() => jest.restoreAllMocks());

test('retries a lost race at once, then with growing pauses, and at last says who to look for', async () => {
  jest.spyOn(Math, 'random').mockReturnValue(1);
  const { value, pauses } = await patching(failing('CONFLICT'));
  expect(pauses).toEqual([2, 4, 8, 16, 32, 64, 100, 100, 100, 100, 100]);
  expect(value.message).toMatch(/^Could not patch Widget n in 12 tries: another writer/);
  expect(value.cause.code).toBe('CONFLICT');
});

test('stops when the server accepts each patch and stores none', async () => {
  expect((await patching(async () => ({}))).value.message).toContain('mutating webhook');
});

test.each([
  ['REJECTED', [2, 1]],
  ['FORBIDDEN', [2]],
  ['CONFLICT', [2, 2, 2, 2, 2, 2, 1]],
  ['SERVER_ERROR', [2]],
])('sends patches of these sizes when extras meet %s: %j', async (code, sizes) => {
  const patch = (_ref, ops) => (ops.includes(EXTRA) ? failing(code)() : Promise.resolve({ settled: true }));
  expect((await patching(patch, { extras: () => [EXTRA] })).sizes).toEqual(sizes);
});

test('counts a patch whose extras were refused as a try', async () => {
  const patch = (_ref, ops) => failing(ops.includes(EXTRA) ? 'REJECTED' : 'CONFLICT')();
  expect((await patching(patch, { extras: () => [EXTRA] })).sizes).toHaveLength(12);
});
