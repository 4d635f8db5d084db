import { setTimeout as delay } from 'node:timers/promises';

/** Polls until the check gives something truthy, and resolves to that. */
export async function until(check, timeoutMs = 60_000) {
  const deadline = performance.now() + timeoutMs;
  for (let pause = 2; ; pause = Math.min(pause * 2, 100)) {
    const value = await check();
    if (value) return value;
    if (performance.now() > deadline) throw new Error(`Still not true after ${timeoutMs} ms: ${check}`);
    await delay(pause);
  }
}

/** A promise that the test resolves: `await gate` waits for `gate.open()`. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return Object.assign(opened, { open });
}
