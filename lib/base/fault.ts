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
  | 'PAUSE_FAILED'
  | 'STATUS_NOT_STORED'
  | 'HIDDEN_WRAPPER'
  | 'INVALID_MARK'
  | 'INVALID_LEASE'
  | 'LEASE_LOST'
  | 'RETAIN_FAILED'
  | 'INVALID_HOLD'
  | 'NEEDED_MISSING'
  | 'NEEDED_TERMINATING'
  | 'OWNER_TERMINATING'
  | 'TOO_MANY_HOLDS'
  | 'TOO_MANY_DELETES'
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

/** @internal What is known of a request that the server refused, for a caller that words its own advice. */
export interface FaultDetails {
  /** The HTTP status. */
  status: number;
  /** What was tried: `patch Bucket shop/photos`. */
  action: string;
  /** The cause, as a clause with no advice in it. */
  problem: string;
  /** The advice for a controller's author, as sentences. */
  fix?: string | undefined;
  /** The request in RBAC's terms. Absent for a request about no kind, such as discovery. */
  verb?: string | undefined;
  resource?: string | undefined;
  group?: string | undefined;
  /** What stood in the way. `denied` is false if it could not be reached. */
  blocker?: Blocker | undefined;
  /** The server's own words: redacted, bounded, and only where they are meant for people. */
  serverMessage?: string | undefined;
}

/** @internal */
export interface Blocker {
  type: 'webhook' | 'ValidatingAdmissionPolicy' | 'MutatingAdmissionPolicy' | 'conversion';
  /** The webhook's or the policy's name; for a conversion, the kind's. */
  name: string;
  denied: boolean;
}

interface FaultContext {
  key?: string | undefined;
  cause?: unknown;
  retryAfterMs?: number | undefined;
  /** @internal */
  details?: FaultDetails | undefined;
}

/** One fault. Its message names the cause and the fix, and never holds a token or an object's contents. */
export class Fault extends Error {
  override readonly name = 'Fault';
  readonly code: ErrorCode;
  /** The finalizer key concerned, if there is one. */
  readonly key?: string;
  /** What was thrown, if anything was. */
  declare readonly cause?: unknown;
  /** How long the server asked to be left alone (its Retry-After), if it did. */
  declare readonly retryAfterMs?: number;
  /** @internal */
  declare readonly details?: FaultDetails;

  constructor(code: ErrorCode, message: string, context: FaultContext = {}) {
    super(printable(message), 'cause' in context ? { cause: context.cause } : undefined);
    this.code = code;
    if (context.key !== undefined) this.key = context.key;
    if (context.retryAfterMs !== undefined) this.retryAfterMs = context.retryAfterMs;
    // Not enumerable, so that a logged fault does not say everything twice.
    if (context.details) Object.defineProperty(this, 'details', { value: context.details });
  }
}

// By name, not by class: the client may come from another copy of this package, as after jest.resetModules().
export function isFault(err: unknown, code?: ErrorCode): err is Fault {
  const fault = err as Partial<Fault> | null | undefined;
  try {
    return fault?.name === 'Fault' && (code === undefined || fault.code === code);
  } catch {
    // Anything can be thrown, even a value that throws when it is looked at.
    return false;
  }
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
