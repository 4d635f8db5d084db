import { logger } from '../base/log';
import { announceDeparture, isOwnWrite, ownWriteInFlight } from '../base/noticeboard';
import type { KubeObject } from '../base/object';
import { backoffMs, orTimeout } from '../base/time';
import { failure } from '../registry/answer';
import { outsideApply } from '../wrappers/hidden';
import type { Reconcile } from '../registry/types';
import { type Verdict, verdictOf } from '../registry/verdict';
import { WorkQueue } from './work-queue';

const log = logger('loop');

/** A run that saw more changes than this is simply repeated. */
const MAX_CHANGES = 16;
/** How long a change waits to learn whether it is the echo of a write whose reply has yet to come. */
const REPLY_GRACE_MS = 250;

/** One object, from its first event until `onGone` has dealt with it. */
interface Life<T> {
  object: T;
  failures: number;
  /** The wait that the last run asked for. */
  timer?: NodeJS.Timeout | undefined;
  /** The copies that came in during the run in flight. */
  changes?: T[] | undefined;
}

/** One name. Its work is serial, so that an object's `onGone` comes before its namesake's first reconcile. */
interface Slot<T> {
  id: string;
  current: Life<T> | undefined;
  /** Whether `current` needs a reconcile. */
  due: boolean;
  departed: Life<T>[];
}

export interface SchedulerOptions<T> {
  concurrency: number;
  reconcile: Reconcile<T>;
  onGone: ((last: T) => unknown) | undefined;
  onError: (err: unknown, object: T) => void;
}

/** Decides, from an informer's events and each reconcile's answer, when an object is reconciled. */
export class Scheduler<T extends KubeObject> {
  private readonly slots = new Map<string, Slot<T>>();
  private readonly timers = new Set<NodeJS.Timeout>();
  private readonly queue: WorkQueue<Slot<T>>;
  private stopped = false;

  constructor(private readonly options: SchedulerOptions<T>) {
    this.queue = new WorkQueue(options.concurrency, (slot) => outsideApply(() => this.work(slot)));
  }

  changed(object: T): void {
    const slot = this.slotFor(idOf(object));
    // A relist shows a re-created object as an update.
    if (slot.current && slot.current.object.metadata?.uid !== object.metadata?.uid) this.depart(slot);
    const life = (slot.current ??= { object, failures: 0 });
    life.object = object;
    if (life.changes) {
      // Whether this is our own write is known only once the write's reply is in.
      if (life.changes.length <= MAX_CHANGES) life.changes.push(object);
    } else if (life.timer) {
      void this.wakeOnNews(slot, life, [object]);
    } else {
      this.wake(slot);
    }
  }

  deleted(object: T): void {
    const slot = this.slotFor(idOf(object));
    if (slot.current && slot.current.object.metadata?.uid !== object.metadata?.uid) this.depart(slot);
    (slot.current ??= { object, failures: 0 }).object = object;
    this.depart(slot);
  }

  stop(): Promise<void> {
    this.stopped = true;
    for (const timer of this.timers) clearTimeout(timer);
    this.slots.clear();
    return this.queue.close();
  }

  private slotFor(id: string): Slot<T> {
    let slot = this.slots.get(id);
    if (!slot) this.slots.set(id, (slot = { id, current: undefined, due: false, departed: [] }));
    return slot;
  }

  private wake(slot: Slot<T>): void {
    this.cancel(slot.current);
    slot.due = true;
    this.queue.add(slot);
  }

  /** Cuts a delay short, unless the changes are all our own writes. */
  private async wakeOnNews(slot: Slot<T>, { object, timer }: Life<T>, changes: T[]): Promise<void> {
    const write = ownWriteInFlight(object);
    if (write && changes.length > 0) await orTimeout(write, REPLY_GRACE_MS);
    if (slot.current?.timer === timer && !changes.every(isOwnWrite)) this.wake(slot);
  }

  private depart(slot: Slot<T>): void {
    this.cancel(slot.current);
    if (slot.current) slot.departed.push({ object: slot.current.object, failures: 0 });
    slot.current = undefined;
    this.queue.add(slot);
  }

  private async work(slot: Slot<T>): Promise<void> {
    for (let life = slot.departed.shift(); life; life = slot.departed.shift()) await this.bury(life);
    if (slot.current && slot.due && !this.stopped) await this.reconcile(slot, slot.current);
    if (!slot.current && slot.departed.length === 0) this.slots.delete(slot.id);
  }

  private async reconcile(slot: Slot<T>, life: Life<T>): Promise<void> {
    const { object } = life;
    const changes: T[] = (life.changes = []);
    slot.due = false;
    let verdict: Verdict;
    try {
      verdict = verdictOf(await this.options.reconcile(object));
    } catch (err) {
      verdict = failure(err);
    }
    life.changes = undefined;
    if (verdict.kind === 'failed') this.options.onError(verdict.cause, object);
    if (slot.current !== life) return;

    const backsOff =
      verdict.kind === 'failed' || (verdict.kind === 'waiting' && verdict.delayMs === undefined);
    life.failures = backsOff ? life.failures + 1 : 0;
    const delayMs = verdict.kind === 'done' ? undefined : (verdict.delayMs ?? backoffMs(life.failures));
    log(() => `${slot.id}: ${verdict.kind}${delayMs === undefined ? '' : `, again in ${delayMs} ms`}`);
    if (delayMs !== undefined) this.later(life, delayMs, () => this.wake(slot));
    if (changes.length > (delayMs === undefined ? 0 : MAX_CHANGES)) this.wake(slot);
    else void this.wakeOnNews(slot, life, changes);
  }

  private async bury(life: Life<T>): Promise<void> {
    const { object } = life;
    announceDeparture(object.metadata?.uid ?? '');
    try {
      await this.options.onGone?.(object);
    } catch (err) {
      this.options.onError(err, object);
      this.later(life, backoffMs(++life.failures), () => {
        const slot = this.slotFor(idOf(object));
        slot.departed.push(life);
        this.queue.add(slot);
      });
    }
  }

  private later(life: Life<T>, delayMs: number, then: () => void): void {
    if (this.stopped) return;
    life.timer = setTimeout(() => {
      this.cancel(life);
      then();
    }, delayMs);
    this.timers.add(life.timer);
  }

  private cancel(life: Life<T> | undefined): void {
    if (!life?.timer) return;
    clearTimeout(life.timer);
    this.timers.delete(life.timer);
    life.timer = undefined;
  }
}

function idOf({ metadata }: KubeObject): string {
  return `${metadata?.namespace ?? ''}/${metadata?.name ?? ''}`;
}
