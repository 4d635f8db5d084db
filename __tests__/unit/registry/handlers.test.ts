import { getEventListeners } from 'node:events';
import vm from 'node:vm';
import { createFinalizers, FinalizeError } from 'kube-finalizers';
import { terminating } from 'kube-finalizers/testing';
import { A, B, codesOf, done, hangs, throws } from '../../behaviour/world';
import { gate } from '../../support/until';

const SEE_LOG = ". The controller's log has the rest";
const object = terminating({ kind: 'Widget', metadata: { name: 'n', uid: 'u' } }, [A]);

function registry(handler, keyOptions?, options?) {
  const finalizers = createFinalizers({ paced: false, onError: done, ...options });
  finalizers.register(A, handler, keyOptions);
  return finalizers;
}
const answering = (answer) => registry(async () => answer).finalize(object);

beforeEach(() => jest.useFakeTimers());
afterEach(() => {
  jest.useRealTimers();
  jest.restoreAllMocks();
});

describe("a handler's answer", () => {
  test.each([
    [undefined],
    [{ requeue: false }],
    [{ err: undefined }],
    [{ err: null }],
    [{ requeue: false, message: 'all gone' }],
  ])('%j is done', async (answer) => {
    expect(await answering(answer)).toMatchObject({ state: 'finalized', removed: [A], pending: [] });
  });

  test.each([
    [{ requeue: true }, 5000],
    [{ requeueAfterMs: 1 }, 1],
    [{ requeue: false, requeueAfterMs: 250 }, 250],
    [{ requeueAfterMs: 0 }, 100],
    [{ requeueAfterMs: 1e12 }, 2 ** 31 - 1],
    [{ requeueAfterMs: Infinity }, 2 ** 31 - 1],
  ])('%j waits %i ms', async (answer, requeueAfterMs) => {
    const result = await answering(answer);
    expect(result).toMatchObject({ state: 'finalizing', requeueAfterMs, pending: [{ reason: 'waiting' }] });
    expect(result.err).toBeUndefined();
  });

  test.each([
    [new Error('no'), 'Error', 500],
    [vm.runInNewContext("new Error('from another realm')"), 'Error', 500],
    [new TypeError(''), 'TypeError', 500],
    [{ err: 'text' }, 'a string was thrown', 500],
    [{ err: { message: 'plain', token: 'hidden' } }, 'an object was thrown', 500],
    [{ err: { token: 'hidden' } }, 'an object was thrown', 500],
    [{ err: 0, requeue: false }, 'a number was thrown', 500],
    [{ err: 'no', message: 'emptying' }, 'emptying: a string was thrown', 500],
    [{ err: 'throttled', requeueAfterMs: 9000 }, 'a string was thrown', 9000],
    [{ err: 'too eager', requeueAfterMs: 1 }, 'a string was thrown', 500],
  ])('%j fails', async (answer, outline, requeueAfterMs) => {
    const message = outline + SEE_LOG;
    const result = await answering(answer);
    expect(result).toMatchObject({ requeueAfterMs, removed: [], pending: [{ reason: 'failed', message }] });
    expect(result.err.errors).toMatchObject([
      { code: 'HANDLER_FAILED', key: A, cause: answer.err ?? answer },
    ]);
  });

  test.each([
    [true, 'a boolean'],
    [false, 'a boolean'],
    [null, 'null'],
    ['deleted', 'a string'],
    [[], 'an array'],
    [{}, 'an object with no requeue, requeueAfterMs or err'],
    [{ message: 'busy' }, 'an object with no requeue'],
    [{ requeue: undefined }, 'an object with no requeue'],
    [{ $metadata: { httpStatusCode: 202 } }, 'an object with the unknown field "$metadata"'],
    [{ requeue: false, requeueAfter: 5 }, 'an object with the unknown field "requeueAfter"'],
    [{ requeue: 0 }, 'a `requeue` that is not a boolean'],
    [{ requeueAfterMs: -1 }, 'a `requeueAfterMs` that is negative'],
    [{ requeueAfterMs: NaN }, 'a `requeueAfterMs` that is negative or not a number'],
    [{ requeueAfterMs: '5' }, 'a `requeueAfterMs`'],
  ])('%j fails, and says what to return', async (answer, what) => {
    const result = await answering(answer);
    expect([codesOf(result), result.removed, result.requeueAfterMs]).toEqual([['INVALID_ANSWER'], [], 500]);
    expect(result.err.message).toContain(`returned ${what}`);
    expect(result.err.message).toContain('Return nothing when done');
  });

  test('a rejection with nothing, or with a value that cannot be read, still fails', async () => {
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    for (const thrown of [undefined, proxy]) {
      const result = await registry(() => Promise.reject(thrown)).finalize(object);
      expect([codesOf(result), result.removed]).toEqual([['HANDLER_FAILED'], []]);
    }
  });
});

