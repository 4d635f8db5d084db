// The loop's signal, stop(), ready, done, enqueue and resyncMs.
import { reconcileLoop, watch } from 'kube-finalizers';
import { A, B, done, hangs } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';
import { gate } from '../../support/until';
import { takes, tick, timed, untilAborted, useLoop } from './loop-support';

const bed = useLoop();

function settled(promise) {
  const state = { is: 'pending' };
  promise.then(
    () => (state.is = 'resolved'),
    ({ code }) => (state.is = code),
  );
  return state;
}

describe('the signal', () => {
  test.each([
    ['a bare finalize', (finalizers) => (object) => finalizers.finalize(object)],
    [
      'one with a signal of its own',
      (finalizers) => (object) => finalizers.finalize(object, { signal: new AbortController().signal }),
    ],
  ])('reaches %s: the handler aborts, and nothing starts', async (_name, reconcileOf) => {
    bed.deleted('n', [A, B]);
    const [controller, later] = [new AbortController(), jest.fn()];
    const first = jest.fn((...args) => untilAborted(...args).catch(done));
    await bed.start(reconcileOf(bed.registry({ [A]: first, [B]: [later, { after: [A] }] })), {
      signal: controller.signal,
    });
    const ended = settled(bed.loop.done);
    controller.abort('lost');
    await tick(60_000);
    expect([first.mock.calls[0][1].signal.reason, later.mock.calls, bed.requests().length]).toEqual([
      'lost',
      [],
      1,
    ]);
    expect([ended.is, bed.onError.mock.calls, jest.getTimerCount()]).toEqual(['resolved', [], 0]);
  });

  test('stops a steady object from proceeding', async () => {
    bed.create('n', [A]);
    const [controller, finalizers] = [new AbortController(), bed.registry({ [A]: done })];
    let result;
    const reconcile = async (object) => (
      controller.abort(),
      void (result = await finalizers.finalize(object))
    );
    await bed.start(reconcile, { signal: controller.signal });
    expect([result.proceed, result.err.code]).toEqual([false, 'ABORTED']);
  });

  test.each([
    ['ends', takes(5000), 5000],
    ['times out', hangs, 30_000],
  ])('leaves `done` waiting until a handler that ignores it %s', async (_name, handler, ms) => {
    bed.deleted('n', [A]);
    const controller = new AbortController();
    await bed.start(bed.registry({ [A]: handler }).finalize, { signal: controller.signal });
    const ended = settled(bed.loop.done);
    controller.abort();
    await tick(ms - 1);
    expect(ended.is).toBe('pending');
    await tick(1);
    expect([ended.is, bed.holding(A)]).toEqual(['resolved', 1]);
  });

  test('starts nothing if it has already aborted', async () => {
    bed.create();
    await bed.start(hangs, { signal: AbortSignal.abort(), resyncMs: 10 });
    await bed.loop.done;
    expect([bed.cluster.requests, jest.getTimerCount()]).toEqual([[], 0]);
  });
});

test("stop() stores a running handler's removal, and starts no later one", async () => {
  const object = bed.deleted('n', [A, B]);
  const later = jest.fn();
  await bed.start(bed.registry({ [A]: takes(5000), [B]: [later, { after: [A] }] }).finalize);
  const stopped = settled(bed.loop.stop());
  await tick(5000);
  expect([stopped.is, bed.keys(object), later.mock.calls, jest.getTimerCount()]).toEqual([
    'resolved',
    [B],
    [],
    0,
  ]);
});

test('is ready once the first list is in, and never if it stops before', async () => {
  const listed = gate();
  bed.cluster.inject({ verb: 'list', before: () => listed });
  await bed.start(done);
  await bed.start(done);
  const states = bed.loops.map(({ ready }) => settled(ready));
  await bed.loops[0].stop();
  expect(states.map(({ is }) => is)).toEqual(['ABORTED', 'pending']);
  listed.open();
  await tick();
  expect(states.map(({ is }) => is)).toEqual(['ABORTED', 'resolved']);
});

test('enqueue reconciles an object again, also during its reconcile, and ignores an unknown one', async () => {
  bed.create();
  const reconcile = timed(takes(10));
  await bed.start(reconcile);
  for (const name of ['n', 'n', 'unknown']) bed.loop.enqueue({ namespace: 'shop', name });
  await tick(100);
  bed.loop.enqueue({ namespace: 'shop', name: 'n' });
  await tick(100);
  expect(reconcile.times).toEqual([0, 10, 100]);
  expect(() => bed.loop.enqueue(undefined)).toThrow('pass { namespace, name }');
});

test('resyncs every object that is not backing off, with no request', async () => {
  for (const name of ['steady', 'failing']) bed.create(name);
  const times = { steady: timed(done), failing: timed(() => new Error('no')) };
  await bed.start(({ metadata }) => times[metadata.name](), { resyncMs: 1000 });
  await tick(3000);
  expect([times.steady.times, times.failing.times, bed.requests()]).toEqual([
    [0, 1000, 2000, 3000],
    [0, 500, 1500],
    [],
  ]);
});

test.each([
  [{ signal: new AbortController() }, '`signal` must be an AbortSignal'],
  [{ resyncMs: 0 }, '`resyncMs` must be a number of milliseconds'],
])('refuses %j', (options, message) => {
  expect(() => reconcileLoop(watch(bed.cluster.client, WIDGET), done, options)).toThrow(message);
});

test('of two loops that share an informer, the last to stop stops it', async () => {
  const [informer, reconcile] = [watch(bed.cluster.client, WIDGET), jest.fn()];
  const stop = jest.spyOn(informer, 'stop');
  await bed.start(done, { informer });
  await bed.start(reconcile, { informer });
  await bed.loops[0].stop();
  bed.create();
  await tick();
  expect(reconcile).toHaveBeenCalledTimes(1);
  await bed.loops[1].stop();
  expect(stop).toHaveBeenCalledTimes(1);
});
