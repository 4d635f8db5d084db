import fc from 'fast-check';
import { createFinalizers } from 'kube-finalizers';
import { terminating } from 'kube-finalizers/testing';
import { expectReached, runs } from './settings';

const KEY = 'ours.io/a';
const OBJECT = terminating({ metadata: { name: 'photos' } }, [KEY]);

const anything = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withSet: true,
  withBoxedValues: true,
  withNullPrototype: true,
  withTypedArray: true,
  maxDepth: 1,
});
const mostly = (...values) =>
  fc.oneof({ arbitrary: fc.constantFrom(...values), weight: 5 }, { arbitrary: anything, weight: 1 });
const results = fc.record(
  {
    requeue: mostly(true, false, false, undefined),
    requeueAfterMs: mostly(undefined, undefined, 0, 0.5, 5_000, 2 ** 31, Infinity, -1, NaN),
    err: mostly(undefined, undefined, null, new Error('no'), '', 0, false),
    message: mostly('3 left', undefined),
  },
  { requiredKeys: [] },
);
const misspelt = fc
  .tuple(results, fc.constantFrom('requeueAfter', 'error', 'Requeue'))
  .map(([result, name]) => ({ ...result, [name]: 5 }));
const answers = fc.oneof(
  results,
  results,
  results,
  misspelt,
  anything,
  fc.constantFrom(undefined, new Error('no')),
);

/** The manual's table of answers. */
function meaningOf(answer) {
  if (answer === undefined) return 'done';
  if (answer instanceof Error) return 'HANDLER_FAILED';
  const { requeue, requeueAfterMs, err, ...rest } = Object(answer);
  const wellFormed =
    Object.keys(rest).every((name) => name === 'message') &&
    [undefined, true, false].includes(requeue) &&
    (requeueAfterMs === undefined || (typeof requeueAfterMs === 'number' && requeueAfterMs >= 0));
  if (!wellFormed) return 'INVALID_ANSWER';
  if (err !== undefined && err !== null) return 'HANDLER_FAILED';
  if (requeue || requeueAfterMs !== undefined) return 'waiting';
  return requeue === false || 'err' in Object(answer) ? 'done' : 'INVALID_ANSWER';
}

function finalizeWith(handler) {
  const finalizers = createFinalizers();
  finalizers.register(KEY, handler);
  return finalizers.finalize(OBJECT);
}

test('a key goes only on an answer that clearly says done, and any delay suits a timer', async () => {
  const reached = new Set<string>();
  await fc.assert(
    fc.asyncProperty(answers, async (answer) => {
      const { err, pending, removed, requeueAfterMs } = await finalizeWith(() => answer);
      const meaning = meaningOf(answer);
      expect(err?.code ?? pending[0]?.reason ?? 'done').toBe(meaning);
      expect(removed).toEqual(meaning === 'done' ? [KEY] : []);
      expect(requeueAfterMs).toBeGreaterThanOrEqual(1);
      expect(requeueAfterMs).toBeLessThan(2 ** 31);
      reached.add(meaning);
    }),
    runs(800),
  );
  expectReached(reached, ['done', 'waiting', 'HANDLER_FAILED', 'INVALID_ANSWER']);
});

test('whatever a handler throws keeps its key, and is the cause of the error', async () => {
  await fc.assert(
    fc.asyncProperty(answers, async (thrown) => {
      const { err, removed } = await finalizeWith(() => Promise.reject(thrown));
      expect([err.code, removed]).toEqual(['HANDLER_FAILED', []]);
      expect(err.errors[0].cause).toBe(thrown);
    }),
    runs(200),
  );
});
