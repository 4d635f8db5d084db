// Uses each part that is loaded late: the YAML parser, a login plugin, HTTP, hashes and the debug log.
import { writeFileSync } from 'node:fs';
import { connect, createFinalizers, FinalizeError, loadKubeConfig } from 'kube-finalizers';
import { fakeCluster, finalizeResult } from 'kube-finalizers/testing';

async function main() {
  const path = `${process.argv[1]}.yaml`;
  writeFileSync(
    path,
    `current-context: c
contexts: [{ name: c, context: { cluster: c, user: u } }]
clusters: [{ name: c, cluster: { server: 'https://127.0.0.1:1' } }]
users: [{ name: u, user: { exec: { command: echo, args: ['status: { token: t }'] } } }]`,
  );
  await loadKubeConfig({ path }).applyToHTTPSOptions({});
  connect(loadKubeConfig({ path })).close();

  const cluster = fakeCluster();
  const finalizers = createFinalizers({ client: cluster.client });
  finalizers.register('a.example.com/key', () => {});
  const object = cluster.create({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { namespace: 'n', name: 'n' },
  });
  await finalizers.finalize(object);
  cluster.delete(object);
  await finalizers.finalize(cluster.get(object));
  if (!(finalizeResult(object, { err: new Error('x') }).err instanceof FinalizeError))
    throw new Error('two copies');
  console.log(cluster.get(object) ? 'still there' : 'gone');
}

main();
