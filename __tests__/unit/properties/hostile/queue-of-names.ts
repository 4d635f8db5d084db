// A loop that a user might write: an informer, a queue of names and some workers. It skips objects that are gone.
export function queueOfNames(informer, reconcile, { signal, concurrency = 16, onError }) {
  const [objects, timers] = [new Map(), new Map()];
  const [waiting, running] = [new Set(), new Map()];
  let [stopped, finish] = [false, undefined];
  const done = new Promise((resolve) => (finish = resolve));

  function enqueue({ name }) {
    if (stopped) return;
    clearTimeout(timers.get(name));
    waiting.add(name);
    void Promise.resolve().then(pump);
  }

  function pump() {
    for (const name of waiting) {
      if (stopped || running.size >= concurrency) return;
      if (running.has(name)) continue;
      waiting.delete(name);
      if (!objects.has(name)) continue;
      running.set(
        name,
        work(objects.get(name)).then(() => (running.delete(name), pump())),
      );
    }
  }

  async function work(object) {
    const { requeueAfterMs } =
      (await reconcile(object).catch((err) => (onError(err, object), { requeueAfterMs: 1000 }))) ?? {};
    const { name } = object.metadata;
    if (requeueAfterMs !== undefined && !stopped && !waiting.has(name))
      timers.set(name, setTimeout(enqueue, requeueAfterMs, { name }));
  }

  const changed = (object) => (objects.set(object.metadata.name, object), enqueue(object.metadata));
  const deleted = ({ metadata }) => objects.delete(metadata.name);
  informer.on('add', changed);
  informer.on('update', changed);
  informer.on('delete', deleted);

  function stop() {
    stopped = true;
    for (const timer of timers.values()) clearTimeout(timer);
    void Promise.all([informer.stop(), ...running.values()]).then(finish);
    return done;
  }
  signal.addEventListener('abort', stop);
  return { ready: informer.start(), done, stop, enqueue };
}
