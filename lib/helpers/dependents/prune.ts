import * as z from 'zod/mini';
import { currentSignal } from '../../base/host';
import { Fault, toFault } from '../../base/fault';
import { describeRef, isTerminating, type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions, signalSchema } from '../../base/validate';
import type { PruneResult } from '../results';
import { invalid } from '../arguments';
import { IN_FLIGHT } from '../limits';
import { type Child, deleteChild, keptChanging, removeMark, ROUNDS, withOneAbort } from './children';
import { readKeepList } from './keep-list';
import { markFor } from './marking';
import { retains, type Settings } from './settings';
import type { SharedList } from './shared-list';

const optionsSchema = z.strictObject({ signal: z.optional(signalSchema) });

export async function prune(
  settings: Settings,
  lists: readonly SharedList[],
  owner: KubeObject,
  keep: unknown,
  options: unknown = {},
): Promise<PruneResult> {
  const { signal = currentSignal(owner) } = parseOptions(optionsSchema, options, 'prune');
  const mark = markFor(settings, owner);
  if (!owner.metadata?.resourceVersion && owner.metadata?.generation === undefined)
    throw invalid("The owner has no metadata.generation or resourceVersion. Pass the server's copy.");
  const isKept = await readKeepList(settings, keep, signal);
  const deleted: ObjectRef[] = [];
  // By message, since each round meets the same malformed marks.
  const errors = new Map<string, Error>();
  const report = (err: unknown): void => void errors.set(toFault(err).message, toFault(err));

  async function listUnwanted(): Promise<Child[]> {
    const found = await Promise.all(lists.map((list) => list.childrenOf(mark, signal)));
    found.flatMap(({ faults, strays }) => [...faults, ...strays]).forEach(report);
    return found
      .flatMap(({ children }) => children)
      .filter((child) => !child.terminating && !isKept(child.ref) && !settings.keys.isAnothers(child, owner));
  }

  /** Resolves to the children that had changed since the list. */
  async function remove(children: Child[]): Promise<Child[]> {
    const current = await readUnchanged(settings, owner, signal);
    // Both copies: a `retain` that reads an annotation can change with no new generation.
    const retained = retains(settings, owner) || retains(settings, current);
    const changed: Child[] = [];
    // A key is added with no new generation too.
    const ours = children.filter((child) => !settings.keys.isAnothers(child, current));
    await forEachBounded(ours, IN_FLIGHT, async (child) => {
      const outcome = await (retained ? removeMark : deleteChild)(settings.api, child, signal).catch(report);
      if (outcome === 'done' && !retained) deleted.push(child.ref);
      if (outcome === 'changed') changed.push(child);
    });
    return changed;
  }

  try {
    for (let round = 1; round <= ROUNDS; round++) {
      // Children first, the owner after. The other way round, a child of a newer spec would look unwanted.
      const unwanted = await listUnwanted();
      const changed = unwanted.length > 0 ? await remove(unwanted) : [];
      if (changed.length === 0) break;
      if (round === ROUNDS) for (const { ref } of changed) report(keptChanging(ref));
    }
  } catch (err) {
    report(err);
  }
  return { deleted, errors: withOneAbort([...errors.values()]) };
}

/** The server's copy of the owner. Throws CONFLICT unless it still has the spec that `keep` was made from. */
async function readUnchanged(
  { ownersCluster, owner: kind, retain }: Settings,
  owner: KubeObject,
  signal: AbortSignal | undefined,
): Promise<KubeObject> {
  const ref = refTo(kind, owner);
  const current = await ownersCluster.api.read(ref, { metadataOnly: !retain, signal });
  const conflict = (why: string): Fault =>
    new Fault('CONFLICT', `Stopped pruning: ${describeRef(ref)} ${why}.`);
  if (!current) throw conflict('is gone. A sweep deletes what it left');
  if (isTerminating(current)) throw conflict('is terminating. The handler sees to its children');
  const version =
    current.metadata?.generation && owner.metadata?.generation ? 'generation' : 'resourceVersion';
  const seen = owner.metadata?.[version];
  if (!seen || seen !== current.metadata?.[version])
    throw conflict('has changed since this copy was read. Prune again with the newer copy');
  return current;
}
