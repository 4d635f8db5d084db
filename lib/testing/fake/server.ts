import { randomUUID } from 'node:crypto';
import { clone } from '../../base/json';
import { groupOf } from '../../base/object';
import type { Reply } from '../../cluster/transport';
import { allowsBlindUpdate, returnsDeleted } from './built-in';
import { list, listOf, select, shownTo } from './list';
import { checkPatchType, patched } from './patch';
import { invalid, Refused } from './refused';
import { checkQuery, deleteOptionsOf, isDryRun, type ServerRequest } from './request';
import { addressOf, assertPreconditions, type Storage, type Stored } from './storage';
import { checkImmutable, checkMetadata, checkName, objectFor } from './validation';
import { checkWatch } from './watch';

/** The API server's reply to one request. */
export function answer(storage: Storage, request: ServerRequest): Reply {
  try {
    return { status: request.verb === 'create' ? 201 : 200, body: clone(perform(storage, request)) };
  } catch (err) {
    if (!(err instanceof Refused)) throw err;
    return err.replyTo(request);
  }
}

function perform(storage: Storage, request: ServerRequest): object {
  if (request.verb === 'patch') checkPatchType(request);
  checkQuery(request);
  if (request.verb !== 'watch' && Number(request.query?.resourceVersion) > storage.version)
    throw new Refused(504, 'the resourceVersion is too large');
  switch (request.verb) {
    case 'get':
      return shownTo(request, targetOf(storage, request));
    case 'list':
      return list(storage, request);
    case 'watch':
      return checkWatch(storage, request);
    case 'create':
      return shownTo(request, create(storage, request));
    case 'update':
    case 'patch':
      return shownTo(request, change(storage, request));
    case 'delete':
      return request.name === undefined ? deleteAll(storage, request) : deleteOne(storage, request);
  }
}

function targetOf(storage: Storage, { kind, namespace, name = '' }: ServerRequest): Stored {
  return storage.get({ apiVersion: kind.apiVersion, kind: kind.kind, namespace, name });
}

function create(storage: Storage, request: ServerRequest): Stored {
  const wanted = objectFor(request, received(request.body));
  const { metadata } = wanted;
  if (!metadata.name && typeof metadata.generateName === 'string' && metadata.generateName) {
    do metadata.name = metadata.generateName.slice(0, 58) + randomUUID().slice(0, 5);
    while (storage.find(addressOf(wanted)));
  }
  checkName(wanted);
  checkMetadata(wanted);
  const dryRun = isDryRun(request.query?.dryRun);
  if (metadata.resourceVersion && !dryRun)
    throw new Refused(500, 'resourceVersion should not be set on objects to be created');
  delete metadata.deletionTimestamp;
  delete metadata.deletionGracePeriodSeconds;
  // A kubelet registers its Node together with the status.
  if (wanted.kind !== 'Node' || wanted.apiVersion !== 'v1') delete wanted.status;
  return storage.create(wanted, { dryRun });
}

function change(storage: Storage, request: ServerRequest): Stored {
  const { verb, kind, subresource } = request;
  const old = targetOf(storage, request);
  const sent =
    verb === 'update' ? received(request.body) : patched({ ...old, apiVersion: kind.apiVersion }, request);
  const given = objectFor(request, sent);
  const { uid, resourceVersion } = given.metadata;
  if (verb === 'patch' && uid && uid !== old.metadata.uid) throw invalid('metadata.uid', 'it cannot change');
  assertPreconditions(old, given.metadata);
  if (!resourceVersion && !allowsBlindUpdate(kind))
    throw invalid('metadata.resourceVersion', 'it must be specified for an update');
  // Every kind acts as if it had a status subresource: each of the two URLs ignores the other's part.
  const [rest, { status }] = subresource ? [old, given] : [given, old];
  const wanted: Stored = { ...rest, apiVersion: old.apiVersion, status };
  if (status === undefined) delete wanted.status;
  checkMetadata(wanted, old);
  checkImmutable(wanted, old);
  return storage.replace(old, wanted, { dryRun: isDryRun(request.query?.dryRun) });
}

function deleteOne(storage: Storage, request: ServerRequest): object {
  const { kind, name } = request;
  const options = deleteOptionsOf(request);
  const old = targetOf(storage, request);
  const shown = storage.delete(old, options) ?? (returnsDeleted(kind) ? old : undefined);
  if (shown) return shownTo(request, shown);
  const details = {
    name,
    group: groupOf(kind.apiVersion) || undefined,
    kind: kind.plural,
    uid: old.metadata.uid,
  };
  return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Success', details };
}

function deleteAll(storage: Storage, request: ServerRequest): object {
  const options = deleteOptionsOf(request);
  const selected = select(storage, request);
  for (const object of selected.objects) storage.delete(object, options);
  return listOf(request, selected);
}

/** A body as the server would get it: a copy, in plain JSON. */
function received(body: unknown): unknown {
  return JSON.parse(JSON.stringify(body ?? null));
}
