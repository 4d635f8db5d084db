import debug from 'debug';
import { createFinalizers, reconcileLoop, withFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { A, B, BOOM, C, done, throws } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { gate } from '../../support/until';

let cluster, informer, loop, onError;
const tick = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
const create = (name = 'n', finalizers?) =>
  cluster.create({ ...WIDGET, spec: 0, metadata: { namespace: 'shop', name, finalizers } });
const change = (object, spec) => cluster.update({ ...cluster.get(object), spec });
const start = (reconcile, options = {}) => (
  (loop = reconcileLoop(informer, reconcile, { onError, ...options })),
  tick()
);

/** A mock that also notes when it was called. */
function timed(implementation) {
  const began = Date.now();
  const times = [];
  return Object.assign(
    jest.fn((...args) => (times.push(Date.now() - began), implementation(...args))),
    { times },
  );
}

beforeEach(() => {
  jest.useFakeTimers();
  cluster = fakeCluster();
  informer = cluster.informer(WIDGET);
  onError = jest.fn();
});
afterEach(async () => {
  await loop?.stop();
  expect(jest.getTimerCount()).toBe(0);
  jest.useRealTimers();
  jest.restoreAllMocks();
});

test.each([5, 50])(
  'folds %i changes during a reconcile into one more, on the newest copy',
  async (changes) => {
    const object = create();
    const release = gate();
    const reconcile = jest.fn(() => release);
    await start(reconcile);
    for (let spec = 1; spec <= changes; spec++) change(object, spec);
    await tick();
    expect(reconcile).toHaveBeenCalledTimes(1);
    release.open();
    await tick(60_000);
    expect(reconcile.mock.calls.map(([{ spec }]) => spec)).toEqual([0, changes]);
  },
);

test('runs no more than `concurrency` at once, first come first served', async () => {
  const names = [...'abcdefg'];
  names.forEach((name) => create(name));
  const reconcile = timed(() => new Promise((resolve) => setTimeout(resolve, 10)));
  await start(reconcile, { concurrency: 3 });
  await tick(30);
  expect([reconcile.times, reconcile.mock.calls.map(([{ metadata }]) => metadata.name)]).toEqual([
    [0, 0, 0, 10, 10, 10, 20],
    names,
  ]);
});

test("honours requeueAfterMs, unless someone else's change comes first", async () => {
  const object = create();
  const reconcile = timed(() => ({ requeueAfterMs: 1000 }));
  await start(reconcile);
  await tick(2500);
  change(object, 1);
  await tick(1200);
  expect(reconcile.times).toEqual([0, 1000, 2000, 2500, 3500]);
});

test.each([
  ['throws', throws, 4],
  ['returns `err`', () => ({ err: 'no' }), 4],
  ['returns a negative delay', () => ({ requeueAfterMs: -1 }), 4],
  ['returns a delay of NaN', () => ({ requeueAfterMs: NaN }), 4],
  ['asks for a requeue with no delay', () => ({ requeue: true }), 0],
])(
  'backs off for one object when its reconcile %s, and starts afresh after a success',
  async (_name, bad, errors) => {
    const object = create();
    const reconcile = timed(({ spec }) => (spec === 1 ? undefined : bad()));
    await start(reconcile);
    await tick(4000);
    expect(onError.mock.calls.map(([, about]) => about)).toEqual(Array(errors).fill(object));
    change(object, 1);
    await tick();
    change(object, 2);
    await tick(500);
    expect(reconcile.times).toEqual([0, 500, 1500, 3500, 4000, 4000, 4500]);
  },
);

test.each([
  [0, 11],
  [1e15, 1],
  [Infinity, 1],
])('does not spin on a delay of %d', async (requeueAfterMs, runs) => {
  create();
  const reconcile = jest.fn(() => ({ requeueAfterMs }));
  await start(reconcile);
  await tick(1000);
  expect(reconcile).toHaveBeenCalledTimes(runs);
});

test('lets no report of ours shorten a delay, even when the reconcile drops the result', async () => {
  cluster.delete(create('n', [A]));
  const finalizers = createFinalizers({ client: cluster.client, condition: 'Stuck' });
  const handler = timed(
    (_object, { attempt, setStatus }) => (
      setStatus({ attempt }),
      { err: 'no', message: `request id ${attempt}` }
    ),
  );
  finalizers.register(A, handler);
  await start(async (object) => ({ requeueAfterMs: (await finalizers.finalize(object)).requeueAfterMs }));
  await tick(8000);
  expect(handler.times).toEqual([0, 500, 1500, 3500, 7500]);
  expect(cluster.list(WIDGET)[0].metadata.annotations).toEqual({
    [`pending.${A}`]: expect.stringMatching(/^failed: request id 5: /),
  });
});

test("lets no removal of one key shorten another's delay", async () => {
  cluster.delete(create('n', [A, C]));
  const finalizers = createFinalizers({ client: cluster.client });
  const slow = timed(() => ({ requeueAfterMs: 1000 }));
  finalizers.register(A, slow);
  finalizers.register(C, done);
  await start(finalizers.finalize);
  await tick(1000);
  expect(slow.times).toEqual([0, 1000]);
});

test('lets no report that lands after its call has ended shorten a delay', async () => {
  const object = create('n', [A]);
  cluster.delete(object);
  const finalizers = createFinalizers({ client: cluster.client });
  const handler = timed(() => ({ requeueAfterMs: 60_000 }));
  finalizers.register(A, handler);
  const slow = gate();
  cluster.inject({ verb: 'patch', before: () => slow });
  await start(finalizers.finalize);
  await tick(5000);
  slow.open();
  await tick(5000);
  expect([handler.times, Object.keys(cluster.get(object).metadata.annotations)]).toEqual([
    [0],
    [`pending.${A}`],
  ]);
});

test("does not make someone else's change wait for a report that hangs", async () => {
  const object = create('n', [A]);
  cluster.delete(object);
  const finalizers = createFinalizers({ client: cluster.client });
  finalizers.register(A, ({ spec }) => (spec === 0 ? { requeueAfterMs: 60_000 } : undefined));
  cluster.inject({ verb: 'patch', times: 1, before: gate });
  await start(finalizers.finalize);
  await tick(5000);
  change(object, 1);
  await tick(250);
  expect(cluster.get(object)).toBeUndefined();
});

test('wakes at once when another registry in the process removes a key that is waited for', async () => {
  const object = create('n', [A, B]);
  cluster.delete(object);
  const [ours, theirs] = [
    createFinalizers({ client: cluster.client }),
    createFinalizers({ client: cluster.client }),
  ];
  ours.register(A, done, { afterExternal: [B] });
  theirs.register(B, done);
  await start(ours.finalize);
  await theirs.finalize(cluster.get(object));
  await tick();
  expect(cluster.get(object)).toBeUndefined();
});

test('makes no request for a steady object', async () => {
  const object = create('n', [A]);
  const finalizers = createFinalizers({ client: cluster.client });
  finalizers.register(A, done);
  const apply = jest.fn();
  await start(withFinalizers(finalizers, apply));
  change(object, 1);
  await tick(3_600_000);
  expect([apply.mock.calls.length, cluster.requests]).toEqual([2, []]);
});

describe('onGone', () => {
  test('gets the last copy after the reconcile in flight, and nothing runs for the object again', async () => {
    const object = create();
    const release = gate();
    const [reconcile, onGone] = [jest.fn(() => release.then(throws)), jest.fn()];
    await start(reconcile, { onGone });
    change(object, 7);
    cluster.delete(object);
    await tick();
    expect(onGone).not.toHaveBeenCalled();
    release.open();
    await tick(60_000);
    expect([reconcile.mock.calls.length, onGone.mock.calls.map(([{ spec }]) => spec)]).toEqual([1, [7]]);
  });

  test('cancels a requeue', async () => {
    const object = create();
    await start(() => ({ requeueAfterMs: 1000 }));
    cluster.delete(object);
    await tick();
    expect(jest.getTimerCount()).toBe(0);
  });

  test('fires, before the namesake is reconciled, when a relist shows a new uid as an update', async () => {
    const old = create();
    const log = [];
    await start(({ metadata }) => void log.push(`reconcile ${metadata.uid}`), {
      onGone: ({ metadata }) => log.push(`gone ${metadata.uid}`),
    });
    informer.fail();
    cluster.delete(old);
    const namesake = create();
    await tick(500);
    expect(log).toEqual([
      `reconcile ${old.metadata.uid}`,
      `gone ${old.metadata.uid}`,
      `reconcile ${namesake.metadata.uid}`,
    ]);
  });

  test('is retried with backoff, and does not hold up a namesake', async () => {
    const old = create();
    const reconcile = timed(done);
    const onGone = timed(async () => onGone.times.length < 4 && throws());
    await start(reconcile, { onGone });
    cluster.delete(old);
    create();
    await tick(60_000);
    expect([onGone.times, reconcile.times, onError.mock.calls.length]).toEqual([
      [0, 500, 1500, 3500],
      [0, 0],
      3,
    ]);
  });
});

describe('the informer', () => {
  test('is started again, with backoff, until it works', async () => {
    jest.spyOn(Math, 'random').mockReturnValue(1);
    const begin = informer.start;
    informer.start = timed(() =>
      informer.start.times.length <= 3 ? Promise.reject(new Error('down')) : begin(),
    );
    create();
    const reconcile = timed(done);
    await start(reconcile);
    await tick(60_000);
    informer.fail();
    informer.fail();
    await tick(60_000);
    expect([informer.start.times, reconcile.times]).toEqual([[0, 500, 1500, 3500, 60_500], [3500]]);
    expect(onError.mock.calls.map(([, object]) => object)).toEqual(Array(4).fill(undefined));
  });

  test('is started again if its list or watch is never answered', async () => {
    jest.spyOn(informer, 'start').mockImplementationOnce(gate);
    create();
    const reconcile = jest.fn();
    await start(reconcile);
    await tick(600_000);
    expect([reconcile.mock.calls.length, onError.mock.calls.map(([err]) => err.code)]).toEqual([
      1,
      ['TIMEOUT'],
    ]);
  });

  test('may already be running', async () => {
    create();
    await informer.start();
    const reconcile = jest.fn();
    await start(reconcile);
    expect(reconcile).toHaveBeenCalledTimes(1);
  });

  test('is stopped again if it was still listing at stop()', async () => {
    const listed = gate();
    informer.start = () => listed;
    jest.spyOn(informer, 'stop');
    await start(done);
    await loop.stop();
    listed.open();
    await tick();
    expect(informer.stop).toHaveBeenCalledTimes(2);
  });
});

test('stop() waits for the work in flight, and starts no more', async () => {
  create('a');
  create('b');
  const release = gate();
  const [reconcile, stopped] = [jest.fn(() => release.then(() => ({ requeueAfterMs: 5 }))), jest.fn()];
  await start(reconcile, { concurrency: 1 });
  void loop.stop().then(stopped);
  create('c');
  await tick(1000);
  expect(stopped).not.toHaveBeenCalled();
  release.open();
  await tick(1000);
  expect([stopped.mock.calls.length, reconcile.mock.calls.length]).toEqual([1, 1]);
});

test.each([throws, async () => throws()])('carries on when onError itself fails', async (broken) => {
  create();
  const reconcile = jest.fn(throws);
  await start(reconcile, { onError: broken });
  await tick(500);
  expect(reconcile).toHaveBeenCalledTimes(2);
});

test('prints one clean line for an error when there is no onError', async () => {
  const print = jest.spyOn(console, 'error').mockImplementation(done);
  create();
  await start(() => new Error('no\u001b[2J\nHeaders: {"a":1}'), { onError: undefined });
  informer.fail(Object.assign(new Error('Forbidden'), { statusCode: 403 }));
  expect(print.mock.calls.flat()).toEqual([
    'kube-finalizers: shop/n: no [2J',
    'kube-finalizers: the watch: Forbidden. Grant "list" and "watch" on its resource.',
  ]);
});

test.each([
  ['done', undefined],
  ['waiting', { requeueAfterMs: 700 }],
  [`failed (${BOOM})`, new Error('private')],
])('says "%s" in the debug log', async (line, answer) => {
  const log = jest.spyOn(debug, 'log').mockImplementation(done);
  create();
  debug.enable('kube-finalizers:loop');
  await start(() => answer);
  debug.disable();
  expect(log.mock.calls.map(([, text]) => text)).toEqual([`shop/n: ${line}`]);
});

test('names what is wrong with its arguments', () => {
  expect(() => reconcileLoop({}, done)).toThrow('pass an informer');
  expect(() => reconcileLoop(informer)).toThrow('must be a function');
  expect(() => reconcileLoop(informer, done, { concurrency: 0 })).toThrow(
    '`concurrency` must be a whole number',
  );
});
