// A queue of names of the user's own, on the fake cluster, with a 10 ms handler that may run twice at once.
import { reconcileLoop } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { WIDGET } from '../support/admin';
import { ownLoop } from '../support/own-loop';
import { gate } from '../support/until';
import { alternate, time } from './measure';
import { KEYS, registryOf } from './registry';

const handler = () => new Promise((resolve) => setTimeout(resolve, 10));

/** The time until `count` terminating objects have gone. */
const release = (count, start) => async () => {
  const cluster = fakeCluster();
  const keys = KEYS.slice(0, 1);
  for (let index = 0; index < count; index++)
    cluster.delete(
      cluster.create({ ...WIDGET, metadata: { namespace: 'n', name: `w${index}`, finalizers: keys } }),
    );
  const { finalize } = registryOf(cluster.client, { keys, handler, optionsFor: () => ({ concurrency: 2 }) });
  const [informer, all] = [cluster.informer(WIDGET), gate()];
  let [left, loop] = [count, undefined];
  informer.on('delete', () => --left === 0 && all.open());
  const ms = await time(() => ((loop = start(informer, finalize)), all));
  await loop.stop();
  return ms;
};

const queue = (workers) => (informer, finalize) => ownLoop(informer, finalize, { workers });

export async function run() {
  const ms = await alternate(
    {
      ours: release(80, reconcileLoop),
      few: release(80, queue(16)),
      many: release(800, queue(16)),
      fewAtOnce: release(80, queue(Infinity)),
      manyAtOnce: release(800, queue(Infinity)),
    },
    3,
  );
  return [
    { name: 'time for 800 objects against 80, with 16 workers', value: ms.many / ms.few, atMost: 12 },
    { name: 'the same with any number of workers', value: ms.manyAtOnce / ms.fewAtOnce, atMost: 12 },
    { name: 'time for 80 objects against reconcileLoop', value: ms.few / ms.ours, atMost: 1.5 },
  ];
}
