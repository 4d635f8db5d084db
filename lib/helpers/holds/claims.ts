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
  type HoldRecord,
  readHolders,
} from '../../reporting/holds';
import { readMark } from '../dependents/marks';
import { swapAnnotation } from './swap';

/** The server allows 256 KiB of annotations on an object. The rest is left for other writers. */
const MAX_ANNOTATION_BYTES = 248 * 1024;

export type Change =
  /**
   * `check` is refused as `claim` would be, and stores nothing. `listed` says that the owner's record named the
   * object before this call. A claim of the revision `overrules` is replaced, however high that is.
   */
  | { type: 'claim' | 'check'; holder: Holder; listed: boolean; overrules?: number }
  /** Removes this owner's claim, if its revision is lower than `below`, or is `overrules`. */
  | { type: 'release'; uid: string; below: number; overrules?: number }
  /** Adds the claims and the key that have been lost. With no owner left, it removes the key. */
  | { type: 'rebuild' };

/** The owners that need an object, found without its record, or `unlisted` if their kind has no list. */
export type Needers = readonly Holder[] | 'unlisted';

export interface Plan {
  /** Nothing can be decided until the needers are known. */
  asksWhoNeeds: boolean;
  /** Empty once the object shows every change that is not refused. */
  ops: PatchOp[];
  refusals: Map<Change, Fault>;
  /** Whether the object has the key after `ops`. */
  keyed: boolean;
  /** The claims that hold the object after `ops`, by their owner's uid. */
  holders: ReadonlyMap<string, Holder>;
  /** The claims that `ops` add from the needers. */
  restored: Holder[];
  /** What is wrong with a held object's record, if `ops` replace it for that reason. */
  flaw?: Flaw | undefined;
}

export type Flaw = Exclude<HoldRecord['state'], 'held'>;

export function planChanges(
  object: KubeObject,
  ref: ObjectRef,
  key: string,
  changes: readonly Change[],
  needers: Needers | undefined,
): Plan {
  const record = readHolders(object, ref.kind, key);
  const keyed = hasFinalizer(object, key);
  const flaw = keyed && record.state !== 'held' ? record.state : undefined;
  const before = new Map(record.state === 'held' ? record.holders.map((holder) => [holder.uid, holder]) : []);
  const draft = new Draft(object, ref, key, before);
  for (const change of changes) draft.apply(change);
  const { claims, refusals } = draft;
  const holders = keyed ? before : new Map<string, Holder>();
  const asItIs: Plan = { asksWhoNeeds: false, ops: [], refusals, keyed, holders, restored: [] };

  // A hold has two records. The owners' are read before a key goes, and when the object's cannot be used.
  const rebuilds = changes.some(({ type }) => type === 'rebuild') && (keyed || !isTerminating(object));
  let needed = false;
  if (flaw || rebuilds || (keyed && claims.size === 0)) {
    if (!needers) return { ...asItIs, asksWhoNeeds: true };
    if (needers !== 'unlisted') needed = draft.restore(needers);
    else if (flaw) {
      // A copy claims nothing, so a new claim may replace it. Any other record may hide claims.
      const barred = changes.filter(({ type }) => flaw !== 'copied' || type === 'rebuild');
      for (const change of barred) refusals.set(change, unusable(ref, key, flaw));
      if (flaw !== 'copied' || !draft.claimed) return asItIs;
    }
  }
  // An owner that is about to claim the object must not free it.
  if (!draft.claimed && changes.every((change) => 'holder' in change)) return asItIs;

  // A key that was removed by force comes back only for a claim or in a sweep.
  const wantsKey = keyed ? claims.size > 0 || needed : claims.size > 0 && (draft.claimed || rebuilds);
  const gained = [...claims.keys()].some((uid) => !before.has(uid));
  const changed =
    gained ||
    wantsKey !== keyed ||
    [...before.values()].some(({ uid, revision }) => claims.get(uid)?.revision !== revision);
  if (!changed) return asItIs;

  const text =
    claims.size > 0 ? formatHolders(object, ref.kind, [...claims.values()], draft.room) : undefined;
  const ops = [...swapAnnotation(object, holdersAnnotation(key), text), ...keyOps(object, key, wantsKey)];
  if ((gained || (wantsKey && !keyed)) && !isTerminating(object)) ops.unshift(STILL_LIVE);
  return {
    ...asItIs,
    ops,
    keyed: wantsKey,
    holders: wantsKey ? claims : new Map(),
    restored: draft.restored,
    flaw,
  };
}

