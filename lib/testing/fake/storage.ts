import { randomUUID } from 'node:crypto';
import { type JsonObject, sameJson } from '../../base/json';
import { keyProblem } from '../../base/key';
import { finalizersOf, groupOf, isTerminating, type ObjectMeta, type Resource } from '../../base/object';
import { timestamp } from '../../base/time';
import type { Address } from '../../cluster/api';

/** An object as the fake holds it. It is never changed in place. */
export interface Stored extends Resource {
  metadata: ObjectMeta & { name: string; deletionGracePeriodSeconds?: number | undefined };
  status?: unknown;
}

/** A refusal, in the API server's terms. */
export class Refused extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly details: { name?: string; causes?: { reason: string; field: string }[] } = {},
  ) {
    super(message);
  }
}

export interface Change {
  type: 'changed' | 'deleted';
  object: Stored;
  previous?: Stored | undefined;
}

export type Watcher = (change: Change) => void;

/** How far back a watch can start. */
const MAX_HISTORY = 1000;

interface Shelf {
  /** Undefined until the kind's first object shows it. */
  namespaced: boolean | undefined;
  objects: Map<string, Stored>;
  watchers: Set<Watcher>;
  history: Change[];
  /** The version of the newest change that is no longer in the history. */
  forgotten: number;
}

export function placeOf({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  return `${namespace ?? ''}/${name}`;
}

export function addressOf({ apiVersion, kind, metadata }: Stored): Address {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** The API server's rules for creating, changing and deleting objects with finalizers. */
export class Storage {
  private readonly shelves = new Map<string, Shelf>();
  version = 0;

  shelf({ apiVersion, kind }: Resource): Shelf {
    const id = `${kind}.${groupOf(apiVersion)}`;
    let shelf = this.shelves.get(id);
    if (!shelf) {
      shelf = {
        namespaced: id === 'Event.' ? true : undefined,
        objects: new Map(),
        watchers: new Set(),
        history: [],
        forgotten: 0,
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
    throw new Refused(404, 'it does not exist', { name: address.name });
  }

  create(object: Stored): Stored {
    const namespaced = Boolean(object.metadata.namespace);
    if ((this.shelf(object).namespaced ??= namespaced) !== namespaced) {
      throw new Refused(400, `give every ${object.kind} a namespace, or none`);
    }
    if (this.find(addressOf(object))) throw new Refused(409, 'it exists already');
    assertValidKeys(object);
    // Unlike the server, this keeps a status and a deletionTimestamp, so that a test can start in the middle.
    const deletionTimestamp = finalizersOf(object).length > 0 ? object.metadata.deletionTimestamp : undefined;
    return this.save(
      tidy(object, { uid: randomUUID(), generation: 1, creationTimestamp: timestamp(), deletionTimestamp }),
    );
  }

  replace(old: Stored, wanted: Stored): Stored {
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
      throw invalidKeys('FieldValueForbidden', 'no finalizer can be added while it is terminating');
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
    if (!isTerminating(old) || finalizersOf(next).length > 0) return this.save(next);
    // The last key's removal is never stored: the reply keeps its version, and watchers still see the key.
    this.remove(old);
    return next;
  }

  /** The terminating object, or undefined if nothing held it. */
  delete(old: Stored, preconditions: ObjectMeta = {}): Stored | undefined {
    assertPreconditions(old, preconditions);
    if (isTerminating(old)) return old;
    if (finalizersOf(old).length === 0) {
      this.remove(old);
      return undefined;
    }
    const generation = (old.metadata.generation ?? 1) + 1;
    return this.save(
      tidy(old, { generation, deletionTimestamp: timestamp(), deletionGracePeriodSeconds: 0 }),
    );
  }

  private save(object: Stored): Stored {
    object.metadata.resourceVersion = String(++this.version);
    this.record('changed', object);
    return object;
  }

  private remove(object: Stored): void {
    this.record('deleted', tidy(object, { resourceVersion: String(++this.version) }));
  }

  private record(type: Change['type'], object: Stored): void {
    const shelf = this.shelf(object);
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

/** A copy with these metadata fields, and like the server's without empty lists or maps among them. */
function tidy(object: Stored, fields: Partial<Stored['metadata']>): Stored {
  const metadata: JsonObject = {};
  for (const [name, value] of Object.entries<unknown>({ ...object.metadata, ...fields })) {
    const empty =
      value === undefined || value === null || (typeof value === 'object' && Object.keys(value).length === 0);
    if (!empty) metadata[name] = value;
  }
  return { ...object, metadata } as unknown as Stored;
}

export function assertPreconditions({ metadata }: Stored, expected: ObjectMeta): void {
  for (const name of ['uid', 'resourceVersion'] as const) {
    if (!expected[name] || expected[name] === metadata[name]) continue;
    throw new Refused(409, `its ${name} has changed; start from cluster.get(object)`);
  }
}

function assertValidKeys(object: Stored): void {
  const problem = finalizersOf(object).map(keyProblem).find(Boolean);
  if (problem) throw invalidKeys('FieldValueInvalid', `a finalizer is invalid: ${problem}`);
}

function invalidKeys(reason: string, message: string): Refused {
  return new Refused(422, message, { causes: [{ reason, field: 'metadata.finalizers' }] });
}
