import { randomUUID } from 'node:crypto';
import { isRecord, type JsonObject, sameJson } from '../../base/json';
import { keyProblem } from '../../base/key';
import { finalizersOf, groupOf, isTerminating, type ObjectMeta, type Resource } from '../../base/object';
import { timestamp } from '../../base/time';
import type { Address } from '../../cluster/api';
import { invalid, Refused } from './refused';

/** An object as the fake holds it. It is never changed in place. */
export interface Stored extends Resource {
  metadata: ObjectMeta & { name: string; deletionGracePeriodSeconds?: number | undefined };
  status?: unknown;
}

export interface Change {
  type: 'changed' | 'deleted';
  object: Stored;
  previous?: Stored | undefined;
}

export type Watcher = (change: Change) => void;

/** Objects as they were at one version. */
export interface Snapshot {
  version: number;
  objects: readonly Stored[];
}

interface WriteOptions {
  /** Check the write and answer it, but store nothing. */
  dryRun?: boolean;
}

/** How far back a watch can start. */
const MAX_HISTORY = 1000;
const KEYS = 'metadata.finalizers';

interface Shelf {
  kind: string;
  /** Those in which objects have been stored. */
  apiVersions: Set<string>;
  /** Undefined until the kind's first object shows it. */
  namespaced: boolean | undefined;
  objects: Map<string, Stored>;
  watchers: Set<Watcher>;
  history: Change[];
  /** The version of the newest change that is no longer in the history. */
  forgotten: number;
  /** The newest lists that are read in pages, by their number. */
  snapshots: Map<number, Snapshot>;
  /** How many such lists there have been. */
  lists: number;
}

