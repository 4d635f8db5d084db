// A chain of n keys takes n patches of an object with n keys or records, so its cost may grow with n squared.
import { fakeCluster, terminating } from 'kube-finalizers/testing';
import { WIDGET } from '../support/admin';
import { alternate } from './measure';
import { finalizeTo, registryOf } from './registry';

export async function run() {
  const bytes = {};
  const chain = (length) => async () => {
    const keys = Array.from(
      { length },
      (_, index) => `chain.example.com/key-${String(index).padStart(3, '0')}`,
    );
    const cluster = fakeCluster();
    const finalizers = registryOf(cluster.client, {
      keys,
      optionsFor: (index) => ({ after: keys.slice(Math.max(0, index - 1), index) }),
    });
    const object = cluster.create(terminating({ ...WIDGET, metadata: { name: 'n' } }, keys));
    const before = process.cpuUsage();
    await finalizeTo('finalized', finalizers, object);
    const { user, system } = process.cpuUsage(before);
    const records = keys.map((key) => [`catch-up.${key}`, `done ${object.metadata.uid}`]);
    const replies = keys.map((_, index) => ({
      ...object,
      metadata: {
        ...object.metadata,
        finalizers: keys.slice(index + 1),
        annotations: Object.fromEntries(records.slice(0, index + 1)),
      },
    }));
    bytes[length] = JSON.stringify([cluster.requests.map(({ body }) => body), replies]).length;
    return (user + system) / 1000;
  };
  const ms = await alternate({ 26: chain(26), 128: chain(128), 256: chain(256) }, 15);
  return [
    {
      name: 'CPU time of a chain of 256 keys against 26',
      value: ms[256] / ms[26],
      atMost: Math.round(bytes[256] / bytes[26]),
    },
    ...[26, 128, 256].map((length) => ({ name: `ms for ${length} keys`, value: ms[length] })),
  ];
}
