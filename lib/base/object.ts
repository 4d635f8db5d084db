import { field } from './json';

/** The metadata that this package reads. client-node's `V1ObjectMeta` fits it. */
export interface ObjectMeta {
  name?: string | undefined;
  generateName?: string | undefined;
  namespace?: string | undefined;
  uid?: string | undefined;
  resourceVersion?: string | undefined;
  generation?: number | undefined;
  finalizers?: string[] | undefined;
  labels?: Record<string, string> | undefined;
  annotations?: Record<string, string> | undefined;
  /** A string on anything read from the server as JSON; a `Date` only on client-node's typed results. */
  creationTimestamp?: string | Date | undefined;
  /** A string on anything read from the server as JSON; a `Date` only on client-node's typed results. */
  deletionTimestamp?: string | Date | undefined;
}

/**
 * Any Kubernetes object: built-in or custom, plain JSON or a client-node class instance. For a type that
 * client-node's informer must take too, extend its `KubernetesObject`, which fits this one.
 */
export interface KubeObject {
  apiVersion?: string | undefined;
  kind?: string | undefined;
  metadata?: ObjectMeta | undefined;
}

/** A parameter that also takes an inline literal with more fields, such as `spec`. */
export type AnyObject = KubeObject | (KubeObject & Record<string, unknown>);

/** A kind of object, as in a manifest: `{ apiVersion: 'apps/v1', kind: 'Deployment' }`. */
export interface Resource {
  apiVersion: string;
  kind: string;
}

/** One object. A later object of the same name has another `uid`. */
export interface ObjectRef extends Resource {
  namespace?: string;
  name: string;
  uid: string;
}

const NONE: readonly string[] = [];

export function finalizersOf(object: KubeObject): readonly string[] {
  return object.metadata?.finalizers ?? NONE;
}

export function withFinalizerList<T extends KubeObject>(object: T, finalizers: string[]): T {
  return { ...object, metadata: { ...object.metadata, finalizers } };
}

/** Whether the object holds the key. */
export function hasFinalizer(object: AnyObject, key: string): boolean {
  return finalizersOf(object).includes(key);
}

/** The object with the key appended: a copy, or the argument itself if it holds the key already. */
export function addFinalizer<T extends KubeObject>(object: T, key: string): T & KubeObject {
  return hasFinalizer(object, key) ? object : withFinalizerList(object, [...finalizersOf(object), key]);
}

/** The object without any occurrence of the key: a copy, or the argument itself if it had none. */
export function removeFinalizer<T extends KubeObject>(object: T, key: string): T & KubeObject {
  if (!hasFinalizer(object, key)) return object;
  return withFinalizerList(
    object,
    finalizersOf(object).filter((held) => held !== key),
  );
}

/** Whether the object has been deleted and waits for its finalizers. */
export function isTerminating(object: AnyObject): boolean {
  return Boolean(object.metadata?.deletionTimestamp);
}

/** The deletionTimestamp in milliseconds since 1970. For a Pod it may lie ahead. NaN if the object is live. */
export function graceEndsAt(object: KubeObject): number {
  return new Date(object.metadata?.deletionTimestamp ?? NaN).getTime();
}

/** When the object was deleted, in milliseconds since 1970. NaN if it is live. */
export function deletedAt(object: KubeObject): number {
  const seconds = field(object.metadata, 'deletionGracePeriodSeconds');
  return graceEndsAt(object) - (typeof seconds === 'number' ? seconds * 1000 : 0);
}

/** The API group of an `apiVersion`. The core group is the empty string. */
export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** The reference to an object whose name and uid are known to be set, as they are on a server's reply. */
export function refTo({ apiVersion, kind }: Resource, object: KubeObject): ObjectRef {
  const { namespace, name = '', uid = '' } = object.metadata ?? {};
  return namespace ? { apiVersion, kind, namespace, name, uid } : { apiVersion, kind, name, uid };
}

/** `Bucket shop/photos`, for messages. */
export function describeRef(ref: { kind: string; namespace?: string | undefined; name: string }): string {
  return `${ref.kind} ${ref.namespace ? `${ref.namespace}/` : ''}${ref.name}`;
}
