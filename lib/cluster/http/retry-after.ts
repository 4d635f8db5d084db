import type { IncomingHttpHeaders } from 'node:http';

// So that one wrong header cannot park an object for good.
const MAX_MS = 3_600_000;

/** The Retry-After header, in milliseconds. The API server gives seconds; a proxy may give a date. */
export function retryAfterOf({
  'retry-after': value = '',
  date = '',
}: IncomingHttpHeaders): number | undefined {
  const seconds = Number(value);
  // A date is measured against the sender's own clock, where it gives that.
  const ms = Number.isNaN(seconds) ? Date.parse(value) - (Date.parse(date) || Date.now()) : seconds * 1000;
  return ms > 0 ? Math.min(ms, MAX_MS) : undefined;
}
