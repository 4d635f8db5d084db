/** At most one timer for each item. */
export class DelayQueue<Item> {
  private readonly timers = new Map<Item, NodeJS.Timeout>();
  private closed = false;

  has(item: Item): boolean {
    return this.timers.has(item);
  }

  set(item: Item, delayMs: number, then: () => void): void {
    this.cancel(item);
    if (this.closed) return;
    const timer = setTimeout(() => {
      this.timers.delete(item);
      then();
    }, delayMs);
    this.timers.set(item, timer);
  }

  cancel(item: Item): void {
    clearTimeout(this.timers.get(item));
    this.timers.delete(item);
  }

  close(): void {
    this.closed = true;
    for (const item of this.timers.keys()) this.cancel(item);
  }
}
