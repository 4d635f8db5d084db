// Stored format, for good: a label that names the child itself, as `<kind>.<namespace>.<name>`. Controllers and
// sync tools copy labels and annotations from object to object, and this shows which one they were meant for.
// It is a label, so that it goes wherever the owner's labels go.
import { builtin } from '../../base/builtin';
import { field } from '../../base/json';
import { groupOf, type KubeObject, type Resource } from '../../base/object';

export const CHILD_LABEL = 'kube-finalizers/child';

/** Stands for a part that a manifest leaves to the request's URL. */
const ANY = 'any';
const FORMAT = /^([0-9a-f]{16}|any)\.([0-9a-f]{16}|any)\.[0-9a-f]{16}$/;

/** The label's value, or undefined for a child that the server has yet to name. */
export function childLabelOf(child: KubeObject, kind: Resource | undefined): string | undefined {
  return child.metadata?.name ? partsOf(child, kind).join('.') : undefined;
}

export function hasDamagedChildLabel(child: KubeObject): boolean {
  const value = field(child.metadata?.labels, CHILD_LABEL);
  return value !== undefined && !isWellFormed(value);
}

/** Whether the object's mark was made for another object. A part that either side lacks proves nothing. */
export function isCopy(object: KubeObject, kind: Resource | undefined): boolean {
  const value = field(object.metadata?.labels, CHILD_LABEL);
  if (!isWellFormed(value)) return false;
  const own = partsOf(object, kind);
  return value.split('.').some((part, index) => part !== ANY && own[index] !== ANY && part !== own[index]);
}

function isWellFormed(value: unknown): value is string {
  return typeof value === 'string' && FORMAT.test(value);
}

function partsOf({ metadata }: KubeObject, kind: Resource | undefined): string[] {
  return [kind && `${kind.kind}.${groupOf(kind.apiVersion)}`, metadata?.namespace, metadata?.name].map(
    (text) =>
      typeof text === 'string' && text
        ? builtin('crypto').createHash('sha256').update(text).digest('hex').slice(0, 16)
        : ANY,
  );
}