test('one error covers every fault', async () => {
  const finalizers = registry(throws);
  finalizers.register(B, () => new RangeError('bang'));
  const { err } = await finalizers.finalize(terminating(object, [A, B]));
  expect(err).toBeInstanceOf(FinalizeError);
  expect([err.message, err.code, err.errors.map(({ key }) => key)]).toEqual([
    `${A}: Error${SEE_LOG}; ${B}: RangeError${SEE_LOG}`,
    'HANDLER_FAILED',
    [A, B],
  ]);
});

test('counts attempts, and backs off exponentially up to a cap until the handler stops failing', async () => {
  const finalizers = registry((_object, { attempt }) => (attempt === 13 ? { requeueAfterMs: 7 } : throws()));
  const delays = [];
  for (let call = 0; call < 14; call++) {
    const { requeueAfterMs } = await finalizers.finalize(object);
    delays.push(requeueAfterMs / 1000);
    jest.advanceTimersByTime(requeueAfterMs);
  }
  expect(delays).toEqual([0.5, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 0.007, 0.5]);
  expect((await finalizers.finalize({ metadata: { ...object.metadata, uid: 'other' } })).requeueAfterMs).toBe(
    500,
  );
});

test('aborts a handler after 30 s, does not start it again while it runs, and ignores its late answer', async () => {
  const late = gate();
  const handler = jest
    .fn()
    .mockImplementationOnce(
      (_object, { setStatus }) => (setStatus({ early: 1 }), late.then(() => setStatus({ late: 1 }))),
    );
  const finalizers = registry(handler);
  const call = finalizers.finalize(object);
  await jest.advanceTimersByTimeAsync(29_999);
  const { signal } = handler.mock.calls[0][1];
  expect(signal.aborted).toBe(false);
  await jest.advanceTimersByTimeAsync(1);
  expect([codesOf(await call), signal.reason.code, (await call).object.status]).toEqual([
    ['HANDLER_TIMEOUT'],
    'HANDLER_TIMEOUT',
    { early: 1 },
  ]);

  expect((await finalizers.finalize(object)).err.message).toContain('still running');
  expect(handler).toHaveBeenCalledTimes(1);
  late.open();
  await jest.advanceTimersByTimeAsync(0);
  expect(await finalizers.finalize(object)).toMatchObject({ removed: [A], statusUpdated: false });
  expect(handler).toHaveBeenCalledTimes(2);
});

test('neither proceeds nor starts a live cleanup again while it runs, though the object matched in between', async () => {
  const handler = jest.fn(hangs);
  const finalizers = registry(handler, { timeoutMs: 5, when: ({ on }) => on, unmatched: 'cleanup' });
  for (const on of [false, true, false]) {
    const call = finalizers.finalize({ on, metadata: { name: 'n', uid: 'u', finalizers: [A] } });
    await jest.advanceTimersByTimeAsync(5);
    expect(await call).toMatchObject({ proceed: false, err: { code: 'HANDLER_TIMEOUT' } });
  }
  expect(handler).toHaveBeenCalledTimes(1);
});

test('leaves no timer behind, and one listener on a signal that many calls share', async () => {
  const { signal } = new AbortController();
  const finalizers = registry(done);
  const objects = Array.from({ length: 20 }, (_, index) =>
    terminating({ metadata: { uid: `u${index}` } }, [A]),
  );
  await Promise.all(objects.map((each) => finalizers.finalize(each, { signal })));
  expect([jest.getTimerCount(), getEventListeners(signal, 'abort').length]).toEqual([0, 1]);
});

