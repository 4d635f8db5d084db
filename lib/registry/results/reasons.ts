// Why a key stays, in words.
import { type ErrorCode, Fault } from '../../base/fault';
import { publicText } from '../../base/text';
import { ANSWER_HINT } from '../handlers/answer';
import type { Ending } from '../handlers/invoke';
import type { Reason } from './key-states';
import type { Registration } from '../keys/registration';

export function failedReason(key: string, code: ErrorCode, text: string, cause?: unknown): Reason {
  const message = publicText(text);
  return {
    reason: 'failed',
    message,
    faults: [new Fault(code, `${key}: ${message}`, { key, cause, stackless: true })],
  };
}

export function waitingReason(message: string): Reason {
  return { reason: 'waiting', message, faults: [] };
}

/** Undefined if the handler succeeded. */
export function reasonFor(
  ending: Ending,
  { key, timeoutMs }: Pick<Registration, 'key' | 'timeoutMs'>,
  describe: (err: unknown) => string,
): Reason | undefined {
  switch (ending.kind) {
    case 'done':
      return undefined;
    case 'waiting':
      return waitingReason(publicText(ending.message ?? '') || 'the handler asked to be called again');
    case 'failed': {
      const prefix = ending.message ? `${ending.message}: ` : '';
      return failedReason(key, 'HANDLER_FAILED', prefix + describe(ending.cause), ending.cause);
    }
    case 'invalid':
      return failedReason(key, 'INVALID_ANSWER', `the handler returned ${ending.problem}. ${ANSWER_HINT}`);
    case 'timeout': {
      const fix = 'Raise `timeoutMs` for slow work, or return { requeue: true }';
      return failedReason(key, 'HANDLER_TIMEOUT', `the handler timed out after ${timeoutMs} ms. ${fix}`);
    }
    case 'still running':
      return failedReason(
        key,
        'HANDLER_TIMEOUT',
        'the handler is still running from an earlier call. Make it honour `signal`',
      );
    case 'aborted':
      return { reason: 'failed', message: 'the caller aborted the handler', faults: [] };
  }
}
