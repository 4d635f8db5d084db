import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { batcher, pool } from '../support/routes';
import { handlers, provision } from './handlers';
import {
  BACKUP,
  CHILD_COLLECTION,
  CHILD_NAMESPACE,
  CHILDREN,
  CONFIG_MAP,
  CREDENTIALS,
  DNS,
  EXPORT,
  IN_USE,
  NAMESPACE,
  OURS,
  SECRET,
  VOLUME,
  WHOLE,
} from './keys';
import { ask, report } from './line';
import { rawRequest } from './raw-request';
import { namesOf, RELEASES } from './releases';

const BATCH_MS = 50;
const POOL_SIZE = 4;

/**
 * The operator, but for its loop. It sets none of `lastKey`, `catchUp`, `paced` and `maxDeletes`, unless `without`
 * takes a guard away: see GUARDS.
 */
export function createProgram(library, settings, leads) {
  const { kubeconfig, timeoutMs, slots, release, without } = settings;
  const has = (guard) => !without?.includes(guard);
  const instead = (guard, options) => (has(guard) ? {} : options);
  const client = library.connect(library.loadKubeConfig({ path: kubeconfig }), { timeoutMs });
  const lastKey = instead('last-key', { lastKey: 'patch' });
  const finalizers = library.createFinalizers({ client, observe, ...lastKey });
  const helping = { client, owner: WIDGET };
  const holds = library.createHolds({ ...helping, kinds: [SECRET], key: IN_USE, ...lastKey });
  const dependents = library.createDependents({
    ...helping,
    kinds: [CONFIG_MAP],
    namespaces: [CHILD_NAMESPACE],
  });

  const nameOf = (key) => namesOf(key, release)[0];
  const wants = (field, unmatched) => ({ when: ({ spec }) => Boolean(spec[field]), unmatched });
  const catchUp = { ...instead('waits', { catchUp: false }), ...instead('caution', { catchUp: true }) };
  function register(key, options) {
    const [name, ...formerly] = namesOf(key, release);
    finalizers.register(name, handlers[key], { formerly, ...options, ...catchUp });
  }
  if (release === 'single') register(WHOLE, {});
  else {
    register(BACKUP, wants('backup', 'drop'));
    register(VOLUME, { after: [nameOf(BACKUP)] });
    register(DNS, { concurrency: slots });
  }
  if (EXPORT in RELEASES[release]) register(EXPORT, { ...wants('export', 'drop'), before: [VOLUME] });
  finalizers.register(CHILDREN, has('dependents') ? dependents : () => {}, wants('child', 'keep'));
  finalizers.register(CREDENTIALS, has('releases') ? holds : () => {}, {
    ...wants('secret', 'keep'),
    after: [...new Set(OURS.map(nameOf))],
  });

  function observe({ type, object: { uid }, key, reason, message }) {
    if (type === 'skipped' && has('reports')) report(type, { uid, key, message, leads: leads() });
    // The one handler never asks to wait, and the other never fails.
    if (key === DNS && reason === 'waiting') report('queued', { uid });
    if (key === nameOf(BACKUP) && reason === 'failed') report('request failed', { uid });
  }

  const routes = { pool: pool(POOL_SIZE), batcher: batcher(() => delay(BATCH_MS)) };
  /** Each object's spec says how long its reconcile waits first, and what it goes through. */
  const hostile = (reconcile) => async (widget) => {
    const { route, waitMs } = widget.spec;
    if (waitMs) await delay(waitMs);
    if (route === 'twice') void finalizers.finalize(widget);
    return routes[route] ? routes[route](() => reconcile(widget)) : reconcile(widget);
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
    const reply = await rawRequest(settings, 'POST', CHILD_COLLECTION, child);
    if (!reply.ok && reply.status !== 409) throw new Error(`POST gave ${reply.status}`);
    withChild.add(uid);
    await dependents.prune(widget, [child]);
  }

  async function apply(widget, signal?) {
    const { spec, metadata } = widget;
    if (spec.secret && has('holds')) await holds.hold(widget, [{ ...SECRET, name: spec.secret }]);
    if (spec.child && !withChild.has(metadata.uid)) await createChild(widget, signal);
    await provision(widget, signal);
  }

  // The default spares a child for an hour, which is longer than a run.
  const sweep = (signal) => Promise.all([holds.sweep({ signal }), dependents.sweep({ minAgeMs: 0, signal })]);

  return { client, finalizers, has, hostile, apply, chores: has('sweeps') ? [audit, sweep] : [audit] };
}
