export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** How many milliseconds the work takes. */
export async function time(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Runs `work` on every item, `width` at a time, and resolves to the results in order. */
export async function inParallel(items, width, work) {
  const results = [];
  let next = 0;
  const worker = async () => {
    for (let index = next++; index < items.length; index = next++)
      results[index] = await work(items[index], index);
  };
  await Promise.all(Array.from({ length: width }, worker));
  return results;
}

/**
 * Runs each contender once per round, in an order that rotates, and gives each one's median result.
 * A first round warms up and is not counted.
 */
export async function alternate(contenders, rounds) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const sample = await contenders[name]();
      if (round > 0) samples[name].push(sample);
    }
  }
  return Object.fromEntries(names.map((name) => [name, median(samples[name])]));
}
