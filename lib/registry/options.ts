import * as v from 'valibot';
import { Fault } from '../base/fault';
import {
  functionSchema,
  integerSchema,
  signalSchema,
  resourceSchema,
  textSchema,
  timerSchema,
} from '../base/validate';
import { clientSchema } from '../cluster/client';
import type { FinalizerEvent } from '../reporting/types';

const CONDITION = /^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const KEYS_HINT = 'must be a list of keys';

export const registrySchema = v.strictObject({
  client: v.optional(clientSchema),
  resource: v.optional(resourceSchema),
  name: v.optional(
    textSchema(/^[ -~]{1,128}$/, 'must be 1 to 128 printable ASCII characters'),
    'kube-finalizers',
  ),
  events: v.optional(v.picklist(['problems', 'all', 'off']), 'problems'),
  annotate: v.optional(v.boolean(), true),
  condition: v.optional(textSchema(CONDITION, "must be a condition type, like 'CleanupPending'")),
  lastKey: v.optional(v.picklist(['patch', 'update']), 'patch'),
  describeError: v.optional(functionSchema<(err: unknown) => string>()),
  observe: v.optional(functionSchema<(event: FinalizerEvent) => void>()),
});

export type RegistryOptions = v.InferOutput<typeof registrySchema>;

const keys = v.optional(v.array(v.string(KEYS_HINT), KEYS_HINT), []);
const deadline = v.custom<number>(
  (value) => Number.isFinite(value) && (value as number) >= 0,
  'must be a finite number of milliseconds, 0 or more; leave it out for never',
);

export const keySchema = v.strictObject({
  timeoutMs: v.optional(timerSchema, 30_000),
  after: keys,
  afterExternal: keys,
  when: v.optional(functionSchema<(object: unknown) => unknown>()),
  unmatched: v.optional(v.picklist(['drop', 'cleanup', 'keep'])),
  formerly: keys,
  giveUpAfterMs: v.optional(deadline),
  giveUpOn: v.optional(v.picklist(['unfinished', 'failed']), 'unfinished'),
  concurrency: v.optional(integerSchema(1)),
  catchUp: v.optional(v.boolean(), false),
});

/** The signal in `finalize`'s options. Throws if a signal was passed in their place, which would be ignored. */
export function signalOf(options: { signal?: AbortSignal | undefined } | undefined): AbortSignal | undefined {
  if (!options) return undefined;
  const { signal } = options;
  if (signal === undefined ? !v.is(signalSchema, options) : v.is(signalSchema, signal)) return signal;
  throw new Fault('INVALID_OPTION', 'finalize: pass an AbortSignal as { signal: controller.signal }.');
}
