import { connect, createHolds } from 'kube-finalizers';
import { unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { costOf, growth, logRequests } from './cost';
import { inParallel } from './measure';

export const needsCluster = true;

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KEY = 'db.example.com/in-use';
const COUNT = 1_000;
/** As many as a loop works on at once. */
const WIDTH = 16;

export async function run({ admin }) {
  const namespace = await admin.namespace();
  const client = connect(loadKubeConfig(admin.kubeconfig()));
  const log = logRequests(client);
  const start = () => createHolds({ client, owner: WIDGET, kinds: [SECRET], key: KEY });
  const several = (kind, length) =>
    inParallel(Array.from({ length }), WIDTH, () =>
      admin.create({ ...kind, metadata: { namespace, name: unique('database') } }),
    );
  const deleteAll = async (kind) =>
    admin.request('DELETE', await admin.pathOf({ ...kind, metadata: { namespace } }));
  const wipe = (secrets) =>
    inParallel(secrets, WIDTH, (secret) => admin.patch(secret, { metadata: { annotations: null } }));
  const count = (requests, which) => requests.filter((request) => request === which).length;
  let repeats = 0;

  /** Owners that hold one Secret between them, or one each. */
  async function held(size, shared) {
    const holds = start();
    const secrets = await several(SECRET, shared ? 1 : size);
    const owners = await several(WIDGET, size);
    const holdAll = () =>
      inParallel(owners, WIDTH, (owner, index) =>
        holds.hold(owner, [{ ...SECRET, name: secrets[shared ? 0 : index].metadata.name }]),
      );
    const holding = await costOf(log, holdAll);
    repeats += (await costOf(log, holdAll)).requests.length;

    /** No owner goes before the end, so every list of them is a full one. */
    async function release() {
      await deleteAll(SECRET);
      if ((await admin.list(SECRET, namespace)).length !== secrets.length)
        throw new Error('A Secret was not held.');
      const cost = await costOf(log, () => inParallel(owners, WIDTH, (owner) => holds.finalize(owner)));
      if ((await admin.list(SECRET, namespace)).length > 0) throw new Error('A Secret was not released.');
      await deleteAll(WIDGET);
      return cost;
    }
    return { secrets, holding, release };
  }

  /** From the first hold to the last release, without creating, wiping and deleting the objects. */
  async function lives(name, { shared = false, wiped = false }) {
    const { rows, requests } = await growth(name, COUNT, async (size) => {
      const { secrets, holding, release } = await held(size, shared);
      if (wiped) await wipe(secrets);
      const { ms, cpu, requests } = await release();
      return { ms: holding.ms + ms, cpu: holding.cpu + cpu, requests: [...holding.requests, ...requests] };
    });
    return [
      ...rows,
      { name: `${name}: requests per owner`, value: requests.length / COUNT },
      { name: `${name}: lists of the owners`, value: count(requests, 'list Widget') },
    ];
  }

  async function sweeps(name, harm, check) {
    const { rows, requests } = await growth(name, COUNT, async (size) => {
      const { secrets } = await held(size, false);
      await harm(secrets);
      const cost = await costOf(log, async () => {
        const { errors } = await start().sweep();
        if (errors.length > 0) throw errors[0];
      });
      if (!(await admin.list(SECRET, namespace)).every(check)) throw new Error('A Secret was not mended.');
      await inParallel(secrets, WIDTH, (secret) => admin.setKeys(secret, []));
      await Promise.all([SECRET, WIDGET].map(deleteAll));
      return cost;
    });
    return [
      ...rows,
      { name: `${name}: lists of the owners`, value: count(requests, 'list Widget'), atMost: 2 },
    ];
  }

  // Each wipe is expected, and earns a warning.
  const listeners = process.listeners('warning');
  process.removeAllListeners('warning');
  try {
    return [
      ...(await lives('1,000 owners of one Secret', { shared: true })),
      ...(await lives('1,000 owners of a Secret each', {})),
      ...(await lives('the same with every record wiped', { wiped: true })),
      ...(await sweeps('sweep of 1,000 wiped records', wipe, ({ metadata }) => metadata.annotations)),
      ...(await sweeps(
        'sweep of 1,000 holds of gone owners',
        () => deleteAll(WIDGET),
        ({ metadata }) => !metadata.finalizers,
      )),
      { name: 'requests for repeated holds', value: repeats, atMost: 0 },
    ];
  } finally {
    for (const listener of listeners) process.on('warning', listener);
    client.close();
  }
}
