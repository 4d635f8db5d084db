// The loop's side of the contract in base/job.ts.
import type { Departure, Echoes, Job, Loop, Participant } from '../base/job';
import type { JobV1 } from '../base/job-v1';
import type { KubeObject } from '../base/object';
import type { Entry, Member } from './entry';
import type { Worker } from './work-queue';

/** What a job needs of the dispatcher. */
export interface JobHost<T extends KubeObject> {
  readonly loop: Loop;
  readonly signal: AbortSignal | undefined;
  readonly stopping: boolean;
  /** Nothing is in flight any more. */
  readonly stopped: boolean;
  echoesOf(entry: Entry<T>): Echoes;
  /** Has the object reconciled again. True if a resting call has resumed. */
  callAgain(entry: Entry<T>, urgent: boolean): boolean;
  dueIn(entry: Entry<T>, delayMs: number): void;
  joined(entry: Entry<T>, member: Member): void;
  afterBacklog(entry: Entry<T>, callback: () => void): void;
  track(work: Promise<unknown>): void;
}

export class LoopJob<T extends KubeObject> implements Job, JobV1 {
  /** Handlers of release 0.2 that are slow. Such a registry does not rest, but is not hanging either. */
  slowV1: Set<string> | undefined;
  private heardV1 = false;
  /** It began after the object had gone. */
  private readonly posthumous: boolean;

  /** `subject` is the object's uid, and undefined in a repair. */
  constructor(
    private readonly host: JobHost<T>,
    private readonly entry: Entry<T>,
    private worker: Worker | undefined,
    private readonly subject: string | undefined,
  ) {
    this.posthumous = this.gone;
  }

  get loop(): Loop {
    return this.host.loop;
  }

  get active(): boolean {
    return this.worker !== undefined;
  }

  get signal(): AbortSignal | undefined {
    return this.host.signal;
  }

  get startsHandlers(): boolean {
    return !this.host.stopping;
  }

  get latest(): KubeObject {
    return this.entry.object;
  }

  get gone(): boolean {
    return this.entry.presence === 'deleted';
  }

  get enqueued(): object | undefined {
    return this.entry.enqueued;
  }

  get echoes(): Echoes {
    return this.host.echoesOf(this.entry);
  }

  serves(uid: string | undefined): boolean {
    return uid === this.subject && uid !== undefined && !this.host.stopped;
  }

  join(participant: Participant, held: Departure['held'], nested: boolean, hasInner = false): void {
    const { entry } = this;
    const known = entry.members.find((one) => one.participant === participant);
    const member = known ?? { participant, held: undefined, nested, hasInner, posthumous: false, told: 'no' };
    if (!known || (this.posthumous && !member.posthumous)) {
      // A posthumous copy reaches registries in the order of their cleanup, which is last to first.
      const others = entry.members.filter((other) => other !== member);
      const reached = others.filter(({ posthumous }) => posthumous);
      entry.members = [...others.filter(({ posthumous }) => !posthumous), member, ...reached];
      member.posthumous = this.posthumous;
    }
    if (held && member.held !== 'terminating' && !this.posthumous) member.held = held;
    this.host.joined(entry, member);
  }

  dueIn(delayMs: number): void {
    this.host.dueIn(this.entry, delayMs);
  }

  track(work: Promise<unknown>): void {
    this.host.track(work);
  }

  invite(onOver: () => void, patient: boolean): void {
    const { entry, host } = this;
    (entry.invitations ??= []).push(onOver);
    if (host.callAgain(entry, true)) return;
    const busy = entry.pass && (!patient || entry.pass.hung || entry.resting?.size || this.slowV1?.size);
    if (busy || host.stopping) entry.declineInvitations();
  }

  nudge(): void {
    this.host.callAgain(this.entry, false);
  }

  rest(listener: () => boolean): () => void {
    const { entry } = this;
    const resume = this.worker?.rest();
    (entry.resting ??= new Set()).add(listener);
    entry.declineInvitations();
    return () => {
      entry.resting?.delete(listener);
      entry.restedAt = performance.now();
      resume?.();
    };
  }

  afterBacklog(callback: () => void): void {
    this.host.afterBacklog(this.entry, callback);
  }

  end(): void {
    this.worker = undefined;
  }

  // The rest serves registries of release 0.2. Their calls keep their worker, which bounds their handlers.

  get uid(): string | undefined {
    return this.active ? this.subject : undefined;
  }

  get stopping(): boolean {
    return this.active && this.host.stopping;
  }

  admit(): boolean {
    return true;
  }

  handlerSlow(key: string): void {
    (this.slowV1 ??= new Set()).add(key);
    this.entry.declineInvitations();
  }

  handlerEnded(key: string): void {
    this.slowV1?.delete(key);
  }

  wake(): Promise<void> {
    return new Promise((resolve) => this.invite(resolve, true));
  }

  onWake(listener: () => void): () => void {
    const { entry } = this;
    const heard = (): boolean => {
      this.heardV1 = true;
      listener();
      return false;
    };
    (entry.resting ??= new Set()).add(heard);
    if (entry.pass?.again && !this.heardV1) heard();
    return () => entry.resting?.delete(heard);
  }
}
