import * as z from 'zod/mini';
import { currentSignal } from '../../base/context';
import { Fault, toFault } from '../../base/fault';
import { describeRef, groupOf } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { integerSchema, parseOptions } from '../../base/validate';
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

const optionsSchema = z.strictObject({ ...sweepEntries, maxDeletes: z.optional(integerSchema(0)) });

export async function sweep(settings: Settings, options: unknown = {}): Promise<SweepResult> {
  const result: SweepResult = { deleted: [], unclaimed: [], errors: [] };
  let signal: AbortSignal | undefined;
  try {
    const { dryRun, maxDeletes, signal: given } = parseOptions(optionsSchema, options, 'sweep');
    signal = given ?? currentSignal();
    // Children first, owners after. The other way round, a new owner's child would look like an orphan.
    let children = await listAll(settings, signal, result.errors);
    if (maxDeletes !== undefined)
      children = await orphansUpTo(maxDeletes, settings, children, signal, result);
    for (let round = 1; ; round++) {
      const changed = await deleteOrphans(settings, children, { dryRun, signal }, result);
      if (changed.length === 0) break;
      if (round === ROUNDS) {
        for (const { ref } of changed) result.errors.push(keptChanging(ref));
        break;
      }
      children = await listAll(settings, signal, result.errors, changed);
    }
  } catch (err) {
    result.errors.push(toFault(err));
  }
  return { ...result, errors: withOneAbort(result.errors) };
}

/** Lists every owner's children, or fresh copies of `only` these, with each owner's next to each other. */
async function listAll(
  settings: Settings,
  signal: AbortSignal | undefined,
  errors: Error[],
  only?: Child[],
): Promise<Child[]> {
  const { ownerApi, owner, kinds } = settings;
  const served = await ownerApi.transport.serve(owner, signal);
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

/** Counts before anything is deleted. Only the children that it returns may go, so the count cannot grow later. */
async function orphansUpTo(
  maxDeletes: number,
  settings: Settings,
  children: Child[],
  signal: AbortSignal | undefined,
  result: SweepResult,
): Promise<Child[]> {
  const orphans: Child[] = [];
  await forEachOrphan(settings, children, signal, result, (child) => void orphans.push(child));
  if (orphans.length <= maxDeletes) return orphans;
  throw new Fault(
    'TOO_MANY_DELETES',
    `The sweep deleted nothing: it would have deleted ${orphans.length}, and \`maxDeletes\` is ${maxDeletes}. ` +
      `No ${settings.owner.kind} was found for ${firstFew(orphans.map(({ ref }) => describeRef(ref)))}. Check ` +
      'that the owners are not still to be restored, or in another cluster. Then sweep once with a higher limit.',
  );
}

/** Looks each owner up when its first child's turn comes, so that `act` follows the answer at once. */
async function forEachOrphan(
  settings: Settings,
  children: Child[],
  signal: AbortSignal | undefined,
  { unclaimed, errors }: SweepResult,
  act: (child: Child) => Promise<void> | undefined,
): Promise<void> {
  const findOwner = ownerFinder(settings, signal, (fault) => errors.push(fault));
  await forEachBounded(children, IN_FLIGHT, async (child) => {
    const owner = await findOwner(child);
    if (owner.state === 'exists' && owner.uid !== child.mark.uid) unclaimed.push(child.ref);
    if (owner.state !== 'missing' || child.terminating) return;
    // The handlers that come before the dependents' may still need the child.
    if ([...repairsOn(settings.ownerApi).values()].includes(child.mark.uid)) return;
    await act(child);
  });
}

/** Resolves to the orphans that had changed since the list: they may have been claimed. */
async function deleteOrphans(
  settings: Settings,
  children: Child[],
  { dryRun, signal }: z.output<typeof optionsSchema>,
  result: SweepResult,
): Promise<Child[]> {
  const { deleted, errors } = result;
  const changed: Child[] = [];
  await forEachOrphan(settings, children, signal, result, async (child) => {
    try {
      const outcome = dryRun ? 'done' : await deleteChild(settings.api, child, signal);
      if (outcome === 'done') deleted.push(child.ref);
      if (outcome === 'changed') changed.push(child);
    } catch (err) {
      errors.push(toFault(err));
    }
  });
  return changed;
}

/** A mark that does not fit would have us look up some other object, and take its absence for the owner's. */
function fits({ group, kind, namespace }: Mark, owner: RestMapping): boolean {
  return group === groupOf(owner.apiVersion) && kind === owner.kind && (owner.namespaced || !namespace);
}
