import { describeRef } from '../../base/object';
import type { ApiRequest, Reply } from '../../cluster/transport';

const REASONS: Record<number, string> = {
  400: 'BadRequest',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  405: 'MethodNotAllowed',
  409: 'Conflict',
  410: 'Expired',
  413: 'RequestEntityTooLarge',
  415: 'UnsupportedMediaType',
  422: 'Invalid',
  429: 'TooManyRequests',
  500: 'InternalError',
  503: 'ServiceUnavailable',
  504: 'Timeout',
};

/** A refusal, in the API server's terms. */
export class Refused extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly details: { name?: string; causes?: { reason: string; field: string }[] } = {},
    readonly reason = REASONS[code],
  ) {
    super(message);
  }

  replyTo(request?: ApiRequest): Reply {
    const { code, reason } = this;
    const { kind, namespace, name } = request ?? {};
    const subject = kind && name ? `${describeRef({ kind: kind.kind, namespace, name })}: ` : '';
    const failure = { status: 'Failure', message: subject + this.message, reason, code };
    const details = { kind: kind?.plural, ...this.details };
    return { status: code, body: { kind: 'Status', apiVersion: 'v1', metadata: {}, ...failure, details } };
  }
}

export function invalid(field: string, problem: string, reason = 'FieldValueInvalid'): Refused {
  return new Refused(422, `${field} is invalid: ${problem}`, { causes: [{ reason, field }] });
}

/** For what a real server would do. It is never a 404, a 409 or a 5xx, which a controller takes in its stride. */
export function unsupported(what: string, instead?: string, code = 400): Refused {
  const fix = instead ? `${instead}, or test` : 'Test';
  return new Refused(code, `fakeCluster does not support ${what}. ${fix} this with startControlPlane().`);
}
