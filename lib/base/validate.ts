import * as v from 'valibot';
import { Fault } from './fault';
import { isRecord } from './json';
import { quote } from './text';
import { MAX_TIMER_MS } from './time';

export const API_VERSION = /^([a-z0-9][a-z0-9.-]{0,252}\/)?[a-z0-9][a-z0-9-]{0,62}$/;
export const NAMESPACE_NAME = /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/;

export function textSchema(pattern: RegExp, hint: string): v.GenericSchema<string> {
  return v.custom<string>((value) => typeof value === 'string' && pattern.test(value), hint);
}

export function integerSchema(min: number, max = Number.MAX_SAFE_INTEGER): v.GenericSchema<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `, ${min} or more` : ` from ${min} to ${max}`;
  return v.custom<number>(
    (value) => Number.isInteger(value) && (value as number) >= min && (value as number) <= max,
    `must be a whole number${range}`,
  );
}

export function functionSchema<F>(): v.GenericSchema<F> {
  return v.custom<F>((value) => typeof value === 'function', 'must be a function');
}

export const timerSchema = v.custom<number>(
  (value) => typeof value === 'number' && value >= 1 && value <= MAX_TIMER_MS,
  `must be a number of milliseconds from 1 to ${MAX_TIMER_MS}`,
);

export const signalSchema = v.custom<AbortSignal>(
  (value) => typeof (value as Partial<AbortSignal> | null | undefined)?.addEventListener === 'function',
  'must be an AbortSignal, such as controller.signal',
);

export const resourceEntries = {
  apiVersion: textSchema(API_VERSION, "must be like 'v1' or 'apps/v1'"),
  kind: textSchema(/^[A-Za-z][A-Za-z0-9-]{0,62}$/, "must be like 'ConfigMap'"),
};

// Not strict, so that an object or a client-node model can stand for its kind.
export const resourceSchema = v.object(resourceEntries, 'must be { apiVersion, kind }');

type Options = v.ObjectSchema<v.ObjectEntries, v.ErrorMessage<v.ObjectIssue> | undefined>;
type StrictOptions = v.StrictObjectSchema<v.ObjectEntries, undefined>;

/** The options, or an INVALID_OPTION fault that names each bad one. `where` is the call that got them. */
export function parseOptions<S extends Options | StrictOptions>(
  schema: S,
  options: unknown,
  where: string,
): v.InferOutput<S> {
  if (!isRecord(options))
    throw new Fault('INVALID_OPTION', `${where}: the options must be an object, not ${quote(options)}.`);
  // valibot's own messages quote the value, which may be a secret.
  const parsed = v.safeParse(schema, options, { message: expectation, abortPipeEarly: true });
  const known = Object.keys(schema.entries);
  const strays = schema.type === 'object' ? [] : Object.keys(options).filter((name) => !known.includes(name));
  if (parsed.success && strays.length === 0) return parsed.output;
  const problems = (parsed.issues ?? [])
    .filter(({ expected, path }) => expected !== 'never' || path?.length !== 1)
    .map((issue) => `\`${v.getDotPath(issue) ?? ''}\` ${problemOf(issue, schema)}`);
  if (problems.length === 0 || strays.length > 0)
    problems.push(`unknown option ${strays.map(quote).join(', ')} (the options are ${known.join(', ')})`);
  throw new Fault('INVALID_OPTION', `${where}: ${problems.join('; ')}.`);
}

function expectation({ expected }: v.BaseIssue<unknown>): string {
  return expected ? `is invalid: expected ${expected.replaceAll(' | ', '|')}` : 'is invalid';
}

/** valibot blames a missing field on its object. The field's own schema says what belongs there. */
function problemOf({ message, path }: v.BaseIssue<unknown>, { entries }: Options | StrictOptions): string {
  const last = path?.at(-1);
  if (last?.origin !== 'key') return message;
  const known: v.ObjectEntries = path?.length === 1 ? entries : resourceEntries;
  const entry = known[String(last.key)];
  const issue = entry && v.safeParse(entry, undefined, { message: expectation }).issues?.[0];
  return issue?.message ?? (last.value === undefined ? 'is missing' : 'is unknown');
}
