import type { PauseCheck } from '../../base/context';
import type { Job } from '../../base/job';
import type { Registrations } from '../keys/registrations';
import type { ObjectMemory } from './memory';

/** What pacing needs to know of one `finalize` call. */
export interface PacedCall {
  registrations: Registrations;
  /** What is remembered of this object. */
  known: ObjectMemory;
  /** The loop's job for this very object: its reconcile, or its repair. Without one, nobody will wake the call. */
  job: Job | undefined;
  /** No handler runs ahead of its time. This is so under a loop, and with the `paced` option. */
  paced: boolean;
  /** The registry's own `pause`, and those of the wrappers around it. */
  pause: PauseCheck | undefined;
  /** The text that others may read of a user's error. */
  describe: (err: unknown) => string;
}
