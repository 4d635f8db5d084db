import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createFinalizers, type Finalizers, reconcileLoop, watch } from 'kube-finalizers';
import { type FakeCluster, fakeCluster, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { type Cloud, fileCloud } from './cloud';
import { CREDENTIALS_KEY, HOLD_KEY } from './credentials';
import { cloudId, DATABASE, type Database } from './database';
import type { Kube } from './kube';
import { createOperator } from './operator';
import { BACKUP_KEY } from './teams/backup';
import { CATALOG_KEY } from './teams/catalog';
import { DNS_KEY } from './teams/dns';
import { STORAGE_KEY } from './teams/storage';

const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { namespace: 'shop', name: 'cloud-login' } };

let folder: string;
let cloud: Cloud;
let cluster: FakeCluster;
let shutdown: AbortController;

beforeEach(() => {
  jest.useFakeTimers();
  folder = mkdtempSync(path.join(os.tmpdir(), 'cloud-'));
  cloud = fileCloud(folder, 'token');
  cluster = fakeCluster();
  shutdown = new AbortController();
  cluster.create(secret);
});
afterEach(() => {
  shutdown.abort();
  jest.useRealTimers();
  rmSync(folder, { recursive: true });
});

const kube: Kube = {
  readToken: async () => (cluster.get(secret) ? 'token' : Promise.reject(new Error('no Secret'))),
  setUsesCloud: async (database) => cluster.update({ ...cluster.get(database), status: { usesCloud: true } }),
  apply: async (entry) => (cluster.get(entry) ? cluster.update(entry) : cluster.create(entry)),
};

function reconcileWith(finalizers: Finalizers<Database>) {
  const reconcile = createOperator(finalizers, { client: cluster.client, kube, folder });
  return (database: Database) => reconcile(database, shutdown.signal);
}

function createOrders(spec: Partial<Database['spec']> = {}): Database {
  const metadata = { namespace: 'shop', name: 'orders' };
  return cluster.create({ ...DATABASE, metadata, spec: { sizeGb: 3, secretName: 'cloud-login', ...spec } });
}

describe('the reconcile, with a mock registry', () => {
  it("registers every team's key", () => {
    const finalizers = mockFinalizers<Database>();
    reconcileWith(finalizers);
    expect(finalizers.keys()).toEqual([CREDENTIALS_KEY, STORAGE_KEY, DNS_KEY, CATALOG_KEY, BACKUP_KEY]);
  });

  it('provisions a live Database', async () => {
    const orders = createOrders();
    await reconcileWith(mockFinalizers())(orders);
    expect(await cloud.get('volumes', cloudId(orders))).toEqual({ sizeGb: 3 });
    expect(await cloud.get('records', cloudId(orders))).toEqual({ host: 'orders.shop.db.example.com' });
  });

  it('provisions nothing until the keys are stored', async () => {
    const reconcile = reconcileWith(mockFinalizers([{ err: new Error('forbidden') }]));
    expect(await reconcile(createOrders())).toMatchObject({ requeue: true, err: { message: 'forbidden' } });
    expect(readdirSync(folder)).toEqual([]);
  });

  it('provisions nothing for a deleted Database', async () => {
    await reconcileWith(mockFinalizers())(terminating(createOrders()));
    expect(readdirSync(folder)).toEqual([]);
  });

  it('passes on a requeue that comes with `proceed`', async () => {
    const reconcile = reconcileWith(mockFinalizers([{ requeueAfterMs: 700 }]));
    expect(await reconcile(createOrders())).toMatchObject({ proceed: true, requeueAfterMs: 700 });
  });
});

describe('the whole operator, on a fake cluster', () => {
  const pass = (ms: number) => jest.advanceTimersByTimeAsync(ms);
  const catalog = () => cluster.list({ apiVersion: 'v1', kind: 'ConfigMap' });

  async function start(spec?: Partial<Database['spec']>) {
    const { client } = cluster;
    const reconcile = reconcileWith(createFinalizers({ client, lastKey: 'update' }));
    reconcileLoop(watch<Database>(client, DATABASE), reconcile, { signal: shutdown.signal, onError() {} });
    const orders = createOrders(spec);
    await pass(0);
    return { orders, id: cloudId(orders) };
  }

  it('keeps the volume and the Secret until the snapshot is whole', async () => {
    const { orders, id } = await start({ backup: true });
    cluster.delete(secret);
    cluster.delete(orders);

    await pass(0);
    expect(await cloud.get('volumes', id)).toBeDefined();
    expect(cluster.get(secret)).toMatchObject({ metadata: { finalizers: [HOLD_KEY] } });
    expect(cluster.get(orders)).toMatchObject({
      metadata: {
        annotations: { [`pending.${BACKUP_KEY}`]: expect.stringMatching(/^waiting: copied . of 3 GB$/) },
      },
      status: { finalSnapshot: id },
    });

    await pass(2_000);
    expect(await cloud.get('snapshots', id)).toEqual({ copiedGb: 3 });
    expect(await cloud.get('volumes', id)).toBeUndefined();
    expect([cluster.get(orders), cluster.get(secret), catalog()]).toEqual([undefined, undefined, []]);
  });

  it('takes a backup that was asked for just before the deletion', async () => {
    const { orders, id } = await start();
    cluster.update({ ...cluster.get(orders), spec: { ...orders.spec, backup: true } });
    cluster.delete(orders);

    await pass(5_000);
    expect(await cloud.get('snapshots', id)).toEqual({ copiedGb: 3 });
    expect(cluster.get(orders)).toBeUndefined();
  });

  it('keeps all that it made for a Database whose policy is Retain', async () => {
    const { orders, id } = await start({ deletionPolicy: 'Retain' });
    cluster.delete(orders);

    await pass(0);
    expect(cluster.get(orders)).toBeUndefined();
    expect(await cloud.get('volumes', id)).toBeDefined();
    expect(await cloud.get('records', id)).toBeDefined();
    expect(catalog()).toHaveLength(1);
  });

  it("finishes the other teams' cleanup during a DNS outage, and the record's after it", async () => {
    const { orders, id } = await start();
    writeFileSync(path.join(folder, 'records.down'), '');
    cluster.delete(orders);

    await pass(10_000);
    expect(cluster.get(orders)?.metadata.finalizers).toEqual([CREDENTIALS_KEY, DNS_KEY]);

    rmSync(path.join(folder, 'records.down'));
    await pass(300_000);
    expect(await cloud.get('records', id)).toBeUndefined();
    expect(cluster.get(orders)).toBeUndefined();
  });

  it('lets go of a Database whose volume was never made', async () => {
    writeFileSync(path.join(folder, 'volumes.down'), '');
    const { orders, id } = await start({ backup: true });
    rmSync(path.join(folder, 'volumes.down'));
    cluster.delete(orders);

    await pass(0);
    expect(cluster.get(orders)).toBeUndefined();
    expect(await cloud.get('snapshots', id)).toBeUndefined();
  });

  it('lets go of a Database whose Secret never existed', async () => {
    cluster.delete(secret);
    const { orders } = await start({ backup: true });
    expect(cluster.get(orders)?.metadata.finalizers).toHaveLength(5);
    cluster.delete(orders);

    await pass(0);
    expect([cluster.get(orders), readdirSync(folder)]).toEqual([undefined, []]);
  });
});
