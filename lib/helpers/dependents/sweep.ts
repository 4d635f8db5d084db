import * as v from 'valibot';
import { Fault, toFault } from '../../base/fault';
import { describeRef, groupOf, type ObjectRef } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { parseOptions } from '../../base/validate';
import type { RestMapping } from '../../cluster/transport';
import { type Child, deleteChild, IN_FLIGHT, listChildren, ROUNDS } from './children';
import { type Family, mayBe } from './family';
import { addressOf, kindSelector, malformed, type Mark } from './marks';
import { ownerFinder } from './owners';

export interface SweepResult {
  /** Children whose delete the server accepted; on a dry run, those that would be deleted. */
  deleted: ObjectRef[];
  /** Children that were kept because their owner's name now has another uid. `mark` claims them. */
  unclaimed: ObjectRef[];
  /** Why other children were kept, or not seen. Each has a `code`. */
  errors: Error[];
}

const optionsSchema = v.strictObject({ dryRun: v.optional(v.boolean(), false) });

export async function sweep(family: Family, options: unknown = {}): Promise<SweepResult> {
  const result: SweepResult = { deleted: [], unclaimed: [], errors: [] };
  try {
    const { dryRun } = parseOptions(optionsSchema, options, 'sweep');
    // Children first, owners after. The other way round, a new owner's child would look like an orphan.
    let children = await survey(family, result.errors);
    for (let round = 1; ; round++) {
      const changed = await judge(family, children, dryRun, result);
      if (changed.length === 0) break;
      if (round === ROUNDS) {
        for (const { ref } of changed) result.errors.push(restless(ref));
        break;
      }
      children = await survey(family, result.errors, changed);
    }
  } catch (err) {
    result.errors.push(toFault(err));
  }
  return result;
}

/** Lists the family's children, or fresh copies of `only` these, with each owner's next to each other. */
async function survey({ api, owner, kinds }: Family, errors: Error[], only?: Child[]): Promise<Child[]> {
  const served = await api.transport.serve(owner);
  const wanted = only && new Set(only.map(({ ref }) => ref.uid));
  const reported = new Set(errors.map(({ message }) => message));
  const byOwner = new Map<string, Child[]>();
  for (const kind of kinds) {
    if (only && !only.some(({ ref }) => mayBe(ref, kind))) continue;
    const { children, faults } = await listChildren(api, kind, kindSelector(owner));
    for (const fault of faults) if (!reported.has(fault.message)) errors.push(fault);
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

/**
 * Looks each owner up when its first child's turn comes, so that its deletes follow the answer at once.
 * Resolves to the orphans that had changed since the list: they may have been claimed.
 */
async function judge(
  family: Family,
  children: Child[],
  dryRun: boolean,
  { deleted, unclaimed, errors }: SweepResult,
): Promise<Child[]> {
  const findOwner = ownerFinder(family, (fault) => errors.push(fault));
  const changed: Child[] = [];
  await forEachBounded(children, IN_FLIGHT, async (child) => {
    const owner = await findOwner(child.mark);
    if (owner.state === 'exists' && owner.uid !== child.mark.uid) unclaimed.push(child.ref);
    if (owner.state !== 'missing' || child.terminating) return;
    try {
      const outcome = dryRun ? 'deleted' : await deleteChild(family.api, child);
      if (outcome === 'deleted') deleted.push(child.ref);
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

function restless(ref: ObjectRef): Fault {
  return new Fault(
    'CONFLICT',
    `Kept ${describeRef(ref)}: its owner is gone, but it changed before each of ${ROUNDS} deletes. Sweep ` +
      'again; if this lasts, look for a controller that still writes to it.',
  );
}
