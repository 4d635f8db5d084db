import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';
import { apiOf } from '../../../lib/cluster/client';

const RESOURCE = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' };
const BUCKET = { ...RESOURCE, metadata: { namespace: 'shop', name: 'photos' } };
const [POLLS, SLOW] = ['ours.io/polls', 'ours.io/slow'];

beforeEach(() => {
  jest.useFakeTimers();
  jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
});
afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

test.each([100, 3_000])(
  'a repair that a new object of the same name ends after %d ms reports only its unfinished keys as skipped',
  async (takesMs) => {
    const cluster = fakeCluster();
    const skipped = [];
    const observe = ({ type, key }) => type === 'skipped' && skipped.push(key);
    const finalizers = createFinalizers({ client: cluster.client, observe });
    const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    // Its next run falls due as the slow handler ends, and the name is checked before that run.
    finalizers.register(POLLS, () => ({ requeueAfterMs: 3_000 }), { catchUp: true });
    finalizers.register(SLOW, () => sleep(takesMs).then(() => void cluster.create(BUCKET)), {
      catchUp: true,
    });
    const loop = reconcileLoop(watch(cluster.client, RESOURCE), finalizers.finalize);
    cluster.create(BUCKET);
    await jest.advanceTimersByTimeAsync(0);

    // As a DELETE does that found the object free of keys, and was then held up in admission.
    apiOf(cluster.client).transport.storage.remove(cluster.get(BUCKET));
    await jest.advanceTimersByTimeAsync(10_000);
    await loop.stop();
    expect(skipped).toEqual([POLLS]);
  },
);
