// Release 0.2 had another contract between the loop and its registries, and may be installed beside this one.
// This lets its loop run our registries. controller/job.ts lets our loop run its registries.
import type { Job, Loop } from './job';

export interface JobV1 extends Pick<Job, 'signal' | 'enqueued' | 'echoes' | 'join' | 'dueIn' | 'track'> {
  /** The object's uid, until the reconcile has ended. Undefined in a repair. */
  readonly uid: string | undefined;
  /** `stop()` was called during the reconcile. */
  readonly stopping: boolean;
  admit(key: string): boolean;
  handlerSlow(key: string): void;
  handlerEnded(key: string, slow: boolean): void;
  /** Has the object reconciled again. Resolves when that has ended, or will not happen soon. */
  wake(lane: string): Promise<void>;
  /** Calls the listener on each change and `enqueue`. Returns a function that cancels this. */
  onWake(listener: () => void): () => void;
}

/** Stands for every loop of release 0.2. A call keeps its worker there, which bounds the handlers. */
export const LOOP_V1: Loop = { workers: Infinity, elastic: true };

const adapted = new WeakMap<JobV1, Job>();

export function asJob(job: Job | JobV1): Job {
  if ('serves' in job) return job;
  let adapter = adapted.get(job);
  if (!adapter) adapted.set(job, (adapter = adapt(job)));
  return adapter;
}

function adapt(job: JobV1): Job {
  return {
    loop: LOOP_V1,
    // An ended reconcile cannot be told from a repair.
    active: true,
    signal: job.signal,
    latest: undefined,
    gone: false,
    get startsHandlers() {
      return !job.stopping;
    },
    get enqueued() {
      return job.enqueued;
    },
    get echoes() {
      return job.echoes;
    },
    serves: (uid) => uid !== undefined && job.uid === uid,
    join(...args) {
      if (job.uid) job.join(...args);
    },
    dueIn: job.dueIn.bind(job),
    track: job.track.bind(job),
    invite: (onOver) => void job.wake('invited').then(onOver),
    nudge: () => void job.wake('invited'),
    rest: job.onWake.bind(job),
    afterBacklog: (callback) => callback(),
  };
}
