const { createFinalizers } = require('kube-finalizers');
const { fakeCluster } = require('kube-finalizers/testing');

test('a lifecycle on the fake cluster', async () => {
  const cluster = fakeCluster();
  const finalizers = createFinalizers({ client: cluster.client });
  const cleanup = jest.fn();
  finalizers.register('example.com/key', cleanup);
  const bucket = cluster.create({ apiVersion: 'example.com/v1', kind: 'Bucket', metadata: { name: 'a' } });
  expect(await finalizers.finalize(bucket)).toMatchObject({ proceed: true, added: ['example.com/key'] });

  cluster.delete(bucket);
  await finalizers.finalize(cluster.get(bucket));
  expect(cleanup).toHaveBeenCalledTimes(1);
  expect(cluster.get(bucket)).toBeUndefined();
});
