// The real server's passed delete is in integration/passed-delete.test.ts. Here the test is the informer.
import { EventEmitter } from 'node:events';
import { createFinalizers, createHolds, reconcileLoop, withFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { WATCH_HOOKS } from '../../../lib/controller/types';
import { gate, until } from '../../support/until';

const WIDGET = { apiVersion: 'example.com/v1', kind: 'Widget' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const [KEY, CREDENTIALS, IN_USE] = ['example.com/disk', 'example.com/credentials', 'example.com/in-use'];

let cluster, finalizers, informer, loop, skipped, witnessed, warn;

beforeEach(() => {
  [cluster, skipped, witnessed] = [fakeCluster(), [], true];
  warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const observe = ({ type, key }) => type === 'skipped' && skipped.push(key);
  finalizers = createFinalizers({ client: cluster.client, observe });
  informer = Object.assign(new EventEmitter(), {
    start: async () => {},
    stop: async () => {},
    [WATCH_HOOKS]: { witnessed: () => witnessed, onSynced: () => () => {} },
  });
});
afterEach(() => (jest.restoreAllMocks(), loop.stop()));

const create = (name, metadata = {}, kind = WIDGET) =>
  cluster.create({ ...kind, metadata: { namespace: 'shop', name, ...metadata } });

/** Starts the loop, and resolves to an object that it has provisioned. */
async function provisioned(apply = () => {}, options = {}) {
  const applied = gate();
  const reconcile = withFinalizers(finalizers, async (copy) => (await apply(copy), applied.open()));
  loop = reconcileLoop(informer, reconcile, { onError() {}, ...options });
  const object = create('passed');
  informer.emit('add', object);
  await applied;
  return object;
}

/** The object goes, and its last event shows its keys. */
function vanish(object) {
  const last = cluster.get(object);
  cluster.update({ ...last, metadata: { ...last.metadata, finalizers: [] } });
  cluster.delete(object);
  informer.emit('delete', last);
}

function terminating(name) {
  const object = create(name, { finalizers: [KEY] });
  cluster.delete(object);
  informer.emit('add', cluster.get(object));
  return object;
}

test('a passed delete is repaired ahead of a backlog of deletions', async () => {
  const cleaned = [];
  finalizers.register(KEY, ({ metadata }) => void cleaned.push(metadata.name));
  const object = await provisioned(undefined, { concurrency: 1 });
  for (let n = 0; n < 100; n++) terminating(`old-${n}`);
  vanish(object);
  await until(() => cleaned.length === 101);
  expect(cleaned.indexOf('passed')).toBeLessThan(50);
});

test('keys that a relist found gone are reported if the loop stops before it can look', async () => {
  finalizers.register(KEY, () => {});
  const onGone = gate();
  const object = await provisioned(undefined, { onGone: () => onGone.open() });
  cluster.inject({ verb: 'get', answer: 403 });
  witnessed = false;
  vanish(object);
  await onGone;
  expect(skipped).toEqual([]);
  await loop.stop();
  expect(skipped).toEqual([KEY]);
});

test('a key that was forced off a terminating object is told to observers, with no warning', async () => {
  finalizers.register(KEY, () => ({ requeueAfterMs: 60_000 }));
  await provisioned();
  const object = terminating('forced');
  await until(() => cluster.get(object).metadata.annotations);
  witnessed = false;
  vanish(object);
  await until(() => skipped.length > 0);
  expect(warn).not.toHaveBeenCalled();
});

test.each([
  [
    'has succeeded',
    (cleanup) => (
      cleanup.mockReturnValue(undefined),
      until(() => cleanup.mock.results.at(-1).value === undefined)
    ),
  ],
  ['is abandoned', () => loop.stop()],
])('a sweep keeps the holds of a passed owner until its repair %s', async (_, end) => {
  const holds = createHolds({ client: cluster.client, owner: WIDGET, kinds: [SECRET], key: IN_USE });
  const cleanup = jest.fn(() => ({ requeueAfterMs: 20 }));
  finalizers.register(KEY, cleanup);
  // Not the holds' own handler, so that only a sweep can free the Secret.
  finalizers.register(CREDENTIALS, () => {}, { after: [KEY] });
  const secret = create('admin', {}, SECRET);
  const object = await provisioned((copy) => holds.hold(copy, [{ ...SECRET, name: 'admin' }]));
  cluster.delete(secret);
  vanish(object);
  await until(() => cleanup.mock.calls.length > 0);
  expect(await holds.sweep()).toEqual({ released: [], errors: [] });

  await end(cleanup);
  await until(async () => (await holds.sweep()).released.length === 1);
  expect(cluster.get(secret)).toBeUndefined();
});
