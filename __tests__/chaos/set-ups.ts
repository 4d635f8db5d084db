// The two ways in which the run drives the operator's program.
import { setTimeout as delay } from 'node:timers/promises';
import { WIDGET } from '../support/admin';
import { NAMESPACE } from './keys';
import { beginTerm, report } from './line';
import { createProgram } from './program';

const IDLE_TIMEOUT_MS = 2_000;
const RESYNC_MS = 5_000;
const CHORES_MS = 5_000;
const NAG_MS = 100;

async function repeat(ms, signal, work) {
  while (await delay(ms, true, { signal }).catch(() => false)) await work();
}

const doChores = ({ chores }, signal?) =>
  Promise.all(chores.map((chore) => repeat(CHORES_MS, signal, () => chore(signal))));

/** With this package's watch, loop, wrapper and Lease. */
export async function runUnderLeader(library, settings) {
  let termSignal;
  const leads = () => !termSignal?.aborted;
  const program = createProgram(library, settings, leads);
  const { client, finalizers, has } = program;

  // One watch serves every term.
  const widgets = library.watch(client, WIDGET, { namespace: NAMESPACE, idleTimeoutMs: IDLE_TIMEOUT_MS });
  widgets.on('delete', ({ metadata: { uid, resourceVersion } }) => {
    if (leads()) report('saw it go', { uid, version: Number(resourceVersion) });
  });

  async function lead(signal?) {
    beginTerm();
    termSignal = signal;
    const reconcile = library.withFinalizers(finalizers, (widget) => program.apply(widget, signal));
    const loop = library.reconcileLoop(widgets, program.hostile(reconcile), { signal, resyncMs: RESYNC_MS });
    const nag = () =>
      widgets.list().forEach(({ metadata }) => metadata.deletionTimestamp && loop.enqueue(metadata));
    await Promise.all([loop.done, doChores(program, signal), has('pacing') || repeat(NAG_MS, signal, nag)]);
    report('term ended');
  }

  const lease = { client, namespace: NAMESPACE, name: 'chaos', leaseMs: settings.leaseMs };
  await (has('leader') ? library.whileLeader(lease, lead) : lead());
}

/** With `finalize` at the top of a reconcile that client-node's informer and a queue of names drive. */
export async function runInOwnLoop(library, settings, inOwnLoop) {
  const program = createProgram(library, settings, () => true);
  async function reconcile(widget) {
    const result = await program.finalizers.finalize(widget);
    if (result.proceed) await program.apply(result.object);
    return result;
  }
  inOwnLoop(program.hostile(reconcile));
  await doChores(program);
}
