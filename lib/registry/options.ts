import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import type { KubeObject } from '../base/object';
import {
  functionSchema,
  integerSchema,
  isSignal,
  resourceSchema,
  textSchema,
  timerSchema,
} from '../base/validate';
import { clientSchema } from '../cluster/client';
import { lastKeySchema } from '../cluster/last-key';
import type { FinalizerEvent } from '../reporting/types';

const CONDITION = /^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
/** The most names that a registry holds. */
export const MAX_NAMES = 256;
const KEYS_HINT = 'must be a list of keys';

export const registrySchema = z.strictObject({
  client: z.optional(clientSchema),
  resource: z.optional(resourceSchema),
  name: z._default(
    textSchema(/^[ -~]{1,128}$/, 'must be 1 to 128 printable ASCII characters'),
    'kube-finalizers',
  ),
  events: z._default(z.enum(['problems', 'all', 'off']), 'problems'),
  annotate: z._default(z.boolean(), true),
  condition: z.optional(textSchema(CONDITION, "must be a condition type, like 'CleanupPending'")),
  lastKey: lastKeySchema,
  paced: z._default(z.boolean(), true),
  pause: z.optional(functionSchema<(object: unknown) => unknown>()),
  describeError: z.optional(functionSchema<(err: unknown) => string>()),
  onError: z.optional(functionSchema<(err: Error, object: KubeObject) => void>()),
  observe: z.optional(functionSchema<(event: FinalizerEvent) => void>()),
});

export type RegistryOptions = z.output<typeof registrySchema>;

// The length is checked first, so that a huge list is refused without being read.
const keys = z._default(
  z.pipe(
    z.custom<string[]>(
      (list) => !Array.isArray(list) || list.length <= MAX_NAMES,
      `can name at most ${MAX_NAMES} keys`,
    ),
    z.array(z.string(KEYS_HINT), KEYS_HINT),
  ),
  [],
);
const deadline = z.custom<number>(
  (value: unknown) => Number.isFinite(value) && (value as number) >= 0,
  'must be a finite number of milliseconds, 0 or more; leave it out for never',
);

export const keySchema = z.strictObject({
  timeoutMs: z._default(timerSchema, 30_000),
  after: keys,
  before: keys,
  afterExternal: keys,
  when: z.optional(functionSchema<(object: unknown) => unknown>()),
  unmatched: z.optional(z.enum(['drop', 'cleanup', 'keep'])),
  formerly: keys,
  giveUpAfterMs: z.optional(deadline),
  giveUpOn: z._default(z.enum(['unfinished', 'failed']), 'unfinished'),
  concurrency: z.optional(integerSchema(1)),
  catchUp: z.optional(z.boolean()),
});

/** The signal in `finalize`'s options. Throws if a signal was passed in their place, which would be ignored. */
export function signalOf(options: { signal?: AbortSignal | undefined } | undefined): AbortSignal | undefined {
  if (!options) return undefined;
  const { signal } = options;
  if (signal === undefined ? !isSignal(options) : isSignal(signal)) return signal;
  throw new Fault('INVALID_OPTION', 'finalize: pass an AbortSignal as { signal: controller.signal }.');
}
