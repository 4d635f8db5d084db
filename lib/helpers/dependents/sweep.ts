import * as z from 'zod/mini';
import { BoundedMap } from '../../base/bounded-map';
import { currentSignal } from '../../base/host';
import { Fault, toFault } from '../../base/fault';
import { describeRef, groupOf } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions } from '../../base/validate';
import { repairsOn } from '../../cluster/repairs';
import type { RestMapping } from '../../cluster/transport';
import type { SweepResult } from '../results';
import { mayBe } from '../arguments';
import { IN_FLIGHT } from '../limits';
import { sweepEntries } from '../options';
import { firstFew } from '../names';
import { type Child, deleteChild, keptChanging, ROUNDS, withOneAbort } from './children';
import { listChildren } from './listing';
import { addressOf, kindSelector, malformed, type Mark } from './marks';
import { ownerFinder } from './owners';
import type { Settings } from './settings';

const DEFAULT_MIN_AGE_MS = 3_600_000;
const DEFAULT_MAX_DELETES = 20;

const optionsSchema = z.strictObject({
  ...sweepEntries,
  minAgeMs: z.optional(
    z.custom<number>(
      (ms) => typeof ms === 'number' && ms >= 0,
      'must be a number of milliseconds, 0 or more',
    ),
  ),
  maxDeletes: z.optional(
    z.custom<number>(
      (count) => typeof count === 'number' && count >= 0 && Math.floor(count) === count,
      'must be a whole number, 0 or more, or Infinity',
    ),
  ),
});

/** One sweep. */
interface Run {
  settings: Settings;
  dryRun: boolean;
  minAgeMs: number;
  signal: AbortSignal | undefined;
  result: SweepResult;
}

export function createSweep(settings: Settings): (options?: unknown) => Promise<SweepResult> {
  /** The counts that have stopped a sweep, since one last got through. */
  const printed = new BoundedMap<number, true>(1000);

  /** Counts before anything is deleted. Only the children that it returns may go, so the count cannot grow later. */
  async function orphansUpTo(maxDeletes: number, run: Run, children: Child[]): Promise<Child[]> {
    const orphans: Child[] = [];
    await forEachOrphan(run, children, (child) => void orphans.push(child));
    if (orphans.length <= maxDeletes) return orphans;
    const fault = tooMany(settings, orphans, maxDeletes);
    // A timer that ignores `errors` would stop sweeping unseen.
    if (!run.dryRun && !printed.has(orphans.length)) {
      printed.set(orphans.length, true);
      console.error(`kube-finalizers: ${fault.message}`);
    }
    throw fault;
  }

  return async (options = {}) => {
    const result: SweepResult = { deleted: [], unclaimed: [], spared: [], errors: [] };
    try {
      const {
        dryRun,
        // The check after a restore is a dry run, and must show every child that will be at risk.
        minAgeMs = dryRun ? 0 : DEFAULT_MIN_AGE_MS,
        maxDeletes = dryRun ? Infinity : DEFAULT_MAX_DELETES,
        signal = currentSignal(),
      } = parseOptions(optionsSchema, options, 'sweep');
      const run = { settings, dryRun, minAgeMs, signal, result };
      // Children first, owners after. The other way round, a new owner's child would look like an orphan.
      const children = await listAll(run);
      await deleteAll(run, maxDeletes < Infinity ? await orphansUpTo(maxDeletes, run, children) : children);
      if (result.deleted.length > 0 && !dryRun) printed.clear();
    } catch (err) {
      result.errors.push(toFault(err));
    }
    return { ...result, errors: withOneAbort(result.errors) };
  };
}

