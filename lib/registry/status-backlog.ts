import { field, type JsonObject, merge } from '../base/json';
import type { KubeObject } from '../base/object';
import { dueAfter } from '../reporting/pace';

const MAX_EARLY_WRITES = 4;
const MAX_HELD_RUNS = 32;

/**
 * Paces one key's `setStatus`. A status that differs on every run, as with a request id, makes a watch event
 * that runs the handler again. So once a handler has written ahead of its delay a few times, early patches
 * wait here for the next write that is due. The handler still sees them, and none is dropped.
 */
export class StatusBacklog {
  private held: JsonObject[][] = [];
  private dueAt = 0;
  private earlyWrites = 0;

  /** The object as it will be once the backlog is stored. */
  over<T extends KubeObject>(object: T): T {
    if (this.held.length === 0) return object;
    return { ...object, status: this.held.flat().reduce(merge, field(object, 'status')) };
  }

  /** The patches to store now. `delayMs` is undefined when the key is about to go, and then nothing waits. */
  take(patches: JsonObject[], delayMs: number | undefined): JsonObject[] {
    if (patches.length > 0) this.held.push(patches);
    const early = delayMs !== undefined && Date.now() < this.dueAt && this.held.length <= MAX_HELD_RUNS;
    if (this.held.length === 0 || (early && ++this.earlyWrites > MAX_EARLY_WRITES)) return [];
    this.dueAt = dueAfter(delayMs ?? 0);
    return this.held.splice(0).flat();
  }
}