export function placeOf({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

export function addressOf({ apiVersion, kind, metadata }: Stored): Address {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** The API server's rules for creating, changing and deleting objects with finalizers. */
export class Storage {
  readonly shelves = new Map<string, Shelf>();
  /** Never 0, which in a request means any version. */
  version = 1;

  shelf({ apiVersion, kind }: Resource): Shelf {
    const id = `${kind}.${groupOf(apiVersion)}`;
    let shelf = this.shelves.get(id);
    if (!shelf) {
      shelf = {
        kind,
        apiVersions: new Set(),
        namespaced: id === 'Event.' ? true : undefined,
        objects: new Map(),
        watchers: new Set(),
        history: [],
        forgotten: 0,
        snapshots: new Map(),
        lists: 0,
      };
      this.shelves.set(id, shelf);
    }
    return shelf;
  }

  find(address: Address): Stored | undefined {
    return this.shelf(address).objects.get(placeOf(address));
  }

  get(address: Address): Stored {
    const object = this.find(address);
    if (object) return object;
    throw new Refused(404, 'it was not found', { name: address.name });
  }

  create(object: Stored, options: WriteOptions = {}): Stored {
    const namespaced = Boolean(object.metadata.namespace);
    if ((this.shelf(object).namespaced ??= namespaced) !== namespaced) {
      throw new Refused(400, `give every ${object.kind} a namespace, or none`);
    }
    if (this.find(addressOf(object))) {
      throw new Refused(409, 'it already exists', { name: object.metadata.name }, 'AlreadyExists');
    }
    assertValidKeys(object);
    // Unlike the server, this keeps a status and a deletionTimestamp, so that a test can start in the middle.
    const deletionTimestamp = finalizersOf(object).length > 0 ? object.metadata.deletionTimestamp : undefined;
    const given = { uid: randomUUID(), generation: 1, creationTimestamp: timestamp(), deletionTimestamp };
    return this.save(tidy(decoded(object), given), options);
  }

  replace(old: Stored, given: Stored, options: WriteOptions = {}): Stored {
    const wanted = decoded(given);
    const {
      uid,
      resourceVersion,
      generation = 1,
      creationTimestamp,
      deletionTimestamp,
      deletionGracePeriodSeconds,
    } = old.metadata;
    assertPreconditions(old, wanted.metadata);
    assertValidKeys(wanted);
    if (isTerminating(old) && finalizersOf(wanted).some((key) => !finalizersOf(old).includes(key))) {
      throw invalid(KEYS, 'none can be added while the object is terminating', 'FieldValueForbidden');
    }
    const specChanged = !sameJson({ ...old, metadata: 0, status: 0 }, { ...wanted, metadata: 0, status: 0 });
    const next = tidy(wanted, {
      uid,
      resourceVersion,
      generation: specChanged ? generation + 1 : generation,
      creationTimestamp,
      deletionTimestamp,
      deletionGracePeriodSeconds,
    });
    if (sameJson(old, next)) return old;
    if (!isTerminating(old) || finalizersOf(next).length > 0) return this.save(next, options);
    // The last key's removal is never stored: the reply keeps its version, and watchers still see the key.
    if (!options.dryRun) this.remove(old);
    return next;
  }

  /** The terminating object, or undefined if nothing held it. */
  delete(old: Stored, options: WriteOptions & { preconditions?: ObjectMeta } = {}): Stored | undefined {
    assertPreconditions(old, options.preconditions ?? {});
    if (isTerminating(old)) return old;
    if (finalizersOf(old).length === 0) {
      if (!options.dryRun) this.remove(old);
      return undefined;
    }
    const generation = (old.metadata.generation ?? 1) + 1;
    return this.save(
      tidy(old, { generation, deletionTimestamp: timestamp(), deletionGracePeriodSeconds: 0 }),
      options,
    );
  }

  private save(object: Stored, { dryRun }: WriteOptions): Stored {
    if (dryRun) return object;
    object.metadata.resourceVersion = String(++this.version);
    this.record('changed', object);
    return object;
  }

  private remove(object: Stored): void {
    this.record('deleted', tidy(object, { resourceVersion: String(++this.version) }));
  }

  private record(type: Change['type'], object: Stored): void {
    const shelf = this.shelf(object);
    shelf.apiVersions.add(object.apiVersion);
    const place = placeOf(object.metadata);
    const change = { type, object, previous: shelf.objects.get(place) };
    if (type === 'deleted') shelf.objects.delete(place);
    else shelf.objects.set(place, object);
    if (shelf.history.push(change) > MAX_HISTORY) {
      shelf.forgotten = Number(shelf.history.shift()?.object.metadata.resourceVersion);
    }
    for (const watcher of shelf.watchers) watcher(change);
  }
}

/** The server labels a Namespace with its name, and moves a Secret's `stringData` into `data`. */
export function decoded(object: Stored): Stored {
  if (object.kind === 'Namespace' && object.apiVersion === 'v1') {
    const { labels, name } = object.metadata;
    return tidy(object, { labels: { ...labels, 'kubernetes.io/metadata.name': name } });
  }
  if (object.kind !== 'Secret' || object.apiVersion !== 'v1') return object;
  const { stringData, ...secret }: Stored & { stringData?: unknown; type?: unknown; data?: object } = object;
  secret.type ??= 'Opaque';
  for (const [name, text] of Object.entries(isRecord(stringData) ? stringData : {})) {
    if (typeof text !== 'string') throw new Refused(400, 'each value in stringData must be a string');
    secret.data = { ...secret.data, [name]: Buffer.from(text).toString('base64') };
  }
  return secret;
}

/** A copy with these metadata fields, and like the server's without empty lists or maps among them. */
function tidy(object: Stored, fields: Partial<Stored['metadata']>): Stored {
  const metadata: JsonObject = {};
  for (const [name, value] of Object.entries<unknown>({ ...object.metadata, ...fields })) {
    const empty =
      value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
    const isReset = name === 'managedFields' && sameJson(value, [{}]);
    if (!empty && !isReset) metadata[name] = value;
  }
  return { ...object, metadata } as unknown as Stored;
}

export function assertPreconditions({ metadata }: Stored, expected: ObjectMeta): void {
  for (const name of ['uid', 'resourceVersion'] as const) {
    if (!expected[name] || expected[name] === metadata[name]) continue;
    throw new Refused(409, `its ${name} has changed; start from a fresh copy`);
  }
}

function assertValidKeys(object: Stored): void {
  const problem = finalizersOf(object).map(keyProblem).find(Boolean);
  if (problem) throw invalid(KEYS, problem);
}
