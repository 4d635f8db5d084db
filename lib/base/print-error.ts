// The default `onError`, of registries and of the loop.
import { BoundedMap } from './bounded-map';
import { withoutContents } from './contents';
import { messageOf, ownText, SEE_LOG } from './describe-error';
import type { KubeObject } from './object';
import { printable, publicText } from './text';

/** The errors that the language throws at a bug. Their message does not say where it is. */
const BUGS = new Set(['TypeError', 'ReferenceError', 'RangeError', 'SyntaxError', 'URIError']);
const NOT_THE_USERS = /[( ]node:|kube-finalizers[\\/](dist|lib)[\\/]/;
const MAX_FRAMES = 5;
const USERS_CODE = /^(HANDLER|WHEN|PAUSE|RETAIN)_FAILED$/;
const MAX_DEPTH = 4;

type Thrown = Partial<
  Record<'name' | 'message' | 'stack' | 'code' | 'statusCode' | 'errors' | 'cause', unknown>
>;

export type ErrorListener = (err: unknown, object?: KubeObject) => void;

/** Prints one line for each failure. For a bug it adds the user's stack frames, the first time that they occur. */
export function errorPrinter(): ErrorListener {
  const shown = new BoundedMap<string, true>(1000);
  return (err, object) => {
    const { namespace, name } = object?.metadata ?? {};
    const subject = object ? [namespace, name].filter(Boolean).join('/') || 'an object' : 'the watch';
    const { code, statusCode, errors } = fieldsOf(err);
    const faults: unknown[] = isOurs(err) && Array.isArray(errors) ? errors : [err];
    let text = faults.map((fault) => lineOf(fault, object)).join('; ');
    if (!object && (code === 403 || statusCode === 403))
      text += '. Grant "list" and "watch" on its resource.';

    const lines = [printable(`kube-finalizers: ${subject}: ${text}`)];
    for (const fault of object ? faults : []) {
      const frames = framesOf(isOurs(fault) ? fieldsOf(fault).cause : fault);
      const [place] = frames;
      if (place === undefined || shown.has(place)) continue;
      shown.set(place, true);
      lines.push(...frames);
    }
    console.error(lines.join('\n'));
  };
}

/** Our own errors are clean already, and leave the text of a user's error to this line. */
function lineOf(err: unknown, object: KubeObject = {}): string {
  const redacted = (thrown: unknown): string => publicText(withoutContents(messageOf(thrown), object));
  if (!isOurs(err)) return redacted(err);
  const own = String(fieldsOf(err).message);
  const [thrown] = thrownByUser(err, 0);
  if (thrown === undefined) return own;
  const [outline, text] = [own.replace(SEE_LOG, ''), redacted(thrown)];
  return outline.includes(text) ? outline : `${outline.replace(/\.$/, '')}: ${text}`;
}

/** The causes of other faults, such as a parser's error, may quote a kubeconfig or a reply. */
function thrownByUser(err: unknown, depth: number): unknown[] {
  if (!isOurs(err)) return [err];
  const { code, message, cause } = fieldsOf(err);
  const wrapsUsers = USERS_CODE.test(String(code)) || String(message).includes(SEE_LOG);
  return wrapsUsers && depth < MAX_DEPTH ? thrownByUser(cause, depth + 1) : [];
}

function isOurs(err: unknown): boolean {
  return ownText(fieldsOf(err)) !== undefined;
}

function framesOf(err: unknown): string[] {
  const { name, message, stack } = fieldsOf(err);
  if (!BUGS.has(name as string) || typeof stack !== 'string' || typeof message !== 'string') return [];
  // The stack begins with the message, which may hold secrets, and lines that look like frames.
  const start = stack.indexOf(message);
  if (start < 0) return [];
  return stack
    .slice(start + message.length)
    .split('\n')
    .filter((line) => /^\s+at .*:\d+\)?$/.test(line) && !NOT_THE_USERS.test(line))
    .slice(0, MAX_FRAMES)
    .map(printable);
}

function fieldsOf(err: unknown): Thrown {
  try {
    const { name, message, stack, code, statusCode, errors, cause } = (err ?? {}) as Thrown;
    return { name, message, stack, code, statusCode, errors, cause };
  } catch {
    return {};
  }
}
