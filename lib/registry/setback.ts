import { ignoreRejection } from '../base/callback';
import { messageOf } from '../base/describe-error';
import { type ErrorCode, Fault } from '../base/fault';
import { publicText } from '../base/text';
import { backoffMs } from '../base/time';
import type { KeyMemory } from './memory';

/** Why a key stays, and when to look again. */
export interface Setback {
  reason: 'waiting' | 'failed';
  message: string;
  delayMs: number;
  faults: Fault[];
}

export type Describe = (err: unknown) => string;

/** The text that others may read of a user's error. A broken `describeError` must not expose the raw one. */
export function describer(describeError: Describe = messageOf): Describe {
  return (err) => {
    try {
      const text: unknown = describeError(err);
      if (typeof text === 'string') return text;
      ignoreRejection(text);
    } catch {
      // Falls through to the neutral text.
    }
    return 'an error that describeError could not describe';
  };
}

export function failedSetback(
  key: string,
  memory: KeyMemory,
  code: ErrorCode,
  text: string,
  cause?: unknown,
): Setback {
  const message = publicText(text);
  const fault = new Fault(code, `${key}: ${message}`, { key, cause });
  return { reason: 'failed', message, delayMs: backoffMs(++memory.failures), faults: [fault] };
}

export function stillRunning(key: string, memory: KeyMemory): Setback {
  const text = 'the handler is still running from an earlier call. Make it honour `signal`';
  return failedSetback(key, memory, 'HANDLER_TIMEOUT', text);
}
