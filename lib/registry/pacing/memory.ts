// What a registry remembers between calls. It never holds an object itself.
import { BoundedMap, MAX_REMEMBERED } from '../../base/bounded-map';
import type { JsonObject } from '../../base/json';
import { finalizersOf, isTerminating, type KubeObject, type ObjectRef } from '../../base/object';
import { backoffMs } from '../../base/time';
import type { Announcer } from '../../reporting/announcer';
import type { Pruned } from '../../reporting/pruned';
import type { PendingKey } from '../../reporting/types';
import type { Reason } from '../results/key-states';
import type { Fingerprint } from './news';
import { Schedule, Spreader, WritePace } from './schedule';
import type { FinalizeResult } from '../types';

export const FORCED = 'someone else removed the key before its cleanup had finished';

type End = 'finalizing' | 'finalized' | 'gone';

/** What is known of one key of one object. */
export class KeyMemory {
  attempts = 0;
  /** Set while the handler runs, which may be long after its call has ended. */
  runningSince: number | undefined;
  /** Why the last run left the key unfinished; what it was shown; and the last `enqueue` before it. */
  last: Reason | undefined;
  seen: Fingerprint | undefined;
  enqueued: object | undefined;
  /** It has run since observers were last told of it. */
  tried = false;
  /** We have tried to remove it, so its going is no surprise. */
  letGo = false;
  gaveUp = false;
  /** Each run's `setStatus` patches, until they are stored. The handler sees them meanwhile. */
  unstoredStatus: JsonObject[][] = [];
  private pace: WritePace | undefined;

  get statusPace(): WritePace {
    return (this.pace ??= new WritePace());
  }
}

/** What is known of one object that has unfinished business. */
export class ObjectMemory {
  readonly schedule: Schedule;
  readonly reportPace = new WritePace();
  /** A report is under way. */
  reporting = false;
  /** Keys that may go: the handler succeeded, or has had its last chance. */
  readonly finished = new Set<string>();
  /** The last call was only throttled, so the next need not run those handlers again. */
  keepFinished = false;
  /** Keys that were seen on the terminating object, and those of them whose handlers have started. */
  readonly seen = { held: new Set<string>(), started: new Set<string>() };
  terminating = false;
  pending: readonly PendingKey[] = [];
  requeueAfterMs: number | undefined;
  pruned: Pruned | undefined;
  private statuses: Map<string, string> | undefined;
  private readonly keys = new Map<string, KeyMemory>();

  /** `id` is the uid where there is one, and empty if nothing tells this object from another. */
  constructor(
    readonly id: string,
    readonly ref: ObjectRef,
    spreader: Spreader,
  ) {
    this.schedule = new Schedule(spreader, id);
  }

  /** Our own changes of status, for calls outside a loop. See news.ts. */
  get ownStatuses(): Map<string, string> {
    return (this.statuses ??= new Map());
  }

  get handlerRunning(): boolean {
    for (const { runningSince } of this.keys.values()) if (runningSince !== undefined) return true;
    return false;
  }

  of(key: string): KeyMemory {
    let memory = this.keys.get(key);
    if (!memory) this.keys.set(key, (memory = new KeyMemory()));
    return memory;
  }

  peek(key: string): KeyMemory | undefined {
    return this.keys.get(key);
  }

  /** Takes in a copy. True if it has turned terminating, or back, which starts every key afresh. */
  saw(object: KubeObject): boolean {
    const changed = this.terminating !== isTerminating(object);
    this.terminating = isTerminating(object);
    if (changed) {
      this.finished.clear();
      this.seen.held.clear();
      this.seen.started.clear();
      this.keepOnly(new Set());
      for (const memory of this.keys.values()) memory.letGo = false;
    }
    if (this.terminating) for (const key of finalizersOf(object)) this.seen.held.add(key);
    return changed;
  }

  /** Forgets the due time and the last run of every other key. */
  keepOnly(keys: ReadonlySet<string>): void {
    this.schedule.keepOnly((name) => keys.has(name));
    for (const [key, memory] of this.keys) if (!keys.has(key)) memory.last = memory.seen = undefined;
  }

