// The loop's default `onError`.
import { BoundedMap } from '../base/bounded-map';
import { messageOf } from '../base/describe-error';
import { isFault } from '../base/fault';
import type { KubeObject } from '../base/object';
import { printable, publicText } from '../base/text';

/** The errors that the language throws at a bug. Their message does not say where it is. */
const BUGS = new Set(['TypeError', 'ReferenceError', 'RangeError', 'SyntaxError', 'URIError']);
const NOT_THE_USERS = /[( ]node:|kube-finalizers[\\/](dist|lib)[\\/]/;
const MAX_FRAMES = 5;

type Thrown = Partial<Record<'name' | 'message' | 'stack' | 'code' | 'statusCode' | 'errors', unknown>>;

/** Prints one line for each failure. For a bug it adds the user's stack frames, the first time that they occur. */
export function errorPrinter(): (err: unknown, object?: KubeObject) => void {
  const shown = new BoundedMap<string, true>(1000);
  return (err, object) => {
    const subject = object
      ? [object.metadata?.namespace, object.metadata?.name].filter(Boolean).join('/')
      : 'the watch';
    const { name, code, statusCode, errors } = fieldsOf(err);
    // Our own errors are already clean, and may need more than one message's length to name the fix.
    let text = name === 'Fault' || name === 'FinalizeError' ? messageOf(err) : publicText(messageOf(err));
    if (!object && (code === 403 || statusCode === 403))
      text += '. Grant "list" and "watch" on its resource.';

    const lines = [printable(`kube-finalizers: ${subject}: ${text}`)];
    const faults: unknown[] = name === 'FinalizeError' && Array.isArray(errors) ? errors : [err];
    for (const fault of object ? faults : []) {
      const frames = framesOf(isFault(fault) ? fault.cause : fault);
      const [place] = frames;
      if (place === undefined || shown.has(place)) continue;
      shown.set(place, true);
      lines.push(...frames);
    }
    console.error(lines.join('\n'));
  };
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
    const { name, message, stack, code, statusCode, errors } = (err ?? {}) as Thrown;
    return { name, message, stack, code, statusCode, errors };
  } catch {
    return {};
  }
}
