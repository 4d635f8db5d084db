import type { KubeObject } from '../../base/object';
import { isBuiltIn } from './built-in';
import { Refused, unsupported } from './refused';
import type { ServerRequest } from './request';
import { matcherOf } from './selectors';
import type { Snapshot, Storage, Stored } from './storage';

const METADATA_ONLY = { apiVersion: 'meta.k8s.io/v1', kind: 'PartialObjectMetadata' };

/** How many lists of one kind can be read in pages at a time. */
const MAX_SNAPSHOTS = 100;

/** What a reply shows of an object. Like a CRD with no conversion webhook, the fake changes only its version. */
export function shownTo({ metadataOnly, kind }: ServerRequest, object: Stored): KubeObject {
  return metadataOnly
    ? { ...METADATA_ONLY, metadata: object.metadata }
    : { ...object, apiVersion: kind.apiVersion };
}

/** The objects that a request selects, in the server's order. */
export function select(storage: Storage, request: ServerRequest): Snapshot {
  const matches = matcherOf(request);
  const { objects } = storage.shelf(request.kind);
  const places: string[] = [];
  for (const [place, object] of objects) if (matches(object)) places.push(place);
  return { version: storage.version, objects: places.sort().map((place) => objects.get(place) as Stored) };
}

/** One page. All the pages of a list show the moment of its first. */
export function list(storage: Storage, request: ServerRequest): object {
  const { query = {} } = request;
  const limit = Number(query.limit) || Infinity;
  const match = query.resourceVersionMatch ?? (limit < Infinity ? 'Exact' : 'NotOlderThan');
  if (Number(query.resourceVersion) > 0 && match !== 'NotOlderThan')
    throw unsupported('a list at an exact resourceVersion', 'Leave the version out');

  const shelf = storage.shelf(request.kind);
  const [id, start] = query.continue ? parseToken(query.continue) : [shelf.lists + 1, 0];
  const snapshot = query.continue ? shelf.snapshots.get(id) : select(storage, request);
  if (!snapshot) throw new Refused(410, 'the continue token is too old. Start the list again');
  const isLast = start + limit >= snapshot.objects.length;
  if (!isLast && !query.continue) {
    shelf.lists = id;
    shelf.snapshots.set(id, snapshot);
    shelf.snapshots.delete(id - MAX_SNAPSHOTS);
  }
  const objects = snapshot.objects.slice(start, start + limit);
  return listOf(request, { ...snapshot, objects }, isLast ? undefined : `${id}-${start + limit}`);
}

function parseToken(token: string): [id: number, start: number] {
  const [, id, start] = /^(\d+)-(\d+)$/.exec(token) ?? [];
  if (!id) throw new Refused(400, 'the continue token is invalid');
  return [Number(id), Number(start)];
}

export function listOf(request: ServerRequest, { version, objects }: Snapshot, token?: string): object {
  const { apiVersion, kind } = request.metadataOnly ? METADATA_ONLY : request.kind;
  const items = objects.map((object) => shownTo(request, object));
  // The server leaves these out of a built-in kind's items, which code must be ready for.
  for (const item of isBuiltIn({ apiVersion, kind }) ? items : []) {
    delete item.apiVersion;
    delete item.kind;
  }
  return {
    apiVersion,
    kind: `${kind}List`,
    metadata: { resourceVersion: String(version), continue: token },
    items,
  };
}
