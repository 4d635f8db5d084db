// Whole lifecycles through reconcileLoop on the fake cluster, where the package's own work is all there is.
import { reconcileLoop, withFinalizers } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { WIDGET } from '../support/admin';
import { alternate, time } from './measure';
import { KEYS, registryOf } from './registry';

/** Runs the loop over `count` new objects. `next(cluster, finishOne)` gives its `apply` and options. */
async function drive(count, finalizers, next) {
  const cluster = fakeCluster();
  for (let index = 0; index < count; index++)
    cluster.create({ ...WIDGET, metadata: { namespace: 'n', name: `w${index}`, finalizers } });
  let loop;
  const ms = await time(
    () =>
      new Promise((resolve, onError) => {
        let left = count;
        const { apply, onGone } = next(cluster, () => --left === 0 && resolve());
        loop = reconcileLoop(cluster.informer(WIDGET), withFinalizers(registryOf(cluster.client), apply), {
          onGone,
          onError,
        });
      }),
  );
  await loop.stop();
  return { ms, requests: cluster.requests.length };
}

export async function run() {
  const lives = (count) => async () =>
    (await drive(count, [], (cluster, onGone) => ({ apply: cluster.delete, onGone }))).ms;
  const ms = await alternate({ few: lives(1000), many: lives(10_000) }, 9);
  const steady = await drive(1000, KEYS, (_cluster, finishOne) => ({ apply: () => void finishOne() }));
  return [
    { name: 'time for 10,000 objects against 1,000', value: ms.many / ms.few, atMost: 12 },
    { name: 'lifecycles a second', value: Math.round(1e7 / ms.many) },
    { name: 'requests for 1,000 steady objects', value: steady.requests, atMost: 0 },
  ];
}
