import fc from 'fast-check';
import { createFinalizers, FinalizeError, hasFinalizer, isTerminating } from 'kube-finalizers';
import { fakeCluster, finalizeResult, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { A, B, C, done } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';

const widget = Object.freeze({ ...WIDGET, metadata: Object.freeze({ namespace: 'shop', name: 'n' }) });

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers().restoreAllMocks());

test('terminating gives a deleted copy, with its own keys or the ones named', () => {
  expect(terminating(widget, [A]).metadata).toEqual({
    ...widget.metadata,
    finalizers: [A],
    deletionTimestamp: expect.any(String),
  });
  expect(hasFinalizer(terminating({ metadata: { finalizers: [B] } }), B)).toBe(true);
});

describe('finalizeResult', () => {
  test('by default is what a real registry says when there is nothing to do', async () => {
    for (const object of [widget, terminating(widget)])
      expect(finalizeResult(object)).toEqual(await createFinalizers().finalize(object));
  });

  test.each([
    [widget, { added: [A] }, { proceed: true, updated: true, requeue: false }],
    [widget, { state: 'gone' }, { proceed: false, requeue: false }],
    [widget, { state: 'finalizing' }, { proceed: false, requeue: true, requeueAfterMs: 5000 }],
    [widget, { proceed: false, requeue: true }, { proceed: false, state: 'live', requeueAfterMs: 5000 }],
    [terminating(widget), { requeueAfterMs: 7 }, { state: 'finalizing', requeue: true, requeueAfterMs: 7 }],
    [
      terminating(widget),
      { pending: [{ key: A, reason: 'waiting', message: '' }] },
      { state: 'finalizing', requeue: true },
    ],
  ])('fills in what follows from the outcome (%#)', (object, outcome, expected) => {
    expect(finalizeResult(object, outcome)).toMatchObject(expected);
  });

  test('turns any error into a FinalizeError', () => {
    const err = new Error('down');
    const result = finalizeResult(widget, { err });
    expect(result).toMatchObject({
      proceed: false,
      requeue: true,
      requeueAfterMs: 500,
      err: { message: 'down', errors: [{ cause: err }] },
    });
    expect(result.err).toBeInstanceOf(FinalizeError);
    expect(finalizeResult(widget, { err: result.err }).err).toBe(result.err);
  });
});

describe('mockFinalizers', () => {
  test('plays its script, then the default, records calls and runs no handler', async () => {
    const mock = mockFinalizers([{ err: new Error('down') }, { state: 'gone' }]);
    const handler = jest.fn();
    mock.register(A, handler);
    const objects = [widget, widget, widget, terminating(widget, [A])];
    const results = await Promise.all(objects.map((object) => mock.finalize(object)));
    expect(results.map(({ state, proceed }) => `${state} ${proceed}`)).toEqual([
      'live false',
      'gone false',
      'live true',
      'finalized false',
    ]);
    expect([mock.calls, mock.keys(), handler.mock.calls]).toEqual([objects, [A], []]);
  });

  test('fails on a typo in `after` until the key is there, and keeps its script for then', async () => {
    const mock = mockFinalizers([{ state: 'gone' }]);
    mock.register(B, done, { after: [A] });
    expect(await mock.finalize(widget)).toMatchObject({
      proceed: false,
      requeue: true,
      err: { code: 'UNKNOWN_KEY', message: expect.stringContaining(A) },
    });
    mock.retire(A);
    expect((await mock.finalize(widget)).state).toBe('gone');
  });

  test('refuses the same registrations as a real registry, in the same words', async () => {
    jest.spyOn(console, 'error').mockImplementation(done);
    const key = fc.constantFrom(A, B, C, 'plain');
    const keys = fc.array(key, { maxLength: 2 });
    const options = fc.record(
      { after: keys, before: keys, afterExternal: keys, formerly: keys },
      { requiredKeys: [] },
    );
    const call = fc.oneof(
      fc.tuple(fc.constant('register'), key, fc.constant(done), options),
      fc.tuple(fc.constant('retire'), key),
    );
    const codes = new Set();
    async function refusalsOf(finalizers, calls) {
      const refusals = calls.map(([method, ...args]) => {
        try {
          return void finalizers[method](...args);
        } catch (err) {
          return err;
        }
      });
      refusals.push((await finalizers.finalize(widget)).err);
      for (const err of refusals) codes.add(err?.code);
      return refusals.map((err) => err && { code: err.code, message: err.message });
    }
    const property = fc.asyncProperty(fc.array(call, { maxLength: 4 }), async (calls) =>
      expect(await refusalsOf(mockFinalizers(), calls)).toEqual(await refusalsOf(createFinalizers(), calls)),
    );
    await fc.assert(property, { numRuns: 500, seed: 1 });
    expect([...codes]).toEqual(
      expect.arrayContaining(['UNKNOWN_KEY', 'KEY_CYCLE', 'DUPLICATE_KEY', 'INVALID_KEY']),
    );
  });

  test('refuses a bad registration or script', () => {
    expect(() => mockFinalizers().register('plain', done)).toThrow('it has no domain');
    expect(() => mockFinalizers([{ procede: true }])).toThrow('unknown option "procede"');
    expect(() => mockFinalizers({ proceed: true })).toThrow('must be a list');
  });
});

describe('fakeCluster', () => {
  let cluster, finalizers;
  beforeEach(() => {
    cluster = fakeCluster();
    finalizers = createFinalizers({ client: cluster.client, onError: done });
    finalizers.register(A, done);
  });

  test('shares nothing with its callers', () => {
    const created = cluster.create({ ...widget, spec: { size: 1 } });
    created.spec.size = 2;
    cluster.get(widget).spec.size = 3;
    cluster.list(WIDGET)[0].spec.size = 4;
    expect(cluster.get(widget).spec).toEqual({ size: 1 });
  });

  test('refuses an update from a stale copy, and says why', () => {
    const created = cluster.create(widget);
    cluster.update({ ...created, spec: 1 });
    expect(() => cluster.update({ ...created, spec: 2 })).toThrow('its resourceVersion has changed');
    expect(() => cluster.create({ metadata: { name: 'n' } })).toThrow(
      'needs apiVersion, kind and metadata.name',
    );
    expect(() => cluster.create({ ...WIDGET, metadata: { name: 'n' } })).toThrow(
      'give every Widget a namespace, or none',
    );
  });

  test('can start with a terminating, cluster-scoped object', async () => {
    const object = cluster.create(terminating({ ...WIDGET, metadata: { name: 'n' } }, [A]));
    expect(isTerminating(object)).toBe(true);
    await finalizers.finalize(object);
    expect(cluster.list(WIDGET)).toEqual([]);
  });

  test('logs each request, and retries an injected fault without a timer', async () => {
    cluster.inject({ verb: 'get', answer: 403 });
    cluster.inject({ kind: 'Other', answer: 403 });
    cluster.inject({ verb: 'patch', name: 'n', answer: 503, times: 2 });
    expect((await finalizers.finalize(cluster.create(widget))).proceed).toBe(true);
    expect(cluster.requests).toMatchObject(
      [503, 503, 200].map((status) => ({
        verb: 'patch',
        kind: 'Widget',
        namespace: 'shop',
        name: 'n',
        status,
      })),
    );
    expect(() => cluster.inject({ verb: 'patch' })).toThrow('give `answer`');
    expect(() => cluster.inject({ answer: 200 })).toThrow('400 to 599');
  });

  test('fails requests once its client is closed', async () => {
    cluster.client.close();
    expect((await finalizers.finalize(cluster.create(widget))).err.code).toBe('CLOSED');
  });
});
