import { connect, createHolds } from 'kube-finalizers';
import { unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const KEY = 'db.example.com/in-use';
/** As many as a loop works on at once. */
const WIDTH = 16;

export async function run({ admin }) {
  const namespace = await admin.namespace();
  const proxy = await startProxy(admin);
  // Times come from the direct client, and counts from the one behind the proxy.
  const [direct, watched] = [{}, { cluster: proxy.cluster }].map((config) =>
    connect(loadKubeConfig(admin.kubeconfig(config))),
  );
  const create = (kind) => admin.create({ ...kind, metadata: { namespace, name: unique('database') } });

  /**
   * The time from the first hold to the last release, without that of creating and deleting the objects. The
   * owners share one Secret, or each has its own. None goes before the end, so every list of them is a full one.
   */
  async function lives(client, count, { shared }, between = async () => undefined) {
    const holds = createHolds({ client, owner: WIDGET, kinds: [SECRET], key: KEY });
    const several = (kind, length) => inParallel(Array.from({ length }), WIDTH, () => create(kind));
    const secrets = await several(SECRET, shared ? 1 : count);
    const owners = await several(WIDGET, count);
    const hold = (owner, index) =>
      holds.hold(owner, [{ ...SECRET, name: secrets[shared ? 0 : index].metadata.name }]);
    const deleteAll = async (kind) =>
      admin.request('DELETE', await admin.pathOf({ ...kind, metadata: { namespace } }));
    let ms = await time(() => inParallel(owners, WIDTH, hold));
    await between(() => inParallel(owners, WIDTH, hold));
    await deleteAll(SECRET);
    if ((await admin.list(SECRET, namespace)).length !== secrets.length)
      throw new Error('A Secret was not held.');
    ms += await time(() => inParallel(owners, WIDTH, (owner) => holds.finalize(owner)));
    if ((await admin.list(SECRET, namespace)).length > 0) throw new Error('A Secret was not released.');
    await deleteAll(WIDGET);
    return ms;
  }

  async function rowsFor(who, options) {
    const start = proxy.requests.length;
    let repeats;
    await lives(watched, 1_000, options, async (holdAll) => {
      const before = proxy.all.length;
      await holdAll();
      repeats = proxy.all.length - before;
    });
    const requests = proxy.requests.slice(start);
    const writes = requests.filter(({ method, path }) => method !== 'GET' && path.includes('/secrets/'));
    const lists = requests.filter(({ path }) => path.includes('/widgets?') && !path.includes('continue='));
    const ms = await alternate(
      { small: () => lives(direct, 100, options), large: () => lives(direct, 1_000, options) },
      3,
    );
    return [
      { name: `${who}: requests for a repeated hold by each`, value: repeats, atMost: 0 },
      { name: `${who} / 100, first hold to last release: time`, value: ms.large / ms.small, atMost: 12 },
      { name: `${who}: ms`, value: ms.large },
      { name: `${who}: requests per owner`, value: requests.length / 1_000 },
      { name: `${who}: writes to Secrets`, value: writes.length },
      { name: `${who}: lists of the owners`, value: lists.length },
    ];
  }

  try {
    return [
      ...(await rowsFor('1,000 owners of one Secret', { shared: true })),
      ...(await rowsFor('1,000 owners of a Secret each', { shared: false })),
    ];
  } finally {
    direct.close();
    watched.close();
    await proxy.close();
  }
}
