import { A, B, C } from '../../behaviour/world';
import { runScript } from '../../support/connecting';
import { LIVE, startStub } from '../../support/stub-server';

test('16 objects of 1.3 MB with three keys each finish at once, with a heap of 256 MB', async () => {
  const spec = JSON.stringify({
    region: 'eu',
    rules: Array.from({ length: 93_000 }, (_, a) => ({ a: [a] })),
  });
  expect(spec.length).toBeGreaterThan(1_290_000);
  const stub = await startStub((outgoing) => {
    const { url, method } = outgoing.req;
    const name = /(\w+)(\?|$)/.exec(url)[1];
    const finalizers = method === 'GET' ? [A, B, C] : [];
    const metadata = {
      name,
      namespace: 'shop',
      uid: name,
      resourceVersion: '1',
      deletionTimestamp: '2020-01-01T00:00:00Z',
      finalizers,
    };
    outgoing.end(JSON.stringify({ ...LIVE, metadata, spec: 0 }).replace('"spec":0', `"spec":${spec}`));
  });
  const run = runScript(
    `const { connect, createFinalizers } = require('./lib');
     const client = connect({ getCurrentCluster: () => input, applyToHTTPSOptions() {} }, { timeoutMs: 100_000 });
     const objects = [];
     for (let index = 0; index < 16; index++) objects.push(await (await fetch(input.server + '/w' + index)).json());
     const finalizers = createFinalizers({ client });
     let [started, open] = [0];
     const allStarted = new Promise((resolve) => (open = resolve));
     for (const key of input.keys) {
       finalizers.register(key, async ({ spec }) => {
         if (++started === 48) open();
         await allStarted;
         return { requeue: spec.region !== 'eu' };
       }, { timeoutMs: 60_000 });
     }
     const results = await Promise.all(objects.map((object) => finalizers.finalize(object)));
     console.log(JSON.stringify(results.map(({ state, object }) => [state, object.spec.rules.length])));`,
    { server: `http://127.0.0.1:${stub.port}`, keys: [A, B, C] },
    { NODE_OPTIONS: '--max-old-space-size=256' },
  );
  expect([await run.ended, run.stderr]).toEqual([0, '']);
  expect(JSON.parse(run.stdout)).toEqual(Array(16).fill(['finalized', 93_000]));
});
