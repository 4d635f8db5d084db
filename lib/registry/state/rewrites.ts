// Two controllers that undo each other's change of the finalizers would rewrite an object for ever.
import { BoundedMap } from '../../base/bounded-map';
import type { Fault } from '../../base/fault';
import { Fights } from '../../base/fights';
import { describeRef, type ObjectRef } from '../../base/object';
import { some } from '../../base/text';
import { backoffMs } from '../../base/time';

/** Backs off from changes of a live object's keys that someone else keeps undoing. */
export class Rewrites {
  private readonly additions = new Fights();
  private readonly migrations = new BoundedMap<string, { count: number; dueAt: number }>();

  added(uid: string, keys: readonly string[]): void {
    this.additions.wrote(uid, keys);
  }

  /** We removed a key ourselves, or the object is terminating. */
  forget(uid: string): void {
    this.additions.forget(uid);
  }

  /** Undefined if the keys may be added now. */
  additionDelay(ref: ObjectRef, keys: readonly string[]): { delayMs: number; fault: Fault } | undefined {
    return this.additions.delay(ref.uid, keys, () => stripped(ref, keys));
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
}

function stripped(ref: ObjectRef, keys: readonly string[]): string {
  const fix = 'Look for a controller that rewrites its finalizers. Until then they are added with backoff';
  return `Someone keeps removing ${some(keys)} from ${describeRef(ref)}. ${fix}.`;
}
