// `hold` and `finalize`: the order of the writes to an owner and to the objects that it needs.
import { BoundedMap } from '../../base/bounded-map';
import { Fault, isFault } from '../../base/fault';
import { Fights } from '../../base/fights';
import { describeRef, groupOf, isTerminating, type KubeObject, type ObjectRef } from '../../base/object';
import { patchUntilSettled } from '../../cluster/guarded';
import { type PatchOp, unchanged, STILL_LIVE } from '../../cluster/patches';
import { ownerRef } from '../arguments';
import type { Change } from './claims';
import { locateNeeds, parseNeeds } from './input';
import {
  holderOf,
  idOf,
  listedIn,
  lists,
  type Need,
  type NeedsRecord,
  needsAnnotation,
  nextRevision,
  readNeeds,
  sameNeeds,
  without,
  writeNeeds,
} from './needs';
import { follow, type Settings } from './settings';

/** A `hold` that succeeded. */
interface Remembered {
  asked: Need[];
  needs: Need[];
  revision: number;
  /** Of the copy that was passed, which does not show the record that the call wrote. */
  resourceVersion: string | undefined;
  /** The `editionOf` the owner as the call left it. */
  edition: unknown;
}

type Signal = AbortSignal | undefined;

export class Owners {
  private readonly remembered = new BoundedMap<string, Remembered>();
  private readonly fights = new Fights();

  constructor(private readonly settings: Settings) {}

  /** Lists the needs on the owner, claims them, releases the former ones, and checks that it was not overtaken. */
  async hold(copy: KubeObject, given: unknown, signal: Signal): Promise<void> {
    const { owner, kinds, key, warnings } = this.settings;
    const ref = ownerRef(owner, copy, 'createHolds');
    const asked = parseNeeds(kinds, ref, given);
    if (isTerminating(copy)) throw ownerTerminating(ref);
    if (this.isRepeat(copy, ref, asked)) return;

    const needs = await locateNeeds(this.settings, ref, asked, signal);
    const { record, before } = await this.list(copy, ref, needs, signal);
    let edition: unknown;
    if (record) {
      try {
        const holder = holderOf(ref, record.revision);
        await each(needs, (need) =>
          this.change(ref, need, { type: 'claim', holder, listed: lists(before, need) }, signal),
        );
        // Only now, so that an owner whose new object cannot be held keeps the old one.
        await this.release(ref, record.dropped, record.revision, signal);
      } catch (err) {
        // Some claims may have been stored all the same.
        const owner = await this.confirm(ref, { ...record, dropped: [] }, signal).catch(() => undefined);
        if (owner && (isFault(err, 'NEEDED_TERMINATING') || isFault(err, 'INVALID_OBJECT')))
          await this.putBack(ref, owner, record, before?.needs ?? [], signal).catch(() => undefined);
        throw err;
      }
      const owner = await this.confirm(ref, record, signal);
      // What it needs is often deleted next, and a delete that began before our claim does not wait for the key.
      if (!owner || isTerminating(owner)) throw ownerTerminating(ref);
      if (readNeeds(owner, ref, key)?.revision !== record.revision) throw outdated(ref);
      edition = editionOf(owner);
    }
    const pod = needs.find(
      ({ apiVersion, kind, namespace }) =>
        kind === 'Pod' && groupOf(apiVersion) === '' && namespace === ref.namespace,
    );
    if (pod) warnings.podHeld(ref, pod);
    const { resourceVersion } = copy.metadata ?? {};
    this.remembered.set(ref.uid, { asked, needs, revision: record?.revision ?? 0, resourceVersion, edition });
  }

