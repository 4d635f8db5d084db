import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { batcher, pool } from '../support/routes';
import { DNS_IS_DOWN, handlers, provision } from './handlers';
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
import { ask, beginTerm, report } from './line';

const SECRET = { apiVersion: 'v1', kind: 'Secret' };
const CONFIG_MAP = { apiVersion: 'v1', kind: 'ConfigMap' };
const IDLE_TIMEOUT_MS = 2_000;
const RESYNC_MS = 5_000;
const SWEEP_MS = 5_000;
const NAG_MS = 100;
const BATCH_MS = 50;
const POOL_SIZE = 4;
const REQUEST_FAILURES = ['TIMEOUT', 'UNREACHABLE', 'SERVER_ERROR', 'THROTTLED', 'CONFLICT', 'FORBIDDEN'];

/** An operator as the manual recommends it, with a hostile reconcile. `without` lists guards to leave out: see GUARDS. */
export async function runRecommended(library, { kubeconfig, timeoutMs, leaseMs, slots, without }) {
  const has = (guard) => !without?.includes(guard);
  const client = library.connect(library.loadKubeConfig({ path: kubeconfig }), { timeoutMs });
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const lastKey = has('last-key') ? undefined : 'patch';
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
  finalizers.register(DNS, handlers[DNS], { catchUp, concurrency: slots });
  finalizers.register(CHILDREN, has('dependents') ? dependents : () => {}, wants('child'));
  finalizers.register(CREDENTIALS, has('releases') ? holds : () => {}, { ...wants('secret'), after: OURS });

  let termSignal;
  function observe({ type, object: { uid }, key, reason, message }) {
    if (type === 'skipped' && has('reports'))
      report(type, { uid, key, message, leads: !termSignal?.aborted });
    // This key's handler never asks to wait.
    if (key === DNS && reason === 'waiting') report('queued', { uid });
    // A call that goes on beside a slow handler does not return the failures that it has got over.
    if (reason === 'failed' && message !== DNS_IS_DOWN) report('request failed', { uid });
  }

  function noteFailure(err, widget) {
    const failed = err?.errors?.some(({ code }) => REQUEST_FAILURES.includes(code));
    if (failed && widget) report('request failed', { uid: widget.metadata.uid });
  }

  const routes = { pool: pool(POOL_SIZE), batcher: batcher(() => delay(BATCH_MS)) };
  /** Each object's spec says how long its reconcile waits first, and what it goes through. */
  const hostile = (reconcile) => async (widget) => {
    const { route, waitMs } = widget.spec;
    if (waitMs) await delay(waitMs);
    if (route === 'twice') void finalizers.finalize(widget).then(({ err }) => noteFailure(err, widget));
    const result = await (routes[route] ? routes[route](() => reconcile(widget)) : reconcile(widget));
    noteFailure(result?.err, widget);
    return result;
  };

  async function audit(signal) {
    const { listedAt, resources } = await ask({ verb: 'list' });
    const ownerOf = ({ name, uid }) => ({ namespace: NAMESPACE, name, uid });
    const found = await library.findOrphans({ ...helping, resources, ownerOf, signal });
    const [uids, orphans, unclaimed] = [resources, found.orphans, found.unclaimed].map((list) =>
      list.map(({ uid }) => uid),
    );
    await ask({ verb: 'audited', listedAt, uids, orphans, unclaimed, errors: found.errors.length });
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
    const reply = await fetch(clusters[0].cluster.server + CHILD_COLLECTION, {
      method: 'POST',
      body: JSON.stringify(child),
      headers: {
        authorization: `Bearer ${users[0].user.token}`,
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

  // One watch serves every term.
  const widgets = library.watch(client, WIDGET, { namespace: NAMESPACE, idleTimeoutMs: IDLE_TIMEOUT_MS });
  widgets.on('delete', ({ metadata: { uid, resourceVersion } }) => {
    withChild.delete(uid);
    if (!termSignal?.aborted) report('saw it go', { uid, version: Number(resourceVersion) });
  });

  async function lead(signal?) {
    beginTerm();
    termSignal = signal;
    const reconcile = hostile(library.withFinalizers(finalizers, (widget) => apply(widget, signal)));
    const options = { signal, resyncMs: RESYNC_MS, onError: noteFailure };
    const loop = library.reconcileLoop(widgets, reconcile, options);
    const sweep = () => Promise.all([holds.sweep({ signal }), dependents.sweep({ minAgeMs: 0, signal })]);
    const nag = () =>
      widgets.list().forEach(({ metadata }) => metadata.deletionTimestamp && loop.enqueue(metadata));
    await Promise.all([
      loop.done,
      has('sweeps') && repeat(SWEEP_MS, signal, sweep),
      repeat(SWEEP_MS, signal, () => audit(signal)),
      has('pacing') || repeat(NAG_MS, signal, nag),
    ]);
    report('term ended');
  }

  const lease = { client, namespace: NAMESPACE, name: 'chaos', leaseMs, onError() {} };
  await (has('leader') ? library.whileLeader(lease, lead) : lead());
}