/** Lists every owner's children, or fresh copies of `only` these, with each owner's next to each other. */
async function listAll({ settings, signal, result }: Run, only?: Child[]): Promise<Child[]> {
  const { ownersCluster, owner, kinds } = settings;
  const { spared, errors } = result;
  const served = await ownersCluster.api.transport.serve(owner, signal);
  const wanted = only && new Set(only.map(({ ref }) => ref.uid));
  const reported = new Set(errors.map(({ message }) => message));
  const byOwner = new Map<string, Child[]>();
  for (const kind of kinds) {
    if (only && !only.some(({ ref }) => mayBe(ref, kind))) continue;
    const { children, faults, unusable } = await listChildren(settings, kind, kindSelector(owner), signal);
    for (const fault of [...faults, ...unusable.map((entry) => entry.fault)]) {
      if (!reported.has(fault.message)) errors.push(fault);
    }
    for (const child of children) {
      if (wanted && !wanted.has(child.ref.uid)) continue;
      if (ownersCluster.excludes(child)) {
        spared.push(child.ref);
        continue;
      }
      if (!fits(child.mark, served)) {
        errors.push(malformed(child.ref, `its mark does not fit the kind or the scope of ${owner.kind}`));
        continue;
      }
      const siblings = byOwner.get(addressOf(child.mark)) ?? [];
      byOwner.set(addressOf(child.mark), siblings);
      siblings.push(child);
    }
  }
  return [...byOwner.values()].flat();
}

/** Looks each owner up when its first child's turn comes, so that `act` follows the answer at once. */
async function forEachOrphan(
  { settings, minAgeMs, signal, result }: Run,
  children: Child[],
  act: (child: Child) => Promise<void> | undefined,
): Promise<void> {
  const findOwner = ownerFinder(settings, signal, (fault) => result.errors.push(fault));
  await forEachBounded(children, IN_FLIGHT, async (child) => {
    const owner = await findOwner(child);
    if (owner.state === 'exists' && owner.uid !== child.mark.uid) result.unclaimed.push(child.ref);
    if (owner.state !== 'missing' || child.terminating) return;
    // The handlers that come before the dependents' may still need the child.
    if ([...repairsOn(settings.ownersCluster.api).values()].includes(child.mark.uid)) return;
    // With no minimum, a server's clock that is ahead of ours must not spare a child.
    if (minAgeMs === 0 || Date.now() - child.createdAt >= minAgeMs) await act(child);
    else result.spared.push(child.ref);
  });
}

/** An orphan that has changed since the list may have been claimed, so it is listed and judged again. */
async function deleteAll(run: Run, listed: Child[]): Promise<void> {
  let changed = await deleteOrphans(run, listed);
  for (let round = 2; round <= ROUNDS && changed.length > 0; round++)
    changed = await deleteOrphans(run, await listAll(run, changed));
  for (const { ref } of changed) run.result.errors.push(keptChanging(ref));
}

/** Resolves to the orphans that had changed since the list. */
async function deleteOrphans(run: Run, children: Child[]): Promise<Child[]> {
  const { settings, dryRun, signal, result } = run;
  const changed: Child[] = [];
  await forEachOrphan(run, children, async (child) => {
    try {
      const outcome = dryRun ? 'done' : await deleteChild(settings.api, child, signal);
      if (outcome === 'done') result.deleted.push(child.ref);
      if (outcome === 'changed') changed.push(child);
    } catch (err) {
      result.errors.push(toFault(err));
    }
  });
  return changed;
}

function tooMany({ owner }: Settings, orphans: Child[], maxDeletes: number): Fault {
  return new Fault(
    'TOO_MANY_DELETES',
    `The sweep deleted nothing: it would have deleted ${orphans.length}, and \`maxDeletes\` is ${maxDeletes}. ` +
      `No ${owner.kind} was found for ${firstFew(orphans.map(({ ref }) => describeRef(ref)))}. Check ` +
      'that the owners are not still to be restored, or in another cluster. Then sweep once with a higher limit.',
  );
}

/** A mark that does not fit would have us look up some other object, and take its absence for the owner's. */
function fits({ group, kind, namespace }: Mark, owner: RestMapping): boolean {
  return group === groupOf(owner.apiVersion) && kind === owner.kind && (owner.namespaced || !namespace);
}
