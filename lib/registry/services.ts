import { ignoreRejection } from '../base/callback';
import { messageOf } from '../base/describe-error';
import type { Job } from '../base/job';
import type { Api } from '../cluster/api';
import { apiOf } from '../cluster/client';
import { Announcer } from '../reporting/announcer';
import { Memory, type ObjectMemory } from './pacing/memory';
import type { RegistryOptions } from './options';
import type { Registrations } from './keys/registrations';
import type { Slots } from './handlers/slots';
import type { Store } from './stores/store';

/** What all the calls of one registry share. */
export interface Services {
  options: RegistryOptions;
  api: Api | undefined;
  announcer: Announcer;
  memory: Memory;
  /** By key, for those with `concurrency`. */
  slots: Map<string, Slots>;
  /** The text that others may read of a user's error. */
  describe: (err: unknown) => string;
}

/** Everything that one `finalize` call works with. */
export interface Call<T> extends Services {
  registrations: Registrations;
  /** What is remembered of this object. `memory` is the whole registry's. */
  known: ObjectMemory;
  store: Store<T>;
  signal: AbortSignal | undefined;
  /** The loop's job that the call runs under, which may be another object's. */
  job: Job | undefined;
  /** Stop on finding the object terminating: a wrapper's inner keys must be cleaned up first. */
  liveOnly: boolean;
  /** It is no direct call, although no job is its own: it runs no handler ahead of its time. */
  paced?: boolean;
}

/** The job, if it is this object's. Otherwise the call is a direct one, and nobody will wake it. */
export function ownJob<T>({ job, known }: Call<T>): Job | undefined {
  return job?.uid === known.ref.uid ? job : undefined;
}

export function servicesFor(options: RegistryOptions): Services {
  const api = options.client && apiOf(options.client);
  const announcer = new Announcer({ ...options, api });
  const { describeError = messageOf } = options;
  const describe = (err: unknown): string => {
    try {
      const text: unknown = describeError(err);
      if (typeof text === 'string') return text;
      ignoreRejection(text);
    } catch {
      // A broken `describeError` must not expose the raw error.
    }
    return 'an error that describeError could not describe';
  };
  return { options, api, announcer, memory: new Memory(announcer), slots: new Map(), describe };
}
