// The last key. A write that leaves a terminating object with no keys makes the server delete it, and
// after a patch it deletes by name alone: if the object went and its name was used again while the patch was
// in admission, the namesake is deleted. After an update that names a uid, it deletes only that uid.
import * as z from 'zod/mini';
import { Fault, isFault } from '../base/fault';
import { field, type JsonObject } from '../base/json';
import { describeRef, finalizersOf, isTerminating, type KubeObject, type ObjectRef } from '../base/object';
import type { Api, PatchOptions } from './api';
import { applyPatch } from './apply-patch';
import { metadataIn } from './json-text';
import { withReset } from './managed-fields';
import { isAboutKeys, isAboutMetadata, type PatchOp, setsAllKeys, STILL_LIVE, stillHolds } from './patches';
import { withHint } from './refusals';

/** How an object's last key is removed. */
export type LastKey = 'patch' | 'update';

/** The `lastKey` option, wherever it is offered. */
export const lastKeySchema = z._default(z.enum(['patch', 'update']), 'update');

/**
 * How to send these operations so that no patch can make the server delete: as a patch with further
 * `guards`, as an update, or not at all.
 */
export function routeOf(
  object: KubeObject,
  ops: readonly PatchOp[],
): { guards: PatchOp[] } | 'update' | 'drop' {
  const held = finalizersOf(object);
  const left = keysAfter(object, ops);
  if (left.length === 0 && isTerminating(object)) {
    if (held.length > 0) return 'update';
    const guard = heldWithoutKeys(object);
    if (guard) return { guards: [guard] };
    // An update cannot write a status, and one is of no use on an object that nothing holds any more.
    return ops.every(isAboutMetadata) ? 'update' : 'drop';
  }
  if (left.length === 0) return { guards: [STILL_LIVE] };
  // A patch that sets the whole list leaves just that list. Any other needs one key that stays: testing them
  // all would lose more races against other controllers.
  const staying = ops.some(setsAllKeys) ? undefined : left.find((key) => held.includes(key));
  return { guards: staying === undefined ? [] : [stillHolds(object, staying)] };
}

/** The test of what else keeps a terminating object: a Pod's grace period, or a Namespace's own finalizer. */
function heldWithoutKeys(object: KubeObject): PatchOp | undefined {
  const seconds = field(object.metadata, 'deletionGracePeriodSeconds');
  if (seconds) return { op: 'test', path: '/metadata/deletionGracePeriodSeconds', value: seconds };
  const own = isNamespace(object) && field(field(object, 'spec'), 'finalizers');
  return Array.isArray(own) && own.length > 0
    ? { op: 'test', path: '/spec/finalizers', value: own }
    : undefined;
}

function isNamespace({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === 'v1' && kind === 'Namespace';
}

/** This very object, in a copy that `updateWith` can send back even if the caller sees only its metadata. */
export async function readForUpdate(
  api: Api,
  ref: ObjectRef,
  options: PatchOptions,
): Promise<KubeObject | undefined> {
  const object = await api.read(ref, { ...options, metadataOnly: false, unseen: options.metadataOnly });
  if (!object || !options.metadataOnly) return object;
  return { apiVersion: object.apiVersion, kind: object.kind, metadata: object.metadata };
}

/** Does by an update what a patch of these operations on the metadata would do. `source` is the JSON that they rest on. */
export async function updateWith(
  api: Api,
  ref: ObjectRef,
  source: string,
  ops: readonly PatchOp[],
  options: PatchOptions,
): Promise<KubeObject | undefined> {
  if (!ops.every(isAboutMetadata)) throw new TypeError('An update can change only the metadata.');
  const stored = metadataIn(source);
  // An update without managedFields keeps the stored ones, and saves the server decoding them.
  const metadata: JsonObject = { ...stored, managedFields: undefined };
  return withReset(api, ref, { metadata: stored }, options, async (reset) => {
    const edited = applyPatch({ metadata }, [...ops, ...reset]);
    if (!edited)
      throw new Fault('CONFLICT', `Could not update ${describeRef(ref)}: it changed since it was read.`);
    try {
      return await api.update(ref, edited, { ...options, source });
    } catch (err) {
      throw isFault(err, 'FORBIDDEN') ? withHint(err, "An object's last key is removed by an update.") : err;
    }
  });
}

/** Patches with no regard for a namesake, as `lastKey: 'patch'` asks. */
export function patchAnyway(
  api: Api,
  ref: ObjectRef,
  object: KubeObject,
  ops: readonly PatchOp[],
  options: PatchOptions,
): Promise<KubeObject | undefined> {
  if (!isTerminating(object) || keysAfter(object, ops).length > 0) return api.patch(ref, ops, options);
  return withReset(api, ref, object, options, (reset) =>
    api.patch(ref, [...ops, ...reset], { ...options, deletes: true }),
  );
}

function keysAfter(object: KubeObject, ops: readonly PatchOp[]): readonly string[] {
  const changes = ops.filter((op) => op.op !== 'test' && isAboutKeys(op));
  const held = finalizersOf(object);
  return changes.length === 0
    ? held
    : finalizersOf(applyPatch({ metadata: { finalizers: [...held] } }, changes) ?? {});
}
