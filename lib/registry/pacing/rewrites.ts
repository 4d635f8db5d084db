// Two controllers that undo each other's change of the finalizers would rewrite an object for ever.
import { BoundedMap } from '../../base/bounded-map';
import { Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import { describeRef, type ObjectRef } from '../../base/object';
import { some } from '../../base/text';
import { backoffMs } from '../../base/time';
import { SLACK_MS } from './schedule';

/** A key is added this often without delay, since people and `kubectl replace` remove keys too. */
const PROMPT_ADDITIONS = 4;
/** A key that stays for this long is not being fought over. */
const SETTLED_MS = 10_000;

interface Additions {
  keys: readonly string[];
  /** In a row. */
  count: number;
  addedAt: number;
  /** When the keys may be added again. It is set once they are found missing. */
  dueAt: number | undefined;
  /** The same for the whole fight, so that it is reported once. */
  fault: Fault | undefined;
}

/** Backs off from changes of a live object's keys that someone else keeps undoing. */
export class Rewrites {
  private readonly additions = new BoundedMap<string, Additions>();
  private readonly migrations = new BoundedMap<string, { count: number; dueAt: number }>();

  added(uid: string, keys: readonly string[]): void {
    const before = this.undone(uid, keys);
    const [count, addedAt] = [(before?.count ?? 0) + 1, Math.round(performance.now())];
    this.additions.set(uid, { keys, count, addedAt, dueAt: undefined, fault: before?.fault });
  }

  /** We removed a key ourselves, or the object is terminating. */
  forget(uid: string): void {
    this.additions.delete(uid);
  }

  /** Undefined if the keys may be added now. */
  additionDelay(ref: ObjectRef, keys: readonly string[]): { delayMs: number; fault: Fault } | undefined {
    const before = this.undone(ref.uid, keys);
    if (!before) return undefined;
    const { count, addedAt } = before;
    before.dueAt ??= count < PROMPT_ADDITIONS ? 0 : addedAt + backoffMs(count - PROMPT_ADDITIONS + 1);
    const delayMs = Math.ceil(before.dueAt - performance.now());
    return delayMs > SLACK_MS ? { delayMs, fault: (before.fault ??= stripped(ref, keys)) } : undefined;
  }

  /** We removed former or retired names. In a rolling upgrade an old replica adds them back. */
  migrated(id: string): void {
    const count = (this.migrations.get(id)?.count ?? 0) + 1;
    if (id) this.migrations.set(id, { count, dueAt: performance.now() + backoffMs(count + 1) });
  }

  /** How long until old names may be removed from this object again; 0 if they may now. */
  migrationDelay(id: string): number {
    const migration = this.migrations.get(id);
    return migration ? Math.max(0, Math.ceil(migration.dueAt - performance.now())) : 0;
  }

  /** Our last addition, if it included one of these missing keys and did not last. */
  private undone(uid: string, missing: readonly string[]): Additions | undefined {
    const before = this.additions.get(uid);
    if (!before?.keys.some((key) => missing.includes(key))) return undefined;
    // The time of a backoff is no time of peace.
    return performance.now() - Math.max(before.addedAt, before.dueAt ?? 0) < SETTLED_MS ? before : undefined;
  }
}

function stripped(ref: ObjectRef, keys: readonly string[]): Fault {
  const fix = 'Look for a controller that rewrites its finalizers. Until then they are added with backoff';
  const fault = new Fault(
    'CONFLICT',
    `Someone keeps removing ${some(keys)} from ${describeRef(ref)}. ${fix}.`,
  );
  releaseFrames(fault);
  return fault;
}
