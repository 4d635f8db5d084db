import { clone } from '../../base/json';
import type { Resource } from '../../base/object';
import type { InformerLike } from '../../controller/types';
import { placeOf, type Storage, type Stored, type Watcher } from './storage';

type ObjectEvent = 'add' | 'update' | 'delete';

/** Acts as client-node's informer does: events come a moment late, and it stops at an error until started again. */
export interface FakeInformer<T> extends InformerLike<T> {
  off(event: ObjectEvent, listener: (object: T) => void): void;
  off(event: 'error', listener: (err?: unknown) => void): void;
  start(): Promise<void>;
  stop(): Promise<void>;
  list(): T[];
  /** Breaks the watch. What changes before the next `start()` is found by a relist. */
  fail(err?: unknown): void;
}

export function createInformer<T>(storage: Storage, resource: Resource): FakeInformer<T> {
  const { objects, watchers } = storage.shelf(resource);
  const cache = new Map<string, Stored>();
  const listeners = new Map<string, Set<(value: never) => void>>();
  let watcher: Watcher | undefined;

  function emit(event: string, value: unknown): void {
    for (const listener of listeners.get(event) ?? []) listener(value as never);
  }

  const deliver: Watcher = ({ type, object: stored }) => {
    const place = placeOf(stored.metadata);
    const cached = cache.get(place);
    if (cached?.metadata.resourceVersion === stored.metadata.resourceVersion && type === 'changed') return;
    const object = clone(stored);
    if (type === 'deleted') cache.delete(place);
    else cache.set(place, object);
    emit(type === 'deleted' ? 'delete' : cached ? 'update' : 'add', object);
  };

  function disconnect(): void {
    if (watcher) watchers.delete(watcher);
    watcher = undefined;
  }

  return {
    on(event: string, listener: (value: never) => void) {
      listeners.set(event, (listeners.get(event) ?? new Set()).add(listener));
    },
    off(event: string, listener: (value: never) => void) {
      listeners.get(event)?.delete(listener);
    },
    async start() {
      disconnect();
      // A promise, not queueMicrotask, which jest's fake timers replace.
      const mine: Watcher = (change) => {
        void Promise.resolve().then(() => {
          if (watcher === mine) deliver(change);
        });
      };
      watchers.add((watcher = mine));
      for (const [place, cached] of cache) if (!objects.has(place)) mine({ type: 'deleted', object: cached });
      for (const stored of objects.values()) mine({ type: 'changed', object: stored });
      await Promise.resolve();
    },
    stop() {
      disconnect();
      return Promise.resolve();
    },
    list: () => [...cache.values()] as T[],
    fail(err = new Error('The watch was broken by informer.fail().')) {
      disconnect();
      emit('error', err);
    },
  };
}
