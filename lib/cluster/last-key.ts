// `lastKey: 'update'`. A write that leaves a terminating object with no keys makes the server delete it, and
// after a patch it deletes by name alone: if the object went and its name was used again while the patch was
// in admission, the namesake is deleted. After an update that names a uid, it deletes only that uid.
import { Fault, isFault } from '../base/fault';
import type { JsonObject } from '../base/json';
import { describeRef, finalizersOf, isTerminating, type KubeObject, type ObjectRef } from '../base/object';
import type { Api, PatchOptions } from './api';
import { applyPatch } from './apply-patch';
import { isAboutKeys, type PatchOp, sameKeys, STILL_LIVE, stillHolds } from './patches';

/** How an object's last key is removed. */
export type LastKey = 'patch' | 'update';

/**
 * How to send these operations so that no patch can make the server delete: as a patch with further
 * `guards`, as an update, or not at all.
 */
export function routeOf(
  object: KubeObject,
  ops: readonly PatchOp[],
): { guards: PatchOp[] } | 'update' | 'drop' {
  const held = finalizersOf(object);
  const changes = ops.filter((op) => op.op !== 'test' && isAboutKeys(op));
  const left = finalizersOf(applyPatch({ metadata: { finalizers: [...held] } }, changes) ?? {});
  if (left.length === 0 && isTerminating(object)) {
    // An update cannot write a status, and one is of no use on an object that no key holds any more.
    return held.length === 0 && !ops.every(isAboutMetadata) ? 'drop' : 'update';
  }
  const guards: PatchOp[] = left.length === 0 ? [STILL_LIVE] : [];
  if (changes.length > 0) {
    // Had the other keys gone meanwhile, ours would be the last.
    const test = sameKeys(object);
    if (!ops.some(({ op, path }) => op === 'test' && path === test.path)) guards.push(test);
  } else if (held[0] !== undefined) {
    guards.push(stillHolds(object, held[0]));
  }
  return { guards };
}

/** This very object, in a copy that `updateWith` can send back even if the caller sees only its metadata. */
export async function readForUpdate(
  api: Api,
  ref: ObjectRef,
  options: PatchOptions,
): Promise<KubeObject | undefined> {
  const object = await api.read(ref, { ...options, metadataOnly: false });
  if (!object || !options.metadataOnly) return object;
  return { apiVersion: object.apiVersion, kind: object.kind, metadata: object.metadata };
}

/** Does by an update what a patch of these operations would do. `source` is the JSON that they rest on. */
export async function updateWith(
  api: Api,
  ref: ObjectRef,
  source: string,
  ops: readonly PatchOp[],
  options: PatchOptions,
): Promise<KubeObject | undefined> {
  const stored = JSON.parse(source) as KubeObject;
  const elsewhere = ops.filter((op) => !isAboutMetadata(op));
  if (elsewhere.length > 0) {
    // Only the metadata is edited here, so the server does the rest first, while the keys still hold.
    const guards = ops.filter((op) => op.op === 'test' && isAboutMetadata(op));
    const patched = await api.patch(ref, [sameKeys(stored), ...guards, ...elsewhere], {
      ...options,
      metadataOnly: false,
    });
    const next = patched && api.sourceOf(patched);
    if (next === undefined) return patched;
    const rest = ops.filter((op) => op.op !== 'test' && isAboutMetadata(op));
    return updateWith(api, ref, next, rest, options);
  }
  // An update without managedFields keeps the stored ones, and saves the server decoding them.
  const metadata: JsonObject = { ...stored.metadata };
  delete metadata.managedFields;
  const edited = applyPatch({ metadata }, ops);
  if (!edited)
    throw new Fault('CONFLICT', `Could not update ${describeRef(ref)}: it changed since it was read.`);
  try {
    return await api.update(ref, { ...stored, ...edited }, { ...options, source });
  } catch (err) {
    if (!isFault(err, 'FORBIDDEN')) throw err;
    const { message, cause, details } = err;
    throw new Fault('FORBIDDEN', `${message} \`lastKey: 'update'\` needs it.`, { cause, details });
  }
}

function isAboutMetadata({ path }: PatchOp): boolean {
  return path.startsWith('/metadata/');
}
