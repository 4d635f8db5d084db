import http from 'node:http';
import { inParallel } from '../../bench/measure';
import { runScript } from '../../support/connecting';
import { listen } from '../../support/listeners';
import { admin, describeReal, kubeconfigPath } from '../../support/real';

const [A, B] = ['a.example.com/key', 'b.example.com/key'];

describeReal(
  "under OpenTelemetry's HTTP instrumentation, each request belongs to a reconcile of its object",
  () => {
    test.each([
      ['in direct calls, more of them than there are connections', 80, false, { [A]: {} }],
      ['in reconcileLoop', 3, true, { [A]: {}, [B]: {} }],
      [
        "when a handler starts because a slot of its key's concurrency came free",
        3,
        true,
        { [A]: { concurrency: 1, ms: 1200 } },
      ],
      [
        'when a handler starts because a slow key before it has finished',
        3,
        true,
        { [A]: { ms: 1500 }, [B]: { after: [A] } },
      ],
    ])('%s', async (_, count, loop, keys) => {
      const namespace = await admin.namespace();
      const names = Array.from({ length: count }, (_, index) => `object-${index}`);
      const objects = await inParallel(names, 8, async (name) => {
        const metadata = { namespace, name, finalizers: Object.keys(keys) };
        const object = await admin.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata });
        await admin.delete(object);
        const deleted = await admin.get(object);
        return { ...deleted, metadata: { ...deleted.metadata, managedFields: undefined } };
      });
      const cloud = await listen(http.createServer((_, reply) => reply.end()));

      const input = { kubeconfigPath, cloudPort: cloud.port, namespace, objects, keys, loop };
      const run = runScript(`await require(${JSON.stringify(`${__dirname}/traced.cjs`)})(input);`, input);
      expect({ code: await run.ended, stderr: run.stderr }).toEqual({ code: 0, stderr: '' });
      const requests = JSON.parse(run.stdout);

      const [ofHandlers, ours] = ['cloud', 'configmaps'].map((name) =>
        requests.filter(({ to }) => to === name),
      );
      expect(ofHandlers).toHaveLength(count * Object.keys(keys).length);
      expect(new Set(ours.map(({ object }) => object))).toEqual(new Set(names));
      expect(ours.filter(({ url }) => !url.startsWith(admin.server))).toEqual([]);
      expect(requests.filter(({ object, reconcileOf }) => reconcileOf !== object)).toEqual([]);
      expect(await admin.list({ apiVersion: 'v1', kind: 'ConfigMap' }, namespace)).toEqual([]);
    });
  },
);
