import { withFinalizer, withFinalizers } from 'kube-finalizers';
import { A, B, BOOM, C, codesOf, done, throws } from '../../behaviour/world';
import { batcher } from '../../support/routes';
import { takes, tick, timed, useLoop } from '../controller/loop-support';

const bed = useLoop();
const PAUSED = { message: 'it is protected' };
const byLabel = ({ metadata }) => (metadata.labels?.protected ? PAUSED : undefined);
const label = (object, labels) => bed.edit(object, { labels });
const blocked = (key) => ({ key, reason: 'blocked', ...PAUSED });

test('starts no handler and removes no key, says why, and goes on at the next change', async () => {
  const object = bed.deleted('n', [A, B, C]);
  label(object, { protected: 'yes' });
  const a = jest.fn();
  const finalizers = bed.registry(
    { [A]: a, [B]: [a, { when: () => false, unmatched: 'drop' }] },
    { pause: byLabel },
  );
  finalizers.retire(C);
  await bed.start(finalizers.finalize);
  await tick(12_000);
  expect({
    keys: bed.keys(object),
    runs: a.mock.calls,
    annotations: bed.cluster.get(object).metadata.annotations,
  }).toEqual({
    keys: [A, B, C],
    runs: [],
    annotations: Object.fromEntries([A, B, C].map((key) => [`pending.${key}`, 'blocked: it is protected'])),
  });
  expect(new Set(bed.told('pending'))).toEqual(new Set([A, B, C]));
  for (const event of bed.events) expect(event).toMatchObject({ ...blocked(event.key), paused: true });
  label(object, {});
  await tick();
  expect({ keys: bed.keys(object), skipped: bed.told('skipped') }).toEqual({ keys: undefined, skipped: [] });
});

test("is asked about the server's copy, and again after its delay", async () => {
  const object = bed.deleted('n', [A]);
  const stale = bed.cluster.get(object);
  label(object, { protected: 'yes' });
  const pause = (copy) => byLabel(copy) && { ...PAUSED, requeueAfterMs: 700 };
  const result = await bed.registry({ [A]: done }, { pause }).finalize(stale);
  expect(result).toMatchObject({ state: 'finalizing', requeueAfterMs: 700, pending: [blocked(A)] });
  expect(result.err).toBeUndefined();
});

test('is not asked while nothing would start or go: keys are added, and a steady call makes no request', async () => {
  const pause = jest.fn(() => PAUSED);
  const { finalize } = bed.registry({ [A]: done }, { pause });
  const { object } = await finalize(bed.create());
  expect({
    proceed: (await finalize(object)).proceed,
    asked: pause.mock.calls,
    requests: bed.requests().length,
  }).toEqual({
    proceed: true,
    asked: [],
    requests: 1,
  });
});

test.each(['drop', 'cleanup'])(
  "keeps a live object's key from a %s, but adds keys and proceeds",
  async (unmatched) => {
    const object = bed.create('n', [A]);
    const a = jest.fn();
    const { finalize } = bed.registry(
      { [A]: [a, { when: () => false, unmatched }], [B]: done },
      { pause: () => PAUSED },
    );
    expect(await finalize(object)).toMatchObject({
      proceed: true,
      requeueAfterMs: 5000,
      pending: [blocked(A)],
    });
    expect({ keys: bed.keys(object), runs: a.mock.calls }).toEqual({ keys: [A, B], runs: [] });
  },
);

test.each([100, 5000])(
  'lets a handler that runs for %i ms finish and its key go, but starts no later one',
  async (ms) => {
    const object = bed.deleted('n', [A, B]);
    await bed.start(
      bed.registry({ [A]: takes(ms), [B]: [done, { after: [A] }] }, { pause: byLabel }).finalize,
    );
    label(object, { protected: 'yes' });
    await tick(20_000);
    expect(bed.keys(object)).toEqual([B]);
  },
);

test('is asked again when a removal loses a race', async () => {
  const object = bed.deleted('n', [A]);
  bed.cluster.inject({ verb: 'update', times: 1, before: () => void label(object, { protected: 'yes' }) });
  const { finalize } = bed.registry(
    { [A]: [done, { when: () => false, unmatched: 'drop' }] },
    { pause: byLabel },
  );
  expect(await finalize(bed.cluster.get(object))).toMatchObject({ pending: [blocked(A)], removed: [] });
});

test('leaves the slot to other objects', async () => {
  const [first] = bed.many(3, [A]);
  label(first, { protected: 'yes' });
  await bed.start(bed.registry({ [A]: [takes(100), { concurrency: 1 }] }, { pause: byLabel }).finalize);
  await tick(200);
  expect(bed.holding(A)).toBe(1);
});

