// What users put between a reconcile and `finalize`. Each runs a task in the asynchronous context of some other
// call, as the usual libraries do.

/** A waiting task is started by the one that ends. */
export function pool(size) {
  const waiting = [];
  let running = 0;
  function next() {
    if (running === size || waiting.length === 0) return;
    running++;
    const { task, resolve } = waiting.shift();
    resolve(task().finally(() => (running--, next())));
  }
  return (task) => new Promise((resolve) => (waiting.push({ task, resolve }), next()));
}

/** Starts tasks in batches, from one worker that the very first call starts and that never ends. */
export function batcher(pause) {
  const waiting = [];
  let wake;
  async function work() {
    for (;;) {
      if (waiting.length === 0) await new Promise((resolve) => (wake = resolve));
      await pause();
      for (const { task, resolve } of waiting.splice(0)) resolve(task());
    }
  }
  let worker;
  return (task) =>
    new Promise((resolve) => {
      waiting.push({ task, resolve });
      worker ??= work();
      wake?.();
    });
}
