// What the registries and the reconcile loops of one process tell each other. Users' code stands between
// the two and may drop a result, so this cannot travel in arguments.
import { BoundedMap } from './bounded-map';
import { finalizersOf, hasFinalizer, type KubeObject } from './object';

// A write's watch event follows within moments, so few need remembering.
const ownWrites = new BoundedMap<string, true>(10_000);

function versionOf({ metadata }: KubeObject): string {
  return `${metadata?.uid ?? ''}@${metadata?.resourceVersion ?? ''}`;
}

const inFlight = new Map<string, Promise<unknown>>();
const awaitedKeys = new Set<string>();

/** Some registry waits for these keys to go, so their removal is news even if this process does it. */
export function noteAwaited(keys: readonly string[]): void {
  for (const key of keys) awaitedKeys.add(key);
}

/** Passes a write to `before` through, and notes the version that it stores as our own. */
export function ownWrite(
  before: KubeObject,
  write: Promise<KubeObject | undefined>,
): Promise<KubeObject | undefined> {
  const uid = before.metadata?.uid ?? '';
  const note = (stored?: KubeObject): void => {
    if (inFlight.get(uid) === noted) inFlight.delete(uid);
    if (!stored || finalizersOf(before).some((key) => awaitedKeys.has(key) && !hasFinalizer(stored, key)))
      return;
    ownWrites.set(versionOf(stored), true);
  };
  const noted = write.then(note, () => note());
  inFlight.set(uid, noted);
  return write;
}

/** Settles when the write that is under way for this object has been noted. Its event may come before its reply. */
export function ownWriteInFlight({ metadata }: KubeObject): Promise<unknown> | undefined {
  return inFlight.get(metadata?.uid ?? '');
}

/** Whether this version of the object came from a write of this process that is news to nobody in it. */
export function isOwnWrite(object: KubeObject): boolean {
  return ownWrites.has(versionOf(object));
}

export interface DepartureListener {
  departed(uid: string): void;
}

const listeners = new Set<WeakRef<DepartureListener>>();
const collected = new FinalizationRegistry<WeakRef<DepartureListener>>((ref) => listeners.delete(ref));

/** The listener is held weakly, so a registry needs no disposal. */
export function listenForDepartures(listener: DepartureListener): void {
  const ref = new WeakRef(listener);
  listeners.add(ref);
  collected.register(listener, ref);
}

/** An informer no longer sees this object, so `finalize` will not be called for it again. */
export function announceDeparture(uid: string): void {
  for (const ref of listeners) ref.deref()?.departed(uid);
}
