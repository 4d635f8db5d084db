// The options that dependents and holds have in common.
import * as z from 'zod/mini';
import { NAMESPACE_NAME, signalSchema, textSchema } from '../base/validate';

export const KINDS_HINT = 'must be a list of at least one { apiVersion, kind }';
const NAMESPACES_HINT = "must be a list of at least one namespace's name; leave it out for every namespace";

export const namespacesSchema = z.optional(
  z.pipe(
    z
      .array(textSchema(NAMESPACE_NAME, "must be a namespace's name"), NAMESPACES_HINT)
      .check(z.minLength(1, NAMESPACES_HINT)),
    z.transform((names) => [...new Set(names)]),
  ),
);

/** Of a call that goes through every object of some kinds. */
export const sweepEntries = { dryRun: z._default(z.boolean(), false), signal: z.optional(signalSchema) };
