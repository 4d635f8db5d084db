import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createFinalizers, reconcileLoop } from 'kube-finalizers';
import { fakeCluster, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { type Cloud, fileCloud } from './cloud';
import { cloudId, DATABASE, type Database } from './database';
import { createOperator } from './operator';
import { BACKUP_KEY } from './teams/backup';
import { DNS_KEY } from './teams/dns';
import { STORAGE_KEY } from './teams/storage';

const orders: Database = {
  ...DATABASE,
  metadata: { namespace: 'shop', name: 'orders', uid: 'uid-1' },
  spec: { sizeGb: 3 },
};

let folder: string;
let cloud: Cloud;
beforeEach(() => {
  folder = mkdtempSync(path.join(os.tmpdir(), 'cloud-'));
  cloud = fileCloud(folder);
});
afterEach(() => rmSync(folder, { recursive: true }));

describe('the reconcile, with a mock registry', () => {
  it("registers every team's key", () => {
    const finalizers = mockFinalizers<Database>();
    createOperator(finalizers, cloud);
    expect(finalizers.keys()).toEqual([STORAGE_KEY, DNS_KEY, BACKUP_KEY]);
  });

  it('provisions a live Database', async () => {
    await createOperator(mockFinalizers(), cloud)(orders);
    expect(await cloud.get('volumes', 'uid-1')).toEqual({ sizeGb: 3 });
    expect(await cloud.get('records', 'uid-1')).toEqual({ host: 'orders.shop.db.example.com' });
  });

  it('provisions nothing until the keys are stored', async () => {
    const reconcile = createOperator(mockFinalizers([{ err: new Error('forbidden') }]), cloud);
    expect(await reconcile(orders)).toMatchObject({ requeue: true, err: { message: 'forbidden' } });
    expect(readdirSync(folder)).toEqual([]);
  });

  it('provisions nothing for a deleted Database', async () => {
    await createOperator(mockFinalizers(), cloud)(terminating(orders));
    expect(readdirSync(folder)).toEqual([]);
  });

  it('passes on a requeue that comes with `proceed`', async () => {
    const reconcile = createOperator(mockFinalizers([{ requeueAfterMs: 700 }]), cloud);
    expect(await reconcile(orders)).toMatchObject({ proceed: true, requeueAfterMs: 700 });
  });
});

describe('the whole operator, on a fake cluster', () => {
  let stop: () => Promise<void>;
  beforeEach(() => jest.useFakeTimers());
  afterEach(async () => {
    await stop();
    jest.useRealTimers();
  });

  async function start() {
    const cluster = fakeCluster();
    const reconcile = createOperator(createFinalizers({ client: cluster.client }), cloud);
    const loop = reconcileLoop(cluster.informer<Database>(DATABASE), reconcile, { onError() {} });
    stop = () => loop.stop();
    const id = cloudId(cluster.create(orders));
    await jest.advanceTimersByTimeAsync(0);
    return { cluster, id };
  }

  it('keeps the volume until its snapshot is whole', async () => {
    const { cluster, id } = await start();
    cluster.delete(orders);

    await jest.advanceTimersByTimeAsync(0);
    expect(await cloud.get('volumes', id)).toBeDefined();
    expect(cluster.get(orders)).toMatchObject({
      metadata: {
        finalizers: [STORAGE_KEY, BACKUP_KEY],
        annotations: { [`pending.${BACKUP_KEY}`]: expect.stringMatching(/^waiting: copied . of 3 GB$/) },
      },
      status: { finalSnapshot: id },
    });

    await jest.advanceTimersByTimeAsync(2_000);
    expect(await cloud.get('snapshots', id)).toEqual({ copiedGb: 3 });
    expect(await cloud.get('volumes', id)).toBeUndefined();
    expect(cluster.get(orders)).toBeUndefined();
  });

  it("finishes the other teams' cleanup during a DNS outage, and the record's after it", async () => {
    const { cluster, id } = await start();
    writeFileSync(path.join(folder, 'records.down'), '');
    cluster.delete(orders);

    await jest.advanceTimersByTimeAsync(10_000);
    expect(cluster.get(orders)?.metadata.finalizers).toEqual([DNS_KEY]);

    rmSync(path.join(folder, 'records.down'));
    await jest.advanceTimersByTimeAsync(300_000);
    expect(await cloud.get('records', id)).toBeUndefined();
    expect(cluster.get(orders)).toBeUndefined();
  });

  it('lets go of a Database whose volume was never made', async () => {
    writeFileSync(path.join(folder, 'volumes.down'), '');
    const { cluster, id } = await start();
    expect(cluster.get(orders)?.metadata.finalizers).toHaveLength(3);
    rmSync(path.join(folder, 'volumes.down'));
    cluster.delete(orders);

    await jest.advanceTimersByTimeAsync(0);
    expect(cluster.get(orders)).toBeUndefined();
    expect(await cloud.get('snapshots', id)).toBeUndefined();
  });
});
