// What a batch of changes makes of one needed object, as a pure function.
import { Fault } from '../../base/fault';
import {
  describeRef,
  finalizersOf,
  hasFinalizer,
  isTerminating,
  type KubeObject,
  type ObjectRef,
} from '../../base/object';
import { type PatchOp, removeKeys, setKeys, stillHolds, STILL_LIVE } from '../../cluster/patches';
import {
  bytesOf,
  formatHolders,
  FRAME_BYTES,
  type Holder,
  holdersAnnotation,
  readHolders,
} from '../../reporting/holds';
import { readMark } from '../dependents/marks';
import { swapAnnotation } from './swap';

/** The server allows 256 KiB of annotations on an object. The rest is left for other writers. */
const MAX_ANNOTATION_BYTES = 248 * 1024;

export type Change =
  /** `check` is refused as `claim` would be, and stores nothing. */
  | { type: 'claim' | 'check'; holder: Holder }
  /** Removes this owner's claim, if its revision is lower than `below`. */
  | { type: 'release'; uid: string; below: number }
  /** Removes the key and the record, if they were copied from another object. */
  | { type: 'discard' };

export interface Plan {
  /** Empty once the object shows every change that is not refused. */
  ops: PatchOp[];
  refusals: Map<Change, Fault>;
  /** The claims that hold the object after `ops`, by their owner's uid. */
  holders: ReadonlyMap<string, Holder>;
}

export function planChanges(object: KubeObject, ref: ObjectRef, key: string, changes: Change[]): Plan {
  const record = readHolders(object, ref.kind, key);
  const keyed = hasFinalizer(object, key);
  const refusals = new Map<Change, Fault>();
  if (keyed && (record.state === 'none' || record.state === 'damaged')) {
    const fault = damaged(ref, key);
    return { ops: [], refusals: new Map(changes.map((change) => [change, fault])), holders: new Map() };
  }

  const before = new Map(record.state === 'held' ? record.holders.map((holder) => [holder.uid, holder]) : []);
  const after = new Map(before);
  const room = roomFor(object, key);
  const parent = markedOwnerOf(object, ref);
  let spare = room - FRAME_BYTES;
  for (const holder of before.values()) spare -= bytesOf(holder);
  let claimed = false;
  for (const change of changes) {
    if (change.type === 'discard') continue;
    if (change.type === 'release') {
      if ((after.get(change.uid)?.revision ?? Infinity) < change.below) after.delete(change.uid);
      continue;
    }
    const { holder } = change;
    const old = after.get(holder.uid);
    if (parent === holder.uid) refusals.set(change, ownChild(ref));
    else if (isTerminating(object) && !(keyed && old)) refusals.set(change, terminating(ref));
    else if (!old && spare < bytesOf(holder)) refusals.set(change, full(ref, after.size));
    else if (change.type === 'claim') {
      claimed = true;
      if (!old) spare -= bytesOf(holder);
      if (!old || old.revision < holder.revision) after.set(holder.uid, holder);
    }
  }

  // A key that was removed by force comes back only for a claim.
  const wantsKey = after.size > 0 && (keyed || claimed);
  const holders = wantsKey ? after : new Map<string, Holder>();
  const gained = [...after.keys()].some((uid) => !before.has(uid));
  const changed =
    [...before.values()].some(({ uid, revision }) => after.get(uid)?.revision !== revision) ||
    gained ||
    (wantsKey && !keyed) ||
    (record.state === 'copied' && changes.some(({ type }) => type === 'discard'));
  if (!changed) return { ops: [], refusals, holders };

  const text = after.size > 0 ? formatHolders(object, ref.kind, [...after.values()], room) : undefined;
  const ops = [...swapAnnotation(object, holdersAnnotation(key), text), ...keyOps(object, key, wantsKey)];
  return { ops: gained ? [STILL_LIVE, ...ops] : ops, refusals, holders };
}

function keyOps(object: KubeObject, key: string, wanted: boolean): PatchOp[] {
  if (!wanted) return removeKeys(object, [key]);
  return hasFinalizer(object, key)
    ? [stillHolds(object, key)]
    : setKeys(object, [...finalizersOf(object), key]);
}

function roomFor(object: KubeObject, key: string): number {
  let room = MAX_ANNOTATION_BYTES;
  for (const [name, text] of Object.entries(object.metadata?.annotations ?? {})) {
    if (name !== holdersAnnotation(key)) room -= Buffer.byteLength(name) + Buffer.byteLength(text);
  }
  return room;
}

function markedOwnerOf(object: KubeObject, ref: ObjectRef): string | undefined {
  try {
    return readMark(object, ref).uid;
  } catch {
    return undefined;
  }
}

export function damaged(ref: ObjectRef, key: string): Fault {
  return new Fault(
    'INVALID_HOLD',
    `Cannot tell who needs ${describeRef(ref)}: it has the key ${key}, but its annotation ` +
      `${holdersAnnotation(key)} is missing, damaged or from a later release. Restore the annotation, or ` +
      'remove the key and restart the operator, so that live owners hold it again.',
  );
}

function ownChild(ref: ObjectRef): Fault {
  return new Fault(
    'INVALID_OBJECT',
    `Cannot hold ${describeRef(ref)}: it is marked as this owner's child, so each would wait for the other ` +
      'to go. Leave it out, and register the dependents `after` the keys that need it.',
  );
}

function terminating(ref: ObjectRef): Fault {
  return new Fault(
    'NEEDED_TERMINATING',
    `Cannot hold ${describeRef(ref)}: it is being deleted, and takes no new holds. Create it again once it ` +
      'is gone, or name another object.',
  );
}

function full(ref: ObjectRef, owners: number): Fault {
  return new Fault(
    'TOO_MANY_HOLDS',
    `Cannot hold ${describeRef(ref)}: with ${owners} owners, its annotations have no room for another. Give ` +
      'further owners a copy of it, or shorten its other annotations.',
  );
}