/** One object's claims, while changes are made to them. */
class Draft {
  readonly claims: Map<string, Holder>;
  readonly refusals = new Map<Change, Fault>();
  readonly restored: Holder[] = [];
  readonly room: number;
  claimed = false;
  private spare: number;
  private readonly keyed: boolean;
  private readonly parent: string | undefined;
  /** By uid, the revision below which an owner has let go. */
  private readonly released = new Map<string, number>();

  constructor(
    private readonly object: KubeObject,
    private readonly ref: ObjectRef,
    key: string,
    before: ReadonlyMap<string, Holder>,
  ) {
    this.claims = new Map(before);
    this.keyed = hasFinalizer(object, key);
    this.parent = markedOwnerOf(object, ref);
    this.room = roomFor(object, key);
    this.spare = this.room - FRAME_BYTES;
    for (const holder of before.values()) this.spare -= bytesOf(holder);
  }

  apply(change: Change): void {
    if (change.type === 'rebuild') return;
    if (change.type === 'release') {
      const { uid, below, overrules } = change;
      this.released.set(uid, Math.max(below, this.released.get(uid) ?? 0));
      const old = this.claims.get(uid);
      if (!old || (old.revision >= below && old.revision !== overrules)) return;
      this.claims.delete(uid);
      this.spare += bytesOf(old);
      return;
    }
    const { holder, listed, overrules } = change;
    const old = this.claims.get(holder.uid);
    if (this.parent === holder.uid) this.refusals.set(change, ownChild(this.ref));
    else if (isTerminating(this.object) && !(this.keyed && (old || listed)))
      this.refusals.set(change, terminating(this.ref));
    else if (!old && this.spare < bytesOf(holder))
      this.refusals.set(change, full(this.ref, this.claims.size));
    else if (change.type === 'claim') {
      this.claimed = true;
      if (!old) this.spare -= bytesOf(holder);
      if (!old || old.revision < holder.revision || old.revision === overrules)
        this.claims.set(holder.uid, holder);
    }
  }

  /** Adds the needers' claims, as far as they fit. Returns whether any of them keeps the object. */
  restore(needers: readonly Holder[]): boolean {
    const keeping = needers.filter(
      ({ uid, revision }) => revision >= (this.released.get(uid) ?? 0) && (this.keyed || uid !== this.parent),
    );
    for (const holder of keeping) {
      if (this.claims.has(holder.uid) || this.spare < bytesOf(holder)) continue;
      this.spare -= bytesOf(holder);
      this.claims.set(holder.uid, holder);
      this.restored.push(holder);
    }
    return keeping.length > 0;
  }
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

/** Each ends the sentence "The annotation …". */
export const FLAWS: Record<Flaw, string> = {
  none: 'is missing',
  damaged: 'is damaged or from a later release',
  copied: 'was copied from another object',
};

export function unusable(ref: ObjectRef, key: string, flaw: Flaw): Fault {
  return new Fault(
    'INVALID_HOLD',
    `Cannot tell who needs ${describeRef(ref)}: it has the key ${key}, but its annotation ` +
      `${holdersAnnotation(key)} ${FLAWS[flaw]}. It cannot be rebuilt, since the server has no list of the ` +
      'owners. Install their kind, or remove the key and restart the operator, so that live owners hold it again.',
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
