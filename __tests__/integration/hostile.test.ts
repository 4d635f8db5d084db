// Reconciles that wait and queue before `finalize`, over two terms of one process. The same kind of reconcile is
// explored far more widely, on the fake cluster, in unit/properties/hostile.test.ts.
import { setTimeout as delay } from 'node:timers/promises';
import { createFinalizers, reconcileLoop, watch } from 'kube-finalizers';
import { WIDGET } from '../support/admin';
import { admin, afterTest, describeReal, realClient } from '../support/real';
import { batcher, pool } from '../support/routes';
import { until } from '../support/until';

const KEY = 'hostile.example.com/volume';
const LOOK_UP_MS = 600;

const ROUTES = {
  directly: () => (task) => task(),
  'through a pool': () => pool(2),
  'through a batcher': () => batcher(() => delay(50)),
};

/** Its registry, its route and its watch serve every term. */
function operatorIn(namespace, route, handler) {
  const client = realClient();
  const seen = { pending: new Set(), skipped: [], provisioned: [], aborted: [] };
  function observe({ type, object: { name } }) {
    if (type === 'pending') seen.pending.add(name);
    if (type === 'cleared') seen.pending.delete(name);
    if (type === 'skipped') seen.skipped.push(name);
  }
  const finalizers = createFinalizers({ client, observe });
  finalizers.register(KEY, handler, { concurrency: 1 });
  const widgets = watch(client, WIDGET, { namespace });

  function lead() {
    const term = new AbortController();
    async function reconcile(widget) {
      await delay(LOOK_UP_MS);
      const result = await route(() => finalizers.finalize(widget));
      if (result.err?.code === 'ABORTED' && !term.signal.aborted) seen.aborted.push(widget.metadata.name);
      if (result.proceed) seen.provisioned.push(widget.metadata.name);
      return result;
    }
    const loop = reconcileLoop(widgets, reconcile, { signal: term.signal, onError() {} });
    const resign = () => (term.abort(), loop.done);
    afterTest(resign);
    return resign;
  }
  return { seen, lead };
}

describeReal('a reconcile that awaits a look-up, and then calls finalize', () => {
  test.each(Object.keys(ROUTES))(
    '%s finishes every object, and carries nothing over from an earlier term',
    async (how) => {
      const namespace = await admin.namespace();
      const create = (name) => admin.create({ ...WIDGET, metadata: { namespace, name } });
      const cleaned = [];
      let [running, mostAtOnce] = [0, 0];
      const { seen, lead } = operatorIn(namespace, ROUTES[how](), async ({ metadata: { name } }) => {
        if (name === 'waiting') return { requeueAfterMs: 60_000 };
        mostAtOnce = Math.max(mostAtOnce, ++running);
        await delay(200);
        running--;
        cleaned.push(name);
      });
      const [live, waiting, ...queued] = await Promise.all(['live', 'waiting', 'a', 'b', 'c'].map(create));

      const resign = lead();
      await until(() => new Set(seen.provisioned).size === 5);
      await admin.delete(waiting);
      await until(() => seen.pending.has('waiting'));
      await resign();
      const pendingAfterTerm = [...seen.pending];

      // Another replica finishes two of the objects, and the other three come to need the one slot together.
      await Promise.all([live, ...queued].map((widget) => admin.delete(widget)));
      await Promise.all([live, waiting].map((widget) => admin.setKeys(widget, [])));
      seen.provisioned.length = 0;
      lead();
      await until(async () => (await admin.list(WIDGET, namespace)).length === 0, 30_000);
      await until(() => seen.pending.size === 0);

      const { skipped, provisioned, aborted } = seen;
      expect({
        pendingAfterTerm,
        cleaned: cleaned.sort(),
        mostAtOnce,
        skipped,
        provisioned,
        aborted,
      }).toEqual({
        pendingAfterTerm: [],
        cleaned: ['a', 'b', 'c'],
        mostAtOnce: 1,
        skipped: [],
        provisioned: [],
        aborted: [],
      });
    },
  );
});
