import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { handlers, provision } from './handlers';
import {
  BACKUP,
  CHILD_COLLECTION,
  CHILD_NAMESPACE,
  CHILDREN,
  CREDENTIALS,
  DNS,
  IN_USE,
  NAMESPACE,
  OURS,
  VOLUME,
} from './keys';
import { beginTerm, currentTerm, send } from './line';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const IDLE_TIMEOUT_MS = 2_000;
const RESYNC_MS = 5_000;
const SWEEP_MS = 5_000;
const NAG_MS = 100;

/** An operator as the manual recommends it. `without` lists guards to leave out: see GUARDS. */
export async function runRecommended(library, kubeConfig, { timeoutMs, leaseMs, without }) {
  const has = (guard) => !without?.includes(guard);
  const client = library.connect(kubeConfig, { timeoutMs });
  const lastKey = has('last-key') ? 'update' : 'patch';
  const catchUp = has('catch-up');
  const finalizers = library.createFinalizers({ client, lastKey, observe });
  const helping = { client, owner: WIDGET };
  const holds = library.createHolds({ ...helping, kinds: [SECRET], key: IN_USE, lastKey });
  const dependents = library.createDependents({
    ...helping,
    kinds: [CONFIG_MAP],
    namespaces: [CHILD_NAMESPACE],
  });

  const wants = (name) => ({ when: ({ spec }) => Boolean(spec[name]), unmatched: 'keep', catchUp });
  finalizers.register(BACKUP, handlers[BACKUP], { ...wants('backup'), unmatched: 'drop' });
  finalizers.register(VOLUME, handlers[VOLUME], { after: [BACKUP], catchUp });
  finalizers.register(DNS, handlers[DNS], { catchUp });
  finalizers.register(CHILDREN, has('dependents') ? dependents : () => {}, wants('child'));
  finalizers.register(CREDENTIALS, holds, { ...wants('secret'), after: OURS });

  function observe({ type, object, key, message }) {
    if (type === 'skipped' && has('reports')) send({ type, uid: object.uid, key, message });
  }

  const withChild = new Set();
  async function createChild(widget, signal) {
    const { uid } = widget.metadata;
    const owner = has('marks') ? widget : { ...widget, metadata: { ...widget.metadata, name: 'nobody' } };
    const child = dependents.mark(owner, {
      ...CONFIG_MAP,
      metadata: { namespace: CHILD_NAMESPACE, name: uid },
    });
    signal?.throwIfAborted();
    const reply = await fetch(kubeConfig.getCurrentCluster().server + CHILD_COLLECTION, {
      method: 'POST',
      body: JSON.stringify(child),
      headers: {
        authorization: `Bearer ${kubeConfig.getCurrentUser().token}`,
        'content-type': 'application/json',
      },
      signal: AbortSignal.timeout(timeoutMs),
    });
    await reply.text();
    if (!reply.ok && reply.status !== 409) throw new Error(`POST gave ${reply.status}`);
    withChild.add(uid);
    await dependents.prune(widget, [child]);
  }

  async function apply(widget, signal) {
    const { spec, metadata } = widget;
    if (spec.secret && has('holds')) await holds.hold(widget, [{ ...SECRET, name: spec.secret }]);
    if (spec.child && !withChild.has(metadata.uid)) await createChild(widget, signal);
    await provision(widget, signal);
  }

  async function repeat(ms, signal, work) {
    while (await delay(ms, true, { signal }).catch(() => false)) await work();
  }

  async function lead(signal?) {
    beginTerm();
    const term = currentTerm();
    const widgets = library.watch(client, WIDGET, { namespace: NAMESPACE, idleTimeoutMs: IDLE_TIMEOUT_MS });
    const reconcile = library.withFinalizers(finalizers, (widget) => apply(widget, signal));
    const loop = library.reconcileLoop(widgets, reconcile, { signal, resyncMs: RESYNC_MS, onError() {} });
    widgets.on('delete', ({ metadata: { uid } }) => {
      withChild.delete(uid);
      if (!signal?.aborted) send({ type: 'saw it go', uid, term });
    });
    const sweep = () => Promise.all([holds.sweep({ signal }), dependents.sweep({ signal })]);
    const nag = () =>
      widgets.list().forEach(({ metadata }) => metadata.deletionTimestamp && loop.enqueue(metadata));
    await Promise.all([
      loop.done,
      has('sweeps') && repeat(SWEEP_MS, signal, sweep),
      has('pacing') || repeat(NAG_MS, signal, nag),
    ]);
    send({ type: 'term ended', term });
  }

  const lease = { client, namespace: NAMESPACE, name: 'chaos', leaseMs, onError() {} };
  await (has('leader') ? library.whileLeader(lease, lead) : lead());
}
