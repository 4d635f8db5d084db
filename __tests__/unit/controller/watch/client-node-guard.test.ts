import { runScript } from '../../../support/connecting';

// In a process of its own, since unit tests cannot load client-node.
test("a loop lists again with client-node's informer whose watch had failed", async () => {
  const run = runScript(
    `
    const { ListWatch } = await import('@kubernetes/client-node/dist/cache.js');
    const named = (name) => ({ metadata: { name, namespace: 'shop', uid: name, resourceVersion: '1' } });
    let items = [named('gone'), named('same')];
    let fail;
    const watcher = { watch: async (path, query, onEvent, done) => ((fail = done), new AbortController()) };
    const list = async () => ({ items, metadata: { resourceVersion: '1' } });
    const informer = new ListWatch('/api/v1/configmaps', watcher, list, false);
    await informer.start();
    await fail(new Error('cut'));
    items = [named('same')];

    const loop = require('./lib').reconcileLoop(informer, ({ metadata }) => {
      console.log(metadata.name);
      if (metadata.name === 'same') void loop.stop();
    });`,
    {},
  );
  expect({ code: await run.ended, stdout: run.stdout }).toEqual({ code: 0, stdout: 'same\n' });
});
