import { connect, createDependents } from 'kube-finalizers';
import { unique } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { costOf, growth, logRequests } from './cost';
import { inParallel, median, time } from './measure';

export const needsCluster = true;

const OWNER = { apiVersion: 'v1', kind: 'ConfigMap' };
const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const CHILDREN_PER_OWNER = 10;
const LARGE_SECRET = 100_000;
const range = (length) => [...Array(length).keys()];

export async function run({ admin }) {
  const namespace = await admin.namespace();
  const proxy = await startProxy(admin);
  const clients = [{}, { cluster: proxy.cluster }].map((config) =>
    connect(loadKubeConfig(admin.kubeconfig(config))),
  );
  // Times come from the direct client, and counts from the one behind the proxy.
  const [direct, watched] = clients.map((client) =>
    createDependents({ client, owner: OWNER, kinds: [SECRET] }),
  );
  const log = logRequests(clients[0]);
  const secret = (size = 100) => ({
    ...SECRET,
    metadata: { namespace, name: unique() },
    stringData: { password: 'x'.repeat(size) },
  });

  /** Stores children for owners that the server does not have. Resolves to the first owner. */
  async function orphans(count, size?) {
    const owners = range(count / CHILDREN_PER_OWNER).map(() => ({
      metadata: { namespace, name: unique(), uid: unique() },
    }));
    await inParallel(range(count), 16, (index) =>
      admin.create(direct.mark(owners[index % owners.length], secret(size))),
    );
    proxy.all.length = 0;
    return owners[0];
  }

  async function sweep(dependents, count) {
    await orphans(count);
    return costOf(log, async () => {
      const { deleted, errors } = await dependents.sweep({ minAgeMs: 0, maxDeletes: Infinity });
      if (deleted.length !== count) throw new Error(`Swept ${deleted.length} of ${count}: ${errors[0]}`);
    });
  }

  async function cleanUp(dependents, size?) {
    const owner = await orphans(CHILDREN_PER_OWNER, size);
    return time(async () => {
      if (await dependents.finalize(owner, { signal: new AbortController().signal }))
        throw new Error('Children are left.');
    });
  }

  async function cleanupCost() {
    const times = [];
    while (times.length < 15) times.push(await cleanUp(direct));
    await cleanUp(watched, LARGE_SECRET);
    const bytes = proxy.requests.reduce((sum, { replyBytes }) => sum + replyBytes, 0);
    return { ms: median(times), requests: proxy.requests.length, bytes };
  }

  async function sweepLoad() {
    let [oldestOpen, inFlight] = [0, 0];
    proxy.intercept = () => {
      while (proxy.all[oldestOpen]?.status) oldestOpen++;
      inFlight = Math.max(inFlight, proxy.all.slice(oldestOpen).filter(({ status }) => !status).length);
    };
    await sweep(watched, 5_000);
    proxy.intercept = undefined;
    return { inFlight, lookups: proxy.requests.filter(({ path }) => path.includes('/configmaps/')).length };
  }

  try {
    const alone = await cleanupCost();
    const sweeps = await growth('sweep of 5,000 children', 5_000, (count) => sweep(direct, count));
    const { inFlight, lookups } = await sweepLoad();
    await inParallel(range(5_000), 16, () => admin.create(secret()));
    const crowded = await cleanupCost();
    const beside = 'one cleanup beside 5,000 unrelated Secrets / beside none';
    return [
      { name: `${beside}: requests`, value: crowded.requests / alone.requests, atMost: 1 },
      { name: `${beside}: bytes`, value: crowded.bytes / alone.bytes, atMost: 1.05 },
      // No target: the server scans every object of the kind to match a label.
      { name: `${beside}: time`, value: crowded.ms / alone.ms },
      { name: 'one cleanup of 10 children beside none: ms', value: alone.ms },
      { name: 'one cleanup of 10 children: requests', value: alone.requests },
      {
        name: 'one cleanup of 10 Secrets of 100 kB each: kB received',
        value: alone.bytes / 1000,
        atMost: 50,
      },
      ...sweeps.rows,
      {
        name: 'sweep of 5,000 children: lookups per owner',
        value: lookups / (5_000 / CHILDREN_PER_OWNER),
        atMost: 1,
      },
      { name: 'sweep of 5,000 children: most requests in flight', value: inFlight, atMost: 16 },
    ];
  } finally {
    for (const client of clients) client.close();
    await proxy.close();
  }
}
