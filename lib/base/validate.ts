import { z } from 'zod';
import { Fault } from './fault';
import { quote } from './text';
import { MAX_TIMER_MS } from './time';

export const API_VERSION = /^([a-z0-9][a-z0-9.-]{0,252}\/)?[a-z0-9][a-z0-9-]{0,62}$/;

const API_VERSION_HINT = "must be like 'v1' or 'apps/v1'";
const KIND_HINT = "must be like 'ConfigMap'";

// Not strict, so that an object or a client-node model can stand for its kind.
export const resourceSchema = z.object(
  {
    apiVersion: z.string(API_VERSION_HINT).regex(API_VERSION, API_VERSION_HINT),
    kind: z.string(KIND_HINT).regex(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, KIND_HINT),
  },
  'must be { apiVersion, kind }',
);

const TIMER_HINT = `must be a number of milliseconds from 1 to ${MAX_TIMER_MS}`;
export const timerSchema = z.number(TIMER_HINT).min(1, TIMER_HINT).max(MAX_TIMER_MS, TIMER_HINT);

export function functionSchema<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === 'function', 'must be a function');
}

/** The options, or an INVALID_OPTION fault that names each bad one. `where` is the call that got them. */
export function parseOptions<S extends z.ZodObject>(schema: S, options: unknown, where: string): z.output<S> {
  const parsed = schema.safeParse(options);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => {
    if (issue.code === 'unrecognized_keys') {
      const known = Object.keys(schema.shape).join(', ');
      return `unknown option ${issue.keys.map(quote).join(', ')} (the options are ${known})`;
    }
    if (issue.path.length === 0) return `the options must be an object, not ${quote(options)}`;
    return `\`${issue.path.join('.')}\` ${issue.message.replace(/^Invalid \w+: /, 'is invalid: ')}`;
  });
  throw new Fault('INVALID_OPTION', `${where}: ${problems.join('; ')}.`);
}
