import { type ErrorCode, Fault } from '../../base/fault';
import { releaseFrames } from '../../base/frames';
import { interned } from '../../base/interned';
import { publicText } from '../../base/text';
import type { PendingKey } from '../../reporting/types';

/** Why a key stays. */
export interface Reason {
  reason: PendingKey['reason'];
  message: string;
  faults: readonly Fault[];
}

export const NO_FAULTS: readonly Fault[] = [];

/** A key's own failure. An error costs several times its message, so it is made only when someone asks. */
class Failure implements Reason {
  constructor(
    private readonly key: string,
    private readonly code: ErrorCode,
    readonly message: string,
    private readonly cause: unknown,
  ) {
    releaseFrames(cause);
  }

  get reason(): 'failed' {
    return 'failed';
  }

  get faults(): readonly Fault[] {
    const { key, code, message, cause } = this;
    const fault = new Fault(code, `${key}: ${message}`, { key, cause });
    // It is made long after the handler has ended. The stack that helps is its cause's.
    fault.stack = `${fault.name}: ${fault.message}`;
    return [fault];
  }
}

export function failedReason(key: string, code: ErrorCode, text: string, cause?: unknown): Reason {
  return new Failure(key, code, interned(publicText(text)), cause);
}

/** A failure that is told in these faults. They are remembered, so they must not keep their frames alive. */
export function reasonOfFaults(message: string, faults: readonly Fault[]): Reason {
  faults.forEach(releaseFrames);
  return { reason: 'failed', message, faults };
}

/** A plain copy, to spread into another object. */
export function plain({ reason, message, faults }: Reason): Reason {
  return { reason, message, faults };
}

export function waitingReason(message: string): Reason {
  return { reason: 'waiting', message, faults: NO_FAULTS };
}

export function blockedReason(message: string): Reason {
  return { reason: 'blocked', message, faults: NO_FAULTS };
}

export function stillRunningReason(key: string): Reason {
  const text = 'the handler is still running from an earlier call. Make it honour `signal`';
  return failedReason(key, 'HANDLER_TIMEOUT', text);
}
