import { createFinalizers, withFinalizer, withFinalizers } from 'kube-finalizers';
import { fakeCluster, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { A, B, C, done, throws } from '../../behaviour/world';
import { gate } from '../../support/until';

const object = { kind: 'Widget', metadata: { name: 'n', uid: 'u' } };
const boom = new Error('boom');
const BACKS_OFF = { requeue: true, requeueAfterMs: 500 };

test.each([
  ['asks for a requeue', () => ({ requeueAfterMs: 7 }), { requeueAfterMs: 7 }],
  ['returns `err`', () => ({ err: boom, requeueAfterMs: 7 }), { err: boom, requeueAfterMs: 7 }],
  ['returns an Error', () => boom, { ...BACKS_OFF, err: boom }],
  ['throws', throws, { ...BACKS_OFF, err: boom }],
  ['rejects with nothing', () => Promise.reject(), { ...BACKS_OFF, err: expect.any(Error) }],
  [
    'returns a delay of NaN',
    () => ({ requeueAfterMs: NaN }),
    { ...BACKS_OFF, err: expect.objectContaining({ code: 'INVALID_ANSWER' }) },
  ],
  [
    'misspells its delay',
    () => ({ requeueAfter: 7 }),
    { ...BACKS_OFF, err: expect.objectContaining({ code: 'INVALID_ANSWER' }) },
  ],
])('a list stops at an entry that %s', async (_name, entry, answer) => {
  const [before, after] = [jest.fn(() => ({ requeue: false })), jest.fn()];
  expect(
    await withFinalizers(mockFinalizers(), [before, () => ({ kind: 'Reply' }), entry, after])(object),
  ).toEqual(answer);
  expect([before.mock.calls.length, after.mock.calls.length]).toEqual([1, 0]);
});

test("outside the loop, an answer that names no delay gets its object's backoff, which a success ends", async () => {
  const apply = jest.fn(throws);
  const wrapper = withFinalizers(mockFinalizers(), apply);
  const delayOf = async (uid) => (await wrapper({ ...object, metadata: { name: uid, uid } }))?.requeueAfterMs;
  expect([await delayOf('a'), await delayOf('a'), await delayOf('b')]).toEqual([500, 1000, 500]);
  apply.mockImplementationOnce(done).mockImplementationOnce(() => ({ requeue: true }));
  expect([await delayOf('a'), await delayOf('a')]).toEqual([undefined, 500]);
});

test.each([
  ['nothing', undefined, 900],
  ['a longer delay', { requeueAfterMs: 5000 }, 900],
  ['a shorter delay', { requeueAfterMs: 10 }, 10],
  ['an error', { err: boom, requeueAfterMs: 5000 }, 5000],
])("keeps a live cleanup's requeue when apply answers %s", async (_name, answer, requeueAfterMs) => {
  const inner = withFinalizers(mockFinalizers([{ requeueAfterMs: 2000 }]), () => answer);
  expect(await withFinalizers(mockFinalizers([{ requeueAfterMs: 900 }]), inner)(object)).toMatchObject({
    requeueAfterMs,
  });
});

test('never applies to a terminating object, and stops at an inner error', async () => {
  const [outer, first, last, apply] = [
    mockFinalizers(),
    mockFinalizers(),
    mockFinalizers([{ err: boom }]),
    jest.fn(),
  ];
  const reconcile = withFinalizers(outer, [apply, withFinalizers(first, apply), withFinalizers(last, apply)]);
  expect((await reconcile(terminating(object))).err.message).toBe('boom');
  expect([last, first, outer].map(({ calls }) => calls.length)).toEqual([1, 0, 0]);
  await reconcile(terminating(object));
  expect([[last, first, outer].map(({ calls }) => calls.length), apply.mock.calls]).toEqual([[2, 1, 1], []]);
});

test("prints none of a mock's scripted failures", async () => {
  const print = jest.spyOn(console, 'error');
  const { err } = await withFinalizers(mockFinalizers([{ err: boom }]), done)(object);
  expect({ message: err.message, printed: print.mock.calls }).toEqual({ message: 'boom', printed: [] });
  print.mockRestore();
});

test('detached, the outer cleanup waits until the inner removal is stored', async () => {
  const [outer, inner, cleanup] = [createFinalizers(), createFinalizers(), jest.fn()];
  outer.register(A, cleanup);
  inner.register(B, done);
  const reconcile = withFinalizers(outer, withFinalizers(inner, done));
  const first = await reconcile(terminating(object, [A, B]));
  expect([first.removed, cleanup.mock.calls]).toEqual([[B], []]);
  expect((await reconcile(first.object)).removed).toEqual([A]);
});

test('a wrapper is not hidden when it merely runs beside, or after, a plain apply', async () => {
  const [started, release, finished] = [gate(), gate(), gate()];
  const other = withFinalizers(mockFinalizers(), done);
  let later;
  const busy = withFinalizers(
    mockFinalizers(),
    () => ((later = finished.then(() => other(object))), started.open(), release),
  )(object);
  await started;
  expect(await other(object)).toBeUndefined();
  release.open();
  expect(await busy).toBeUndefined();
  finished.open();
  expect(await later).toBeUndefined();
});

test('finds a hidden wrapper by name where objects have no uid', async () => {
  const inner = withFinalizers(mockFinalizers(), done);
  const hiding = (name) =>
    withFinalizers(mockFinalizers(), () => inner({ metadata: { name } }))({ metadata: { name: 'n' } });
  expect([(await hiding('n')).err.code, await hiding('other')]).toEqual(['HIDDEN_WRAPPER', undefined]);
});

describe('nested wrappers', () => {
  const wrap = (key, apply, options = {}) =>
    withFinalizer({ client: fakeCluster().client, key, apply, cleanup: done, ...options });

  test("may not share a name, which would skip one's cleanup", async () => {
    expect(() => wrap(A, wrap(A, done))).toThrow(`${A} is claimed by two nested wrappers`);
    expect(() => wrap(C, [wrap(A, done), wrap(B, done, { formerly: [A] })])).toThrow(
      `${A} is claimed by two`,
    );
    const outer = createFinalizers({ onError: done });
    const reconcile = withFinalizers(outer, wrap(A, done));
    outer.register(A, done);
    expect((await reconcile(object)).err.code).toBe('DUPLICATE_KEY');
  });

  test('may not wait for a key that goes after their own', () => {
    expect(() => wrap(A, wrap(B, done, { afterExternal: [A] }))).toThrow(`${B} waits for ${A}`);
    expect(() => wrap(A, wrap(B, done), { afterExternal: [B] })).not.toThrow();
    expect(() => wrap(A, done, { after: [B] })).toThrow('`after` can name no key here');
  });
});

test('names what is wrong with its arguments', () => {
  const good = { client: fakeCluster().client, key: A, apply: done, cleanup: done };
  expect(() => withFinalizers(done, done)).toThrow('pass a registry');
  expect(() => withFinalizers(mockFinalizers(), [done, undefined])).toThrow('`apply` must be a function');
  expect(() => withFinalizer({ ...good, client: undefined })).toThrow('`client` must come from connect');
  expect(() => withFinalizer({ ...good, cleanUp: done })).toThrow('unknown option "cleanUp"');
  expect(() => withFinalizer({ ...good, cleanup: undefined })).toThrow('the handler must be a function');
  expect(() => withFinalizer({ ...good, key: 'plain' })).toThrow('it has no domain');
});
