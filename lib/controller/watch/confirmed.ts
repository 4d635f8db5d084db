import type { KubeObject } from '../../base/object';
import type { InformerLike } from '../types';

export interface InformerListeners<T> {
  changed: (object: T) => void;
  /** `witnessed`: this is the whole object, from the server's own DELETED event on a watch with no selector. */
  deleted: (object: T, witnessed: boolean) => void;
  failed: (err: unknown) => void;
  /** A list is in, and `changed` has had all of it. It may be called again later. */
  synced?: () => void;
}

/**
 * Adds to the informer's events the objects that it already holds, which get no event while they are unchanged.
 * They may be left from an earlier run and gone since, so they are passed on only once a list has confirmed them.
 */
export function withCachedObjects<T>(
  informer: InformerLike<T>,
  listeners: InformerListeners<T>,
): InformerListeners<T> {
  const waiting = new Set(informer.list?.().map(placeOf));
  if (waiting.size === 0) return listeners;
  return {
    ...listeners,
    changed(object) {
      waiting.delete(placeOf(object));
      listeners.changed(object);
    },
    synced() {
      const cached = waiting.size > 0 ? (informer.list?.() ?? []) : [];
      const confirmed = cached.filter((object) => waiting.has(placeOf(object)));
      waiting.clear();
      for (const object of confirmed) listeners.changed(object);
      listeners.synced?.();
    },
  };
}

function placeOf(object: unknown): string {
  const { namespace = '', name = '' } = (object as KubeObject).metadata ?? {};
  return `${namespace}/${name}`;
}
