import { clone, field } from '../../base/json';
import type { ObjectMeta } from '../../base/object';
import { applyPatch } from '../../cluster/apply-patch';
import type { PatchOp } from '../../cluster/patches';
import type { ApiRequest, Reply } from '../../cluster/transport';
import { matcherOf } from './selectors';
import { assertPreconditions, placeOf, Refused, type Storage, type Stored } from './storage';
import { checkWatch, shownTo } from './watch';

/** The API server's reply to one request. */
export function answer(storage: Storage, request: ApiRequest): Reply {
  try {
    return { status: request.verb === 'create' ? 201 : 200, body: clone(perform(storage, request)) };
  } catch (err) {
    if (!(err instanceof Refused)) throw err;
    const details = { kind: request.kind.plural, ...err.details };
    return { status: err.code, body: { kind: 'Status', message: err.message, details } };
  }
}

function perform(storage: Storage, request: ApiRequest): object {
  const { verb, kind, namespace, name = '', subresource, body } = request;
  const shown = (object: Stored): object => shownTo(request, object);
  if (verb === 'list') return list(storage, request);
  if (verb === 'watch') return checkWatch(storage, request);
  if (verb === 'create') return storage.create(clone(body) as Stored);

  const old = storage.get({ apiVersion: kind.apiVersion, kind: kind.kind, namespace, name });
  if (verb === 'get') return shown(old);
  if (verb === 'delete') {
    const terminating = storage.delete(old, field(body, 'preconditions') as ObjectMeta | undefined);
    return terminating ? shown(terminating) : { kind: 'Status', status: 'Success' };
  }
  const patched = verb === 'update' ? replacement(old, body as Stored) : applyPatch(old, body as PatchOp[]);
  if (!patched) throw new Refused(422, 'the patch could not be applied');
  // Every kind acts as if it had a status subresource: each of the two URLs ignores the other's part.
  const [rest, { status }] = subresource ? [old, patched] : [patched, old];
  const wanted: Stored = { ...rest, status };
  if (status === undefined) delete wanted.status;
  return shown(request.query?.dryRun ? wanted : storage.replace(old, wanted));
}

function replacement(old: Stored, body: Stored): Stored {
  assertPreconditions(old, body.metadata);
  return JSON.parse(JSON.stringify(body)) as Stored;
}

function list(storage: Storage, request: ApiRequest): object {
  const { kind, query = {} } = request;
  const matches = matcherOf(request);
  const after = query.continue ?? '';
  const found = [...storage.shelf(kind).objects]
    .filter(([place, object]) => place > after && matches(object))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, object]) => object);
  const page = found.slice(0, Number(query.limit ?? Infinity));
  const last = found.length > page.length ? page.at(-1) : undefined;
  return {
    metadata: { resourceVersion: String(storage.version), continue: last && placeOf(last.metadata) },
    items: page.map((object) => shownTo(request, object)),
  };
}
