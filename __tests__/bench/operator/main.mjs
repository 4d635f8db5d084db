// Our contender: the built package with its defaults, started as a user's operator is.
import { connect, createFinalizers, loadKubeConfig, reconcileLoop, watch } from 'kube-finalizers';

const client = connect(loadKubeConfig());
const finalizers = createFinalizers({ client });
finalizers.register('bench.example.com/key', () => {});

const resource = { apiVersion: 'bars.example.com/v1', kind: process.env.KIND };
const informer = watch(client, resource, { metadataOnly: process.env.METADATA_ONLY === 'true' });
let started = false;
reconcileLoop(informer, (object) => {
  if (!started) console.log('FIRST');
  started = true;
  return finalizers.finalize(object);
});

// By an exit of its own, so that `--cpu-prof` writes its file.
process.once('SIGTERM', () => process.exit());
