// An audit of many resources, on a real server. Ten resources share an owner, and one owner in ten is gone.
import { connect, findOrphans } from 'kube-finalizers';
import { unique, WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { startProxy } from '../support/proxy';
import { alternate, inParallel, time } from './measure';

export const needsCluster = true;

const PER_OWNER = 10;

export async function run({ admin }) {
  const namespace = await admin.namespace();
  const proxy = await startProxy(admin);
  const [direct, watched] = [{}, { cluster: proxy.cluster }].map((config) =>
    connect(loadKubeConfig(admin.kubeconfig(config))),
  );

  /** Each size has a kind of its own, so that the list of owners grows with the resources. */
  async function auditOf(count) {
    const owner = { ...WIDGET, kind: `Owner${count}` };
    await admin.installCrd(owner);
    const owners = await inParallel([...Array(count / PER_OWNER).keys()], 16, async (index) => {
      const metadata = { namespace, name: unique() };
      return index % 10
        ? (await admin.create({ ...owner, metadata })).metadata
        : { ...metadata, uid: unique() };
    });
    const resources = Array.from({ length: count }, (_, index) => ({ tags: owners[index % owners.length] }));
    return (client) =>
      time(async () => {
        const { orphans, errors } = await findOrphans({
          client,
          owner,
          resources,
          ownerOf: ({ tags }) => tags,
        });
        if (orphans.length !== count / 10)
          throw new Error(`${orphans.length} orphans in ${count}: ${errors[0]}`);
      });
  }

  try {
    const [small, large] = [await auditOf(5_000), await auditOf(50_000)];
    const ms = await alternate({ small: () => small(direct), large: () => large(direct) }, 9);
    // For tuning, with no target: the small run takes only a few milliseconds.
    const cpuOf = (audit) => async () => {
      const before = process.cpuUsage();
      await audit(direct);
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 1000;
    };
    const cpu = await alternate({ small: cpuOf(small), large: cpuOf(large) }, 9);
    await large(watched);
    return [
      { name: 'findOrphans on 50,000 resources / on 5,000: time', value: ms.large / ms.small, atMost: 12 },
      {
        name: 'findOrphans on 50,000 resources / on 5,000: CPU in this process',
        value: cpu.large / cpu.small,
      },
      { name: 'findOrphans on 50,000 resources: ms of CPU in this process', value: cpu.large },
      { name: 'findOrphans on 50,000 resources of 5,000 owners: ms', value: ms.large },
      { name: 'findOrphans on 50,000 resources: requests', value: proxy.requests.length, atMost: 10 },
    ];
  } finally {
    for (const client of [direct, watched]) client.close();
    await proxy.close();
  }
}
