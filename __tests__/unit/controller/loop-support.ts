// A loop on the fake cluster, under fake timers.
import { EventEmitter } from 'node:events';
import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { WATCH_HOOKS } from '../../../lib/controller/types';
import { done } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';

export const tick = (ms = 0) => jest.advanceTimersByTimeAsync(ms);
export const takes = (ms) => () => new Promise((resolve) => setTimeout(resolve, ms));
export const untilAborted = (_object, { signal }) =>
  new Promise((_resolve, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

/** Lets time pass, and counts the timers that are set. Jest would restore a spy after the fake timers had gone. */
export async function timersSetIn(ms) {
  const original = globalThis.setTimeout;
  let count = 0;
  globalThis.setTimeout = (...args) => (count++, original(...args));
  await tick(ms);
  globalThis.setTimeout = original;
  return count;
}

/** Calls each of these once, and from then on the last. */
export const inTurn =
  (...steps) =>
  (...args) =>
    (steps.length > 1 ? steps.shift() : steps[0])(...args);

/** A mock that also notes when it was called, and the most calls that were in flight at once. */
export function timed(implementation) {
  const began = performance.now();
  let inFlight = 0;
  const mock = jest.fn(async (...args) => {
    mock.times.push(performance.now() - began);
    mock.most = Math.max(mock.most, ++inFlight);
    try {
      return await implementation(...args);
    } finally {
      inFlight--;
    }
  });
  return Object.assign(mock, { times: [], most: 0 });
}

/** An informer that the test drives. Its deletions count as the server's own. */
export function manualInformer() {
  const hooks = { witnessed: () => true, onSynced: (listener) => (listener(), done) };
  return Object.assign(new EventEmitter(), { start: done, stop: done, [WATCH_HOOKS]: hooks });
}

export function useLoop() {
  const bed = {
    create: (name = 'n', finalizers?, fields = {}) =>
      bed.cluster.create({ ...WIDGET, ...fields, metadata: { namespace: 'shop', name, finalizers } }),
    deleted(name, finalizers, fields?) {
      const object = bed.create(name, finalizers, fields);
      bed.cluster.delete(object);
      return object;
    },
    many: (count, finalizers) =>
      Array.from({ length: count }, (_, index) => bed.deleted(`w${index}`, finalizers)),
    change: (object, fields) => bed.cluster.update({ ...bed.cluster.get(object), ...fields }),
    edit: (object, fields) =>
      bed.change(object, { metadata: { ...bed.cluster.get(object).metadata, ...fields } }),
    keys: (object) => bed.cluster.get(object)?.metadata.finalizers,
    holding: (key) =>
      bed.cluster.list(WIDGET).filter(({ metadata }) => metadata.finalizers?.includes(key)).length,
    requests: () => bed.cluster.requests.filter(({ verb }) => verb !== 'list' && verb !== 'watch'),
    /** `keys` maps each key to its handler, or to [handler, options]. */
    registry(keys, options = {}) {
      const finalizers = createFinalizers({
        client: bed.cluster.client,
        observe: (event) => bed.events.push(event),
        ...options,
      });
      for (const [key, entry] of Object.entries(keys)) finalizers.register(key, ...[entry].flat());
      return finalizers;
    },
    told: (wanted) => bed.events.filter(({ type }) => type === wanted).map(({ key }) => key),
    async start(reconcile, { informer = watch(bed.cluster.client, WIDGET), ...options } = {}) {
      bed.loop = reconcileLoop(informer, reconcile, { onError: bed.onError, ...options });
      bed.loops.push(bed.loop);
      await tick();
    },
  };
  beforeEach(() => {
    jest.useFakeTimers();
    jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
    // What a direct call's default `onError` prints.
    jest.spyOn(console, 'error').mockImplementation((text) => bed.printed.push(text));
    Object.assign(bed, { cluster: fakeCluster(), onError: jest.fn(), events: [], loops: [], printed: [] });
  });
  afterEach(() => {
    for (const loop of bed.loops) void loop.stop();
    jest.clearAllTimers();
    jest.useRealTimers();
    jest.restoreAllMocks();
  });
  return bed;
}