  /** Empties the owner's list before any release, so that a slow `hold` learns that it must undo its claims. */
  async finalize(copy: KubeObject, signal: Signal): Promise<void> {
    const { api, owner, key, writeOptions, whoNeeds } = this.settings;
    const ref = ownerRef(owner, copy, 'createHolds');
    let record = readNeeds(copy, ref, key);
    // No need is added to a terminating owner, so a record on its copy is as good as a new one.
    const start = record && isTerminating(copy) ? copy : await api.read(ref, { ...writeOptions, signal });
    const empty = (object: KubeObject): PatchOp[] => {
      record = readNeeds(object, ref, key);
      if (!record?.needs.length) return [];
      const dropped = listedIn(record);
      return writeNeeds(object, key, {
        revision: nextRevision(record.revision),
        basis: '',
        needs: [],
        dropped,
      });
    };
    let stored: KubeObject | undefined;
    try {
      stored = start && (await this.patch(ref, start, signal, empty));
    } catch (err) {
      // A policy may freeze terminating objects. The write only saves a sweep, so it must not block the deletion.
      if (!isFault(err, 'REJECTED') || !isTerminating(start ?? copy)) throw err;
      whoNeeds.ignore(ref.uid);
    }
    const listed = without([...listedIn(record), ...this.heldBefore(ref)], []);
    // A live owner, whose `when` has turned false, may hold again at any moment.
    const below = record && stored && !isTerminating(stored) ? record.revision : Infinity;
    await this.release(ref, listed, below, signal);
    this.remembered.delete(ref.uid);
    this.fights.forget(ref.uid);
  }

  private isRepeat(copy: KubeObject, ref: ObjectRef, asked: Need[]): boolean {
    const { key, objects } = this.settings;
    const last = this.remembered.get(ref.uid);
    if (!last || !sameNeeds(last.asked, asked)) return false;
    // Another owner's call, or a sweep, may have shown that an object was forced or re-created.
    if (!last.needs.every((need) => objects.sightings.get(idOf(need))?.holders.has(ref.uid))) return false;
    if (last.resourceVersion && last.resourceVersion === copy.metadata?.resourceVersion) return true;
    // Another replica may have moved the holds since.
    const record = readNeeds(copy, ref, key);
    return (record?.revision ?? 0) === last.revision && sameNeeds(record?.needs ?? [], last.needs);
  }

  /** Stores the needs in the owner's record. An owner that never had a need gets none. */
  private async list(
    copy: KubeObject,
    ref: ObjectRef,
    needs: Need[],
    signal: Signal,
  ): Promise<{ record: NeedsRecord | undefined; before: NeedsRecord | undefined }> {
    const { api, key, writeOptions } = this.settings;
    const start = await api.read(ref, { ...writeOptions, signal });
    if (!start || isTerminating(start)) throw ownerTerminating(ref);
    const before = readNeeds(start, ref, key);
    const rewrites = !sameNeeds(before?.needs ?? [], needs);
    if (rewrites) this.assertNoFight(ref, start, before);
    await this.check(ref, needs, before, signal);
    const stored = await this.patch(ref, start, signal, (owner) => {
      if (isTerminating(owner)) throw ownerTerminating(ref);
      const record = readNeeds(owner, ref, key);
      const dropped = without([...listedIn(record), ...this.heldBefore(ref)], needs);
      if (!record && needs.length + dropped.length === 0) return [];
      if (record && sameNeeds(record.needs, needs)) return [];
      if (record && !mayReplace(copy, owner, record, readNeeds(copy, ref, key))) throw outdated(ref);
      // The record may have been lost or put back, as by `kubectl replace`.
      const revision = nextRevision(
        Math.max(record?.revision ?? 0, this.remembered.get(ref.uid)?.revision ?? 0),
      );
      const basis = copy.metadata?.resourceVersion ?? '';
      return [STILL_LIVE, sameSpec(owner), ...writeNeeds(owner, key, { revision, basis, needs, dropped })];
    });
    if (!stored) throw ownerTerminating(ref);
    if (rewrites) this.fights.wrote(ref.uid, [needsAnnotation(key)]);
    this.remembered.delete(ref.uid);
    return { record: readNeeds(stored, ref, key), before };
  }

