// The operator that most users already have: client-node's informer, and a queue of names. It knows nothing of
// this package, and its one duty is to call again after `requeueAfterMs`. The chaos run and the benchmark use it too.
import { CustomObjectsApi, makeInformer } from '@kubernetes/client-node';

/** After a reconcile that throws, or that asks for another and names no delay, and after a broken watch. */
const RETRY_MS = 1000;

/** client-node's informer for a custom kind, in one namespace or in all. */
export function customInformer(kubeConfig, { apiVersion, kind }, namespace?) {
  const [group, version] = apiVersion.split('/');
  const where = { group, version, plural: `${kind.toLowerCase()}s` };
  const api = kubeConfig.makeApiClient(CustomObjectsApi);
  const list = () =>
    namespace
      ? api.listNamespacedCustomObject({ ...where, namespace })
      : api.listCustomObjectForAllNamespaces(where);
  const scope = namespace ? `/namespaces/${namespace}` : '';
  return makeInformer(kubeConfig, `/apis/${apiVersion}${scope}/${where.plural}`, list);
}

/**
 * Reconciles the cached copy of each name, never twice at once, on every event and after each `requeueAfterMs`.
 * A name whose object is gone is skipped. `onError` hears of a reconcile that throws, and of a broken watch.
 */
export function ownLoop(informer, reconcile, { workers = 16, onError = console.error } = {}) {
  const cache = new Map();
  const waiting = new Set();
  const running = new Map();
  const timers = new Map();
  let restart;
  let stopped = false;

  function add(name) {
    waiting.add(name);
    pump();
  }

  function pump() {
    for (const name of waiting) {
      if (stopped || running.size >= workers) return;
      if (running.has(name)) continue;
      waiting.delete(name);
      const ended = () => (running.delete(name), pump());
      running.set(name, Promise.resolve(name).then(work).then(ended));
    }
  }

  async function work(name) {
    clearTimeout(timers.get(name));
    timers.delete(name);
    if (!cache.has(name)) return;
    const delayMs = await delayAfter(cache.get(name));
    if (delayMs !== undefined && !stopped) timers.set(name, setTimeout(add, delayMs, name));
  }

  async function delayAfter(object) {
    loop.calls++;
    try {
      const result = await reconcile(object);
      return result?.requeueAfterMs ?? (result?.requeue ? RETRY_MS : undefined);
    } catch (err) {
      onError(err);
      return RETRY_MS;
    }
  }

  function changed(object) {
    cache.set(nameOf(object), object);
    add(nameOf(object));
  }

  function broken(err) {
    if (stopped) return;
    onError(err);
    clearTimeout(restart);
    restart = setTimeout(start, RETRY_MS);
  }

  const start = () => informer.start().catch(broken);
  informer.on('add', changed);
  informer.on('update', changed);
  informer.on('delete', (object) => cache.delete(nameOf(object)));
  informer.on('error', broken);

  const loop = {
    /** How often the reconcile has been called. */
    calls: 0,
    ready: start(),
    /** Resolves once the reconciles that are under way have ended. */
    async stop() {
      stopped = true;
      for (const timer of [restart, ...timers.values()]) clearTimeout(timer);
      await loop.ready;
      await informer.stop();
      await Promise.all(running.values());
    },
  };
  return loop;
}

function nameOf({ metadata }) {
  return `${metadata.namespace ?? ''}/${metadata.name}`;
}
