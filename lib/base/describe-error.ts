import { field } from './json';
import { isError, quote } from './text';

/** What was thrown, in words. Pass it through `publicText` before others read it. */
export function messageOf(err: unknown): string {
  if (typeof err === 'string' && err) return err;
  const { message, cause, errors } = (err ?? {}) as { message?: unknown; cause?: unknown; errors?: unknown };
  if (typeof message === 'string' && message)
    return apiExceptionText(err, message) ?? withCode(message, cause);
  if (!isError(err)) return `${quote(err)} was thrown`;
  // Node reports a connection that failed on every address as an AggregateError with no message.
  return withCode(err.name, Array.isArray(errors) ? errors[0] : cause);
}

// `fetch failed` says nothing without the code of its cause.
function withCode(text: string, cause: unknown): string {
  const code = field(cause, 'code');
  return typeof code === 'string' && !text.includes(code) ? `${text} (${code})` : text;
}

// client-node's message is "Unknown API Status Code!", the body and the headers. The body's own message
// may quote the object, so only its reason and subject are used.
function apiExceptionText(err: unknown, message: string): string | undefined {
  const code = field(err, 'code');
  if (!message.startsWith('HTTP-Code: ') || typeof code !== 'number') return undefined;
  const status = parsed(field(err, 'body'));
  const details = field(status, 'details');
  const words = (...parts: unknown[]): string => parts.filter((part) => typeof part === 'string').join(' ');
  const subject = words(field(details, 'kind'), field(details, 'name'));
  return words(
    `the API server answered ${code}`,
    field(status, 'reason'),
    subject ? `for ${subject}` : undefined,
  );
}

function parsed(body: unknown): unknown {
  try {
    return typeof body === 'string' ? JSON.parse(body) : body;
  } catch {
    return undefined;
  }
}
