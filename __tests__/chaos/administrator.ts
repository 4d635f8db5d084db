// A person who knows nothing of the run, and does what the messages and the manual say.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { connect, createDependents, loadKubeConfig, releaseKeys } from 'kube-finalizers';
import { WIDGET } from '../support/admin';
import { CHILD_COLLECTION, CHILD_NAMESPACE, CONFIG_MAP, NAMESPACE } from './keys';
import { adviceOn, holds, last, recordOn } from './lives';
import { waitFor } from './wait';

const COMMAND = path.resolve(__dirname, '../../dist/cli/main.js');
const COMMANDS_AT_ONCE = 2;
/** How long a message stands before it is read. A key that does not really wait has run by then. */
const PATIENCE_MS = 1_000;
const LOOK_MS = 250;
const TOO_MANY = /The sweep deleted nothing: .* Then sweep once with a higher limit/;
/** More children than the default `maxDeletes` lets a sweep delete. */
const RESTORED = 30;

/** It adds `skips` and `releasedDuring` to the lives that it acts on, and `attended` while a command runs. */
export function startAdministrator({ admin, history, signal, fail }, kubeconfig, fleet, { skips }) {
  const client = connect(loadKubeConfig({ path: kubeconfig }));
  const dependents = createDependents({
    client,
    owner: WIDGET,
    kinds: [CONFIG_MAP],
    namespaces: [CHILD_NAMESPACE],
  });
  let sweeps = 0;

  /** A manifest can bring an old message along, so the key must really be missing. */
  function openAdvice(life) {
    const { object } = last(life);
    const isOpen = ({ name }) => !holds(object, name) && recordOn(object, name) !== 'skipped';
    return life.goneAt || life.attended ? undefined : adviceOn(object).find(isOpen);
  }

  const firstSeen = new WeakMap();
  function hasWaited(life) {
    if (!openAdvice(life)) return void firstSeen.delete(life);
    if (!firstSeen.has(life)) firstSeen.set(life, performance.now());
    return performance.now() - firstSeen.get(life) > PATIENCE_MS;
  }

  async function skipMissingKeys() {
    for (;;) {
      const life = history.lives.filter(hasWaited)[0];
      if (!life) {
        await delay(LOOK_MS, undefined, { signal });
        continue;
      }
      const { name, words } = openAdvice(life);
      const skip = { name };
      (life.skips ??= []).push(skip);
      life.attended = true;
      const env = { HOME: path.dirname(kubeconfig), KUBECONFIG: kubeconfig };
      await promisify(execFile)(process.execPath, [COMMAND, ...words, '--yes'], { env, signal }).catch(
        (err) => (skip.error = err.stderr),
      );
      life.attended = false;
      firstSeen.delete(life);
    }
  }

  /** The message says to check that the owners are really gone, and then to sweep once with a higher limit. */
  async function finishSweeps() {
    for (let read = 0; ;) {
      await waitFor(() => fleet.log.length > read, signal);
      if (!TOO_MANY.test(fleet.log[read++])) continue;
      sweeps++;
      // The count is printed only once, so a sweep that fails is not left to the next message.
      while (!(await sweepOnce())) await delay(PATIENCE_MS, undefined, { signal });
    }
  }

  async function sweepOnce() {
    const orphans = await dependents.sweep({ dryRun: true, signal });
    const { errors } = await dependents.sweep({ minAgeMs: 0, maxDeletes: orphans.deleted.length, signal });
    return orphans.errors.length + errors.length === 0;
  }

  /** Creates a child of an owner that is gone, and resolves to its name. The API server may be restarting. */
  async function restoreOrphan() {
    const uid = randomUUID();
    const owner = { ...WIDGET, metadata: { namespace: NAMESPACE, name: `gone-${uid}`, uid } };
    const child = dependents.mark(owner, {
      ...CONFIG_MAP,
      metadata: { namespace: CHILD_NAMESPACE, name: uid },
    });
    for (;;) {
      const reply = await admin.request('POST', CHILD_COLLECTION, child).catch(() => {});
      if ([201, 409].includes(reply?.status)) return uid;
      await delay(PATIENCE_MS, undefined, { signal });
    }
  }

  finishSweeps().catch(fail);
  for (let n = 0; skips && n < COMMANDS_AT_ONCE; n++) skipMissingKeys().catch(fail);

  return {
    counts: () => ({ 'sweeps that `maxDeletes` left to the administrator': sweeps }),
    close: () => client.close(),

    /** The manual's step for a key that a rollback leaves behind. */
    async release(name) {
      const span = { name, from: await history.now(), to: Infinity };
      for (const life of history.lives) if (!life.goneAt) (life.releasedDuring ??= []).push(span);
      while ((await releaseKeys({ client, resource: WIDGET, keys: [name] })).errors.length > 0)
        await delay(PATIENCE_MS, undefined, { signal });
      span.to = await history.now();
    },

    /** A sweep that meets a restore halfway, or whose look-ups fail, counts too few to stop. So it is repeated. */
    async restoreOrphans() {
      while (sweeps === 0) {
        const names = await Promise.all(Array.from({ length: RESTORED }, restoreOrphan));
        await waitFor(() => sweeps > 0 || names.every((name) => history.children.get(name)?.goneAt), signal);
      }
    },
  };
}
