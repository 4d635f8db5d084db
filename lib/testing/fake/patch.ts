import { field, isRecord, type JsonObject, merge, sameJson } from '../../base/json';
import { quote } from '../../base/text';
import { applyPatch } from '../../cluster/apply-patch';
import type { PatchOp } from '../../cluster/patches';
import { isBuiltIn } from './built-in';
import { Refused, unsupported } from './refused';
import type { ServerRequest } from './request';

const JSON_PATCH = 'application/json-patch+json';
const MERGE_PATCH = 'application/merge-patch+json';
const STRATEGIC = 'application/strategic-merge-patch+json';
const INSTEAD = 'Send a JSON patch or a merge patch';

/** The server's own limits. Without the second, forty `copy` operations would fill the memory. */
const MAX_OPERATIONS = 10_000;
const MAX_COPIED_BYTES = 3 * 2 ** 20;

/** Comes before the object is looked up: an apply would create a missing one, so a 404 would mislead. */
export function checkPatchType({ kind, http }: ServerRequest): void {
  const type = http?.contentType ?? JSON_PATCH;
  if (type === JSON_PATCH || type === MERGE_PATCH || (type === STRATEGIC && isBuiltIn(kind))) return;
  if (type.startsWith('application/apply-patch')) throw unsupported('server-side apply', INSTEAD, 415);
  throw new Refused(415, `a ${kind.kind} takes no patch of the type ${quote(type)}. ${INSTEAD}.`);
}

export function patched(object: object, { body, http }: ServerRequest): unknown {
  if (!http) return applied(object, body as PatchOp[]);
  if (http.contentType === JSON_PATCH) return jsonPatch(object, body);
  if (!isRecord(body)) throw new Refused(400, 'a merge patch must be an object, in JSON');
  if (http.contentType === STRATEGIC) assertMergesPlainly(object, body);
  return merge(object, body);
}

function applied(object: object, ops: readonly PatchOp[]): object {
  const result = applyPatch(object, ops);
  if (!result) throw notApplicable();
  return result;
}

function notApplicable(): Refused {
  return new Refused(422, 'the patch could not be applied: a test failed, or a path does not exist');
}

function jsonPatch(object: object, ops: unknown): object {
  if (!Array.isArray(ops) || !ops.every(isRecord))
    throw new Refused(400, 'a JSON patch must be a list of operations. For an object, send a merge patch');
  if (ops.length > MAX_OPERATIONS) throw new Refused(413, `a patch has at most ${MAX_OPERATIONS} operations`);
  let result = object;
  let copiedBytes = 0;
  for (const op of ops) {
    if (op.op === 'copy') copiedBytes += JSON.stringify(locate(result, op.from).value ?? null).length;
    if (copiedBytes > MAX_COPIED_BYTES) throw new Refused(422, 'the patch copies more than 3 MiB');
    result = afterOperation(result, op);
  }
  return result;
}

/**
 * All six operations, in terms of the three that this package sends. A library would follow RFC 6902, but the
 * server does not: there a missing field equals `null`, and can be replaced.
 */
function afterOperation(object: object, { op, path, from, value }: JsonObject): object {
  switch (op) {
    case 'add':
      return add(object, path, value);
    case 'remove':
      return remove(object, path);
    case 'replace':
      return add(locate(object, path).inList ? remove(object, path) : object, path, value);
    case 'move':
      return add(remove(object, from), path, locate(object, from).value);
    case 'copy':
      return add(object, path, locate(object, from).value);
    case 'test': {
      const target = locate(object, path);
      if (target.inList && target.value === undefined) throw notApplicable();
      return applied(object, [{ op, path: target.path, value }]);
    }
    default:
      throw new Refused(422, `${quote(op)} is no operation of a JSON patch`);
  }
}

function remove(object: object, path: unknown): object {
  return applied(object, [{ op: 'remove', path: locate(object, path).path }]);
}

function add(object: object, path: unknown, value: unknown): object {
  if (value === undefined) throw new Refused(422, `the patch has no value for ${quote(path)}`);
  return applied(object, [{ op: 'add', path: locate(object, path).path, value }]);
}

/** What is at a path, and the same path with a number for a list's `-`. */
function locate(object: object, path: unknown): { path: string; value: unknown; inList: boolean } {
  if (typeof path !== 'string' || !path.startsWith('/'))
    throw unsupported(`the path ${quote(path)} in a JSON patch`, "Start it with '/'");
  const found = { path: '', value: object as unknown, inList: false };
  for (const step of path.split('/').slice(1)) {
    const parent = found.value;
    found.inList = Array.isArray(parent);
    if (Array.isArray(parent)) {
      if (!/^(\d+|-)$/.test(step)) throw unsupported(`the index ${quote(step)}`, "Use a number or '-'", 422);
      const index = step === '-' ? parent.length : Number(step);
      found.path += `/${index}`;
      found.value = parent[index];
    } else {
      found.path += `/${step}`;
      found.value = field(parent, step.replaceAll('~1', '/').replaceAll('~0', '~'));
    }
  }
  return found;
}

/** Passes only a strategic merge patch that means the same as a merge patch, whatever the kind's schema says. */
function assertMergesPlainly(old: unknown, patch: unknown, path = ''): void {
  const refuse = (what: string): Refused => unsupported(`a strategic merge patch ${what}`, INSTEAD, 415);
  if (Array.isArray(patch)) {
    if (Array.isArray(old) && old.length > 0 && !sameJson(old, patch))
      throw refuse(`that changes the list ${quote(path.slice(1))}`);
    for (const item of patch) assertMergesPlainly(undefined, item, path);
  } else if (isRecord(patch)) {
    // The one map that the server replaces whole.
    if (field(old, 'kind') === 'PodDisruptionBudget' && path === '') {
      const [before, after] = [old, patch].map((object) => field(field(object, 'spec'), 'selector'));
      if (before && after && !sameJson(before, after)) throw refuse("that changes a budget's selector");
    }
    for (const [name, value] of Object.entries(patch)) {
      if (name.startsWith('$')) throw refuse(`with the directive ${quote(name)}`);
      assertMergesPlainly(field(old, name), value, `${path}.${name}`);
    }
  }
}
