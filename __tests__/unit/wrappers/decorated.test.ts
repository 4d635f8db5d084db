// Nesting holds whatever stands between a wrapper and its registry, and across installed copies.
import * as ours from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { A, B, C, done, waits } from '../../behaviour/world';
import { WIDGET } from '../../support/admin';

let theirs, cluster;
beforeAll(() => jest.isolateModulesAsync(async () => void (theirs = jest.requireActual('kube-finalizers'))));
beforeEach(() => void (cluster = fakeCluster()));

const { withFinalizers } = ours;
const create = (finalizers?) => cluster.create({ ...WIDGET, metadata: { name: 'n', finalizers } });
function registry(keys, from = ours) {
  const finalizers = from.createFinalizers({ client: cluster.client, onError: done });
  for (const [key, handler] of Object.entries(keys)) finalizers.register(key, handler);
  return finalizers;
}
const spread = (f) => ({ ...f, finalize: (...args) => f.finalize(...args) });
const signalOnly = (f) => ({
  finalize: async (object, { signal } = {}) => (await null, f.finalize(object, { signal })),
});

test('refuses a key that two decorated registries share', async () => {
  const nest = (decorate) =>
    withFinalizers(
      decorate(registry({ [A]: done })),
      withFinalizers(decorate(registry({ [A]: done })), done),
    );
  expect(() => nest(spread)).toThrow(expect.objectContaining({ code: 'DUPLICATE_KEY' }));
  const reconcile = nest(signalOnly);
  const object = create();
  expect((await reconcile(object)).err.code).toBe('DUPLICATE_KEY');
  cluster.delete(object);
  expect([(await reconcile(cluster.get(object))).err.code, cluster.get(object).metadata.finalizers]).toEqual([
    'DUPLICATE_KEY',
    [A],
  ]);
});

test.each([
  ['a decorator that forwards only `signal`', (keys) => signalOnly(registry(keys))],
  ['another installed copy', (keys) => registry(keys, theirs)],
])('cleans up the inner key first when a stale copy reaches %s', async (_name, make) => {
  const stale = create([A, B]);
  cluster.delete(stale);
  const outer = jest.fn();
  const answer = await withFinalizers(
    make({ [A]: outer, [C]: done }),
    withFinalizers(registry({ [B]: waits }), done),
  )(stale);
  expect([answer.pending, outer.mock.calls]).toMatchObject([[{ key: B, reason: 'waiting' }], []]);
});

test("nests another installed copy's wrapper, finds it when hidden, and takes it for no handler", async () => {
  expect(theirs.withFinalizers).not.toBe(withFinalizers);
  const order = [];
  const clean = (_object, { key }) => void order.push(key);
  const inner = theirs.withFinalizers(registry({ [B]: clean }, theirs), done);
  const reconcile = withFinalizers(registry({ [A]: clean }), [inner]);
  const object = create();
  expect((await withFinalizers(registry({}), (copy) => inner(copy))(object)).err.code).toBe('HIDDEN_WRAPPER');
  await reconcile(object);
  cluster.delete(object);
  await reconcile(cluster.get(object));
  expect([order, cluster.get(object)]).toEqual([[B, A], undefined]);
  expect(() => registry({ [C]: inner })).toThrow('not a handler');
});

test("has a loop's signal reach another installed copy", async () => {
  const object = create();
  const [controller, finalizers] = [new AbortController(), registry({ [A]: done }, theirs)];
  const reconcile = (copy) => (controller.abort(), finalizers.finalize(copy));
  await ours.reconcileLoop(cluster.informer(WIDGET), reconcile, { signal: controller.signal }).done;
  expect(cluster.get(object).metadata.finalizers).toBeUndefined();
});
