// What shows a controller that is no workload: one that was uninstalled, or one that runs outside the cluster.
import { publicText, some } from '../../../base/text';
import { type Clues, namesProduct } from './clues';
import type { Lease } from './leases';
import {
  fitOf,
  isNamedLikeController,
  isTelling,
  type Names,
  namesOf,
  tellingWordsIn,
  wordsIn,
} from './names';
import { Aim, type Rights } from './rights';
import { isOwnWork, type Sign } from './signs';
import { rank, Tie, type Weight } from './ties';

/** Much of a product outlasts its controller. After an uninstall, a workload needs so many points to be taken for it. */
const Bar = { program: 8, leftover: 9, controller: 11 } as const;

export interface Traces {
  bar: number;
  /** The programs that worked on the object, and that nothing in the cluster is named after. */
  strangers: Sign[];
  /** What an uninstall left behind, and in which namespaces. */
  left: string[];
  homes: string[];
  /** How long ago it last renewed a Lease. */
  silentMs: number;
  /** What shows a controller outside the cluster. Its key then stays. */
  outside: string[];
  /** The accounts that could run it, although little says so. */
  people: string[];
}

/** `unused` has the rights that no workload has, and `strays` the Leases. */
export function tracesOf(
  clues: Clues,
  tied: readonly Weight[],
  unused: Omit<Rights, 'of'>,
  strays: readonly Lease[],
): Traces {
  const accounts = unused.accounts.map((one) => ({
    ...one,
    names: namesOf(one.name, [], [one.namespace]),
    leases: [],
  }));
  const vacant = rank(accounts, clues).filter(
    ({ tie, points }) => tie >= Tie.fair && !tied.some((one) => one.tie >= tie && one.points > points),
  );
  const signers = clues.signatures.flatMap(({ by, author }) => (author ? [] : tellingWordsIn(by).join(' ')));
  const hasSigned = (names: Names): boolean => signers.some((by) => fitOf(by, names));
  // A vendor's other programs have its name in their Leases too, but seldom its domain.
  const leases = strays.filter(({ name, holder, program }) => {
    const names = namesOf(clues.driver === undefined && program ? program : `${name} ${holder}`);
    return namesProduct(clues, names.own) || hasSigned(names) || name.endsWith(`.${clues.project}`);
  });
  const held = leases.find((lease) => lease.held);
  const stale = held ? [] : leases.toSorted((a, b) => a.silentMs - b.silentMs);
  const strangers = clues.signatures.filter(
    (sign) => isOwnWork(sign) && isTelling(sign.by) && !tied.some(({ signed }) => signed.includes(sign)),
  );
  const bars = [
    ...strangers.map(({ by }) => (isNamedLikeController(wordsIn(by)) ? Bar.controller : Bar.program)),
    ...stale.map(() => Bar.leftover),
    ...vacant.flatMap(({ grant, points }) =>
      grant.aim > Aim.everything ? Math.min(Bar.leftover, points - 1) : [],
    ),
  ];

  const [agents, people]: [string[], string[]] = [[], []];
  // A managed control plane runs its controllers out of sight, often as accounts in kube-system.
  for (const { namespace, name } of stale.length > 0 ? [] : vacant)
    if (namespace === 'kube-system') agents.push(`ServiceAccount kube-system/${name}`);
  for (const { name, grant } of unused.outsiders) {
    const [names, aimed] = [namesOf(name), grant.aim > Aim.everything];
    const [isProducts, hasRole] = [namesProduct(clues, names.own), aimed && clues.native];
    // People have such rights too, and share their company's name with its keys. A program also writes the status.
    const isProgram = isProducts ? aimed || isNamedLikeController(names.own) : hasRole && grant.subresources;
    if (isProgram || hasSigned(names)) agents.push(name);
    else if (isProducts || hasRole) people.push(name);
  }
  return {
    // An anonymous program's reason shows that it saw the deletion, whatever others have left.
    bar: clues.anonymous && clues.explained ? -Infinity : Math.max(-Infinity, ...bars),
    strangers,
    left: [
      vacant[0] &&
        `nothing runs as ServiceAccount ${vacant[0].namespace}/${vacant[0].name}, which has its rights`,
      stale[0]?.evidence,
      strangers[0] && `no workload is named like ${publicText(strangers[0].by)}, which wrote to the object`,
    ].flatMap((trace) => trace ?? []),
    homes: [...vacant, ...stale].flatMap(({ namespace }) => namespace ?? []),
    silentMs: stale[0]?.silentMs || Infinity,
    outside: [
      held?.evidence,
      agents[0] && `${some(agents, 3)} may write it from outside the cluster`,
    ].flatMap((sign) => sign ?? []),
    people,
  };
}