  /** Each write of the record starts another reconcile, so a list that never stays would spin the controller. */
  private assertNoFight(ref: ObjectRef, owner: KubeObject, record: NeedsRecord | undefined): void {
    const last = this.remembered.get(ref.uid);
    // Whoever edits an owner, and leaves its record alone, may change its needs as often as they like.
    if (last && record && record.revision >= last.revision && editionOf(owner) !== last.edition)
      this.fights.forget(ref.uid);
    const name = needsAnnotation(this.settings.key);
    const fight = this.fights.delay(ref.uid, [name], () => keepsChanging(ref, name));
    if (fight) throw fight.fault;
  }

  /** Throws if a need cannot be held, so that it is never listed: one that may not be read would block `finalize`. */
  private check(
    ref: ObjectRef,
    needs: Need[],
    before: NeedsRecord | undefined,
    signal: Signal,
  ): Promise<void> {
    const { objects } = this.settings;
    // A dropped one may have been refused. Listing it and putting the list back would wake the owner for ever.
    const dropped = new Set(before?.dropped.map(idOf));
    const unseen = needs.filter(
      (need) => dropped.has(idOf(need)) || objects.sightings.get(idOf(need))?.terminating !== false,
    );
    const holder = holderOf(ref, 0);
    return each(unseen, (need) =>
      objects.apply(need, { type: 'check', holder, listed: lists(before, need) }, signal),
    );
  }

  /**
   * Reads the owner after our claims. If another call has overtaken us, it may have looked for them too early,
   * so we see to their release. Resolves to the owner, or to undefined if it is gone.
   */
  private async confirm(ref: ObjectRef, ours: NeedsRecord, signal: Signal): Promise<KubeObject | undefined> {
    const { api, key, writeOptions } = this.settings;
    const start = await api.read(ref, { ...writeOptions, signal });
    let written = false;
    const decide = (owner: KubeObject): PatchOp[] => {
      const record = readNeeds(owner, ref, key);
      if (!record || written) return [];
      if (record.revision === ours.revision) {
        const done = ours.dropped.length > 0 && record.dropped.length > 0;
        return done ? writeNeeds(owner, key, { ...record, dropped: [] }) : [];
      }
      const strays = without(ours.needs, record.needs);
      if (strays.length === 0 || record.needs.length === 0) return [];
      // They go once the new needs are held. The higher revision stops the other call from clearing the list.
      const dropped = without([...record.dropped, ...strays], []);
      return writeNeeds(owner, key, { ...record, revision: nextRevision(record.revision), dropped });
    };
    const options = { ...writeOptions, signal, onPatched: () => (written = true) };
    const owner = start && (await patchUntilSettled(api, ref, start, decide, options));
    const record = owner && readNeeds(owner, ref, key);
    if (!owner) await this.release(ref, listedIn(ours), Infinity, signal);
    else if (record?.needs.length === 0) await this.release(ref, ours.needs, record.revision, signal);
    return owner;
  }

  /** An entry in `needs` is a hold by itself, so one that was refused must not stay there. */
  private async putBack(
    ref: ObjectRef,
    start: KubeObject,
    ours: NeedsRecord,
    needs: Need[],
    signal: Signal,
  ): Promise<void> {
    const { key } = this.settings;
    await this.patch(ref, start, signal, (owner) => {
      const record = readNeeds(owner, ref, key);
      if (isTerminating(owner) || record?.revision !== ours.revision) return [];
      if (sameNeeds(record.needs, needs)) return [];
      const [revision, dropped] = [nextRevision(record.revision), without(listedIn(record), needs)];
      return [STILL_LIVE, ...writeNeeds(owner, key, { ...record, revision, needs, dropped })];
    });
  }

  private release(ref: ObjectRef, needs: readonly Need[], below: number, signal: Signal): Promise<void> {
    const change = { type: 'release', uid: ref.uid, below } as const;
    return each(needs, (listed) =>
      follow(this.settings, ref, listed, signal, (need) => this.change(ref, need, change, signal)),
    );
  }

