import { Fault, isFault } from '../base/fault';
import { describeRef, type KubeObject, type ObjectRef, type Resource } from '../base/object';
import { quote } from '../base/text';
import { withMetadata } from './json-text';
import { LargeIntegers } from './large-integers';
import { isAboutMetadata, type PatchOp } from './patches';
import { actionOf, refusal, saysMissing, withHint } from './refusals';
import { bodyOf, isSuccess, objectSchema } from './replies';
import { withRetries } from './retry';
import { StorageVersions, touchesMaps, translate } from './storage-version';
import type { ApiRequest, CallOptions, Reply, RestMapping, Transport } from './transport';

/** Where an object is, whichever uid lives there. */
export type Address = Resource & { namespace?: string | undefined; name: string };

export interface PatchOptions extends CallOptions {
  /** Write through the status subresource, if the kind has one. */
  status?: boolean | undefined;
  fieldManager?: string | undefined;
  /** Have the server check the write and store nothing. */
  dryRun?: boolean | undefined;
  /** The write takes the last key of a terminating object, which so has no field to lose. */
  deletes?: boolean | undefined;
}

export interface ReadOptions extends CallOptions {
  /** No user's code sees more of the copy than its metadata. */
  unseen?: boolean | undefined;
}

export interface UpdateOptions extends Omit<PatchOptions, 'status'> {
  /** The object's JSON, from `sourceOf`. It is sent back byte for byte, with the metadata of `object`. */
  source?: string | undefined;
}

/** Requests about single objects. Every method rejects with a Fault, and with nothing else. */
export class Api {
  private readonly sources = new WeakMap<object, string>();
  private readonly largeIntegers = new LargeIntegers();
  private readonly storageVersions: StorageVersions;

  constructor(readonly transport: Transport) {
    this.storageVersions = new StorageVersions(transport);
  }

  /** Whatever object has this name; undefined only if the server says that none has. */
  async get(address: Address, options: CallOptions = {}): Promise<KubeObject | undefined> {
    const request = await this.locate('get', address, options);
    return this.objectIn(request, await this.send(request));
  }

  /**
   * This very object; undefined if it is gone, also when a namesake has taken its place. A whole copy is taken to
   * be for a handler, so an integer that it cannot hold exactly causes a warning.
   */
  async read(ref: ObjectRef, options: ReadOptions = {}): Promise<KubeObject | undefined> {
    const request = await this.locate('get', ref, options);
    const reply = await this.send(request);
    const object = this.objectIn(request, reply);
    if (object?.metadata?.uid !== ref.uid) return undefined;
    if (reply.text && !options.unseen) this.largeIntegers.check(ref.kind, object, reply.text);
    return object;
  }

  /**
   * Applies a JSON patch to this very object. Resolves to undefined if no object has its name. Rejects with
   * CONFLICT if a test fails, as it does on a namesake. A patch of the metadata alone goes through the kind's
   * storage version, but a whole copy that comes back is always in the version of `ref`.
   */
  async patch(
    ref: ObjectRef,
    ops: readonly PatchOp[],
    options: PatchOptions = {},
  ): Promise<KubeObject | undefined> {
    const request = await this.locate('patch', ref, options);
    request.body = withUid(ref, ops);
    request.query = writeQuery(options);
    if (options.status && request.kind.hasStatus) request.subresource = 'status';
    const { kind } = request;
    if (
      this.storageVersions.mayDiffer(kind) &&
      !options.deletes &&
      !options.status &&
      ops.every(isAboutMetadata)
    ) {
      const stored = await this.storageVersions.otherThan(kind, options.signal);
      if (stored) return this.patchThrough(stored, ref, ops, request);
    }
    const patched = this.objectIn(request, await this.send(request));
    // A subresource that is no longer served gets the same 404 as a missing object.
    if (!patched && request.subresource && (await this.read(ref, options))) {
      throw new Fault(
        'UNKNOWN_KIND',
        `Could not ${actionOf(request)}: its CRD has lost the status subresource.`,
      );
    }
    return patched;
  }

  /**
   * Replaces this very object, if it still has the resourceVersion of `object`. Resolves to undefined if no
   * object has its name. Rejects with CONFLICT if it has changed, or a namesake has taken its place.
   * It never creates: the uid is a precondition, also for kinds such as Lease that a bare PUT would create.
   */
  async update(
    ref: ObjectRef,
    object: KubeObject,
    options: UpdateOptions = {},
  ): Promise<KubeObject | undefined> {
    const { apiVersion, kind, name, uid } = ref;
    // Without either of the two, the server would overwrite whatever it has.
    if (!uid || !object.metadata?.resourceVersion) {
      throw new Fault(
        'INVALID_OBJECT',
        `Could not update ${describeRef(ref)}: it needs a uid and a resourceVersion. Pass a copy from the server.`,
      );
    }
    const request = await this.locate('update', ref, options);
    const metadata = { ...object.metadata, name, uid };
    request.body = { ...object, apiVersion, kind, metadata };
    if (options.source !== undefined) request.bodyText = withMetadata(options.source, metadata);
    request.query = writeQuery(options);
    return this.objectIn(request, await this.send(request));
  }

  /**
   * The JSON that a terminating object came in, if this very copy is a whole one from this client. No other
   * copy is fit to be sent back: it may lack fields, have been edited, or hold rounded integers.
   */
  sourceOf(object: KubeObject): string | undefined {
    return object.metadata && this.sources.get(object.metadata);
  }

