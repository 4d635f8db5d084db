import { ignoreRejection } from '../base/callback';
import type { PauseCheck } from '../base/context';
import { messageOf } from '../base/describe-error';
import type { Job } from '../base/job';
import type { Api } from '../cluster/api';
import { apiOf } from '../cluster/client';
import { Announcer } from '../reporting/announcer';
import { SlotsByKey } from './handlers/slots';
import type { RegistryOptions } from './options';
import type { PacedCall } from './pacing/call';
import { toPauseCheck } from './pacing/pause';
import { RegistryMemory } from './pacing/registry-memory';
import type { Store } from './stores/store';

/** What all the calls of one registry share. */
export interface Services {
  options: RegistryOptions;
  api: Api | undefined;
  announcer: Announcer;
  memory: RegistryMemory;
  slots: SlotsByKey;
  pause: PauseCheck | undefined;
  /** The text that others may read of a user's error. */
  describe: (err: unknown) => string;
}

/** Everything that one `finalize` call works with. */
export interface Call<T> extends Services, PacedCall {
  store: Store<T>;
  signal: AbortSignal | undefined;
  /** The job that the call runs under. Unlike `job`, it may be another object's. */
  host: Pick<Job, 'startsHandlers' | 'track'> | undefined;
  /** Stop on finding the object terminating: a wrapper's inner keys must be cleaned up first. */
  liveOnly: boolean;
  /** How many other calls for the object wait for this one. */
  waitingCalls: () => number;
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
  const pause = options.pause && toPauseCheck(options.pause, describe);
  return {
    options,
    api,
    announcer,
    memory: new RegistryMemory(announcer),
    slots: new SlotsByKey(),
    pause,
    describe,
  };
}
