// What a registry remembers of one object between calls. It never holds the object itself. There may be
// 50,000 of these, so whatever is usually empty is shared or made on first use.
import { newTable, sharedList } from '../../base/compact';
import type { Fault } from '../../base/fault';
import type { Loop } from '../../base/job';
import { finalizersOf, isTerminating, type KubeObject, type ObjectRef } from '../../base/object';
import type { Pruned } from '../../reporting/pruned';
import type { PendingKey } from '../../reporting/types';
import type { Seen } from '../plan/types';
import type { StatusChange } from '../stores/status';
import { type Fingerprint, versionOf } from './news';
import type { Reason } from './reason';
import { Schedule, type Spreader, WritePace } from './schedule';

const NOTHING: readonly never[] = [];
const NO_KEYS: ReadonlySet<string> = new Set();

/** What is known of one key of one object. */
export class KeyMemory {
  attempts = 0;
  /** Set while the handler runs, which may be long after its call has ended. */
  runningSince: number | undefined;
  /** Only with `pause`: when the handler first ran since the deletion or the last pause. */
  firstRunAt: number | undefined;
  /** Why the last run left the key unfinished, what it was shown, and the last `enqueue` before it. */
  last: Reason | undefined;
  shown: Fingerprint | undefined;
  enqueued: object | undefined;
  /** The handler has been started on the terminating object. */
  started = false;
  /** The handler has run since observers were last told of the key. */
  ranUnannounced = false;
  /** The key has a cleanup to come, as of the last call. If it vanishes, that cleanup was skipped. */
  owed = false;
  /** We have sent the write that ends the key, or have reported it as skipped, so its going is no surprise. */
  removalSent = false;
  gaveUp = false;
  /** Each run's changes of status, until they are stored. The handler sees them meanwhile. */
  unstoredStatus: readonly (readonly StatusChange[])[] = NOTHING;
  private pace: WritePace | undefined;

  get statusPace(): WritePace {
    return (this.pace ??= new WritePace());
  }

  dropUnstoredStatus(): void {
    this.unstoredStatus = NOTHING;
  }
}

/** What is known of one object that has unfinished business. */
export class ObjectMemory {
  readonly schedule: Schedule;
  /** The loop that last made a call for it. */
  loop: Loop | undefined;
  /** A report is under way. */
  reporting = false;
  /** The keys that may go: the handler succeeded, or has had its last chance. */
  finished = NO_KEYS;
  /** The last call was only throttled, so the next need not run those handlers again. */
  keepFinished = false;
  /** Why the last key's update failed. It is not tried again before its backoff ends. */
  failedUpdate: Fault | undefined;
  terminating = false;
  /** `pause` held it up when it was last asked. */
  paused = false;
  /** What observers were last told. */
  pending: readonly PendingKey[] = NOTHING;
  requeueAfterMs: number | undefined;
  pruned: Pruned | undefined;
  /** The names that some terminating copy held. */
  private held: readonly string[] = NOTHING;
  private pace: WritePace | undefined;
  private statuses: Map<string, string> | undefined;
  private readonly keys = newTable<KeyMemory>();

  /** `id` is the uid where there is one, and empty if nothing tells this object from another. */
  constructor(
    readonly id: string,
    readonly ref: ObjectRef,
    spreader: Spreader,
  ) {
    this.schedule = new Schedule(spreader, id);
  }

  get reportPace(): WritePace {
    return (this.pace ??= new WritePace());
  }

  /** Our own changes of status, for calls outside a loop. See news.ts. */
  get ownStatuses(): Map<string, string> {
    return (this.statuses ??= new Map());
  }

  get handlerRunning(): boolean {
    for (const { runningSince } of Object.values(this.keys)) if (runningSince !== undefined) return true;
    return false;
  }

  /** A view for the plan, which follows later changes. */
  get seen(): Seen {
    return {
      held: { has: (name) => this.held.includes(name) },
      started: { has: (key) => this.peek(key)?.started === true },
    };
  }

  of(key: string): KeyMemory {
    return (this.keys[key] ??= new KeyMemory());
  }

  peek(key: string): KeyMemory | undefined {
    return this.keys[key];
  }

  finish(key: string): void {
    this.finished = new Set(this.finished).add(key);
  }

  /** True if the key was finished. */
  unfinish(key: string): boolean {
    if (!this.finished.has(key)) return false;
    this.finished = new Set([...this.finished].filter((other) => other !== key));
    return true;
  }

  unfinishAll(): void {
    this.finished = NO_KEYS;
  }

  /** Takes in a copy. True if it has turned terminating, or back, which starts every key afresh. */
  saw(object: KubeObject): boolean {
    const changed = this.terminating !== isTerminating(object);
    this.terminating = isTerminating(object);
    if (changed) {
      this.unfinishAll();
      this.held = NOTHING;
      this.forgetRuns();
      for (const ofKey of Object.values(this.keys)) ofKey.started = ofKey.removalSent = false;
    }
    const isNew = (name: string): boolean => !this.held.includes(name);
    if (this.terminating && finalizersOf(object).some(isNew))
      this.held = sharedList(this.held.concat(finalizersOf(object).filter(isNew)));
    return changed;
  }

  /** The unfinished keys that last ran on a newer copy. This one says nothing about them. */
  keysAheadOf(copy: KubeObject): string[] {
    const isAhead = (key: string): boolean => (this.keys[key]?.shown?.version ?? NaN) > versionOf(copy);
    return Object.keys(this.keys).filter(isAhead);
  }

  /** Forgets the due time and the last run of every other key. */
  keepOnly(keys: ReadonlySet<string>): void {
    this.schedule.keepOnly((name) => keys.has(name));
    for (const [key, ofKey] of Object.entries(this.keys))
      if (!keys.has(key)) ofKey.last = ofKey.shown = undefined;
  }

  /** Every key is due, and none counts as unfinished, until a call says otherwise. */
  forgetRuns(): void {
    this.keepOnly(NO_KEYS);
    this.restartGiveUpClocks();
    for (const ofKey of Object.values(this.keys)) ofKey.owed = false;
  }

  restartGiveUpClocks(): void {
    for (const ofKey of Object.values(this.keys)) ofKey.firstRunAt = undefined;
  }

  /** The keys whose cleanup the terminating object was still owed, and that we did not remove. */
  unfinishedKeys(): string[] {
    if (!this.terminating) return [];
    return Object.entries(this.keys)
      .filter(
        ([key, { owed, last, removalSent }]) => (owed || last) && !removalSent && !this.finished.has(key),
      )
      .map(([key]) => key);
  }
}
