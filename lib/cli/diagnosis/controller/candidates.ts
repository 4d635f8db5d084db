// Which workload runs a key's controller. Nothing in Kubernetes records that, so this weighs what is recorded.
import type { Clues } from './clues';
import { countShared, isNamedLikeController, isSidePart, wordsIn } from './names';
import { Aim, NO_GRANT, type Rights } from './rights';
import { type Party, rank, Tie, type Weight } from './ties';
import { type Traces, tracesOf } from './traces';
import type { Workload, Workloads } from './workloads';

/** The first is the controller if it has `sure` points, and is `clear` of the bar. Others may be `level` with it. */
const Lead = { sure: 9, clear: 6, level: 1 } as const;

export type Candidate = Party & Weight & { workload: Workload };

export interface Candidates extends Traces {
  /** Those that the evidence points to, and cannot tell apart. */
  chosen: Candidate[];
  /** These, and their rivals. The key stays while there is one. */
  possible: Candidate[];
  /** Every one that something ties to the key, the likeliest first. */
  tied: Candidate[];
}

export function candidatesFor(clues: Clues, { workloads, strays }: Workloads, rights?: Rights): Candidates {
  const parties = workloads.map((workload) => {
    const { namespace = '', serviceAccount, names, leases } = workload;
    // Where RBAC cannot be read, whatever looks like a controller may have the right.
    const aim = isNamedLikeController(names.own) || leases.length > 0 ? Aim.everything : Aim.none;
    return { workload, names, leases, grant: rights?.of(namespace, serviceAccount) ?? { ...NO_GRANT, aim } };
  });
  const tied = rank(parties, clues);
  const used = new Set(
    workloads.map(({ namespace = '', serviceAccount }) => `${namespace}/${serviceAccount}`),
  );
  const accounts = rights?.accounts.filter(({ namespace, name }) => !used.has(`${namespace}/${name}`)) ?? [];
  const traces = tracesOf(clues, tied, { accounts, outsiders: rights?.outsiders ?? [] }, strays);
  const { bar, outside, people, strangers } = traces;

  const eligible = tied.filter(
    (one) => one.tie >= Tie.fair && (one.isProven || one.points >= bar) && !isAnother(one, clues, traces),
  );
  const [first] = eligible;
  // Where nothing signed, a workload with the right may only be the hub of an agent that runs outside.
  const mayBeHub =
    !first?.signed.length && (outside.length > 0 || (people.length > 0 && strangers.length > 0));
  if (first?.tie !== Tie.firm || first.points < Math.max(Lead.sure, bar + Lead.clear) || mayBeHub)
    return { ...traces, chosen: [], possible: eligible, tied };
  const chosen = eligible.filter(
    ({ tie, points }) => tie === Tie.firm && first.points - points <= Lead.level,
  );
  // Only a signature rules another out. But one part of a product may add a key that is named after another.
  const partsIn = ({ names }: Candidate): number => countShared(clues.parts, names.own);
  const isRival = (one: Candidate): boolean =>
    one.signed.length >= first.signed.length || partsIn(one) > partsIn(first);
  return {
    ...traces,
    chosen,
    possible: eligible.filter((one) => chosen.includes(one) || isRival(one)),
    tied,
  };
}

/** Whether its names show it to be some other program of the product. */
function isAnother(
  { names, leases, signed, isProven, isPlain }: Candidate,
  { key, kind, signatures }: Clues,
  { strangers, bar, silentMs }: Traces,
): boolean {
  if (isSidePart(names.own, wordsIn([key, kind.kind, ...signatures.map(({ by }) => by)].join(' '))))
    return true;
  if (isProven) return false;
  // An agent may share the account of the controller whose Lease has expired.
  if (isPlain && bar > 0 && silentMs < Infinity) return true;
  // A key such as `strimzi.io/topic-operator` says which of several operators it belongs to.
  const [operator, words] = [/\/(\w+)-operator$/.exec(key)?.[1], [names.own, ...names.aliases].flat()];
  if (operator && words.includes('operator') && !countShared([operator], words)) return true;
  // A program renews its Lease under the name with which it adds keys, unless it has a name for each kind.
  const isAddedByAnother = strangers.some(
    ({ act, by }) => act === 'key' && !wordsIn(by).includes(kind.kind.toLowerCase()),
  );
  return isAddedByAnother && signed.length === 0 && leases.some(({ program }) => program);
}
