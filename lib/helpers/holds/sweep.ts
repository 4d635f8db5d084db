// Compares every held object's record with the owners: frees what gone owners held, and restores what was wiped.
import * as z from 'zod/mini';
import { type Fault, toFault } from '../../base/fault';
import { groupOf, hasFinalizer, type ObjectRef, refTo, type Resource } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions } from '../../base/validate';
import { listMetadata } from '../../cluster/list';
import { type Holder, readHolders } from '../../reporting/holds';
import { IN_FLIGHT } from '../limits';
import { sweepEntries } from '../options';
import type { HoldsSweepResult } from '../results';
import { Census } from './census';
import { type Change, type Flaw, unusable } from './claims';
import type { Listed } from './held-objects';
import { idOf, type Need } from './needs';
import { namespacesFor } from './scope';
import { follow, type Settings } from './settings';

/** A listed object that has the key, or a record of its own. */
interface Found {
  ref: ObjectRef;
  resourceVersion: string | undefined;
  keyed: boolean;
  /** The claims of our kind of owner, or why the record cannot be used. */
  claims: Holder[] | Flaw;
}

interface Run {
  settings: Settings;
  dryRun: boolean;
  signal: AbortSignal | undefined;
  report: (err: unknown) => void;
  /** The claims that were restored from the census. */
  restored: { object: ObjectRef; claims: Holder[] }[];
}

const optionsSchema = z.strictObject(sweepEntries);

export async function sweep(
  settings: Settings,
  options: unknown,
  ambient: AbortSignal | undefined,
): Promise<HoldsSweepResult> {
  let released: ObjectRef[] = [];
  const errors = new Map<string, Fault>();
  const report = (err: unknown): void => void errors.set(toFault(err).message, toFault(err));
  try {
    const { dryRun, signal = ambient } = parseOptions(optionsSchema, options, 'sweep');
    const run: Run = { settings, dryRun, signal, report, restored: [] };
    // Throws for an unserved kind, which may only be misspelt, or served in another version.
    await settings.api.transport.serve(settings.owner, signal);
    // Claims first, owners after. The other way round, a new owner would look as if it were gone.
    const { found, surveyed } = await surveyAll(run);
    const census = await Census.take(settings, signal);
    const freed = new Set<string>();
    await forEachBounded(found.values(), IN_FLIGHT, async (object) => {
      if (await mend(run, census, object).catch(report)) freed.add(object.ref.uid);
    });
    // What is needed but was not found has lost both its key and its record.
    await forEachBounded(dryRun ? [] : census.needed(), IN_FLIGHT, async ({ need, owner }) => {
      const id = idOf(need);
      if (found.has(id) || !surveyed.some((prefix) => id.startsWith(prefix))) return;
      const rebuild = (object: Need): Promise<unknown> =>
        settings.objects.apply(object, { type: 'rebuild' }, signal, listedIn(run, census));
      await follow(settings, owner, need, signal, rebuild).catch(report);
    });
    await undoStaleClaims(run, ({ uid }) => freed.add(uid)).catch(report);
    released = [...found.values()].map(({ ref }) => ref).filter(({ uid }) => freed.has(uid));
  } catch (err) {
    report(err);
  }
  return { released, errors: [...errors.values()] };
}

/** `surveyed` has the start of the ids in each collection that could be listed. */
async function surveyAll(run: Run): Promise<{ found: Map<string, Found>; surveyed: string[] }> {
  const found = new Map<string, Found>();
  const surveyed: string[] = [];
  for (const kind of run.settings.kinds) {
    const namespaces = await namespacesFor(run.settings, kind, run.signal).catch(run.report);
    for (const namespace of namespaces ?? [])
      await survey(run, kind, namespace, found).then((prefix) => surveyed.push(prefix), run.report);
  }
  return { found, surveyed };
}

