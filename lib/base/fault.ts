import { printable } from './text';

/** What went wrong, for programs. A code keeps its meaning; later releases may add codes. */
export type ErrorCode =
  | 'INVALID_KEY'
  | 'INVALID_OPTION'
  | 'INVALID_HANDLER'
  | 'DUPLICATE_KEY'
  | 'KEY_CYCLE'
  | 'UNKNOWN_KEY'
  | 'INVALID_OBJECT'
  | 'HANDLER_FAILED'
  | 'HANDLER_TIMEOUT'
  | 'INVALID_ANSWER'
  | 'WHEN_FAILED'
  | 'STATUS_NOT_STORED'
  | 'HIDDEN_WRAPPER'
  | 'INVALID_MARK'
  | 'ABORTED'
  | 'UNKNOWN_KIND'
  | 'NAMESPACE_MISSING'
  | 'LOGIN_FAILED'
  | 'UNAUTHORIZED'
  | 'FORBIDDEN'
  | 'REJECTED'
  | 'CONFLICT'
  | 'EXPIRED'
  | 'THROTTLED'
  | 'SERVER_ERROR'
  | 'UNREACHABLE'
  | 'TIMEOUT'
  | 'BAD_REPLY'
  | 'REPLY_TOO_LARGE'
  | 'CLOSED'
  | 'UNEXPECTED';

/** One fault. Its message names the cause and the fix, and never holds a token or an object's contents. */
export class Fault extends Error {
  override readonly name = 'Fault';
  readonly code: ErrorCode;
  /** The finalizer key concerned, if there is one. */
  readonly key?: string;
  /** What was thrown, if anything was. */
  declare readonly cause?: unknown;

  constructor(code: ErrorCode, message: string, context: { key?: string | undefined; cause?: unknown } = {}) {
    super(printable(message), 'cause' in context ? { cause: context.cause } : undefined);
    this.code = code;
    if (context.key !== undefined) this.key = context.key;
  }
}

// By name, not by class: the client may come from another copy of this package, as after jest.resetModules().
export function isFault(err: unknown, code?: ErrorCode): err is Fault {
  const fault = err as Partial<Fault> | null | undefined;
  return fault?.name === 'Fault' && (code === undefined || fault.code === code);
}

export function toFault(err: unknown): Fault {
  if (isFault(err)) return err;
  return new Fault('UNEXPECTED', 'kube-finalizers met an error that it did not expect: see `cause`.', {
    cause: err,
  });
}

export function abortedBy(signal: AbortSignal): Fault {
  return new Fault('ABORTED', "The caller's signal aborted the call. Call again to carry on.", {
    cause: signal.reason,
  });
}
