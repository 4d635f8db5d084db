import { z } from 'zod';
import { Fault } from '../base/fault';
import type { Reply } from './transport';

const strings = z.record(z.string(), z.string());

export const objectSchema = z.object({
  metadata: z.object({
    name: z.string().min(1),
    uid: z.string().min(1),
    namespace: z.string().optional(),
    resourceVersion: z.string().optional(),
    deletionTimestamp: z.string().nullish(),
    finalizers: z.array(z.string()).nullish(),
    labels: strings.nullish(),
    annotations: strings.nullish(),
  }),
});

export const listSchema = z.object({
  metadata: z.object({ continue: z.string().optional() }),
  // Kinds that are computed and never stored, such as ComponentStatus, have no uid.
  items: z.array(z.object({ metadata: objectSchema.shape.metadata.partial({ uid: true }) })).nullable(),
});

const statusSchema = z.object({
  kind: z.literal('Status'),
  reason: z.string().optional(),
  message: z.string().optional(),
  metadata: z.object({ continue: z.string().optional() }).optional(),
  details: z
    .object({
      name: z.string().optional(),
      kind: z.string().optional(),
      causes: z.array(z.object({ reason: z.string().optional(), field: z.string().optional() })).optional(),
    })
    .optional(),
});

export type Status = z.infer<typeof statusSchema>;

/** The Status that explains a refusal, if the reply is one. */
export function statusOf(reply: Reply): Status | undefined {
  return statusSchema.safeParse(reply.body).data;
}

/** The reply's whole body, once the parts named in the schema have been checked. */
export function bodyOf<S extends z.ZodType>(reply: Reply, schema: S, action: () => string): z.input<S> {
  const parsed = schema.safeParse(reply.body);
  if (parsed.success) return reply.body as z.input<S>;
  const where = parsed.error.issues[0]?.path.slice(0, 2).join('.') || 'the top level';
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
