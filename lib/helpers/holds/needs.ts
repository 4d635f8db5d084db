// Stored format, for good. An owner lists what it holds with key `K` in the annotation `needs.K`:
//
//   {"v":1,"uid":"<the owner's>","revision":2,"basis":"<a resourceVersion>",
//    "needs":[{"apiVersion":"v1","kind":"Secret","namespace":"shop","name":"admin"}],"dropped":[]}
//
// - An object is listed before it is claimed, and stays in `dropped` until its claim is gone. So whenever a
//   process dies, the record leads to every claim, whatever the spec says by then.
// - `revision` rises whenever the lists gain an entry. Each claim carries it, and a release removes only older
//   claims, so a slow release cannot undo a later hold.
// - `basis` is the version of the copy that asked for `needs`. It tells that copy from older ones.
// - Within the owner's namespace, an entry in `needs` keeps the object even if its claim has been lost.
// - With another `uid` the record is a copy, and means nothing.
import * as z from 'zod/mini';
import { Fault } from '../../base/fault';
import { field } from '../../base/json';
import { describeRef, groupOf, type KubeObject, type ObjectRef } from '../../base/object';
import { resourceEntries, textSchema } from '../../base/validate';
import type { PatchOp } from '../../cluster/patches';
import { type Holder, parseRecord } from '../../reporting/holds';
import { swapAnnotation } from './swap';

const MAX_REVISION = 1e14;

export const needSchema = z.object(
  {
    ...resourceEntries,
    namespace: z.optional(z.string("must be a namespace's name")),
    name: textSchema(/./, "must be the object's name"),
  },
  'must be { apiVersion, kind, namespace, name }',
);

const recordSchema = z.strictObject({
  v: z.literal(1),
  uid: z.string(),
  revision: z.int().check(z.gte(1), z.lte(MAX_REVISION)),
  basis: z.string(),
  needs: z.array(needSchema),
  dropped: z.array(needSchema),
});

/** Where a needed object is, whichever uid lives there. */
export type Need = z.output<typeof needSchema>;
export type NeedsRecord = Omit<z.output<typeof recordSchema>, 'v' | 'uid'>;

export function needsAnnotation(key: string): string {
  return `needs.${key}`;
}

/** The owner's record, if it has one of its own. Throws INVALID_HOLD if it cannot be read. */
export function readNeeds(owner: KubeObject, ref: ObjectRef, key: string): NeedsRecord | undefined {
  const text = field(owner.metadata?.annotations, needsAnnotation(key));
  if (text === undefined) return undefined;
  const record = parseRecord(recordSchema, text);
  if (record) return record.uid === ref.uid ? record : undefined;
  throw new Fault(
    'INVALID_HOLD',
    `Cannot tell what ${describeRef(ref)} holds: its annotation ${needsAnnotation(key)} is damaged or from a ` +
      'later release. Restore it, or remove it and run holds.sweep() once the owner is gone.',
  );
}

/** Stores the record, unless someone has changed it since `owner` was read. */
export function writeNeeds(owner: KubeObject, key: string, record: NeedsRecord): PatchOp[] {
  const { revision, basis, needs, dropped } = record;
  const text = JSON.stringify({ v: 1, uid: owner.metadata?.uid, revision, basis, needs, dropped });
  return swapAnnotation(owner, needsAnnotation(key), text);
}

/** Only an edited record reaches the limit. Claims that are ahead of the record are corrected, so it can restart. */
export function nextRevision(revision: number): number {
  return (revision % MAX_REVISION) + 1;
}

export function holderOf({ apiVersion, kind, namespace, name, uid }: ObjectRef, revision: number): Holder {
  return { group: groupOf(apiVersion), kind, namespace, name, uid, revision };
}

/** The same in every API version. */
export function idOf({ apiVersion, kind, namespace, name }: Need): string {
  return `${groupOf(apiVersion)}/${kind}/${namespace ?? ''}/${name}`;
}

/** Each of `needs` once, but for those in `others`. */
export function without(needs: readonly Need[], others: readonly Need[]): Need[] {
  const left = new Map(needs.map((need) => [idOf(need), need]));
  for (const other of others) left.delete(idOf(other));
  return [...left.values()];
}

export function sameNeeds(a: readonly Need[], b: readonly Need[]): boolean {
  return without(a, b).length === 0 && without(b, a).length === 0;
}

/** Whether the owner needs the object now. One that it has dropped does not count. */
export function lists(record: NeedsRecord | undefined, object: Need): boolean {
  return record?.needs.some((need) => idOf(need) === idOf(object)) ?? false;
}

export function listedIn(record: NeedsRecord | undefined): Need[] {
  return record ? [...record.needs, ...record.dropped] : [];
}
