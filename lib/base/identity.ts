import { Fault } from './fault';
import { isRecord } from './json';
import { describeRef, type KubeObject, refTo, type ObjectRef, type Resource } from './object';
import { quote } from './text';

/** What makes the value unusable as an object with finalizers, or undefined. */
export function shapeProblem(object: unknown): string | undefined {
  if (!isRecord(object)) return `Expected a Kubernetes object, but got ${quote(object)}.`;
  const { metadata } = object;
  if (metadata === undefined) return undefined;
  if (!isRecord(metadata)) return `The object's metadata must be an object, not ${quote(metadata)}.`;
  const keys = metadata.finalizers ?? [];
  if (Array.isArray(keys) && keys.every((key) => typeof key === 'string')) return undefined;
  return "The object's metadata.finalizers must be a list of strings.";
}

/** The object's own kind. `fallback` fills in what it leaves out, unless the two disagree. */
export function resourceOf(object: KubeObject, fallback: Resource | undefined): Resource | undefined {
  const { apiVersion, kind } = object;
  if (apiVersion && kind) return object as Resource;
  if ((apiVersion && apiVersion !== fallback?.apiVersion) || (kind && kind !== fallback?.kind))
    return undefined;
  return fallback;
}

/** The reference to an object that may not be stored yet, and so may lack any part of one. */
export function identifyDetached(object: KubeObject, fallback?: Resource): ObjectRef {
  const problem = shapeProblem(object);
  if (problem) throw new Fault('INVALID_OBJECT', problem);
  return refTo(resourceOf(object, fallback) ?? { apiVersion: '', kind: object.kind ?? '' }, object);
}

/** Whether two copies are of one object. Without uids, the name decides. */
export function isSameObject(a: KubeObject, b: KubeObject | null | undefined): boolean {
  const [one, other] = [a.metadata, b?.metadata];
  if (one?.uid ?? other?.uid) return one?.uid === other?.uid;
  return a.kind === b?.kind && one?.namespace === other?.namespace && one?.name === other?.name;
}

/** The reference to a stored object. Throws INVALID_OBJECT if the object does not say which one it is. */
export function identify(object: KubeObject, fallback?: Resource): ObjectRef {
  const problem = shapeProblem(object);
  if (problem) throw new Fault('INVALID_OBJECT', problem);
  const resource = resourceOf(object, fallback);
  if (typeof resource?.kind !== 'string' || typeof resource.apiVersion !== 'string') {
    throw new Fault(
      'INVALID_OBJECT',
      "The object has no apiVersion or no kind; client-node leaves them out of lists and an informer's " +
        'first objects. Set the `resource` option to { apiVersion, kind }.',
    );
  }
  const ref = refTo(resource, object);
  for (const part of ['name', 'uid'] as const) {
    if (typeof ref[part] === 'string' && ref[part]) continue;
    throw new Fault(
      'INVALID_OBJECT',
      `${describeRef(ref).trimEnd()} has no metadata.${part}. Pass a copy that came from the server; ` +
        'for an object that is not created yet, use a registry without `client`.',
    );
  }
  return ref;
}
