import { type ErrorCode, Fault } from '../../base/fault';
import { publicText } from '../../base/text';
import type { PendingKey } from '../../reporting/types';

/** Why a key stays. */
export interface Reason {
  reason: PendingKey['reason'];
  message: string;
  faults: readonly Fault[];
}

export const NO_FAULTS: readonly Fault[] = [];

export function failedReason(key: string, code: ErrorCode, text: string, cause?: unknown): Reason {
  const message = publicText(text);
  return { reason: 'failed', message, faults: [new Fault(code, `${key}: ${message}`, { key, cause })] };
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
