import { field } from '../base/json';
import type { Reply } from './transport';

/** An ERROR event holds the Status that would have been the reply, had the stream not begun. */
export function replyOfErrorEvent(status: unknown): Reply {
  const code = field(status, 'code');
  const seconds = field(field(status, 'details'), 'retryAfterSeconds');
  return {
    status: typeof code === 'number' && code >= 400 ? code : 500,
    body: status,
    retryAfterMs: typeof seconds === 'number' && seconds > 0 ? seconds * 1000 : undefined,
  };
}
