// Our contender: the built package with its defaults, started as a user's operator is. PACKAGE names another build.
const { connect, createFinalizers, loadKubeConfig, reconcileLoop, watch } = await import(
  process.env.PACKAGE ?? 'kube-finalizers'
);

const client = connect(loadKubeConfig());
const finalizers = createFinalizers({ client });
finalizers.register('bench.example.com/key', () => {});

const resource = { apiVersion: 'bars.example.com/v1', kind: process.env.KIND };
let started = false;
reconcileLoop(watch(client, resource), (object) => {
  if (!started) console.log('FIRST');
  started = true;
  return finalizers.finalize(object);
});

// By an exit of its own, so that `--cpu-prof` writes its file.
process.once('SIGTERM', () => process.exit());
