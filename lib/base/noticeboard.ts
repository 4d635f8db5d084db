// What the registries and the reconcile loops of one process tell each other. Users' code stands between
// the two and may drop a result, so this cannot travel in arguments.
import { BoundedMap } from './bounded-map';
import type { KubeObject } from './object';

// A write's watch event follows within moments, so few need remembering.
const ownWrites = new BoundedMap<string, true>(10_000);

function versionOf({ metadata }: KubeObject): string {
  return `${metadata?.uid ?? ''}@${metadata?.resourceVersion ?? ''}`;
}

export function noteOwnWrite(stored: KubeObject): void {
  ownWrites.set(versionOf(stored), true);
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
