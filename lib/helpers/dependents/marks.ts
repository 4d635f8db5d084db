// Stored format, for good: an annotation that names the owner in full, and three labels that are computed
// from it. The labels let the server select children, and show when either half has been edited.
// Three further labels are optional: they name the child (see child-label.ts), the key whose handler deletes it,
// and the owner's cluster. They are not fields of the annotation, which released versions read strictly.
import * as z from 'zod/mini';
import { builtin } from '../../base/builtin';
import { Fault } from '../../base/fault';
import { field, pointerTo } from '../../base/json';
import { describeRef, groupOf, type KubeObject, type ObjectRef, type Resource } from '../../base/object';
import { cut } from '../../base/text';
import { CHILD_LABEL, hasDamagedChildLabel, isCopy } from './child-label';

const ANNOTATION = 'kube-finalizers/owner';
const KIND_LABEL = 'kube-finalizers/owner-kind';
const NAME_LABEL = 'kube-finalizers/owner-name';
const UID_LABEL = 'kube-finalizers/owner-uid';
const OWNER_LABELS = [KIND_LABEL, NAME_LABEL, UID_LABEL];
const KEY_LABEL = 'kube-finalizers/key';
const CLUSTER_LABEL = 'kube-finalizers/owner-cluster';
const ALL_LABELS = [...OWNER_LABELS, CHILD_LABEL, KEY_LABEL, CLUSTER_LABEL];
const VERSION = 1;

const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;

const markSchema = z.strictObject({
  v: z.literal(VERSION),
  group: z.string(),
  kind: z.string().check(z.minLength(1)),
  namespace: z.optional(z.string().check(z.minLength(1))),
  name: z.string().check(z.minLength(1)),
  uid: z.string().check(z.minLength(1)),
});

/** An owner's identity. It has no API version, so that it outlives one. */
export type Mark = z.output<typeof markSchema>;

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

/** The label that selects the children of one very owner, or those of all owners that have had its name. */
export const SELECTING = { uid: UID_LABEL, name: NAME_LABEL } as const;
export type SelectingLabel = (typeof SELECTING)[keyof typeof SELECTING];

/** What this owner's children have in the label. */
export function valueFor(owner: Mark, label: SelectingLabel): string {
  return labelsOf(owner)[label] ?? '';
}

/** Selects the children whose label has one of these values. */
export function selectorOf(label: SelectingLabel, values: readonly string[]): string {
  return values.length === 1 ? `${label}=${values.join()}` : `${label} in (${values.join()})`;
}

/** A finalizer key as a mark names it. No domain holds an underscore. */
export function keyValue(key: string): string {
  return labelValue(key.replace('/', '_'));
}

/** The optional labels that say who may delete a child: a `keyValue`, and a cluster's id. */
export function keyAndClusterOf({ metadata }: KubeObject): Record<'key' | 'cluster', string | undefined> {
  return { key: metadata?.labels?.[KEY_LABEL], cluster: metadata?.labels?.[CLUSTER_LABEL] };
}

export function withMark<C extends KubeObject>(
  child: C,
  mark: Mark,
  optional: Partial<Record<'childLabel' | 'key' | 'cluster', string | undefined>> = {},
): C {
  const { childLabel, key, cluster } = optional;
  // No label of an earlier mark may stay. On a child without a name, its child label would pass for a copy's.
  const labels = {
    ...omit(child.metadata?.labels, ALL_LABELS),
    ...labelsOf(mark),
    ...(childLabel && { [CHILD_LABEL]: childLabel }),
    ...(key && { [KEY_LABEL]: keyValue(key) }),
    ...(cluster && { [CLUSTER_LABEL]: cluster }),
  };
  const annotations = { ...child.metadata?.annotations, [ANNOTATION]: JSON.stringify(mark) };
  return { ...child, metadata: { ...child.metadata, labels, annotations } };
}

