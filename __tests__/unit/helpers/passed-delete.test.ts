// What holds and dependents do for an owner that was deleted without waiting for its keys.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { DATABASE } from '../../../docs/examples/operator/database';
import { createOperator } from '../../../docs/examples/operator/operator';
import { apiOf } from '../../../lib/cluster/client';
import { BUCKET, CONFIG_MAP, KEY, SECRET, setUp } from './dependents-support';

let loop, folder;
const tick = (ms = 0) => jest.advanceTimersByTimeAsync(ms);

/** As a DELETE does that found the object free of keys, and was then held up in admission. */
function deletePastKeys(cluster, object) {
  apiOf(cluster.client).transport.storage.remove(cluster.get(object));
}

beforeEach(() => {
  jest.useFakeTimers();
  folder = mkdtempSync(path.join(os.tmpdir(), 'cloud-'));
});
afterEach(async () => {
  await loop.stop();
  jest.useRealTimers();
  rmSync(folder, { recursive: true });
});

test("a sweep keeps the owner's children until its repair is over", async () => {
  const { cluster, dependents, bucket, child } = setUp();
  const finalizers = createFinalizers({ client: cluster.client });
  const backUp = jest.fn(() => ({ requeueAfterMs: 1000 }));
  finalizers.register(KEY, backUp, { catchUp: true });
  loop = reconcileLoop(watch(cluster.client, BUCKET), finalizers.finalize);
  const owner = bucket();
  child(owner, 'data');
  await tick();
  deletePastKeys(cluster, owner);
  await tick();
  expect(await dependents.sweep({ minAgeMs: 0 })).toEqual({
    deleted: [],
    unclaimed: [],
    spared: [],
    errors: [],
  });

  backUp.mockReturnValue(undefined);
  await tick(2000);
  expect((await dependents.sweep({ minAgeMs: 0 })).deleted).toMatchObject([{ name: 'data' }]);
});

test('the example operator takes its backup, leaves nothing else, and lets its Secret go', async () => {
  const { cluster } = setUp();
  const { client } = cluster;
  const secret = cluster.create({ ...SECRET, metadata: { namespace: 'shop', name: 'login' } });
  const kube = {
    readToken: async () => cluster.get(secret).metadata.uid,
    setUsesCloud: async (database) =>
      cluster.update({ ...cluster.get(database), status: { usesCloud: true } }),
    apply: async (entry) => cluster.get(entry) ?? cluster.create(entry),
  };
  const reconcile = createOperator(createFinalizers({ client }), { client, kube, folder });
  loop = reconcileLoop(watch(client, DATABASE), (database) => reconcile(database, undefined));
  const orders = cluster.create({
    ...DATABASE,
    metadata: { namespace: 'shop', name: 'orders' },
    spec: { sizeGb: 3, secretName: 'login', backup: true },
  });
  const count = (service) => readdirSync(path.join(folder, service)).length;
  const left = () => [
    count('volumes'),
    count('records'),
    cluster.list(CONFIG_MAP).length,
    cluster.list(SECRET).length,
  ];
  await tick();
  cluster.delete(secret);
  expect(left()).toEqual([1, 1, 1, 1]);

  deletePastKeys(cluster, orders);
  await tick();
  expect(left()).toEqual([1, 0, 0, 1]);
  await tick(5000);
  expect([left(), count('snapshots')]).toEqual([[0, 0, 0, 0], 1]);
});
