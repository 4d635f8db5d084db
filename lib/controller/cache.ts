import type { Departure, Participant } from '../base/job';
import type { KubeObject } from '../base/object';
import type { EchoFilter } from './echo-filter';
import type { LoopJob } from './job';

/** What the loop knows of one object, from its first event to its last. */
export class Entry<T extends KubeObject> {
  /** Whether it needs a reconcile. */
  due = false;
  job: LoopJob<T> | undefined;
  /** Reconciles in a row that asked for a backoff. */
  failures = 0;
  /** The faults that `onError` was last told of. */
  reported: readonly unknown[] = [];
  enqueued: object | undefined;
  echoes: EchoFilter | undefined;
  /** The registries that have been called for it, in that order. */
  participants: { participant: Participant; held: Departure['held']; nested: boolean }[] = [];
  /** Called when the next reconcile has ended, or never will happen. */
  afterNext: (() => void)[] = [];

  constructor(
    readonly id: string,
    public object: T,
  ) {}
}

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
