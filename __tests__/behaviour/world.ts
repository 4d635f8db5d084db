// The suites in this folder run twice: on the fake cluster (unit) and on a real server (integration).
// Each gets a `world`, made afresh for every test by `fake-world.ts` or `real-world.ts`:
//
//   client                     for the code under test
//   create(metadata?, fields?) stores a Widget, with the same name each time unless `metadata` gives one
//   get, keys, edit, setStatus, delete, events, informer
//   calls()                    the client's requests so far: 'get', 'patch', 'update', 'status', 'event', 'list', 'delete'
//   on(call, fault)            meddles with those requests, as the fake's `inject` does; `containing` tests the body
import { createFinalizers } from 'kube-finalizers';

export const [A, B, C] = ['a.example.com/key', 'b.example.com/key', 'c.example.com/key'];
/** Other controllers' keys. */
export const [X, Y] = ['x.example.org/rival', 'y.example.org/rival'];

export const done = () => undefined;
export const waits = () => ({ requeue: true });
export const hangs = () => new Promise(() => undefined);
export const throws = () => {
  throw new Error('boom');
};

const CLOCKS = [Date, performance];

/** Moves the wall clock and the monotonic clock on. Timers are left alone, so it works beside a real server. */
export function skipAhead(ms) {
  for (const clock of CLOCKS) {
    const before = jest.isMockFunction(clock.now) ? clock.now.getMockImplementation() : clock.now.bind(clock);
    jest.spyOn(clock, 'now').mockImplementation(() => before() + ms);
  }
}

/** Stops both clocks, but for `skipAhead`. */
export function stopClocks() {
  for (const clock of CLOCKS) {
    const now = Math.ceil(clock.now());
    jest.spyOn(clock, 'now').mockImplementation(() => now);
  }
}

/** What others may read of the error of `throws`. */
export const BOOM = "Error. The controller's log has the rest";

export const codesOf = (result) => result.err?.errors.map(({ code }) => code);

/** Adds what both worlds share to the one that `make` gives, before each test. */
export function useWorld(make) {
  const world = {
    /** `keys` maps each key to its handler, or to [handler, options]. Few tests move the clock, so it is not paced. */
    registry(keys = {}, options = {}) {
      const finalizers = createFinalizers({ client: world.client, paced: false, onError: done, ...options });
      for (const [key, entry] of Object.entries(keys)) finalizers.register(key, ...[entry].flat());
      return finalizers;
    },
    async keys(object) {
      const current = await world.get(object);
      return current && (current.metadata.finalizers ?? []);
    },
    setKeys: (object, finalizers) => world.edit(object, { metadata: { finalizers } }),
    annotation: async (object, key) => (await world.get(object)).metadata.annotations?.[`pending.${key}`],
    terminating: async (finalizers, fields?) => world.delete(await world.create({ finalizers }, fields)),
    /** Removes the object whatever it holds. */
    async destroy(object) {
      await world.setKeys(object, []);
      if (await world.get(object)) await world.delete(object);
    },
    count: (call) => world.calls().filter((made) => made === call).length,
  };
  beforeEach(async () => void Object.assign(world, await make()));
  afterEach(() => jest.restoreAllMocks());
  return world;
}
