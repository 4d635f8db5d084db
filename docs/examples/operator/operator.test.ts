import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createFinalizers, type Finalizers, reconcileLoop, watch } from 'kube-finalizers';
import { type FakeCluster, fakeCluster, mockFinalizers, terminating } from 'kube-finalizers/testing';
import { type Cloud, fileCloud } from './cloud';
import { CREDENTIALS_KEY, HOLD_KEY } from './credentials';
import { cloudId, DATABASE, type Database, ID_ANNOTATION, storedId } from './database';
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
  async setUsesCloud(database, _, id) {
    const { metadata, ...rest } = cluster.get(database) ?? database;
    const annotations = { ...metadata.annotations, [ID_ANNOTATION]: id };
    cluster.update({ ...rest, metadata: { ...metadata, annotations }, status: { usesCloud: true } });
  },
  apply: async (entry) => (cluster.get(entry) ? cluster.update(entry) : cluster.create(entry)),
};

function reconcileWith(finalizers: Finalizers<Database>) {
  const reconcile = createOperator(finalizers, { client: cluster.client, kube, folder });
  return (database: Database) => reconcile(database, shutdown.signal);
}

function createOrders(
  spec: Partial<Database['spec']> = {},
  more: Partial<Database['metadata']> = {},
): Database {
  const metadata = { namespace: 'shop', name: 'orders', ...more };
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
    const reconcile = reconcileWith(createFinalizers({ client }));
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

describe('with resources that outlive an object', () => {
  const tagged = (database: Database) => ({ namespace: 'shop', name: 'orders', uid: database.metadata.uid });
  const withId = (id: string) => ({ annotations: { [ID_ANNOTATION]: id } });
  const ids = async (service: 'volumes' | 'records') => (await cloud.list(service)).map(({ id }) => id);
  const entries = () => cluster.list({ apiVersion: 'v1', kind: 'ConfigMap' });
  const passAnHour = () => jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_600_000);
  afterEach(() => jest.restoreAllMocks());

  function setUp() {
    const { client } = cluster;
    const operator = createOperator(createFinalizers({ client }), { client, kube, folder });
    /** Reconciles until the Database is provisioned, or gone. */
    async function settle(database: Database) {
      for (let now = cluster.get(database); now; now = cluster.get(database)) {
        const { requeueAfterMs, err } = await operator(now, shutdown.signal);
        if (err) throw err;
        if (requeueAfterMs === undefined) break;
        await jest.advanceTimersByTimeAsync(requeueAfterMs);
      }
      return database;
    }
    /** As when someone forces the keys, or the cluster is lost. */
    function lose(database: Database) {
      cluster.delete(
        cluster.update({ ...database, metadata: { ...cluster.get(database)!.metadata, finalizers: [] } }),
      );
    }
    return { settle, lose, audit: () => operator.audit(shutdown.signal) };
  }

  it('a restored Database finds its volume, tags it with its new uid, and deletes it', async () => {
    const { settle, lose, audit } = setUp();
    const first = await settle(createOrders());
    const id = storedId(cluster.get(first)!)!;
    lose(first);
    const restored = createOrders({}, withId(id));
    expect(await audit()).toEqual([expect.stringMatching(`volume ${id} .* is unclaimed`)]);

    await settle(restored);
    expect(await cloud.list('volumes')).toEqual([{ id: first.metadata.uid, tags: tagged(restored) }]);
    expect(await audit()).toEqual([]);
    cluster.delete(restored);
    await settle(restored);
    expect([await ids('volumes'), await ids('records'), entries()]).toEqual([[], [], []]);
  });

  it('a restored Database that is deleted before its first reconcile still backs up and cleans up', async () => {
    const { settle, lose } = setUp();
    const first = await settle(createOrders({ backup: true }));
    const { annotations, finalizers } = cluster.get(first)!.metadata;
    lose(first);
    // An earlier life's snapshot is no backup of this one.
    await cloud.put('snapshots', cloudId(first), { copiedGb: 3 });
    const restored = createOrders({ backup: true }, { annotations, finalizers });
    cluster.delete(restored);
    await settle(restored);
    expect(await cloud.get('snapshots', restored.metadata.uid!)).toEqual({ copiedGb: 3 });
    expect([await ids('volumes'), await ids('records')]).toEqual([[], []]);
  });

  it.each([
    ['another name', { name: 'clone' }, true],
    ['another namespace', { namespace: 'test' }, true],
    ['another name, and is deleted at once', { name: 'clone', finalizers: [STORAGE_KEY, DNS_KEY] }, false],
  ])("a copy that has %s leaves the original's resources alone", async (_, metadata, provisioned) => {
    const { settle } = setUp();
    cluster.create({ ...secret, metadata: { ...secret.metadata, namespace: 'test' } });
    const orders = await settle(createOrders());
    const id = cloudId(orders);
    const copy = createOrders({ sizeGb: 1 }, { ...metadata, ...withId(id) });
    if (provisioned) {
      await settle(copy);
      expect(await cloud.get('volumes', storedId(cluster.get(copy)!)!)).toEqual({ sizeGb: 1 });
    }
    cluster.delete(copy);
    await settle(copy);
    for (const service of ['volumes', 'records'] as const)
      expect(await cloud.list(service)).toEqual([{ id, tags: tagged(orders) }]);
    expect([await cloud.get('volumes', id), entries().length]).toEqual([{ sizeGb: 3 }, 1]);
  });

  it.each(['untagged', 'absent', '..', ''])(
    'the id %j, which proves nothing, is replaced by the uid',
    async (id) => {
      await cloud.put('volumes', 'untagged', { sizeGb: 9 });
      const orders = await setUp().settle(createOrders({}, withId(id)));
      expect(storedId(cluster.get(orders)!)).toBe(orders.metadata.uid);
      expect((await ids('volumes')).sort()).toEqual([orders.metadata.uid, 'untagged']);
    },
  );

  it('a volume that is named by the uid and has no tags keeps its name, and is tagged', async () => {
    const orders = createOrders();
    await cloud.put('volumes', cloudId(orders), { sizeGb: 3 });
    await setUp().settle(orders);
    expect(await cloud.list('volumes')).toEqual([{ id: orders.metadata.uid, tags: tagged(orders) }]);
  });

  it('a retained volume is no leak, and a restored Database finds it', async () => {
    const { settle, audit } = setUp();
    const first = await settle(createOrders({ deletionPolicy: 'Retain' }));
    cluster.delete(first);
    await settle(first);
    expect(await audit()).toEqual([]);
    await settle(createOrders({}, withId(cloudId(first))));
    expect(await ids('volumes')).toEqual([first.metadata.uid]);
  });

  it('the audit reports a leaked volume and keeps it, and sweeps up the entry and the hold', async () => {
    const { settle, lose, audit } = setUp();
    const orders = await settle(createOrders());
    lose(orders);
    expect(await audit()).toEqual([
      `The volume ${cloudId(orders)} of Database shop/orders has leaked: the Database is gone.`,
    ]);
    expect(cluster.get(secret)?.metadata?.finalizers).toBeUndefined();
    expect(entries()).toHaveLength(1);
    passAnHour();
    await audit();
    expect([await ids('volumes'), entries()]).toEqual([[cloudId(orders)], []]);
  });

  it('the audit deletes no entry when many Databases are missing at once, and survives an outage', async () => {
    const { settle, lose, audit } = setUp();
    for (let index = 0; index < 21; index++) lose(await settle(createOrders({}, { name: `db-${index}` })));
    writeFileSync(path.join(folder, 'volumes.down'), '');
    passAnHour();
    jest.spyOn(console, 'error').mockImplementation(() => {});
    expect(await audit()).toEqual([
      expect.stringContaining('it would have deleted 21'),
      expect.stringContaining('the volumes service is down'),
    ]);
    expect(entries()).toHaveLength(21);
  });
});
