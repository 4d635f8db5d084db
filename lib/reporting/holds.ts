// Stored format, for good. An object that is held with key `K` names its owners in the annotation `holders.K`:
//
//   {"v":1,"object":"Secret shop/admin","owners":[{"group":"db.example.com","kind":"Database",
//    "claims":["<owner's uid> <revision> shop/orders"]}]}
//
// - The key and the annotation come and go in one write. The key stays while there is a claim, or while an
//   owner in the object's namespace lists it: others rewrite annotations, so this record may be out of date.
// - There is one annotation for each key, whatever the owners' kinds, so that no kind removes a key that
//   another still needs.
// - `object` says where the record was written. On any other object it is a copy, and claims nothing. It is
//   not a uid, because an object that is restored under its name may still be needed by the same owners.
// - `revision` is that of the owner's own record: see helpers/holds/needs.ts.
// - A claim's name may be left out, so that long names cannot use up the room. The uid alone identifies it.
import * as z from 'zod/mini';
import { field } from '../base/json';
import { hasFinalizer, type KubeObject } from '../base/object';
import { changeOps, type PatchOp } from '../cluster/patches';

/** Every write and reply carries the record, so names are left out once it would pass this size. */
const NAMED_BYTES = 16 * 1024;
/** So much is spent on names however many claims there are, for whoever reads the annotation. */
const MIN_NAME_BYTES = 2 * 1024;
/** For all of a record but its claims. */
export const FRAME_BYTES = 1024;

const CLAIM = /^(\S+) (\d{1,15})(?: (?:([^/]+)\/)?([^/]+))?$/;

const recordSchema = z.strictObject({
  v: z.literal(1),
  object: z.string(),
  owners: z
    .array(
      z.strictObject({
        group: z.string(),
        kind: z.string().check(z.minLength(1)),
        claims: z.custom<unknown[]>((claims) => Array.isArray(claims) && claims.length > 0),
      }),
    )
    .check(z.minLength(1)),
});

/** One owner's claim on a held object. */
export interface Holder {
  group: string;
  kind: string;
  uid: string;
  revision: number;
  namespace?: string | undefined;
  /** Undefined, and `namespace` too, where the record had no room: list the kind to find the uid. */
  name?: string | undefined;
}

export type HoldRecord =
  | { state: 'none' }
  /** It was written for another object. */
  | { state: 'copied' }
  /** It was edited, or is from a later release. */
  | { state: 'damaged' }
  | { state: 'held'; holders: Holder[] };

export function holdersAnnotation(key: string): string {
  return `holders.${key}`;
}

/** The owners that hold the object with this key. `kind` is the object's own, which its metadata lacks. */
export function readHolders(object: KubeObject, kind: string, key: string): HoldRecord {
  const text = field(object.metadata?.annotations, holdersAnnotation(key));
  if (text === undefined) return { state: 'none' };
  const record = parseRecord(recordSchema, text);
  if (!record) return { state: 'damaged' };
  if (record.object !== placeOf(object, kind)) return { state: 'copied' };
  const holders: Holder[] = [];
  for (const { claims, group, kind: ownerKind } of record.owners) {
    for (const claim of claims) {
      const parts = typeof claim === 'string' ? CLAIM.exec(claim) : null;
      if (!parts?.[1]) return { state: 'damaged' };
      holders.push({
        group,
        kind: ownerKind,
        uid: parts[1],
        revision: Number(parts[2]),
        namespace: parts[3],
        name: parts[4],
      });
    }
  }
  return { state: 'held', holders };
}

/** The annotation's text. It leaves names out to stay within `maxBytes`, but never a claim. */
export function formatHolders(
  object: KubeObject,
  kind: string,
  holders: readonly Holder[],
  maxBytes: number,
): string {
  const bare = holders.reduce((bytes, holder) => bytes + bytesOf(holder), FRAME_BYTES);
  let nameBytes = Math.min(Math.max(NAMED_BYTES - bare, MIN_NAME_BYTES), maxBytes - bare);
  const owners: { group: string; kind: string; claims: string[] }[] = [];
  for (const { group, kind: ownerKind, uid, revision, namespace, name } of holders) {
    let ofKind = owners.find((other) => other.kind === ownerKind && other.group === group);
    if (!ofKind) owners.push((ofKind = { group, kind: ownerKind, claims: [] }));
    const named = name === undefined || nameBytes < 0 ? '' : ` ${namespace ? `${namespace}/` : ''}${name}`;
    if (named) nameBytes -= Buffer.byteLength(JSON.stringify(named));
    ofKind.claims.push(`${uid} ${revision}${nameBytes < 0 ? '' : named}`);
  }
  return JSON.stringify({ v: 1, object: placeOf(object, kind), owners });
}

/** What a claim takes in the record, without its name. */
export function bytesOf({ uid, revision }: Holder): number {
  return uid.length + String(revision).length + '" ",'.length;
}

/** Removes the records of keys that are being removed by force, so that no old claim returns with the key. */
export function removeHolders(object: KubeObject, keys: readonly string[]): PatchOp[] {
  const current = object.metadata?.annotations;
  if (!current) return [];
  const names = keys.filter((key) => hasFinalizer(object, key)).map(holdersAnnotation);
  const kept = Object.entries(current).filter(([name]) => !names.includes(name));
  return changeOps('/metadata/annotations', current, Object.fromEntries(kept));
}

/** An annotation's JSON, or undefined unless it fits the schema. */
export function parseRecord<S extends z.ZodMiniType>(schema: S, text: unknown): z.output<S> | undefined {
  try {
    return z.parse(schema, JSON.parse(text as string));
  } catch {
    return undefined;
  }
}

function placeOf({ metadata }: KubeObject, kind: string): string {
  return `${kind} ${metadata?.namespace ? `${metadata.namespace}/` : ''}${metadata?.name ?? ''}`;
}
