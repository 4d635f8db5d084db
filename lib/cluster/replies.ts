import * as v from 'valibot';
import { Fault } from '../base/fault';
import type { Reply } from './transport';

const strings = v.record(v.string(), v.string());

export const objectSchema = v.object({
  metadata: v.object({
    name: v.pipe(v.string(), v.nonEmpty()),
    uid: v.pipe(v.string(), v.nonEmpty()),
    namespace: v.optional(v.string()),
    resourceVersion: v.optional(v.string()),
    deletionTimestamp: v.nullish(v.string()),
    finalizers: v.nullish(v.array(v.string())),
    labels: v.nullish(strings),
    annotations: v.nullish(strings),
  }),
});

export const listSchema = v.object({
  metadata: v.object({ continue: v.optional(v.string()) }),
  // Kinds that are computed and never stored, such as ComponentStatus, have no uid.
  items: v.nullable(v.array(v.object({ metadata: v.partial(objectSchema.entries.metadata, ['uid']) }))),
});

const statusSchema = v.object({
  kind: v.literal('Status'),
  reason: v.optional(v.string()),
  message: v.optional(v.string()),
  metadata: v.optional(v.object({ continue: v.optional(v.string()) })),
  details: v.optional(
    v.object({
      name: v.optional(v.string()),
      kind: v.optional(v.string()),
      causes: v.optional(
        v.array(v.object({ reason: v.optional(v.string()), field: v.optional(v.string()) })),
      ),
    }),
  ),
});

export type Status = v.InferOutput<typeof statusSchema>;

/** The Status that explains a refusal, if the reply is one. */
export function statusOf(reply: Reply): Status | undefined {
  return v.is(statusSchema, reply.body) ? reply.body : undefined;
}

/** The reply's whole body, once the parts named in the schema have been checked. */
export function bodyOf<S extends v.GenericSchema>(
  reply: Reply,
  schema: S,
  action: () => string,
): v.InferInput<S> {
  const parsed = v.safeParse(schema, reply.body, { abortEarly: true });
  if (parsed.success) return reply.body;
  const where = v.getDotPath(parsed.issues[0])?.split('.', 2).join('.') || 'the top level';
  throw badReply(action(), reply.body === undefined ? 'is not JSON' : `has the wrong shape at ${where}`);
}

export function badReply(action: string, problem: string): Fault {
  return new Fault(
    'BAD_REPLY',
    `Could not ${action}: the reply ${problem}. Check that the kubeconfig's server, and any proxy ` +
      'before it, leads to a Kubernetes API server.',
  );
}

export function isSuccess(reply: Reply): boolean {
  return reply.status >= 200 && reply.status < 300;
}