  /**
   * Claims or releases one object. A claim with a later revision normally wins, since it is from a later `hold`.
   * But `hold` writes the owner's record first, so a claim that the record does not bear out is overruled.
   */
  private async change(
    ref: ObjectRef,
    need: Need,
    change: Exclude<Change, { type: 'rebuild' }>,
    signal: Signal,
  ): Promise<void> {
    const { api, key, objects, writeOptions, warnings } = this.settings;
    const revision = (await objects.apply(need, change, signal))?.holders.get(ref.uid)?.revision;
    if (revision === undefined || (change.type !== 'release' && revision === change.holder.revision)) return;
    const owner = await api.read(ref, { ...writeOptions, signal });
    const record = owner && readNeeds(owner, ref, key);
    if (!record || revision < record.revision || (revision === record.revision && lists(record, need)))
      return;
    await objects.apply(need, { ...change, overrules: revision }, signal);
    warnings.rebuilt(need, "has a claim that is newer than its owner's record");
  }

  /** What this process last held for the owner, whose record may have been lost or put back since. */
  private heldBefore(ref: ObjectRef): Need[] {
    return this.remembered.get(ref.uid)?.needs ?? [];
  }

  private patch(
    ref: ObjectRef,
    start: KubeObject,
    signal: Signal,
    decide: (owner: KubeObject) => PatchOp[],
  ): Promise<KubeObject | undefined> {
    const { api, writeOptions } = this.settings;
    return patchUntilSettled(api, ref, start, decide, { ...writeOptions, signal });
  }
}

/**
 * Whether the copy is new enough to change what is held: it has the current spec, and no later copy has set
 * the record. Where the kind has a generation, the resourceVersion may be old, or a busy status writer would
 * stop every change.
 */
function mayReplace(
  copy: KubeObject,
  owner: KubeObject,
  record: NeedsRecord,
  seen: NeedsRecord | undefined,
): boolean {
  const { generation, resourceVersion } = copy.metadata ?? {};
  if (generation !== owner.metadata?.generation) return false;
  if (record.basis === resourceVersion) return true;
  return generation
    ? seen?.revision === record.revision
    : resourceVersion === owner.metadata?.resourceVersion;
}

/** Changes whenever the owner's spec does. */
function editionOf({ metadata }: KubeObject): unknown {
  return metadata?.generation ?? metadata?.resourceVersion;
}

/** A spec that moves away and back writes no record, so the record's own test would not stop a slow call. */
function sameSpec(owner: KubeObject): PatchOp {
  const generation = owner.metadata?.generation;
  return generation ? { op: 'test', path: '/metadata/generation', value: generation } : unchanged(owner);
}

/** Waits for all before it rejects, so that no write of a failed call is still under way. */
async function each(needs: readonly Need[], work: (need: Need) => Promise<unknown>): Promise<void> {
  const calls = needs.map(work);
  await Promise.allSettled(calls);
  await Promise.all(calls);
}

function ownerTerminating(ref: ObjectRef): Fault {
  return new Fault(
    'OWNER_TERMINATING',
    `${describeRef(ref)} is being deleted or is gone, so it takes no new holds. Call \`hold\` only when ` +
      '`finalize` says `proceed`; if you did, the deletion came just after, and the next reconcile sees it.',
  );
}

function keepsChanging(ref: ObjectRef, annotation: string): string {
  return (
    `Could not hold for ${describeRef(ref)}: its annotation ${annotation} has to be rewritten again and again. ` +
    'Call `hold` once in each reconcile, with everything that the owner needs, and give each createHolds its ' +
    'own `key`. Otherwise look for a tool that replaces annotations. Until then it is written with backoff.'
  );
}

function outdated(ref: ObjectRef): Fault {
  return new Fault(
    'CONFLICT',
    `Could not hold for ${describeRef(ref)}: it has changed since this copy was read. Call again with a new copy.`,
  );
}
