/** At most one timer for each item. */
export class DelayQueue<Item> {
  private readonly timers = new Map<Item, { timer: NodeJS.Timeout; at: number }>();
  private closed = false;

  constructor(private readonly onDue: (item: Item) => void) {}

  has(item: Item): boolean {
    return this.timers.has(item);
  }

  /** An earlier time for the item stands. */
  add(item: Item, delayMs: number): void {
    const at = performance.now() + delayMs;
    if (this.closed || (this.timers.get(item)?.at ?? Infinity) <= at) return;
    this.cancel(item);
    const timer = setTimeout(() => {
      this.timers.delete(item);
      this.onDue(item);
    }, delayMs);
    this.timers.set(item, { timer, at });
  }

  cancel(item: Item): void {
    clearTimeout(this.timers.get(item)?.timer);
    this.timers.delete(item);
  }

  close(): void {
    this.closed = true;
    for (const item of this.timers.keys()) this.cancel(item);
  }
}
