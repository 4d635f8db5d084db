const TICK_MS = 10;

// Hundreds of lanes and rivals wait at once, so they share one timer.
const polls = new Set();
let timer;

function tick() {
  const now = performance.now();
  for (const poll of polls) if (poll(now)) polls.delete(poll);
  timer = polls.size > 0 ? setTimeout(tick, TICK_MS) : undefined;
}

/** Polls until the check is truthy or `ms` have passed, and gives its last value. Rejects when the run ends. */
export function waitFor(check, signal, ms = Infinity) {
  const deadline = performance.now() + ms;
  return new Promise((resolve, reject) => {
    function poll(now) {
      try {
        signal.throwIfAborted();
        const value = check();
        if (!value && now <= deadline) return false;
        resolve(value);
      } catch (err) {
        reject(err);
      }
      return true;
    }
    if (poll(0)) return;
    polls.add(poll);
    timer ??= setTimeout(tick, TICK_MS);
  });
}

/** Milliseconds on the machine's monotonic clock, which all the processes of a run share. */
export const clock = () => Number(process.hrtime.bigint()) / 1e6;
