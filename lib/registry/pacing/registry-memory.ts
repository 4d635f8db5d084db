// What a registry remembers of all its objects. Each map is bounded: objects can vanish without our being told.
import { BoundedMap, MAX_REMEMBERED } from '../../base/bounded-map';
import type { KubeObject, ObjectRef } from '../../base/object';
import type { Announcer } from '../../reporting/announcer';
import type { PendingKey } from '../../reporting/types';
import type { FinalizeResult } from '../types';
import { ObjectMemory } from './memory';
import { versionOf } from './news';
import { Failure } from './reason';
import { Rewrites } from './rewrites';
import { Spreader } from './schedule';

export const FORCED = 'someone else removed the key before its cleanup had finished';

/** For this long after we saw an object terminating, an older live copy is taken as stale without a read. */
const TRUST_END_MS = 5000;

export type End = 'finalizing' | 'finalized' | 'gone';

export class RegistryMemory {
  readonly rewrites = new Rewrites();
  /** The uids that have been deleted, with the newest terminating version and when one was last seen. */
  private readonly ends = new BoundedMap<string, { state: End; version: number; seenAt: number }>();
  private readonly unfinished = new BoundedMap<string, ObjectMemory>(MAX_REMEMBERED, (known) =>
    this.evict(known),
  );
  private readonly evicted = new BoundedMap<string, true>();
  private readonly spreader = new Spreader();

  constructor(private readonly announcer: Announcer) {}

  knows(uid: string): boolean {
    return this.ends.has(uid) || this.unfinished.has(uid);
  }

  find(id: string): ObjectMemory | undefined {
    return this.unfinished.get(id);
  }

  /** What is known of the object, or a blank sheet. */
  recall(id: string, ref: ObjectRef): ObjectMemory {
    return this.find(id) ?? new ObjectMemory(id, ref, this.spreader);
  }

  endOf({ uid }: ObjectRef): End | undefined {
    return this.ends.get(uid)?.state;
  }

  sawTerminating({ uid }: ObjectRef, object: KubeObject): void {
    if (!uid) return;
    const [version, seenAt] = [versionOf(object), Math.round(performance.now())];
    const end = this.ends.get(uid);
    if (end) Object.assign(end, { version: Math.max(end.version, version), seenAt });
    else this.ends.set(uid, { state: 'finalizing', version, seenAt });
    this.rewrites.forget(uid);
  }

  /** Whether a live copy of a deleted object may be true after all, as after a restore of etcd. */
  mayBeRestored({ uid }: ObjectRef, live: KubeObject): boolean {
    const end = this.ends.get(uid);
    return (
      end !== undefined && (versionOf(live) > end.version || performance.now() - end.seenAt > TRUST_END_MS)
    );
  }

  /** The server says that the object has not ended as we remember it. */
  revive({ uid }: ObjectRef): void {
    this.ends.delete(uid);
  }

  /** Keeps what later calls need of a result. */
  remember<T extends KubeObject>(known: ObjectMemory, result: FinalizeResult<T>): FinalizeResult<T> {
    const { id, ref } = known;
    const { state, object } = result;
    if (!id) return result;
    if (state !== 'live' && ref.uid) this.noteEnd(ref.uid, state, object);
    known.requeueAfterMs = result.requeueAfterMs;
    if (state === 'finalized' || state === 'gone') this.close(known, true);
    else if (result.requeue || known.handlerRunning || known.keysAheadOf(object).length > 0) this.keep(known);
    else this.unfinished.delete(id);
    return result;
  }

  /** There will be no more calls for the object. With `lost`, the keys that were unfinished have gone. */
  close(known: ObjectMemory, lost: boolean): void {
    for (const key of lost ? known.unfinishedKeys() : []) this.skipped(known, key);
    this.setPending(known, []);
    this.unfinished.delete(known.id);
    if (!known.handlerRunning) return;
    // All that is kept is that the handler runs, so that no second run starts beside it.
    known.forgetRuns();
    this.keep(known);
  }

  /** Tells observers of a key that someone else removed while it was unfinished. */
  skipped(known: ObjectMemory, key: string): void {
    known.of(key).removalSent = true;
    this.announcer.emit({ type: 'skipped', object: known.ref, key, message: FORCED });
  }

  /** Tells observers which keys are no longer pending. */
  setPending(known: ObjectMemory, pending: readonly PendingKey[]): void {
    const still = new Set(pending.map(({ key }) => key));
    for (const { key } of known.pending) {
      if (!still.has(key)) this.announcer.emit({ type: 'cleared', object: known.ref, key });
    }
    known.pending = pending.map((entry) => {
      // A key's own failure usually says the same, and is remembered anyway.
      const last = known.peek(entry.key)?.last;
      return last instanceof Failure && entry.reason === 'failed' && last.message === entry.message
        ? last
        : entry;
    });
  }

  private noteEnd(uid: string, state: End, object: KubeObject): void {
    const end = this.ends.get(uid) ?? {
      state,
      version: versionOf(object),
      seenAt: Math.round(performance.now()),
    };
    if (end.state !== 'gone') end.state = state;
    this.ends.set(uid, end);
  }

  /**
   * A new object pushes the oldest out, which have probably vanished. One that was pushed out and comes back must
   * not: where more objects than fit are visited in turn, each would push out the next, and all would be forgotten.
   */
  private keep(known: ObjectMemory): void {
    const { id } = known;
    const returning = this.evicted.delete(id);
    if (returning && this.unfinished.size >= MAX_REMEMBERED && !known.handlerRunning) this.evict(known);
    else this.unfinished.set(id, known);
  }

  private evict(known: ObjectMemory): void {
    this.evicted.set(known.id, true);
    this.setPending(known, []);
  }
}
