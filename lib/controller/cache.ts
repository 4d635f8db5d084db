import type { KubeObject } from '../base/object';
import { Entry } from './entry';

/** The objects that the informer sees, by name. */
export class Cache<T extends KubeObject> {
  private readonly entries = new Map<string, Entry<T>>();

  constructor(private readonly onDeparture: (entry: Entry<T>, witnessed: boolean) => void) {}

  get(id: string): Entry<T> | undefined {
    return this.entries.get(id);
  }

  all(): Iterable<Entry<T>> {
    return this.entries.values();
  }

  put(object: T): Entry<T> {
    const id = idOf(object.metadata ?? {});
    const known = this.entries.get(id);
    if (known && known.object.metadata?.uid === object.metadata?.uid) return Object.assign(known, { object });
    const entry = new Entry(id, object);
    this.entries.set(id, entry);
    // A relist shows a re-created object as an update.
    if (known) this.onDeparture(known, false);
    return entry;
  }

  remove(object: T, witnessed: boolean): void {
    const entry = this.put(object);
    this.entries.delete(entry.id);
    this.onDeparture(entry, witnessed);
  }

  clear(): void {
    this.entries.clear();
  }
}

export function idOf({
  namespace,
  name,
}: {
  namespace?: string | undefined;
  name?: string | undefined;
}): string {
  return `${namespace ?? ''}/${name ?? ''}`;
}
