import { setTimeout as delay } from 'node:timers/promises';

/** Polls until the check is truthy or `ms` have passed, and gives its last value. Rejects when the run ends. */
export async function waitFor(check, signal, ms = Infinity) {
  const deadline = performance.now() + ms;
  for (;;) {
    signal.throwIfAborted();
    const value = check();
    if (value || performance.now() > deadline) return value;
    await delay(20);
  }
}
