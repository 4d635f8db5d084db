// An owner's list of needs that never stays as it was written.
import { createFinalizers } from 'kube-finalizers';
import { a, b, cluster, db, edit, fault, holds, isHeld, moved, need, NEEDS, start } from './holds-support';

const ownerWrites = () =>
  cluster.requests.filter(({ verb, kind }) => verb === 'patch' && kind === 'Database');
const wipe = () => edit(db, { annotations: {} });

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

describe.each([
  [
    'two lists in one reconcile',
    async (copy) => {
      await holds.hold(copy, [need(a)]);
      await holds.hold(copy, [need(b)]);
    },
  ],
  ['a tool that wipes the record', (copy) => holds.hold(copy, [need(a)]).then(wipe)],
  [
    'a tool that wipes it, and changes the spec',
    (copy) => holds.hold(copy, [need(a)]).then(() => moved(wipe())),
  ],
])('%s', (_, reconcile) => {
  /** Reconciles ten times a second, and resolves to the different errors. */
  async function reconcileFor(seconds) {
    const errors = new Set();
    for (let round = 0; round < seconds * 10; round++) {
      await reconcile(cluster.get(db)).catch((err) => errors.add(err));
      jest.advanceTimersByTime(100);
    }
    return [...errors];
  }

  it('is written with backoff, and gives one error that names the causes', async () => {
    expect(await reconcileFor(60)).toEqual([expect.objectContaining(fault('CONFLICT', NEEDS))]);
    // Four at once and six more in a minute, each of which may need a second write to drop the list before.
    expect(ownerWrites().length).toBeGreaterThan(8);
    expect(ownerWrites().length).toBeLessThanOrEqual(20);
    expect(isHeld(a) || isHeld(b)).toBe(true);
  });

  it('holds again once it has stopped', async () => {
    await reconcileFor(5);
    jest.advanceTimersByTime(5000);
    await holds.hold(cluster.get(db), [need(a), need(b)]);
    expect([isHeld(a), isHeld(b)]).toEqual([true, true]);
  });
});

it('a spec that keeps changing moves its hold at once each time', async () => {
  for (let round = 0; round < 20; round++) await holds.hold(moved(db), [need(round % 2 ? b : a)]);
  expect([isHeld(a), isHeld(b)]).toEqual([false, true]);
});

it('a registry refuses two createHolds that share a key, but takes one of them twice', () => {
  const finalizers = createFinalizers({ client: cluster.client });
  finalizers.register('a.example.com/credentials', holds);
  expect(() => finalizers.register('b.example.com/credentials', start())).toThrow(
    expect.objectContaining(fault('DUPLICATE_KEY', 'its own `key`')),
  );
  finalizers.register('b.example.com/credentials', holds.finalize);
  finalizers.register('c.example.com/credentials', start({ key: 'c.example.com/in-use' }));
  expect(finalizers.keys()).toHaveLength(3);
});
