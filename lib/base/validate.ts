import * as z from 'zod/mini';
import { Fault } from './fault';
import { isRecord } from './json';
import { quote } from './text';
import { MAX_TIMER_MS } from './time';

export const API_VERSION = /^([a-z0-9][a-z0-9.-]{0,252}\/)?[a-z0-9][a-z0-9-]{0,62}$/;
export const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export function textSchema(pattern: RegExp, hint: string): z.ZodMiniType<string, string> {
  return z.custom<string>((value) => typeof value === 'string' && pattern.test(value), hint);
}

export function integerSchema(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodMiniType<number, number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `, ${min} or more` : ` from ${min} to ${max}`;
  return z.custom<number>(
    (value) => typeof value === 'number' && Number.isInteger(value) && value >= min && value <= max,
    `must be a whole number${range}`,
  );
}

export function functionSchema<F>(): z.ZodMiniType<F, F> {
  return z.custom<F>((value) => typeof value === 'function', 'must be a function');
}

export const timerSchema = z.custom<number>(
  (value) => typeof value === 'number' && value >= 1 && value <= MAX_TIMER_MS,
  `must be a number of milliseconds from 1 to ${MAX_TIMER_MS}`,
);

/** By shape, since a signal may come from another realm, as it does under jest. */
export function isSignal(value: unknown): value is AbortSignal {
  return typeof (value as Partial<AbortSignal> | null | undefined)?.addEventListener === 'function';
}

export const signalSchema = z.custom<AbortSignal>(
  isSignal,
  'must be an AbortSignal, such as controller.signal',
);

export const resourceEntries = {
  apiVersion: textSchema(API_VERSION, "must be like 'v1' or 'apps/v1'"),
  kind: textSchema(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, "must be like 'ConfigMap'"),
};

// Not strict, so that an object or a client-node model can stand for its kind.
export const resourceSchema = z.object(resourceEntries, 'must be { apiVersion, kind }');

/** The options, or an INVALID_OPTION fault that names each bad one. `where` is the call that got them. */
export function parseOptions<S extends z.ZodMiniObject>(
  schema: S,
  options: unknown,
  where: string,
): z.output<S> {
  if (!isRecord(options))
    throw new Fault('INVALID_OPTION', `${where}: the options must be an object, not ${quote(options)}.`);
  const parsed = schema.safeParse(options, { error: expectation });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map((issue) => problemOf(issue, Object.keys(schema.shape)));
  throw new Fault('INVALID_OPTION', `${where}: ${[...new Set(problems)].join('; ')}.`);
}

/** The message for a schema that has none of its own. It never quotes the value, which may be a secret. */
function expectation(issue: z.core.$ZodRawIssue): string {
  if (issue.code === 'invalid_type') return `is invalid: expected ${issue.expected}`;
  if (issue.code !== 'invalid_value') return 'is invalid';
  return `is invalid: expected (${issue.values.map((value) => JSON.stringify(value)).join('|')})`;
}

function problemOf(issue: z.core.$ZodIssue, known: readonly string[]): string {
  if (issue.code !== 'unrecognized_keys') return `\`${issue.path.join('.')}\` ${issue.message}`;
  const names = issue.keys.map((key) => quote([...issue.path, key].join('.'))).join(', ');
  return `unknown option ${names} (the options are ${known.join(', ')})`;
}
