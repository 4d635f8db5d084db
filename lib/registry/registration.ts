import type * as v from 'valibot';
import { Fault } from '../base/fault';
import { isRecord } from '../base/json';
import { assertKey, assertRemovable } from '../base/key';
import { quote } from '../base/text';
import { parseOptions } from '../base/validate';
import { keySchema } from './options';
import type { HandlerContext } from './types';

/** One registration, checked and with its defaults. */
export interface Registration extends v.InferOutput<typeof keySchema> {
  key: string;
  /** The key, then its former names. */
  names: string[];
  handler: (object: unknown, context: HandlerContext) => unknown;
}

/** Functions that look like handlers but are not: each registry's `finalize`, and the wrappers. */
export const notHandlers = new WeakSet<object>();

export function toRegistration(key: unknown, handler: unknown, options: unknown = {}): Registration {
  assertKey(key, 'required');
  const where = `register(${quote(key)})`;
  const run = toFunction(handler, where, key);
  const parsed = parseOptions(keySchema, options, where);
  for (const name of [...parsed.after, ...parsed.afterExternal]) assertKey(name, 'optional');
  parsed.formerly.forEach(assertRemovable);
  if (!parsed.when !== !parsed.unmatched) {
    const fix =
      "`unmatched` says what happens to a key whose object stops matching: 'drop', 'cleanup' or 'keep'";
    throw new Fault('INVALID_OPTION', `${where}: give \`when\` and \`unmatched\` together. ${fix}.`, { key });
  }
  return { ...parsed, key, names: [key, ...parsed.formerly], handler: run };
}

function toFunction(handler: unknown, where: string, key: string): Registration['handler'] {
  const run = isRecord(handler) ? handler.finalize : handler;
  if (typeof run !== 'function') {
    const expected = 'a function, or an object with a finalize method';
    throw new Fault('INVALID_HANDLER', `${where}: the handler must be ${expected}, not ${quote(handler)}.`, {
      key,
    });
  }
  if (notHandlers.has(run) || (isRecord(handler) && 'register' in handler && 'retire' in handler)) {
    const fix = 'Register its keys here, or nest the two with withFinalizers';
    throw new Fault('INVALID_HANDLER', `${where}: a registry or wrapper is not a handler. ${fix}.`, { key });
  }
  return (isRecord(handler) ? run.bind(handler) : run) as Registration['handler'];
}