test.each([
  ['throws', throws, `\`pause\` failed: ${BOOM}`],
  ['returns false', () => false, 'returned a boolean'],
  ['returns null', () => null, 'returned null'],
  ['is async', () => Promise.reject(new Error('late')), 'returned a promise'],
  ['gives no message', () => ({}), 'no `message`'],
  ['misspells a field', () => ({ ...PAUSED, requeueAfter: 1 }), 'unknown field "requeueAfter"'],
  ['gives a bad delay', () => ({ ...PAUSED, requeueAfterMs: NaN }), 'negative or not a number'],
])('stops everything as `failed` if it %s', async (_name, pause, message) => {
  const object = bed.deleted('n', [A]);
  const result = await bed
    .registry({ [A]: [done, { giveUpAfterMs: 0 }] }, { pause })
    .finalize(bed.cluster.get(object));
  expect({
    keys: bed.keys(object),
    codes: codesOf(result),
    pending: result.pending,
    paused: bed.events.map((event) => event.paused),
  }).toEqual({
    keys: [A],
    codes: ['PAUSE_FAILED'],
    pending: [{ key: A, reason: 'failed', message: expect.stringContaining(message) }],
    paused: [undefined],
  });
});

test('backs off while it keeps failing', async () => {
  const object = bed.cluster.get(bed.deleted('n', [A]));
  const { finalize } = bed.registry({ [A]: done }, { pause: throws });
  const delays = [];
  for (let call = 0; call < 3; call++) {
    delays.push((await finalize(object)).requeueAfterMs);
    await tick(delays.at(-1));
  }
  expect(delays).toEqual([500, 1000, 2000]);
});

describe('giving up', () => {
  const polls = () => ({ requeueAfterMs: 1000 });

  test('waits for its time to pass since the first run in this process too', async () => {
    const object = bed.deleted('n', [A]);
    await tick(3_600_000);
    await bed.start(bed.registry({ [A]: [polls, { giveUpAfterMs: 10_000 }] }, { pause: done }).finalize);
    await tick(9999);
    expect(bed.keys(object)).toEqual([A]);
    await tick(1);
    expect(bed.told('gaveUp')).toEqual([A]);
  });

  test('starts its clock again after each pause', async () => {
    const object = bed.deleted('n', [A]);
    await bed.start(bed.registry({ [A]: [polls, { giveUpAfterMs: 10_000 }] }, { pause: byLabel }).finalize);
    await tick(9000);
    label(object, { protected: 'yes' });
    await tick(60_000);
    label(object, {});
    await tick(9999);
    expect(bed.keys(object)).toEqual([A]);
    await tick(1);
    expect(bed.keys(object)).toBeUndefined();
  });

  test('does not remove the key if a pause begins during the last run', async () => {
    const object = bed.deleted('n', [A]);
    let answer;
    const a = timed(() => ((answer = PAUSED), throws()));
    await bed.start(bed.registry({ [A]: [a, { giveUpAfterMs: 0 }] }, { pause: () => answer }).finalize);
    await tick(60_000);
    expect({ keys: bed.keys(object), runs: a.times, gaveUp: bed.told('gaveUp') }).toEqual({
      keys: [A],
      runs: [0],
      gaveUp: [],
    });
  });
});

describe("a wrapper's", () => {
  const batched = ({ finalize }) => {
    const route = batcher(takes(10));
    // Started here, so that its calls inherit no wrapper's context.
    void route(done);
    return { finalize: (object) => route(() => finalize(object)) };
  };

  test.each([
    ['as they are', (registry) => registry],
    ['behind decorators', ({ finalize }) => ({ finalize: (object) => finalize(object) })],
    ['behind batchers', batched],
  ])('pauses every wrapper inside it, with registries %s', async (_name, decorate) => {
    const object = bed.deleted('n', [A, B, C]);
    label(object, { protected: 'yes' });
    const order = [];
    const wrap = (key, apply, options?) =>
      withFinalizers(decorate(bed.registry({ [key]: () => void order.push(key) }, options)), apply);
    await bed.start(wrap(A, wrap(B, wrap(C, done)), { pause: byLabel }));
    await tick(1000);
    expect({ order, event: bed.events[0] }).toMatchObject({
      order: [],
      event: { ...blocked(C), paused: true },
    });
    label(object, {});
    await tick(1000);
    expect(order).toEqual([C, B, A]);
  });

  test('pauses an inner one that knows nothing of `pause`', async () => {
    const object = bed.cluster.get(bed.deleted('n', [A, B]));
    const finalize = jest.fn();
    const apply = withFinalizers({ finalize }, done);
    const wrapper = withFinalizer({
      client: bed.cluster.client,
      key: A,
      cleanup: done,
      apply,
      pause: () => PAUSED,
    });
    expect(await wrapper(object)).toMatchObject({ requeueAfterMs: 5000 });
    expect(finalize.mock.calls.flatMap(([{ metadata }]) => metadata.finalizers)).toEqual([]);
  });
});
