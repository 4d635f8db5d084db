import { isFault } from './fault';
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

/** A name or a code. Anything longer, or with spaces, may be data. */
const LABEL = /^[A-Za-z0-9][\w.-]{0,63}$/;
/** Ends an outline. The log prints the thrown text in its place. */
export const SEE_LOG = ". The controller's log has the rest";
const UNREADABLE = 'a value that cannot be read was thrown';

type Thrown = Partial<
  Record<'name' | 'message' | 'code' | 'cause' | 'errors' | 'status' | 'statusCode', unknown> &
    Record<
      'response' | '$metadata',
      Partial<Record<'status' | 'statusCode' | 'httpStatusCode', unknown>> | null
    >
>;

/** What was thrown, in its own words, which may hold a secret. It is for the log only, through `publicText`. */
export function messageOf(err: unknown): string {
  try {
    return describe(err, 0);
  } catch {
    return UNREADABLE;
  }
}

/**
 * What anyone may read of a thrown value: its name, code and HTTP status, and those of its causes. No pattern
 * finds every secret in a message, so only this package's own errors are given in full.
 */
export function outlineOf(err: unknown): string {
  try {
    return ownText(err) ?? `${outline(err, 0)}${SEE_LOG}`;
  } catch {
    return UNREADABLE;
  }
}

/** The message of one of our own errors. Other libraries have errors named Fault too, but not with such codes. */
export function ownText(err: unknown): string | undefined {
  const { name, message, code } = (err ?? {}) as Thrown;
  const isOurs =
    (isFault(err) || name === 'FinalizeError') && typeof code === 'string' && /^[A-Z_]+$/.test(code);
  return isOurs && typeof message === 'string' ? message : undefined;
}

function outline(err: unknown, depth: number): string {
  if (typeof err !== 'object' || err === null) return `${kindOf(err)} was thrown`;
  const { message, cause, errors } = err as Thrown;
  const own = ownText(err) ?? clientNodeText(err, typeof message === 'string' ? message : '');
  if (own !== undefined) return own;
  const inner: unknown[] = Array.isArray(errors) ? errors.slice(0, MAX_INNER) : [];
  const causes =
    depth < MAX_DEPTH ? [cause, ...inner].filter((each) => typeof each === 'object' && each) : [];
  const outlines = [...new Set(causes.map((each) => outline(each, depth + 1)))];
  return outlines.length > 0 ? `${labelsOf(err)}, caused by ${some(outlines, 3)}` : labelsOf(err);
}

/** `AxiosError (code ERR_BAD_REQUEST, status 403)`. */
function labelsOf(err: object): string {
  const { name, code, status, statusCode, response, $metadata } = err as Thrown;
  const isLabel = (value: unknown): value is string => typeof value === 'string' && LABEL.test(value);
  const httpStatus = [
    status,
    statusCode,
    response?.status,
    response?.statusCode,
    $metadata?.httpStatusCode,
  ].find((value): value is number => typeof value === 'number' && value >= 100 && value < 600);
  const details = [
    ...(isLabel(code) || Number.isInteger(code) ? [`code ${String(code)}`] : []),
    ...(httpStatus === undefined ? [] : [`status ${httpStatus}`]),
  ];
  // A plain object's `name` is more likely to be some resource's than an error's.
  const subject = isError(err) ? (isLabel(name) ? name : 'an error') : `${kindOf(err)} was thrown`;
  return details.length > 0 ? `${subject} (${details.join(', ')})` : subject;
}

function kindOf(value: unknown): string {
  return typeof value === 'string' || typeof value === 'number' ? `a ${typeof value}` : quote(value);
}

function describe(err: unknown, depth: number): string {
  if (typeof err === 'string' && err) return err;
  const { name, message, cause, errors } = (err ?? {}) as Thrown;
  const own = typeof message === 'string' ? message : '';
  const text = own || (isError(err) ? err.name : undefined);
  if (text === undefined) return typeof err === 'object' && err ? labelsOf(err) : `${quote(err)} was thrown`;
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
