import { z } from 'zod';
import { functionSchema, resourceSchema, timerSchema } from '../base/validate';
import { clientSchema } from '../cluster/client';
import type { FinalizerEvent } from '../reporting/types';

const NAME_HINT = 'must be 1 to 128 printable ASCII characters';
const CONDITION_HINT = "must be a condition type, like 'CleanupPending'";
const KEYS_HINT = 'must be a list of keys';
const DEADLINE_HINT = 'must be a finite number of milliseconds, 0 or more; leave it out for never';

export const registrySchema = z.strictObject({
  client: clientSchema.optional(),
  resource: resourceSchema.optional(),
  name: z
    .string(NAME_HINT)
    .regex(/^[ -~]{1,128}$/, NAME_HINT)
    .default('kube-finalizers'),
  events: z.enum(['problems', 'all', 'off']).default('problems'),
  annotate: z.boolean().default(true),
  condition: z
    .string(CONDITION_HINT)
    .regex(/^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/, CONDITION_HINT)
    .optional(),
  describeError: functionSchema<(err: unknown) => string>().optional(),
  observe: functionSchema<(event: FinalizerEvent) => void>().optional(),
});

export type RegistryOptions = z.output<typeof registrySchema>;

const keys = z.array(z.string(KEYS_HINT), KEYS_HINT).default([]);

export const keySchema = z.strictObject({
  timeoutMs: timerSchema.default(30_000),
  after: keys,
  afterExternal: keys,
  when: functionSchema<(object: unknown) => unknown>().optional(),
  unmatched: z.enum(['drop', 'cleanup', 'keep']).optional(),
  formerly: keys,
  giveUpAfterMs: z.number(DEADLINE_HINT).min(0, DEADLINE_HINT).optional(),
});