async function survey(
  { settings: { api, owner, key, objects }, signal }: Run,
  kind: Resource,
  namespace: string | undefined,
  found: Map<string, Found>,
): Promise<string> {
  const prefix = idOf({ ...kind, namespace, name: '' }).slice(0, namespace ? undefined : -1);
  const unconfirmed = new Set([...objects.sightings.keys()].filter((id) => id.startsWith(prefix)));
  for await (const object of listMetadata(api, kind, { namespace, signal })) {
    const ref = refTo(kind, object);
    const record = readHolders(object, kind.kind, key);
    const keyed = hasFinalizer(object, key);
    const seen = { ref, resourceVersion: object.metadata?.resourceVersion, keyed };
    if (record.state === 'held') {
      const claims = record.holders.filter(
        (it) => it.kind === owner.kind && it.group === groupOf(owner.apiVersion),
      );
      found.set(idOf(ref), { ...seen, claims });
      const uids = new Set(record.holders.map(({ uid }) => uid));
      const believed = [...(objects.sightings.get(idOf(ref))?.holders.keys() ?? [])];
      if (keyed && believed.every((uid) => uids.has(uid))) unconfirmed.delete(idOf(ref));
    } else if (keyed) found.set(idOf(ref), { ...seen, claims: record.state });
  }
  // A repeated `hold` asks nothing, so this is where a forced key or a re-created object comes to light.
  for (const id of unconfirmed) objects.sightings.delete(id);
  return prefix;
}

/** Resolves to whether the object loses a hold. */
async function mend(
  run: Run,
  census: Census,
  { ref, resourceVersion, keyed, claims }: Found,
): Promise<boolean> {
  const { settings, dryRun, signal, report } = run;
  const listed = listedIn(run, census, resourceVersion);
  if (typeof claims === 'string') {
    if (dryRun) return wouldGo(run, census, ref, claims);
    return !(await settings.objects.apply(ref, { type: 'rebuild' }, signal, listed))?.keyed;
  }
  const gone = await census.goneAmong(claims, ref, report);
  const changes = gone.map(({ uid }): Change => ({ type: 'release', uid, below: Infinity }));
  const claimants = new Set(claims.map(({ uid }) => uid));
  const lacksClaim = census.needersOf(ref).some(({ uid }) => !claimants.has(uid));
  // With both records in place, the owner may be in any namespace.
  const lacksKey = !keyed && claims.some(({ uid }) => census.lists(uid, ref));
  if (lacksClaim || lacksKey) changes.push({ type: 'rebuild' });
  if (!dryRun)
    await Promise.all(changes.map((change) => settings.objects.apply(ref, change, signal, listed)));
  return gone.length > 0;
}

function listedIn({ restored }: Run, { whole }: Census, resourceVersion?: string): Listed | undefined {
  const onRestored = (object: ObjectRef, claims: Holder[]): void => void restored.push({ object, claims });
  return whole && { owners: whole, resourceVersion, onRestored };
}

/** An owner that let go between the census and our write found no claim to remove, so that falls to us. */
async function undoStaleClaims(
  { settings, signal, report, restored }: Run,
  onFreed: (object: ObjectRef) => void,
): Promise<void> {
  if (restored.length === 0) return;
  const { whole } = await Census.take(settings, signal);
  async function undo({ object, claims }: Run['restored'][number]): Promise<void> {
    const needers = await settings.whoNeeds.find(object, claims, signal, whole);
    if (needers === 'unlisted') return;
    const needing = new Set(needers.map(({ uid }) => uid));
    const releases = claims
      .filter(({ uid }) => !needing.has(uid))
      .map(({ uid, revision }) =>
        settings.objects.apply(object, { type: 'release', uid, below: revision + 1 }, signal),
      );
    if ((await Promise.all(releases)).some((after) => !after?.keyed)) onFreed(object);
  }
  await forEachBounded(restored, IN_FLIGHT, (entry) => undo(entry).catch(report));
}

/** Whether a rebuild would find no owner for an object whose record cannot be used. */
async function wouldGo(
  { settings: { key, whoNeeds }, signal }: Run,
  census: Census,
  ref: ObjectRef,
  flaw: Flaw,
): Promise<boolean> {
  const needers = await whoNeeds.find(ref, [], signal, census.whole);
  if (needers === 'unlisted') throw unusable(ref, key, flaw);
  return needers.length === 0;
}
