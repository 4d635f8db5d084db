import { Fault } from '../../base/fault';
import { shapeProblem } from '../../base/identity';
import { clone, isRecord } from '../../base/json';
import { type AnyObject, describeRef, type KubeObject, type Resource } from '../../base/object';
import { parseOptions, resourceSchema } from '../../base/validate';
import { createClient, type KubeClient } from '../../cluster/client';
import { createInformer, type FakeInformer } from './informer';
import { listen } from './listen/listen';
import { type FakeFault, type FakeRequest, Network } from './network';
import { Refused } from './refused';
import { addressOf, Storage, type Stored } from './storage';
import { FakeTransport } from './transport';

/** Any `uid` is ignored. */
type Reference = Resource & { namespace?: string | undefined; name: string; uid?: string; metadata?: never };

export interface FakeCluster {
  /** For `createFinalizers`, `createDependents` and the rest. */
  client: KubeClient;
  /** Stores a copy with a new uid and returns it. Unlike a server, it keeps a status and a deletionTimestamp. */
  create<T extends KubeObject>(object: T): T & KubeObject;
  /** A copy of whatever object is now at this reference: `{ apiVersion, kind, namespace, name }`. */
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- The caller knows the kind.
  get<T extends KubeObject = KubeObject>(ref: Reference): (T & KubeObject) | undefined;
  /** A copy of whatever object now has this one's kind, namespace and name. */
  // eslint-disable-next-line @typescript-eslint/unified-signatures -- A union would infer `T` from a reference.
  get<T extends KubeObject>(object: T): (T & KubeObject) | undefined;
  /** Replaces the object, status included. Throws if it carries a uid or resourceVersion that is out of date. */
  update<T extends KubeObject>(object: T): T & KubeObject;
  /** Removes the object, or makes it terminating if it holds finalizers. Does nothing if there is none. */
  delete(object: AnyObject): void;
  /** Copies of all objects of a kind. `{ apiVersion: 'v1', kind: 'Event' }` gives the Events. */
  list<T extends KubeObject = KubeObject>(resource: Resource): T[];
  /** Cannot be called. It makes TypeScript infer the next signature's `T` from `reconcileLoop`'s reconcile. */
  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- It must be generic.
  informer<T>(resource: never, unused: never): () => T;
  /** An informer on every namespace, for `reconcileLoop`. */
  informer<T extends KubeObject = KubeObject>(resource: Resource): FakeInformer<T>;
  /** The requests of `client` and to `listen`'s servers, oldest first, up to the last 10,000. Set its length to 0 to clear it. */
  readonly requests: FakeRequest[];
  /** Makes matching requests fail or wait. Returns the function that ends the fault. */
  inject(fault: FakeFault): () => void;
  /**
   * Serves the same objects on loopback, for client-node. What the fake cannot do, such as server-side apply, is
   * refused. `stop` closes the server and deletes the kubeconfig.
   *
   * @example
   * const server = await cluster.listen({ kinds: [{ ...BUCKET, plural: 'buckets' }] });
   * kubeConfig.loadFromFile(server.kubeconfigPath);
   */
  listen(options?: {
    /** Custom kinds, which are namespaced unless they say otherwise. One that has had an object needs no entry. */
    kinds?: readonly (Resource & { plural: string; namespaced?: boolean | undefined })[] | undefined;
  }): Promise<{ kubeconfigPath: string; stop(): Promise<void> }>;
}

/**
 * An API server in memory, for unit tests. It serves any kind, and treats finalizers, deletion and patches
 * as a real one does. It has no controllers, RBAC or schemas, and uses no timers.
 */
export function fakeCluster(): FakeCluster {
  const storage = new Storage();
  const network = new Network(storage);
  return {
    client: createClient(new FakeTransport(storage, network)),
    create: (object) => act('create', object, (given) => storage.create(given)),
    get: (target: KubeObject) => act('get', objectAt(target), (given) => storage.find(addressOf(given))),
    update: (object) =>
      act('update', object, (given) => storage.replace(storage.get(addressOf(given)), given)),
    delete(object) {
      act('delete', object, (given) => {
        const old = storage.find(addressOf(given));
        return old && storage.delete(old);
      });
    },
    list: <T>(resource: Resource) =>
      clone([
        ...storage.shelf(parseOptions(resourceSchema, resource, 'cluster.list')).objects.values(),
      ]) as T[],
    informer: ((resource: Resource) =>
      createInformer(
        storage,
        parseOptions(resourceSchema, resource, 'cluster.informer'),
      )) as FakeCluster['informer'],
    requests: network.requests,
    inject: (fault) => network.inject(fault),
    listen: (options = {}) => listen(storage, network, options),
  };
}

function objectAt(target: KubeObject): KubeObject {
  if (!isRecord(target) || target.metadata !== undefined) return target;
  const { apiVersion, kind, namespace, name } = target as unknown as Reference;
  return { apiVersion, kind, metadata: { namespace, name } };
}

/** Works on a JSON copy of the object, as a server would, and answers with another. */
function act<T extends KubeObject>(verb: string, object: T, work: (given: Stored) => Stored | undefined): T {
  const problem = shapeProblem(object);
  if (problem ?? !(object.apiVersion && object.kind && object.metadata?.name)) {
    const why = problem ?? 'The object needs apiVersion, kind and metadata.name.';
    throw new Fault('INVALID_OBJECT', `cluster.${verb}: ${why}`);
  }
  const given = JSON.parse(JSON.stringify(object)) as Stored;
  try {
    return clone(work(given)) as unknown as T;
  } catch (err) {
    if (!(err instanceof Refused)) throw err;
    const message = `Could not ${verb} ${describeRef(addressOf(given))}: ${err.message} (${err.code}).`;
    throw new Fault(err.code === 409 ? 'CONFLICT' : 'REJECTED', message, { cause: { status: err.code } });
  }
}
