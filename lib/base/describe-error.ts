import { field } from './json';
import {
  blockerOf,
  builtInDenialOf,
  describeBlocker,
  saysNamespaceTerminating,
  saysTooLarge,
} from './server-messages';
import { isError, quote, some } from './text';

// Errors may refer to each other in a circle, and an AggregateError may hold thousands.
const MAX_DEPTH = 4;
const MAX_INNER = 8;
// The words of `fetch`, whatever went wrong.
const SAYS_NOTHING = new Set(['', 'fetch failed', 'terminated']);

type Thrown = Partial<Record<'name' | 'message' | 'code' | 'cause' | 'errors', unknown>>;

/** What was thrown, in words. Pass it through `publicText` before others read it. */
export function messageOf(err: unknown): string {
  try {
    return describe(err, 0);
  } catch {
    return 'a value that cannot be read was thrown';
  }
}

function describe(err: unknown, depth: number): string {
  if (typeof err === 'string' && err) return err;
  const { name, message, cause, errors } = (err ?? {}) as Thrown;
  const own = typeof message === 'string' ? message : '';
  const text = own || (isError(err) ? err.name : undefined);
  if (text === undefined) return `${quote(err)} was thrown`;
  const refusal = clientNodeText(err, own);
  if (refusal !== undefined) return refusal;

  const aggregate = Array.isArray(errors) && (name === 'AggregateError' || !own);
  const inner: unknown[] = aggregate ? errors.slice(0, MAX_INNER) : [cause];
  // An author who wraps an error has chosen what to say of it, so only a code is added to that.
  const opened = (aggregate || SAYS_NOTHING.has(own)) && depth < MAX_DEPTH;
  const reasons = inner.map((each) => (opened ? reasonOf(each, depth + 1) : codeIn(each, depth)));
  const news = [...new Set(reasons)].filter((reason): reason is string => !!reason && !text.includes(reason));
  return news.length > 0 ? `${text} (${some(news, 3)})` : text;
}

function reasonOf(err: unknown, depth: number): string | undefined {
  if (err === undefined || err === null) return undefined;
  // A system error's message adds an address, which may differ on each try and so defeat deduplication.
  const { code } = err as Thrown;
  return typeof code === 'string' && /^E(?!RR_)[A-Z_]+$/.test(code) ? code : describe(err, depth);
}

function codeIn(err: unknown, depth: number): string | undefined {
  const { code, cause } = (err ?? {}) as Thrown;
  if (typeof code === 'string') return code;
  return cause && depth < MAX_DEPTH ? codeIn(cause, depth + 1) : undefined;
}

// client-node's message is "Unknown API Status Code!", the body and the headers, or before 1.0 just "HTTP
// request failed". The body's own message may quote the object, so it is only classified.
function clientNodeText(err: unknown, message: string): string | undefined {
  if (!message.startsWith('HTTP-Code: ') && message !== 'HTTP request failed') return undefined;
  const code = field(err, 'code') ?? field(err, 'statusCode');
  if (typeof code !== 'number') return undefined;
  const status = parsed(field(err, 'body'));
  const details = field(status, 'details');
  const words = (...parts: unknown[]): string => parts.filter((part) => typeof part === 'string').join(' ');
  const subject = words(field(details, 'kind'), field(details, 'name'));
  const answer = words(
    `the API server answered ${code}`,
    field(status, 'reason'),
    subject ? `for ${subject}` : undefined,
  );
  const why = whyRefused(status);
  return why ? `${answer}: ${why}` : answer;
}

/** The causes that a bare 403 or 500 would pass off as missing RBAC or a broken server. */
function whyRefused(status: unknown): string | undefined {
  if (saysNamespaceTerminating(status))
    return 'its namespace is being terminated, so nothing can be created there';
  if (saysTooLarge(status)) return 'the object is too large';
  const blocker = blockerOf(status)?.blocker;
  if (blocker) return `${describeBlocker(blocker)} ${blocker.denied ? 'denied it' : 'failed'}`;
  return builtInDenialOf(status) ? 'admission denied it, as a quota or Pod security may' : undefined;
}

function parsed(body: unknown): unknown {
  try {
    return typeof body === 'string' ? JSON.parse(body) : body;
  } catch {
    return undefined;
  }
}
