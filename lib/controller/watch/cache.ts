import type { KubeObject, ObjectMeta, Resource } from '../../base/object';

export type ObjectEvent = 'add' | 'update' | 'delete';
export interface ObjectName {
  namespace?: string | undefined;
  name?: string | undefined;
}

/** The newest copy of each watched object. It turns what the server says into add, update and delete. */
export class WatchCache {
  private readonly objects = new Map<string, KubeObject>();

  constructor(
    private readonly shape: { resource: Resource; metadataOnly: boolean; managedFields: boolean },
    private readonly emit: (event: ObjectEvent, object: KubeObject, fromServer?: boolean) => void,
  ) {}

  get(name: ObjectName): KubeObject | undefined {
    return this.objects.get(keyOf(name));
  }

  list(): KubeObject[] {
    return [...this.objects.values()];
  }

  /** Returns the object's key. */
  put(given: KubeObject): string {
    const key = keyOf(given.metadata);
    const cached = this.objects.get(key);
    const isSame = cached !== undefined && cached.metadata?.uid === given.metadata?.uid;
    if (isSame && cached.metadata?.resourceVersion === given.metadata?.resourceVersion) return key;
    // A relist can find a namesake where the object was.
    if (cached && !isSame) this.drop(key, cached);
    const object = this.typed(given);
    this.objects.set(key, object);
    this.emit(isSame ? 'update' : 'add', object);
    return key;
  }

  /** For the server's DELETED event. */
  remove(last: KubeObject): void {
    const key = keyOf(last.metadata);
    if (this.objects.get(key)?.metadata?.uid !== last.metadata?.uid) return;
    this.objects.delete(key);
    this.emit('delete', this.typed(last), true);
  }

  /** After a whole list: whatever it did not hold went while nobody was watching. */
  keepOnly(keys: ReadonlySet<string>): void {
    for (const [key, object] of this.objects) if (!keys.has(key)) this.drop(key, object);
  }

  private drop(key: string, object: KubeObject): void {
    this.objects.delete(key);
    this.emit('delete', object);
  }

  /** A list leaves the kind out of built-in objects, and calls metadata a PartialObjectMetadata. */
  private typed(object: KubeObject): KubeObject {
    const { resource, metadataOnly, managedFields } = this.shape;
    const { apiVersion, kind } = resource;
    if (!managedFields && object.metadata) object.metadata = withoutManagedFields(object.metadata);
    if (metadataOnly) return { apiVersion, kind, metadata: object.metadata };
    object.apiVersion = apiVersion;
    object.kind = kind;
    return object;
  }
}

/** A copy, because V8 keeps an object that has lost a field as a hash table, which takes more memory. */
function withoutManagedFields(metadata: ObjectMeta): ObjectMeta {
  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- It is named to be left out.
  const { managedFields, ...rest } = metadata as ObjectMeta & { managedFields?: unknown };
  return rest;
}

function keyOf({ namespace, name }: ObjectName = {}): string {
  return `${namespace ?? ''}/${name ?? ''}`;
}
