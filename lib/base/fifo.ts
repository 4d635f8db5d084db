/** A first-in, first-out queue that holds each item once, and from which any item can be deleted. */
export class Fifo<Item> extends Set<Item> {
  // A lasting iterator: a new one would first walk over every deleted entry.
  private cursor: Iterator<Item, undefined> | undefined;

  shift(): Item | undefined {
    if (this.size === 0) return undefined;
    let next = this.cursor?.next();
    if (!next || next.done) next = (this.cursor = this.values()).next();
    this.delete(next.value as Item);
    return next.value;
  }
}
