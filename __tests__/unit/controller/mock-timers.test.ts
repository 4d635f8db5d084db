import { runScript } from '../../support/connecting';

test("a requeue fires under node:test's mock timers, given the line in docs/testing.md", async () => {
  const run = runScript(
    `const { mock } = require('node:test');
     const { createFinalizers, reconcileLoop } = require('./lib');
     const { fakeCluster } = require('./lib/testing');
     mock.timers.enable({ apis: ['setTimeout', 'Date'] });
     mock.method(performance, 'now', () => Date.now());
     const [cluster, kind, times] = [fakeCluster(), { apiVersion: 'example.com/v1', kind: 'Widget' }, []];
     cluster.delete(cluster.create({ ...kind, metadata: { name: 'n', finalizers: ['example.com/key'] } }));
     const finalizers = createFinalizers({ client: cluster.client });
     finalizers.register('example.com/key', () => (times.push(Date.now()), { requeueAfterMs: 60_000 }));
     const loop = reconcileLoop(cluster.informer(kind), finalizers.finalize);
     for (const ms of [0, 60_000, 60_000]) {
       mock.timers.tick(ms);
       for (let turn = 0; turn < 10; turn++) await new Promise(setImmediate);
     }
     await loop.stop();
     console.log(JSON.stringify(times));`,
    {},
  );
  expect({ code: await run.ended, times: run.stdout.trim() }).toEqual({ code: 0, times: '[0,60000,120000]' });
});
