import { Fifo } from '../../base/fifo';

/** A place in a key's line, and then the right to run its handler once. */
export interface Ticket {
  readonly slots: Slots;
  readonly limit: number;
  /** Is called when the ticket's turn comes, and when every slot turns out to be stuck. */
  readonly wake: () => void;
  /** An `offered` slot can still go to another ticket. A `stuck` one is kept by a handler that ignores its signal. */
  stage: 'in line' | 'offered' | 'taken' | 'stuck';
  toldStuck: boolean;
}

/** A semaphore for one key's handlers, over all objects. First come, first served. */
export class Slots {
  /** When a slot last changed hands. */
  movedAt = -Infinity;
  private readonly holders = new Set<Ticket>();
  private readonly line = new Fifo<Ticket>();

  get allStuck(): boolean {
    for (const holder of this.holders) if (holder.stage !== 'stuck') return false;
    return this.holders.size > 0;
  }

  enter(limit: number, wake: () => void): Ticket {
    const ticket: Ticket = { slots: this, limit, wake, stage: 'in line', toldStuck: false };
    if (this.holders.size < limit) this.offer(ticket);
    else this.line.add(ticket);
    return ticket;
  }

  /** Gives up the slot or the place. It may be called twice. */
  release(ticket: Ticket): void {
    this.line.delete(ticket);
    const next = this.holders.delete(ticket) ? this.line.shift() : undefined;
    if (!next) return;
    if (this.holders.size >= next.limit) return void this.line.add(next);
    this.offer(next);
    next.wake();
  }

  /** Lets a ticket that is in line change places with one that has been offered a slot and has not taken it. */
  overtake(ticket: Ticket): void {
    const other = [...this.holders].find(({ stage }) => stage === 'offered');
    if (!other || !this.line.delete(ticket)) return;
    this.holders.delete(other);
    other.stage = 'in line';
    this.line.add(other);
    this.offer(ticket);
  }

  markStuck(ticket: Ticket): void {
    ticket.stage = 'stuck';
    for (const waiting of this.allStuck ? this.line : []) {
      if (!waiting.toldStuck) waiting.wake();
      waiting.toldStuck = true;
    }
  }

  private offer(ticket: Ticket): void {
    ticket.stage = 'offered';
    this.holders.add(ticket);
    this.movedAt = performance.now();
  }
}
