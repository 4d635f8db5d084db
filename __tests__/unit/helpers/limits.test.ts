// Large input to the helpers, in a process with a heap of 256 MB.
import { runScript } from '../../support/connecting';
import { reply, startStub } from '../../support/stub-server';
import { syntheticConfigMaps } from '../../support/synthetic-list';
import { BUCKET, CONFIG_MAP, setUp } from './dependents-support';

const OWNER = { metadata: { namespace: 'shop', name: 'photos', uid: 'u' } };

/** Resolves to what the script returns. It has the package as `kf`, and a `client` of the stub. */
async function inSmallHeap(stub, script) {
  const run = runScript(
    `const kf = require('./lib');
     const { BUCKET, CONFIG_MAP, OWNER } = input;
     const client = kf.connect({ getCurrentCluster: () => input, applyToHTTPSOptions() {} });
     console.log(JSON.stringify(await (async () => { ${script} })()));`,
    { server: `http://127.0.0.1:${stub.port}`, BUCKET, CONFIG_MAP, OWNER },
    { NODE_OPTIONS: '--max-old-space-size=256' },
  );
  expect([await run.ended, run.stderr]).toEqual([0, '']);
  return JSON.parse(run.stdout);
}

test('10,000 children with 30 kB of annotations are unmarked, and their damaged marks are reported', async () => {
  const { labels } = setUp().dependents.mark(OWNER, {}).metadata;
  const annotations = { note: 'x'.repeat(30_000) };
  const identity = (at) => ({ namespace: 'apps', name: `c${at}`, uid: `c${at}`, resourceVersion: '1' });
  const list = syntheticConfigMaps(10_000, (at) => ({ ...identity(at), labels, annotations }));
  const stub = await startStub((outgoing) => {
    const { url } = outgoing.req;
    const body = list({ path: url })?.body ?? { metadata: identity(/c(\d+)/.exec(url)[1]) };
    reply(200, body)(outgoing);
  });
  const counts = await inSmallHeap(
    stub,
    `const dependents = kf.createDependents({ client, owner: BUCKET, kinds: [CONFIG_MAP] });
     const damaged = (await dependents.finalize(OWNER).catch((err) => err)).errors.length;
     const { unmarked, errors } = await dependents.unmarkAll();
     return { damaged, unmarked: unmarked.length, errors: errors.length };`,
  );
  expect(counts).toEqual({ damaged: 10_000, unmarked: 10_000, errors: 0 });
});

test('100,000 needs are refused, and 200,000 throws of ownerOf give 101 errors, with no request', async () => {
  const stub = await startStub(reply(500));
  const outcome = await inSmallHeap(
    stub,
    `const holds = kf.createHolds({ client, owner: BUCKET, kinds: [CONFIG_MAP], key: 'example.com/in-use' });
     const needs = Array.from({ length: 100_000 }, (_, at) => ({ ...CONFIG_MAP, name: 'c' + at }));
     const { code, message } = await holds.hold(OWNER, needs).catch((err) => err);
     const resources = Array.from({ length: 200_000 }, () => ({}));
     const { errors } = await kf.findOrphans({ client, owner: BUCKET, resources, ownerOf: (it) => it.tags.owner });
     return { code, message, errors: errors.length, last: errors.at(-1).message };`,
  );
  expect(outcome).toEqual({
    code: 'TOO_MANY_HOLDS',
    message: expect.stringContaining('the limit is 1000'),
    errors: 101,
    last: expect.stringContaining('199900 more'),
  });
  expect(stub.requests).toEqual([]);
});