  /** The keys that were unfinished on the terminating object, and that we did not let go. */
  unfinishedKeys(): string[] {
    if (!this.terminating) return [];
    const tried = [...this.keys]
      .filter(([key, { last }]) => last && !this.finished.has(key))
      .map(([key]) => key);
    return [...new Set([...this.pending.map(({ key }) => key), ...tried])].filter(
      (key) => !this.peek(key)?.letGo && !this.finished.has(key),
    );
  }
}

/** Each map is bounded: objects can vanish without our being told. */
export class Memory {
  /** The uids that will never be live again. */
  private readonly ended = new BoundedMap<string, End>();
  private readonly unfinished = new BoundedMap<string, ObjectMemory>(MAX_REMEMBERED, (known) =>
    this.setPending(known, []),
  );
  private readonly migrations = new BoundedMap<string, { count: number; dueAt: number }>();
  private readonly spreader = new Spreader();

  constructor(private readonly announcer: Announcer) {}

  knows(uid: string): boolean {
    return this.ended.has(uid) || this.unfinished.has(uid);
  }

  find(id: string): ObjectMemory | undefined {
    return this.unfinished.get(id);
  }

  /** What is known of the object, or a blank sheet. */
  recall(id: string, ref: ObjectRef): ObjectMemory {
    return this.find(id) ?? new ObjectMemory(id, ref, this.spreader);
  }

  endOf({ uid }: ObjectRef): End | undefined {
    return this.ended.get(uid);
  }

  sawTerminating({ uid }: ObjectRef): void {
    if (uid && !this.ended.has(uid)) this.ended.set(uid, 'finalizing');
  }

  /** The server says that the object is live after all, as after a restore of etcd. */
  revive({ uid }: ObjectRef): void {
    this.ended.delete(uid);
  }

  /** Keeps what later calls need of a result. */
  remember<T extends KubeObject>(known: ObjectMemory, result: FinalizeResult<T>): FinalizeResult<T> {
    const { id, ref } = known;
    const { state } = result;
    if (!id) return result;
    if (state !== 'live' && ref.uid && this.endOf(ref) !== 'gone') this.ended.set(ref.uid, state);
    known.requeueAfterMs = result.requeueAfterMs;
    if (state === 'finalized' || state === 'gone') this.close(known, true);
    else if (result.requeue || known.handlerRunning) this.unfinished.set(id, known);
    else this.unfinished.delete(id);
    return result;
  }

  /** There will be no more calls for the object. With `lost`, the keys that were unfinished have gone. */
  close(known: ObjectMemory, lost: boolean): void {
    for (const key of lost ? known.unfinishedKeys() : []) this.skipped(known, key);
    this.setPending(known, []);
    if (known.handlerRunning) this.unfinished.set(known.id, known);
    else this.unfinished.delete(known.id);
  }

  /** Tells observers of a key that someone else removed while it was unfinished. */
  skipped(known: ObjectMemory, key: string): void {
    known.of(key).letGo = true;
    this.announcer.emit({ type: 'skipped', object: known.ref, key, message: FORCED });
  }

  /** Tells observers which keys are no longer pending. */
  setPending(known: ObjectMemory, pending: readonly PendingKey[]): void {
    const still = new Set(pending.map(({ key }) => key));
    for (const { key } of known.pending) {
      if (!still.has(key)) this.announcer.emit({ type: 'cleared', object: known.ref, key });
    }
    known.pending = pending;
  }

  // In a rolling upgrade an old replica adds old names back, and the two would rewrite the object for ever.
  migrated({ id }: ObjectMemory): void {
    const count = (this.migrations.get(id)?.count ?? 0) + 1;
    if (id) this.migrations.set(id, { count, dueAt: performance.now() + backoffMs(count + 1) });
  }

  /** How long until old names may be removed from this object again; 0 if they may now. */
  migrationDelay({ id }: ObjectMemory): number {
    const migration = this.migrations.get(id);
    return migration ? Math.max(0, Math.ceil(migration.dueAt - performance.now())) : 0;
  }
}
