import type { ErrorCode, Fault } from '../../base/fault';

/** Everything that went wrong in one `finalize` call. */
export class FinalizeError extends Error {
  override readonly name = 'FinalizeError';
  /** The first fault's code. */
  readonly code: ErrorCode;
  /** One per fault, each with its `code`, its `key` if any, and its `cause`. */
  readonly errors: Fault[];

  constructor(errors: readonly Fault[]) {
    super(errors.map((fault) => fault.message).join('; '));
    this.errors = [...errors];
    this.code = errors[0]?.code ?? 'UNEXPECTED';
  }
}
