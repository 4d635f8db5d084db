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

  /** The time from the first hold to the last release, without that of creating and deleting the owners. */
  async function share(client, count, between = async () => undefined) {
    const holds = createHolds({ client, owner: WIDGET, kinds: [SECRET], key: KEY });
    const secret = await create(SECRET);
    const owners = await inParallel([...Array(count).keys()], WIDTH, () => create(WIDGET));
    const hold = (owner) => holds.hold(owner, [{ ...SECRET, name: secret.metadata.name }]);
    let ms = await time(() => inParallel(owners, WIDTH, hold));
    await between(() => inParallel(owners, WIDTH, hold));
    await admin.delete(secret);
    if (!(await admin.get(secret))) throw new Error('The Secret was not held.');
    ms += await time(() => inParallel(owners, WIDTH, (owner) => holds.finalize(owner)));
    if (await admin.get(secret)) throw new Error('The Secret was not released.');
    await admin.request('DELETE', await admin.pathOf({ ...WIDGET, metadata: { namespace } }));
    return ms;
  }

  try {
    let repeats;
    await share(watched, 1_000, async (holdAll) => {
      const before = proxy.all.length;
      await holdAll();
      repeats = proxy.all.length - before;
    });
    const writes = proxy.requests.filter(
      ({ method, path }) => method === 'PATCH' && path.includes('/secrets/'),
    );
    const ms = await alternate({ small: () => share(direct, 100), large: () => share(direct, 1_000) }, 3);
    return [
      { name: 'a repeated hold by each of 1,000 owners: requests', value: repeats, atMost: 0 },
      {
        name: '1,000 owners of one Secret / 100, first hold to last release: time',
        value: ms.large / ms.small,
        atMost: 12,
      },
      { name: '1,000 owners of one Secret: ms', value: ms.large },
      { name: '1,000 owners of one Secret: requests per owner', value: proxy.requests.length / 1_000 },
      { name: '1,000 owners of one Secret: writes to the Secret', value: writes.length },
    ];
  } finally {
    direct.close();
    watched.close();
    await proxy.close();
  }
}
