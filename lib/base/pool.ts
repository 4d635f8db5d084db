/**
 * Runs `work` on every item with at most `limit` in flight, pulling items only as they are needed.
 * If the source or `work` throws, no more are started, and it rejects once those in flight have ended.
 */
export async function forEachBounded<T>(
  items: Iterable<T> | AsyncIterable<T>,
  limit: number,
  work: (item: T) => Promise<void>,
): Promise<void> {
  const source = (async function* () {
    yield* items;
  })();
  const workers = Array.from({ length: limit }, async () => {
    for await (const item of source) await work(item);
  });
  await Promise.allSettled(workers);
  await Promise.all(workers);
}
