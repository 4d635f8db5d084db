import { BoundedMap, MAX_REMEMBERED } from '../base/bounded-map';
import type { DepartureListener } from '../base/noticeboard';
import { deletedAt, isTerminating, type KubeObject, type ObjectRef } from '../base/object';
import { backoffMs } from '../base/time';
import type { Announcer } from '../reporting/announcer';
import { ReportPace } from '../reporting/pace';
import type { PendingKey } from '../reporting/types';
import type { StatusBacklog } from './status-backlog';
import type { FinalizeResult } from './types';

type End = 'finalizing' | 'finalized' | 'gone';

/** What is known of one key of one object, between calls. */
export interface KeyMemory {
  attempts: number;
  /** In a row. */
  failures: number;
  /** Set while the handler runs, which may be long after its call has ended. */
  runningSince?: number | undefined;
  gaveUp?: true;
  status?: StatusBacklog;
}

/** What is known of one object that has unfinished business. It never holds the object itself. */
export class ObjectMemory {
  /** Calls in a row that ended in a fault of no key's. */
  failures = 0;
  pending: readonly PendingKey[] = [];
  requeueAfterMs: number | undefined;
  readonly reportPace = new ReportPace();
  private readonly keys = new Map<string, KeyMemory>();

  /** `id` is the uid where there is one, and empty if nothing tells this object from another. */
  constructor(
    readonly id: string,
    readonly ref: ObjectRef,
  ) {}

  of(key: string): KeyMemory {
    let memory = this.keys.get(key);
    if (!memory) this.keys.set(key, (memory = { attempts: 0, failures: 0 }));
    return memory;
  }

  get handlerRunning(): boolean {
    return [...this.keys.values()].some(({ runningSince }) => runningSince !== undefined);
  }
}

/** Everything that a registry remembers. Each map is bounded: objects can vanish without our being told. */
export class Memory implements DepartureListener {
  /** The uids that will never be live again. */
  private readonly ended = new BoundedMap<string, End>();
  private readonly unfinished = new BoundedMap<string, ObjectMemory>(MAX_REMEMBERED, (known) =>
    this.setPending(known, []),
  );
  private readonly migrations = new BoundedMap<string, { count: number; dueAt: number }>();

  constructor(private readonly announcer: Announcer) {}

  knows(uid: string): boolean {
    return this.ended.has(uid) || this.unfinished.has(uid);
  }

  recall(id: string): ObjectMemory | undefined {
    return this.unfinished.get(id);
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

  /** Keeps what later calls need of a result, and tells observers which keys are pending. */
  remember<T extends KubeObject>(known: ObjectMemory, result: FinalizeResult<T>): FinalizeResult<T> {
    const { id, ref } = known;
    const { state, pending, object } = result;
    if (!id) return result;
    if (state !== 'live' && ref.uid && this.endOf(ref) !== 'gone') this.ended.set(ref.uid, state);
    known.requeueAfterMs = result.requeueAfterMs;
    // A shutdown is no news about the keys, and must not raise a Warning for each.
    const aborted = result.err?.errors.some(({ code }) => code === 'ABORTED');
    if (!aborted) this.setPending(known, pending);
    for (const entry of aborted ? [] : pending) {
      this.announcer.emit({
        type: 'pending',
        object: ref,
        ...entry,
        deletedAt: isTerminating(object) ? deletedAt(object) : undefined,
      });
    }
    const keep = result.err !== undefined || pending.length > 0 || known.handlerRunning;
    if (keep) this.unfinished.set(id, known);
    else this.unfinished.delete(id);
    return result;
  }

  departed(uid: string): void {
    const known = this.unfinished.get(uid);
    if (!known) return;
    this.setPending(known, []);
    if (!known.handlerRunning) this.unfinished.delete(uid);
  }

  // In a rolling upgrade an old replica adds old names back, and the two would rewrite the object for ever.
  migrated(id: string): void {
    const count = (this.migrations.get(id)?.count ?? 0) + 1;
    if (id) this.migrations.set(id, { count, dueAt: Date.now() + backoffMs(count + 1) });
  }

  /** How long until old names may be removed from this object again; 0 if they may now. */
  migrationDelay(id: string): number {
    const migration = this.migrations.get(id);
    return migration ? Math.max(0, migration.dueAt - Date.now()) : 0;
  }

  private setPending(known: ObjectMemory, pending: readonly PendingKey[]): void {
    for (const { key } of known.pending) {
      if (!pending.some((entry) => entry.key === key))
        this.announcer.emit({ type: 'cleared', object: known.ref, key });
    }
    known.pending = pending.map((entry) => ({ ...entry }));
  }
}
