// What shows a controller that is no workload: one that runs outside the cluster, or one that was uninstalled.
import { describeRef } from '../../../base/object';
import { publicText, some } from '../../../base/text';
import type { Candidates } from './candidates';
import { type Clues, namesProduct, namesSigner } from './clues';
import { isNamedLikeController, wordsIn } from './names';
import { Aim, type Rights } from './rights';
import { Tie } from './ties';

const MAX_NAMED = 3;

export interface Traces {
  /** The accounts that look like a controller's outside the cluster. Its key then stays. */
  agents: string[];
  /** The accounts that could run it, although little says so. */
  people: string[];
  /** What an uninstall left behind. */
  left: string[];
  /** The namespaces that it was left in. */
  homes: string[];
  /** How long ago it last renewed a Lease. */
  silentMs: number;
}

export function tracesOf(
  clues: Clues,
  { chosen, tied, missing, leases }: Candidates,
  rights: Rights | undefined,
): Traces {
  const stale = leases.filter(({ held }) => !held).sort((a, b) => a.silentMs - b.silentMs);
  const best = chosen.length > 0 ? chosen : tied.filter(({ tie }) => tie >= Tie.fair);
  const vacant = best.flatMap(({ workload, ref }) => (workload ? [] : ref));
  // A managed control plane runs its controllers out of sight, often as accounts in kube-system.
  const [agents, people]: [string[], string[]] = [[], []];
  for (const { namespace, name, managed } of stale.length > 0 ? [] : (rights?.accounts ?? [])) {
    if (namespace === 'kube-system' && vacant.some((ref) => ref.name === name && ref.namespace === namespace))
      (managed ? agents : people).push(`ServiceAccount kube-system/${name}`);
  }
  for (const { name, grant } of rights?.outsiders ?? []) {
    if (name.startsWith('Group system:serviceaccounts')) continue;
    const own = wordsIn(name).slice(1);
    const aimed = grant.aim > Aim.everything;
    // People have such rights too, and share their company's name with its keys. A program also writes the status.
    const isProgram = aimed || namesSigner(clues, own) || isNamedLikeController({ own });
    if (
      (namesProduct(clues, own) && isProgram) ||
      (aimed && clues.native && (grant.status || grant.finalizers))
    )
      agents.push(name);
    else if (namesProduct(clues, own) || (aimed && clues.native)) people.push(name);
  }
  return {
    agents,
    people,
    left: [
      vacant.length > 0 &&
        `nothing runs as ${some(vacant.map(describeRef), MAX_NAMED)}, which has its rights`,
      stale[0]?.evidence,
      missing[0] && `no workload is named like ${publicText(missing[0].by)}, which wrote to the object`,
    ].flatMap((trace) => trace || []),
    homes: [...vacant, ...stale].flatMap(({ namespace }) => namespace ?? []),
    silentMs: stale[0]?.silentMs || Infinity,
  };
}