test.each([[undefined], [[1]], ['text']])('fails a handler that passes %j to setStatus', async (patch) => {
  const result = await registry((_object, { setStatus }) => setStatus(patch)).finalize(object);
  expect([result.err.message, result.removed]).toEqual([
    expect.stringContaining('setStatus takes an object'),
    [],
  ]);
});

describe('what others may read of an error', () => {
  const shown = async (err, options?) =>
    (await registry(() => ({ err }), {}, options).finalize(object)).err.message.slice(A.length + 2);
  async function printed(err) {
    const print = jest.spyOn(console, 'error').mockImplementation(done);
    await shown(err, { onError: undefined });
    return print.mock.lastCall[0];
  }

  test.each([
    [
      'HTTP-Code: 403\nMessage: Forbidden\nBody: "{\\"data\\":1}"\nHeaders: {"audit-id":"1"}',
      'HTTP-Code: 403 Message: Forbidden',
    ],
    [
      `a token="p w" b token: t1 c client_secret: s1 d { apiKey: 'k' }`,
      `a token="[redacted]" b token: [redacted] c client_secret: [redacted] d { apiKey: '[redacted]' }`,
    ],
    [
      '{\\"secret\\":\\"s\\"} Pwd=p;AccountKey=k==;Db=x',
      '{\\"secret\\":\\"[redacted]\\"} Pwd=[redacted];AccountKey=[redacted];Db=x',
    ],
    ['refused Bearer abc123.def', 'refused Bearer [redacted]'],
    ['sent Authorization: Basic dXNlcjpwYXNz', 'sent Authorization: [redacted]'],
    ['bad eyJhbGciOi.eyJzdWIi.c2ln here', 'bad [redacted] here'],
    ['postgres://app:p@ss@db:5432/x is down', 'postgres://[redacted]@db:5432/x is down'],
    ['GET /b?X-Amz-Signature=abc&page=2', 'GET /b?X-Amz-Signature=[redacted]&page=2'],
    ['{"access_token": "abc","n":1}', '{"access_token": "[redacted]","n":1}'],
    ['Basic authentication is off for secret: shop/db', 'Basic authentication is off for secret: shop/db'],
  ])('%j is only printed, redacted', async (message, text) => {
    expect(await shown(new Error(message))).toBe(`Error${SEE_LOG}`);
    expect(await printed(new Error(message))).toBe(`kube-finalizers: n: ${A}: Error: ${text}`);
  });

  test("keeps the reason of client-node's and Node's own errors", async () => {
    const body = JSON.stringify({
      reason: 'Forbidden',
      message: 'private',
      details: { kind: 'secrets', name: 'db' },
    });
    const exception = (fields) =>
      Object.assign(new Error('HTTP-Code: 403\nMessage: Unknown API Status Code!'), { code: 403, ...fields });
    const refused = Object.assign(new Error('connect'), { code: 'ECONNREFUSED' });
    expect(await shown(exception({ body }))).toBe(
      `the API server answered 403 Forbidden for secrets db${SEE_LOG}`,
    );
    expect(await shown(exception({ body: 'private' }))).toBe(`the API server answered 403${SEE_LOG}`);
    expect(await shown(new TypeError('fetch failed', { cause: refused }))).toBe(
      `TypeError, caused by Error (code ECONNREFUSED)${SEE_LOG}`,
    );
    expect(await shown(new AggregateError([refused]))).toBe(
      `AggregateError, caused by Error (code ECONNREFUSED)${SEE_LOG}`,
    );
  });

  test('is up to describeError, and never the raw text if that breaks', async () => {
    const err = new Error('customer 4711');
    expect(await shown(err, { describeError: ({ name }) => name })).toBe('Error');
    for (const describeError of [throws, done, async () => throws()]) {
      expect(await shown(err, { describeError })).toBe('an error that describeError could not describe');
    }
  });
});
