// Apart from the code that makes them, so that the published types lead to no internals.
import type { ObjectRef } from '../base/object';

export interface SweepResult {
  /** Children whose delete the server accepted; on a dry run, those that would be deleted. */
  deleted: ObjectRef[];
  /** Children that were kept because their owner's name now has another uid. `mark` claims them. */
  unclaimed: ObjectRef[];
  /** Orphans that are younger than `minAgeMs`, and children whose owner is in another cluster. */
  spared: ObjectRef[];
  /** Why other children were kept, or not seen. Each has a `code`. */
  errors: Error[];
}

export interface PruneResult {
  /** Children whose delete the server accepted. */
  deleted: ObjectRef[];
  /** Why other unwanted children were kept, or not seen. Each has a `code`. */
  errors: Error[];
}

export interface HoldsSweepResult {
  /** The objects that lost a hold, or on a dry run would. Other owners may still hold them. */
  released: ObjectRef[];
  /** Why other holds were kept, or not seen. Each has a `code`. */
  errors: Error[];
}
