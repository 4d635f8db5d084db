// The one rule for whether a handler that is due may start: it needs one of its key's slots.
//
// A key has as many slots as its `concurrency`, and no loop may use more of them than it has workers. An object
// that finds none free takes a place in line, and holds no worker meanwhile. When a slot is free, it is kept for
// the first in line, whose loop is asked to reconcile it. No timer is involved, so a reconcile may take its time.
import { Fifo } from '../../base/fifo';
import type { Job, Loop } from '../../base/job';

interface Place {
  job: Job;
  /**
   * `invited`: a slot is kept for it. `away`: it was invited but is busy elsewhere, or its reconcile ended without
   * asking. Nothing is kept for it then, but when it asks it comes before those that have not been invited.
   */
  state: 'waiting' | 'invited' | 'away';
  invitations: number;
  /** It has been told that every slot is stuck. */
  warned: boolean;
}

/** One loop's share of the slots, and its objects that wait for one. */
class Line {
  used = 0;
  invited = 0;
  readonly places = new Map<string, Place>();
  /** Those that have missed a turn, and then the rest. */
  readonly front = new Fifo<Place>();
  readonly back = new Fifo<Place>();

  constructor(readonly loop: Loop) {}
}

/** The right to run one handler. */
export class Slot {
  private stuck = false;

  constructor(
    private readonly slots: Slots,
    private line: Line | undefined,
    private readonly job: Job | undefined,
  ) {}

  /** The call no longer waits for the handler, so it no longer counts against the loop's workers. */
  leaveLoop(slow: boolean): void {
    const { line, job, slots } = this;
    if (!line || !job) return;
    this.line = undefined;
    // Here a slow handler has kept its worker. Its successor must wait until the work that is queued has had one.
    if (slow && !line.loop.elastic) job.afterBacklog(() => slots.freeInLoop(line));
    else slots.freeInLoop(line);
  }

  /** The handler has ignored its timeout. */
  markStuck(): void {
    this.stuck = true;
    this.slots.markStuck();
  }

  /** The handler has really ended, or was never started. */
  release(): void {
    this.slots.free(this.stuck);
    this.leaveLoop(false);
  }
}

/** One key's slots, over all objects and all loops. */
export class Slots {
  private used = 0;
  private invited = 0;
  private stuck = 0;
  private readonly lines = new WeakMap<Loop, Line>();
  /** The lines in which someone waits. They take turns. */
  private readonly crowded = new Set<Line>();
  private inviting = false;

  constructor(private readonly limit: number) {}

  /** Every slot is kept by a handler that ignores its timeout, so the line may never move. */
  get allStuck(): boolean {
    return this.stuck >= this.limit;
  }

  /**
   * Undefined if none is free. With a job and `takesPlace`, the object then keeps or takes a place in line.
   * `onOwnWorker`: its call holds a worker anyway, for a slow handler of another key.
   */
  take(id: string, job: Job | undefined, onOwnWorker: boolean, takesPlace = true): Slot | undefined {
    const line = job && this.lineOf(job.loop);
    const place = line?.places.get(id);
    const hasTurn = place !== undefined && place.state !== 'waiting';
    const keyHasRoom = this.used + (hasTurn ? 0 : this.invited) < this.limit;
    const loopHasRoom = !line || onOwnWorker || line.used + (hasTurn ? 0 : line.invited) < line.loop.workers;
    if (keyHasRoom && loopHasRoom) {
      this.used++;
      if (line) line.used++;
      if (place) this.leave(id, place.job.loop);
      return new Slot(this, line, job);
    }
    if (job && line && takesPlace) this.queue(id, job, line, place);
    return undefined;
  }

  /** Whether the object has been invited since it last asked. */
  hasTurn(id: string, loop: Loop): boolean {
    const state = this.lines.get(loop)?.places.get(id)?.state;
    return state === 'invited' || state === 'away';
  }

  /** The object no longer wants a slot. */
  leave(id: string, loop: Loop): void {
    const line = this.lines.get(loop);
    const place = line?.places.get(id);
    if (!line || !place) return;
    line.places.delete(id);
    line.front.delete(place);
    line.back.delete(place);
    if (line.front.size + line.back.size === 0) this.crowded.delete(line);
    this.setState(line, place, 'away');
    this.inviteNext();
  }

  free(wasStuck: boolean): void {
    this.used--;
    if (wasStuck) this.stuck--;
    this.inviteNext();
  }

  freeInLoop(line: Line): void {
    line.used--;
    this.inviteNext();
  }

  /** Those in line are reconciled once, so that each can say why it waits. */
  markStuck(): void {
    this.stuck++;
    if (!this.allStuck) return;
    for (const place of [...this.crowded].flatMap(({ places }) => [...places.values()])) {
      if (!place.warned) place.job.nudge();
      place.warned = true;
    }
  }

  private lineOf(loop: Loop): Line {
    let line = this.lines.get(loop);
    if (!line) this.lines.set(loop, (line = new Line(loop)));
    return line;
  }

  private queue(id: string, job: Job, line: Line, existing: Place | undefined): void {
    const place = existing ?? { job, state: 'waiting', invitations: 0, warned: this.allStuck };
    place.job = job;
    line.places.set(id, place);
    (place.invitations > 0 ? line.front : line.back).add(place);
    this.crowded.add(line);
    this.setState(line, place, 'waiting');
    this.inviteNext();
  }

  private setState(line: Line, place: Place, state: Place['state']): void {
    const change = Number(state === 'invited') - Number(place.state === 'invited');
    this.invited += change;
    line.invited += change;
    place.state = state;
  }

  private inviteNext(): void {
    // An invitation can be declined on the spot, which comes back here.
    if (this.inviting || this.crowded.size === 0) return;
    this.inviting = true;
    for (let line = this.nextLine(); line; line = this.nextLine()) {
      const place = line.front.shift() ?? line.back.shift();
      this.crowded.delete(line);
      if (line.front.size + line.back.size > 0) this.crowded.add(line);
      if (place) this.invite(line, place);
    }
    this.inviting = false;
  }

  private nextLine(): Line | undefined {
    if (this.used + this.invited >= this.limit) return undefined;
    for (const line of this.crowded) if (line.used + line.invited < line.loop.workers) return line;
    return undefined;
  }

  private invite(line: Line, place: Place): void {
    const invitation = ++place.invitations;
    this.setState(line, place, 'invited');
    const onOver = (): void => {
      if (place.state !== 'invited' || place.invitations !== invitation) return;
      this.setState(line, place, 'away');
      this.inviteNext();
    };
    // The slot waits for an object that has missed a turn before, or one with long reconciles might miss them all.
    place.job.invite(onOver, invitation > 1);
  }
}

/** A registry's slots, by key. */
export class SlotsByKey {
  private readonly all = new Map<string, Slots>();

  of({ key, concurrency }: { key: string; concurrency?: number | undefined }): Slots {
    let slots = this.all.get(key);
    if (!slots) this.all.set(key, (slots = new Slots(concurrency ?? Infinity)));
    return slots;
  }

  /** Gives up the object's places, but those for the keys in `except`. */
  leave(id: string, loop: Loop, except?: Pick<ReadonlySet<string>, 'has'>): void {
    for (const [key, slots] of this.all) if (!except?.has(key)) slots.leave(id, loop);
  }
}
