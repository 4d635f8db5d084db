// Stored format, for good: an annotation that names the owner in full, and three labels that are computed
// from it. The labels let the server select children, and show when either half has been edited.
import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { Fault } from '../../base/fault';
import { field } from '../../base/json';
import { describeRef, groupOf, type KubeObject, type ObjectRef, type Resource } from '../../base/object';

const ANNOTATION = 'kube-finalizers/owner';
const KIND_LABEL = 'kube-finalizers/owner-kind';
const NAME_LABEL = 'kube-finalizers/owner-name';
const UID_LABEL = 'kube-finalizers/owner-uid';
const VERSION = 1;

const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const markSchema = v.strictObject({
  v: v.literal(VERSION),
  group: v.string(),
  kind: v.pipe(v.string(), v.nonEmpty()),
  namespace: v.optional(v.pipe(v.string(), v.nonEmpty())),
  name: v.pipe(v.string(), v.nonEmpty()),
  uid: v.pipe(v.string(), v.nonEmpty()),
});

/** An owner's identity. It has no API version, so that it outlives one. */
export type Mark = v.InferOutput<typeof markSchema>;

export function markOf({ apiVersion, kind, namespace, name, uid }: ObjectRef): Mark {
  return { v: VERSION, group: groupOf(apiVersion), kind, ...(namespace && { namespace }), name, uid };
}

/** Equal for an owner and any namesake that came before or after it. */
export function addressOf({ group, kind, namespace, name }: Mark): string {
  return JSON.stringify([group, kind, namespace, name]);
}

/** Selects the children of every owner of this kind. */
export function kindSelector({ apiVersion, kind }: Resource): string {
  return `${KIND_LABEL}=${kindValue(groupOf(apiVersion), kind)}`;
}

/** Selects the children of this very owner. */
export function uidSelector({ uid }: Mark): string {
  return `${UID_LABEL}=${labelValue(uid)}`;
}

export function withMark<C extends KubeObject>(child: C, mark: Mark): C {
  const labels = { ...child.metadata?.labels, ...labelsOf(mark) };
  const annotations = { ...child.metadata?.annotations, [ANNOTATION]: JSON.stringify(mark) };
  return { ...child, metadata: { ...child.metadata, labels, annotations } };
}

/** The owner that a stored child names. Throws INVALID_MARK unless the whole mark is there and agrees. */
export function readMark(child: KubeObject, ref: ObjectRef): Mark {
  const mark = parse(field(child.metadata?.annotations, ANNOTATION));
  if (!mark) throw malformed(ref, `its annotation ${ANNOTATION} is missing, damaged or from a later release`);
  for (const [label, value] of Object.entries(labelsOf(mark))) {
    if (field(child.metadata?.labels, label) !== value)
      throw malformed(ref, `its label ${label} does not agree with its annotation`);
  }
  if (mark.uid === ref.uid) throw malformed(ref, 'it is marked as its own child');
  return mark;
}

export function malformed(child: ObjectRef, problem: string): Fault {
  return new Fault(
    'INVALID_MARK',
    `Kept ${describeRef(child)}: ${problem}. Remove its kube-finalizers/ labels and annotation, then mark ` +
      'it again if it is a dependent.',
  );
}

/** Who else may own this child, in words. Undefined if nobody does, or only a namesake of this owner. */
export function rivalOf(child: KubeObject, mark: Mark): string | undefined {
  const { labels, annotations } = child.metadata ?? {};
  const text = field(annotations, ANNOTATION);
  const unknown = 'an owner whose mark cannot be read';
  if (text === undefined) {
    const ours = labelsOf(mark);
    const differs = (label: string): boolean => (field(labels, label) ?? ours[label]) !== ours[label];
    return differs(KIND_LABEL) || differs(NAME_LABEL) ? unknown : undefined;
  }
  const held = parse(text);
  if (!held) return unknown;
  return addressOf(held) === addressOf(mark) ? undefined : describeRef(held);
}

function parse(text: unknown): Mark | undefined {
  try {
    return v.parse(markSchema, JSON.parse(text as string));
  } catch {
    return undefined;
  }
}

function labelsOf({ group, kind, namespace, name, uid }: Mark): Record<string, string> {
  return {
    [KIND_LABEL]: kindValue(group, kind),
    // No namespace holds an underscore.
    [NAME_LABEL]: labelValue(namespace ? `${namespace}_${name}` : name),
    [UID_LABEL]: labelValue(uid),
  };
}

function kindValue(group: string, kind: string): string {
  return labelValue(group ? `${kind}.${group}` : kind);
}

/** The text itself where Kubernetes allows it, so that people can read it and select by it. */
function labelValue(text: string): string {
  if (LABEL_VALUE.test(text)) return text;
  return `sha256_${createHash('sha256').update(text).digest('hex').slice(0, 40)}`;
}