/** What must be kept of a listed object to judge or remove its mark. The rest can be 256 KiB of annotations. */
export function onlyMark({ metadata = {} }: KubeObject): KubeObject {
  const { namespace, name, uid, resourceVersion } = metadata;
  const labels = pick(metadata.labels, ALL_LABELS);
  const annotations = pick(metadata.annotations, [ANNOTATION]);
  return { metadata: { namespace, name, uid, resourceVersion, labels, annotations } };
}

export function withoutMark<C extends KubeObject>(child: C): C {
  if (!child.metadata) return child;
  const { labels, annotations, ...rest } = child.metadata;
  const left = Object.entries({
    labels: omit(labels, ALL_LABELS),
    annotations: omit(annotations, [ANNOTATION]),
  }).filter(([, map]) => Object.keys(map).length > 0);
  return { ...child, metadata: { ...rest, ...Object.fromEntries(left) } };
}

/** Where a patch finds each part of a mark that the object has, whether or not the mark is whole. */
export function markPaths({ metadata }: KubeObject): string[] {
  const paths = (map: 'labels' | 'annotations', names: string[]): string[] =>
    names
      .filter((name) => field(metadata?.[map], name) !== undefined)
      .map((name) => pointerTo(`/metadata/${map}`, name));
  return [...paths('labels', ALL_LABELS), ...paths('annotations', [ANNOTATION])];
}

/** Whether the object has this very owner's uid label, whatever state the rest of its mark is in. */
export function hasUidLabelOf({ metadata }: KubeObject, owner: Mark): boolean {
  return field(metadata?.labels, UID_LABEL) === labelValue(owner.uid);
}

/**
 * Whether an object with a malformed mark may be this owner's child. The uid label alone is not enough, or anyone
 * could hold up an owner by labelling an object of their own. A second part of the mark must name the owner too.
 */
export function mayBelongTo({ metadata }: KubeObject, owner: Mark): boolean {
  const text = field(metadata?.annotations, ANNOTATION);
  if (typeof text === 'string' && text.includes(owner.uid)) return true;
  return field(metadata?.labels, NAME_LABEL) === labelsOf(owner)[NAME_LABEL];
}

/** Whether the object's mark is for owners of this kind. `both` if its label and its annotation disagree on that. */
export function namesKind({ metadata }: KubeObject, { apiVersion, kind }: Resource): 'yes' | 'no' | 'both' {
  const mark = parse(field(metadata?.annotations, ANNOTATION));
  const named = [field(metadata?.labels, KIND_LABEL), mark && kindValue(mark.group, mark.kind)];
  const ours = kindValue(groupOf(apiVersion), kind);
  if (!named.includes(ours)) return 'no';
  return named.every((value) => value === ours || value === undefined) ? 'yes' : 'both';
}

/** The owner that a stored child names. Throws INVALID_MARK unless the whole mark is there, agrees and is its own. */
export function readMark(child: KubeObject, ref: ObjectRef): Mark {
  if (isCopy(child, ref)) throw malformed(ref, 'its mark was copied from another object');
  const mark = parse(field(child.metadata?.annotations, ANNOTATION));
  if (!mark) throw malformed(ref, `its annotation ${ANNOTATION} is missing, damaged or from a later release`);
  for (const [label, value] of Object.entries(labelsOf(mark))) {
    if (field(child.metadata?.labels, label) !== value)
      throw malformed(ref, `its label ${label} does not agree with its annotation`);
  }
  if (hasDamagedChildLabel(child))
    throw malformed(ref, `its label ${CHILD_LABEL} is damaged or from a later release`);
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
  return addressOf(held) === addressOf(mark) ? undefined : cut(describeRef(held));
}

function omit(map: Record<string, string> | undefined, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([name]) => !names.includes(name)));
}

function pick(map: Record<string, string> | undefined, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(Object.entries(map ?? {}).filter(([name]) => names.includes(name)));
}

function parse(text: unknown): Mark | undefined {
  try {
    return z.parse(markSchema, JSON.parse(text as string));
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
  return `sha256_${builtin('crypto').createHash('sha256').update(text).digest('hex').slice(0, 40)}`;
}
