// What a hostile simulation draws: the keys, how the reconcile treats `finalize`, and what happens meanwhile.
import fc from 'fast-check';

export const NAMES = ['a', 'b', 'c', 'd', 'e', 'f'];

/** A reconcile that does not await its calls honours their requeues itself: by `enqueue`, or by a paced call. */
export const UNAWAITED = ['enqueues later', 'calls again later'];

/** The first value is the mildest, which is where shrinking leads. A repeated value is more likely. */
const oneOf = fc.constantFrom;
/** Used in turn, again and again. */
const cycleOf = (values) => fc.array(values, { minLength: 1, maxLength: 3 });

const run = fc.record({
  does: oneOf('succeed', 'succeed', 'wait', 'fail'),
  takesMs: oneOf(0, 50, 700, 1_500, 6_000),
  delayMs: oneOf(undefined, 200, 3_000, 60_000),
  /** It ignores its signal. */
  deaf: oneOf(false, false, true),
});

const key = fc.record({
  registry: oneOf(0, 0, 1),
  concurrency: oneOf(undefined, 1, 1, 2),
  /** It comes after the key before it in the same registry. */
  follows: oneOf(false, false, true),
  catchUp: oneOf(undefined, false, true),
  timeoutMs: oneOf(30_000, 30_000, 2_000),
  runs: cycleOf(run),
});

const waitMs = oneOf(0, 20, 600, 2_500);
/** A wait that never varies can keep two objects in step for ever, where one that varies would let them out. */
const waitsMs = fc.oneof(fc.tuple(waitMs), cycleOf(waitMs));

const reconcile = fc.record({
  beforeMs: waitsMs,
  afterMs: waitsMs,
  /** What stands between the reconcile and `finalize`. */
  route: oneOf('direct', 'direct', 'pool of 1', 'pool of 3', 'batcher'),
  ending: oneOf('returns the result', 'drops the result', 'throws the error', ...UNAWAITED),
  /** The second registry is given the copy that the first one returned. */
  chained: fc.boolean(),
  /** Wrappers call the registries, the second nested in the first, and provision in `apply`. */
  nested: oneOf(false, false, true),
});

const name = oneOf(...NAMES);
const pauseMs = oneOf(0, 1, 30, 300, 1_000, 4_000);
const step = (act, fields = {}) => fc.record({ act: fc.constant(act), pauseMs, ...fields });
const weighted = (weight, arbitrary) => ({ weight, arbitrary });

const steps = fc.array(
  fc.oneof(
    weighted(6, step('delete', { name })),
    weighted(2, step('delete all')),
    weighted(3, step('create', { name })),
    weighted(2, step('change status', { name })),
    weighted(1, step('change spec', { name })),
    weighted(1, step('force keys', { name })),
    weighted(1, step('delete past the keys', { name })),
    weighted(1, step('outage', { answer: oneOf(500, 'unreachable', 'lost'), forMs: oneOf(100, 2_000) })),
    weighted(4, step('end term', { how: oneOf('abort', 'abort', 'stop'), next: oneOf(1, 0) })),
  ),
  { minLength: 1, maxLength: 16, size: 'max' },
);

const drawn = fc.record({
  loop: oneOf('reconcileLoop', 'reconcileLoop', 'reconcileLoop', 'a queue of names'),
  keys: fc.array(key, { minLength: 1, maxLength: 3 }),
  reconcile,
  concurrency: oneOf(undefined, undefined, 1, 2, 4),
  /** One `watch` serves all of a replica's terms. */
  reusesWatch: fc.boolean(),
  latencyMs: oneOf(0, 5, 80),
  objects: fc.integer({ min: 1, max: NAMES.length }),
  steps,
});

/** A loop of the user's own has one duty, which is to honour the requeue. It makes a new informer for each term. */
export const scenarios = drawn.map((scenario) =>
  scenario.loop === 'reconcileLoop'
    ? scenario
    : { ...scenario, reusesWatch: false, reconcile: { ...scenario.reconcile, ending: 'returns the result' } },
);
