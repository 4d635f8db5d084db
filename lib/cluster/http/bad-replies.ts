// The faults for a reply that is late, too large or of no use. `subject` is like `GET /api/v1`.
import { Fault } from '../../base/fault';
import type { Server } from '../server';

export function timedOut({ label }: Server, subject: string, timeoutMs: number): Fault {
  const fix = 'Check the API server and its webhooks, or raise `timeoutMs` in connect()';
  return new Fault('TIMEOUT', `${label} did not answer ${subject} within ${timeoutMs} ms. ${fix}.`);
}

/** Without a `limit`, it is the memory that the reply would take that is too much. */
export function tooLarge(subject: string, isLine: boolean, limit: number | undefined): Fault {
  const problem = limit ? `is over ${limit} bytes` : 'would take too much memory';
  const fix = 'Raise `maxReplyBytes` in connect() if that is expected';
  return new Fault(
    'REPLY_TOO_LARGE',
    `${isLine ? 'A line of the' : 'The'} reply to ${subject} ${problem}. ${fix}.`,
  );
}

export function notGzip(subject: string): Fault {
  const fix = "Check any proxy before the server, or set disable-compression on the kubeconfig's cluster";
  return new Fault('BAD_REPLY', `The reply to ${subject} is not valid gzip. ${fix}.`);
}

/** Only the origin is shown: the address of a login page may hold a token. */
export function redirected({ url, label }: Server, subject: string, location: string): Fault {
  const target = URL.canParse(location, url.href) ? new URL(location, url).origin : 'no valid address';
  return new Fault(
    'BAD_REPLY',
    `${label} redirected ${subject} to ${target}. Redirects are not followed, since the login would go ` +
      "with them. Make the kubeconfig's server the API server's own address.",
  );
}
