/** Has an object reconciled again, and resolves when that has ended or never will happen. */
type Wake = () => Promise<void>;

/** A key's `concurrency`. Objects get its slots in the order in which they asked, and hold no worker meanwhile. */
export class Slots {
  private used = 0;
  private readonly waiting = new Map<string, Wake>();
  /** Slots kept for objects that have been woken, so that a newcomer cannot take them first. */
  private readonly reserved = new Map<string, Wake>();

  constructor(readonly limit: number) {}

  /** The function that gives the slot back, or undefined if none is free. With `wake`, the object then queues. */
  take(id: string, wake?: Wake): (() => void) | undefined {
    if (!this.reserved.delete(id) && !this.isFree()) {
      if (wake) this.waiting.set(id, wake);
      return undefined;
    }
    this.used++;
    return () => {
      this.used--;
      this.wakeNext();
    };
  }

  private isFree(): boolean {
    return this.used + this.reserved.size < this.limit;
  }

  private wakeNext(): void {
    for (const [id, wake] of this.waiting) {
      if (!this.isFree()) return;
      this.waiting.delete(id);
      this.reserved.set(id, wake);
      void wake().then(() => {
        // The object has gone, or no longer wants the slot.
        if (this.reserved.get(id) !== wake) return;
        this.reserved.delete(id);
        this.wakeNext();
      });
    }
  }
}
