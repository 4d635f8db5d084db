import * as z from 'zod/mini';
import { Fault } from '../base/fault';
import { isRecord } from '../base/json';
import type { Reply } from './transport';

/** The fields that this package relies on. */
interface Metadata {
  name: string;
  uid?: string | undefined;
  namespace?: string | undefined;
  resourceVersion?: string | undefined;
  deletionTimestamp?: string | null | undefined;
  finalizers?: string[] | null | undefined;
  labels?: Record<string, string> | null | undefined;
  annotations?: Record<string, string> | null | undefined;
}

// Checked in place, because an object schema would copy the metadata of every reply and every listed object.
function isMetadata(value: unknown): value is Metadata {
  if (!isRecord(value)) return false;
  const { name, uid, namespace, resourceVersion, deletionTimestamp, finalizers, labels, annotations } = value;
  return (
    isText(name) &&
    name !== '' &&
    uid !== '' &&
    [uid, namespace, resourceVersion, deletionTimestamp ?? undefined].every(
      (text) => text === undefined || isText(text),
    ) &&
    (isAbsent(finalizers) || (Array.isArray(finalizers) && finalizers.every(isText))) &&
    [labels, annotations].every((map) => isAbsent(map) || (isRecord(map) && Object.values(map).every(isText)))
  );
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isAbsent = (value: unknown): boolean => value === undefined || value === null;

export const objectSchema = z.object({
  metadata: z.custom<Metadata & { uid: string }>(
    (value: unknown) => isMetadata(value) && value.uid !== undefined,
  ),
});

export const listSchema = z.object({
  metadata: z.object({ continue: z.optional(z.string()) }),
  // Kinds that are computed and never stored, such as ComponentStatus, have no uid.
  items: z.nullable(z.array(z.object({ metadata: z.custom<Metadata>(isMetadata) }))),
});

const statusSchema = z.object({
  kind: z.literal('Status'),
  reason: z.optional(z.string()),
  message: z.optional(z.string()),
  metadata: z.optional(z.object({ continue: z.optional(z.string()) })),
  details: z.optional(
    z.object({
      name: z.optional(z.string()),
      kind: z.optional(z.string()),
      causes: z.optional(
        z.array(z.object({ reason: z.optional(z.string()), field: z.optional(z.string()) })),
      ),
    }),
  ),
});

export type Status = z.output<typeof statusSchema>;

/** The Status that explains a refusal, if the reply is one. */
export function statusOf(reply: Reply): Status | undefined {
  return statusSchema.safeParse(reply.body).success ? (reply.body as Status) : undefined;
}

/** The reply's whole body, once the parts named in the schema have been checked. */
export function bodyOf<S extends z.ZodMiniType>(reply: Reply, schema: S, action: () => string): z.input<S> {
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
