// What a registry remembers of all its objects between calls.
import { BoundedMap, MAX_REMEMBERED } from '../../base/bounded-map';
import { Fault } from '../../base/fault';
import { interned } from '../../base/interned';
import type { KubeObject } from '../../base/object';
import type { Announcer } from '../../reporting/announcer';
import { versionOf } from './fingerprint';
import type { ObjectState, Reported } from './object';

export const FORCED = 'someone else removed the key before its cleanup had finished';

/** For this long after an object was seen terminating, an older copy is taken as stale without a read. */
const TRUST_END_MS = 5000;

/** How far a deleted object had come, in which version and when. */
interface End {
  state: 'finalizing' | 'finalized' | 'gone';
  version: number;
  at: number;
}

export class Memory {
  /** Nobody tells a registry when these objects go, so their number is bounded. */
  readonly direct = new BoundedMap<string, ObjectState>(MAX_REMEMBERED, (state) => this.evict(state));
  /** A loop releases each of its objects. */
  private readonly hosted = new Map<string, ObjectState>();
  private readonly evicted = new BoundedMap<string, true>();
  /** The uids that have been seen terminating. */
  private readonly deleted = new BoundedMap<string, End>();
  /** For a live object, the version from which a key was last removed. */
  private readonly released = new BoundedMap<string, number>();

  constructor(private readonly announcer: Announcer) {}

  knows(uid: string): boolean {
    return this.deleted.has(uid) || this.peek(uid) !== undefined;
  }

  peek(id: string): ObjectState | undefined {
    return this.direct.get(id) ?? this.hosted.get(id);
  }

  /** Whoever takes a state must `keep` it, or it is lost. So no state is evicted while it is being worked on. */
  take(id: string): ObjectState | undefined {
    const state = this.peek(id);
    if (state && !this.direct.delete(id)) this.hosted.delete(id);
    return state;
  }

  keep(state: ObjectState): void {
    const { id, host, changes } = state;
    if (!id) return;
    changes.dropCopy();
    // A new object pushes the oldest out, which have probably vanished. One that was pushed out and comes back must
    // not: where more objects than fit are visited in turn, each would push out the next, and all would be forgotten.
    const returning = this.evicted.delete(id);
    if (host) this.hosted.set(id, state);
    else if (returning && this.direct.size >= MAX_REMEMBERED) this.evict(state);
    else this.direct.set(id, state);
  }

  /** Ends all work on a state that has been taken. With `lost`, its unfinished keys went without their cleanup. */
  forget(state: ObjectState, lost: boolean): void {
    state.onProgress = undefined;
    for (const key of state.keys.values()) {
      if (!lost) key.loss = undefined;
      key.leaveLine();
      if (key.state.is !== 'running') continue;
      key.state.abort(new Fault('ABORTED', 'The object is gone, or is no longer looked after by this loop.'));
    }
    for (const name of state.keys.keys()) this.reportIfForced(state, name);
    this.setReported(state, []);
  }

  /** For a key that the object no longer holds. Whoever forced it off meant to, so this is no warning. */
  reportIfForced(state: ObjectState, name: string): void {
    const key = state.of(name);
    const { isOwed } = key;
    if (key.loss === 'owed') key.loss = isOwed ? 'reported' : undefined;
    if (!isOwed) return;
    this.announcer.emit({ type: 'skipped', object: state.ref, key: name, message: FORCED });
  }

  /** Tells observers which keys are no longer pending. */
  setReported(state: ObjectState, reported: readonly Reported[]): void {
    if (state.reported.length + reported.length === 0) return;
    const cleared = state.reported.filter((old) => !reported.some(({ key }) => key === old.key));
    state.reported = interned(reported);
    for (const { key } of cleared) this.announcer.emit({ type: 'cleared', object: state.ref, key });
  }

  noteRelease(uid: string, version: number): void {
    if (uid) this.released.set(uid, version);
  }

  /** Such a copy may still show the key, and whatever was provisioned on its word would leak. */
  predatesRelease(uid: string, copy: KubeObject): boolean {
    const version = this.released.get(uid);
    return version !== undefined && versionOf(copy) < version;
  }

  /** Takes in a terminating copy. An older one than has been seen says nothing new. */
  noteDeleted(uid: string, version: number): void {
    const end = this.deleted.get(uid);
    if (!end || (end.state === 'finalizing' && !(version < end.version)))
      this.noteEnd(uid, 'finalizing', version);
  }

  noteEnd(uid: string, state: End['state'], version: number): void {
    if (uid) this.deleted.set(uid, { state, version, at: Math.floor(performance.now()) });
  }

  /** The server's copy may contradict what is remembered, as after a restore of etcd. */
  forgetEnd(uid: string): void {
    this.deleted.delete(uid);
  }

  hasEnded(uid: string): boolean {
    return (this.deleted.get(uid)?.state ?? 'finalizing') !== 'finalizing';
  }

  wasDeleted(uid: string): boolean {
    return this.deleted.has(uid);
  }

  /** How far the object has come, if that was seen just now and a copy of this version is from before. */
  recentEnd(uid: string, version: number, forGood: boolean): End['state'] | undefined {
    const end = this.deleted.get(uid);
    if (!end) return undefined;
    return forGood || (version <= end.version && performance.now() - end.at < TRUST_END_MS)
      ? end.state
      : undefined;
  }

  private evict(state: ObjectState): void {
    this.evicted.set(state.id, true);
    this.forget(state, false);
  }
}
