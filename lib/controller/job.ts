// The loop's side of the contract in base/job.ts.
import type { Departure, Echoes, Job, Participant } from '../base/job';
import type { KubeObject } from '../base/object';
import type { Entry } from './cache';
import type { WorkQueue } from './work-queue';

/** What all the jobs of one loop share. */
export interface LoopState<T extends KubeObject> {
  readonly signal: AbortSignal | undefined;
  readonly stopping: boolean;
  /** A key's lane is named by the key. */
  readonly queue: WorkQueue<string>;
  /** The keys whose handlers were slow lately, with how many slow runs each has in flight. */
  readonly slowKeys: Map<string, number>;
  echoesOf(entry: Entry<T>): Echoes;
  wakeFor(entry: Entry<T>, key: string): Promise<void>;
  track(work: Promise<unknown>): void;
}

export class LoopJob<T extends KubeObject> implements Job {
  /** The object changed while the job ran, and whether that was someone else's doing. */
  changed = false;
  news = false;
  /** When a registry asked to be called again. */
  dueAt = Infinity;
  private active = true;
  private unheard = false;
  private listener: (() => void) | undefined;
  private readonly turns: string[];
  private slow: string[] = [];

  /** `uid` is undefined for the work that follows an object's end. */
  constructor(
    private readonly loop: LoopState<T>,
    private readonly entry: Entry<T>,
    lane: string,
    public uid: string | undefined,
  ) {
    this.turns = [lane];
  }

  get signal(): AbortSignal | undefined {
    return this.loop.signal;
  }

  get stopping(): boolean {
    return this.active && this.loop.stopping;
  }

  get enqueued(): object | undefined {
    return this.entry.enqueued;
  }

  get echoes(): Echoes {
    return this.loop.echoesOf(this.entry);
  }

  get inSlowHandler(): boolean {
    return this.slow.length > 0;
  }

  /** A slow key's handlers start only in its own lane's turn, so that they cannot take every worker. */
  admit(key: string): boolean {
    const { queue, slowKeys } = this.loop;
    const admitted = !slowKeys.has(key) || this.turns.includes(key) || queue.isFree(key);
    if (admitted) queue.withdraw(this.entry.id, key);
    else queue.add(this.entry.id, key);
    // A key that polls beside a slow one runs on the worker that this job holds anyway.
    if (admitted && !this.turns.includes(key)) this.turns.push(key);
    return admitted;
  }

  handlerSlow(key: string): void {
    const { queue, slowKeys } = this.loop;
    slowKeys.set(key, (slowKeys.get(key) ?? 0) + 1);
    this.slow.push(key);
    if (this.active) queue.reassign(this.entry.id, this.slow);
  }

  handlerEnded(key: string, slow: boolean): void {
    const { queue, slowKeys } = this.loop;
    const others = (slowKeys.get(key) ?? 0) - (this.slow.includes(key) ? 1 : 0);
    if (slow || others > 0) slowKeys.set(key, others);
    else slowKeys.delete(key);
    this.slow = this.slow.filter((other) => other !== key);
    if (this.active && this.inSlowHandler) queue.reassign(this.entry.id, this.slow);
  }

  track(work: Promise<unknown>): void {
    this.loop.track(work);
  }

  wake(key: string): Promise<void> {
    return this.loop.wakeFor(this.entry, key);
  }

  onWake(listener: () => void): () => void {
    this.listener = listener;
    if (this.unheard) this.notify();
    return () => (this.listener = undefined);
  }

  dueIn(delayMs: number): void {
    this.dueAt = Math.min(this.dueAt, performance.now() + delayMs);
  }

  join(participant: Participant, held: Departure['held'], nested: boolean): void {
    const { participants } = this.entry;
    const joined = participants.find((one) => one.participant === participant);
    if (!joined) this.entry.participants = [...participants, { participant, held, nested }];
    else if (held && joined.held !== 'terminating') joined.held = held;
  }

  /** The object's turn in this key's lane has come. */
  giveTurn(key: string): void {
    this.turns.push(key);
    this.notify();
  }

  hearNews(): void {
    this.news = true;
    this.notify();
  }

  private notify(): void {
    this.unheard = !this.listener;
    this.listener?.();
  }

  end(): void {
    this.active = false;
    this.uid = undefined;
  }
}