  /**
   * Deletes this very object, and with `resourceVersion` only if it has not changed. Resolves to false if no
   * object has its name. Rejects with CONFLICT if a precondition fails.
   */
  async delete(
    ref: ObjectRef,
    options: CallOptions & { resourceVersion?: string | undefined } = {},
  ): Promise<boolean> {
    const request = await this.locate('delete', ref, { ...options, metadataOnly: true });
    // Some kinds, Jobs among them, orphan their own dependents unless told otherwise.
    request.body = {
      propagationPolicy: 'Background',
      preconditions: { uid: ref.uid, resourceVersion: options.resourceVersion },
    };
    return isFound(request, await this.send(request));
  }

  async create(address: Address, object: object, options: CallOptions = {}): Promise<KubeObject> {
    const request = { ...(await this.locate('create', address, options)), name: undefined, body: object };
    const reply = await this.send(request);
    if (!isSuccess(reply)) throw refusal(request, reply);
    return bodyOf(reply, objectSchema, () => actionOf(request)) as KubeObject;
  }

  send(request: ApiRequest): Promise<Reply> {
    const { transport } = this;
    return withRetries(
      () => transport.send(request),
      (ms, signal) => transport.pause(ms, signal),
      request,
    );
  }

  /** Sends the patch through another version of its kind. */
  private async patchThrough(
    kind: RestMapping,
    ref: ObjectRef,
    ops: readonly PatchOp[],
    request: ApiRequest,
  ): Promise<KubeObject | undefined> {
    const { signal, report, metadataOnly } = request;
    const send = async (body: readonly PatchOp[]): Promise<KubeObject | undefined> => {
      const diverted = { ...request, kind, body: withUid(ref, body), metadataOnly: true, keepText: false };
      return this.objectIn(diverted, await this.send(diverted));
    };
    const look = ({ apiVersion }: Resource): Promise<KubeObject | undefined> =>
      this.read({ ...ref, apiVersion }, { signal, report, metadataOnly: true });

    let patched: KubeObject | undefined;
    try {
      patched = await send(ops).catch(async (err: unknown) => {
        if (!isFault(err, 'CONFLICT') || !touchesMaps(ops)) throw err;
        const [seen, stored] = await Promise.all([look(ref), look(kind)]);
        const translated = seen && stored && translate(ops, seen, stored);
        if (!translated) throw err;
        return send(translated);
      });
    } catch (err) {
      if (isFault(err, 'REJECTED'))
        throw withHint(err, `It was sent through the storage version, ${kind.apiVersion}.`);
      if (!isFault(err, 'UNKNOWN_KIND')) throw err;
      // Callers take UNKNOWN_KIND to mean that the CRD has gone, but it may only have another storage version.
      this.storageVersions.forget(request.kind);
      throw new Fault(
        'CONFLICT',
        `Could not ${actionOf(request)}: its storage version has changed. Try again.`,
        { cause: err },
      );
    }
    return patched && !metadataOnly ? this.read(ref, { signal, report }) : patched;
  }

  private async locate(
    verb: ApiRequest['verb'],
    address: Address,
    options: CallOptions,
  ): Promise<ApiRequest> {
    const { signal, metadataOnly, report, urgent } = options;
    const name = pathSegment(address.name, 'name');
    const kind = await this.transport.serve(address, signal, Boolean(address.namespace));
    const namespace = namespaceFor(kind, address);
    const keepText = !metadataOnly && verb !== 'create';
    return { verb, kind, namespace, name, signal, metadataOnly, keepText, report, urgent };
  }

  private objectIn(request: ApiRequest, reply: Reply): KubeObject | undefined {
    if (!isFound(request, reply)) return undefined;
    const object = bodyOf(reply, objectSchema, () => actionOf(request));
    if (request.keepText && object.metadata.deletionTimestamp) {
      this.sources.set(object.metadata, reply.text ?? JSON.stringify(object));
    }
    return object as KubeObject;
  }
}

/** False if the server says that no object has the name. Throws any other refusal. */
function isFound(request: ApiRequest, reply: Reply): boolean {
  if (isSuccess(reply)) return true;
  if (saysMissing(request, reply)) return false;
  throw refusal(request, reply);
}

function withUid({ uid }: ObjectRef, ops: readonly PatchOp[]): PatchOp[] {
  return [{ op: 'test', path: '/metadata/uid', value: uid }, ...ops];
}

function writeQuery({ fieldManager, dryRun, status }: PatchOptions): ApiRequest['query'] {
  // A status field that the schema drops is reported from the reply, so the server need not warn of it too.
  return { fieldManager, dryRun: dryRun ? 'All' : undefined, fieldValidation: status ? 'Ignore' : undefined };
}

/** The server decodes a path before it routes it, so no escape can make these names safe. */
export function pathSegment(value: unknown, what: 'name' | 'namespace'): string {
  if (typeof value === 'string' && !/^\.{0,2}$|[/%\p{Cs}]/u.test(value)) return value;
  throw new Fault(
    'INVALID_OBJECT',
    `${quote(value)} is not a Kubernetes ${what}: it must be text without "/" or "%", and not "." or "..".`,
  );
}

function namespaceFor(kind: RestMapping, address: Address): string | undefined {
  if (!kind.namespaced) return undefined;
  if (address.namespace) return pathSegment(address.namespace, 'namespace');
  throw new Fault(
    'INVALID_OBJECT',
    `${describeRef(address)} has no metadata.namespace, but its kind is namespaced. Pass a copy from the server.`,
  );
}
