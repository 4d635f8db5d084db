// What the registries and the reconcile loops of one process tell each other. Users' code stands between
// the two and may drop a result, so this cannot travel in arguments.
import { BoundedMap } from './bounded-map';
import type { KubeObject } from './object';

// A write's watch event follows within moments, so few need remembering.
const ownWrites = new BoundedMap<string, true>(10_000);

function versionOf({ metadata }: KubeObject): string {
  return `${metadata?.uid ?? ''}@${metadata?.resourceVersion ?? ''}`;
}

const inFlight = new Map<string, Promise<unknown>>();

/** Notes the version that a report or a `setStatus` stores. `write` resolves to it, or to undefined. */
export async function noteOwnWrite(uid: string, write: Promise<KubeObject | undefined>): Promise<void> {
  const noted = write.then(
    (stored) => stored && ownWrites.set(versionOf(stored), true),
    () => undefined,
  );
  inFlight.set(uid, noted);
  await noted;
  if (inFlight.get(uid) === noted) inFlight.delete(uid);
}

/** Settles when the write that is under way for this object has been noted. Its event may come before its reply. */
export function ownWriteInFlight({ metadata }: KubeObject): Promise<unknown> | undefined {
  return inFlight.get(metadata?.uid ?? '');
}

/** Whether this version of the object came from a report or a `setStatus` in this process. */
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
