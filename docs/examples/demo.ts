// A whole lifecycle on the fake cluster: `npm start`.
import { createFinalizers, type KubeObject, reconcileLoop } from 'kube-finalizers';
import { fakeCluster } from 'kube-finalizers/testing';

const BUCKET = { apiVersion: 'demo.example.com/v1', kind: 'Bucket' };
const cluster = fakeCluster();
const finalizers = createFinalizers({ client: cluster.client });

let files = 2;
finalizers.register('storage.example.com/bucket', () => {
  if (files > 0) return { requeueAfterMs: 600, message: `files left: ${files--}` };
});
finalizers.register('billing.example.com/account', (_bucket, { attempt }) => {
  if (attempt === 1) throw new Error('the billing service is down');
});
finalizers.register('dns.example.com/record', () => {}, { after: ['storage.example.com/bucket'] });

async function reconcile(bucket: KubeObject) {
  const result = await finalizers.finalize(bucket);
  console.log(`finalize: ${result.state}${result.requeue ? `, again in ${result.requeueAfterMs} ms` : ''}`);
  for (const key of result.added) console.log(`  added    ${key}`);
  for (const key of result.removed) console.log(`  removed  ${key}`);
  for (const { key, reason, message } of result.pending)
    console.log(`  ${reason.padEnd(8)} ${key}: ${message}`);
  if (result.proceed) {
    console.log('  the keys are stored, so it is safe to provision\n\n$ kubectl delete bucket photos');
    cluster.delete(bucket);
  }
  return result;
}

console.log('$ kubectl apply -f photos.yaml');
cluster.create({ ...BUCKET, metadata: { namespace: 'shop', name: 'photos' } });

const loop = reconcileLoop(cluster.informer(BUCKET), reconcile, {
  onGone() {
    console.log('\nThe Bucket is gone.');
    void loop.stop();
  },
  onError() {}, // The failure is printed above, as a pending key.
});
