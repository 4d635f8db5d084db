// Which workload runs a key's controller. Nothing in Kubernetes records that, so this weighs what is recorded.
import { describeRef } from '../../../base/object';
import { publicText, some } from '../../../base/text';
import { type Clues, namesProduct } from './clues';
import { countShared, fitOf, isNamedLikeController, isSidePart, isTelling, namesOf, wordsIn } from './names';
import { Aim, type Grant, NO_GRANT, type Rights } from './rights';
import { type Party, Tie, weigh, type Weight } from './ties';
import type { Workload, Workloads } from './workloads';

/**
 * In points. Much of a product outlasts its controller, so the traces of an uninstall rule out the workloads
 * below a bar: a low one for a program that is missing, and a high one for a controller that is.
 */
const Bar = { program: 8, controller: 11 } as const;
/** The first is the controller if it has `sure` points, and is `clear` of the bar. */
const Lead = { sure: 9, clear: 6 } as const;
/** Those that are fewer than `level` behind the first share its verdict, and those within `rival` can put it in doubt. */
const Behind = { level: 2, rival: 7 } as const;

export interface Candidate extends Party, Weight {
  workload: Workload;
}

export interface Candidates {
  /** Those that the evidence points to, and cannot tell apart. */
  chosen: Candidate[];
  /** These too, and those that come close. The key stays while there is one. */
  possible: Candidate[];
  /** Every one that something ties to the key, the likeliest first. */
  tied: Candidate[];
  /** What shows a controller outside the cluster. Its key then stays. */
  outside: string[];
  /** The accounts that could run it, although little says so. */
  people: string[];
  /** What an uninstall left behind, and in which namespaces. */
  left: string[];
  homes: string[];
  /** How long ago it last renewed a Lease. */
  silentMs: number;
}

export function candidatesFor(clues: Clues, { workloads, strays }: Workloads, rights?: Rights): Candidates {
  const { key, kind, signatures } = clues;
  const rank = <T extends Party>(parties: T[]): (T & Weight)[] =>
    parties
      .flatMap((party) => {
        const weight = weigh(party, clues);
        return weight.tie ? { ...party, ...weight } : [];
      })
      .sort((a, b) => b.tie - a.tie || b.points - a.points);
  const tied = rank(workloads.map((one) => ({ ...one, workload: one, grant: grantOf(one, rights) })));
  const used = new Set(
    workloads.map(({ namespace = '', serviceAccount }) => `${namespace}/${serviceAccount}`),
  );
  const vacant = rank(
    (rights?.accounts ?? [])
      .filter(({ namespace, name }) => !used.has(`${namespace}/${name}`))
      .map((one) => ({ ...one, names: namesOf(one.name, [], [one.namespace]), leases: [] })),
  ).filter(
    ({ tie, points }) => tie >= Tie.fair && !tied.some((one) => one.tie >= tie && one.points >= points),
  );
  // A vendor's other programs have its name in their Leases too.
  const leases = strays.filter(({ name, holder, program }) => {
    const names = namesOf(clues.driver === undefined && program ? program : `${name} ${holder}`);
    return namesProduct(clues, names.own) || signatures.some(({ by, author }) => !author && fitOf(by, names));
  });
  const held = leases.filter((lease) => lease.held);
  const stale = held.length > 0 ? [] : leases.toSorted((a, b) => a.silentMs - b.silentMs);
  const missing = signatures.filter(
    (sign) => sign.act !== 'event' && isTelling(sign.by) && !tied.some(({ signed }) => signed.includes(sign)),
  );
  // Whoever applied the object need not be its controller.
  const strangers = missing.filter(({ author }) => !author);

  // An anonymous program's reason shows that it saw the deletion, whatever an earlier installation has left.
  const traces =
    clues.anonymous && clues.explained
      ? []
      : [...stale, ...vacant.filter(({ grant }) => grant.aim > Aim.everything)];
  const bar = Math.max(
    -Infinity,
    ...traces.map((trace) => Math.min(Bar.controller, 'points' in trace ? trace.points - 1 : Infinity)),
    ...strangers.map(({ by }) => (isNamedLikeController(wordsIn(by)) ? Bar.controller : Bar.program)),
  );
  const excused = wordsIn([key, kind.kind, ...signatures.map(({ by }) => by)].join(' '));
  // A program writes its Lease under the name with which it adds keys, unless that is one reconciler's.
  const isAdderMissing = strangers.some(
    ({ act, by }) => act === 'key' && !wordsIn(by).includes(kind.kind.toLowerCase()),
  );
  const isAnother = ({ names, leases: own, signed }: Candidate): boolean =>
    isSidePart(names.own, excused) ||
    namesAnotherOperator(clues, [names.own, ...names.aliases].flat()) ||
    (isAdderMissing && signed.length === 0 && own.some(({ program }) => program));
  const eligible = tied.filter((one) => one.tie >= Tie.fair && one.points >= bar && !isAnother(one));
  const [first] = eligible;
  const behind = (other: Candidate): number => (first?.points ?? 0) - other.points;

  const { agents, people } = outsidersOf(clues, rights, stale.length > 0 ? [] : vacant);
  // Where nothing signed, a workload with the right may only be the hub of an agent that runs outside.
  const mayBeHub =
    !first?.signed.length && (agents.length > 0 || (people.length > 0 && strangers.length > 0));
  const isSure =
    first?.tie === Tie.firm && first.points >= Math.max(Lead.sure, bar + Lead.clear) && !mayBeHub;
  return {
    chosen: isSure ? eligible.filter((one) => one.tie === Tie.firm && behind(one) < Behind.level) : [],
    // One part of a product may add the key for another, which the key is then named after.
    possible: eligible.filter((one) => !isSure || behind(one) < Behind.rival || one.parts > first.parts),
    tied,
    outside: [
      ...held.slice(0, 1).map(({ evidence }) => evidence),
      ...(agents.length > 0 ? [`${some(agents, 3)} may write it from outside the cluster`] : []),
    ],
    people,
    left: [
      vacant[0] && `nothing runs as ${describeAccount(vacant[0])}, which has its rights`,
      stale[0]?.evidence,
      missing[0] && `no workload is named like ${publicText(missing[0].by)}, which wrote to the object`,
    ].flatMap((trace) => trace ?? []),
    homes: [...vacant, ...stale].flatMap(({ namespace }) => namespace ?? []),
    silentMs: stale[0]?.silentMs || Infinity,
  };
}

/** Where RBAC cannot be read, whatever looks like a controller may have the right. */
function grantOf({ namespace = '', serviceAccount, names, leases }: Workload, rights?: Rights): Grant {
  const aim = isNamedLikeController(names.own) || leases.length > 0 ? Aim.everything : Aim.none;
  return rights?.of(namespace, serviceAccount) ?? { ...NO_GRANT, aim };
}

/** A key such as `strimzi.io/topic-operator` says which of a product's operators it belongs to. */
function namesAnotherOperator({ key }: Clues, words: readonly string[]): boolean {
  const [, part] = /\/(\w+)-operator$/.exec(key) ?? [];
  return part !== undefined && words.includes('operator') && countShared([part], words) === 0;
}

/** `agents` look like a controller's accounts outside the cluster. */
function outsidersOf(
  clues: Clues,
  rights: Rights | undefined,
  vacant: Rights['accounts'],
): Record<'agents' | 'people', string[]> {
  const [agents, people]: [string[], string[]] = [[], []];
  // A managed control plane runs its controllers out of sight, often as accounts in kube-system.
  for (const account of vacant.filter(({ namespace }) => namespace === 'kube-system'))
    (account.managed ? agents : people).push(describeAccount(account));
  for (const { name, grant } of rights?.outsiders ?? []) {
    const [names, aimed] = [namesOf(name), grant.aim > Aim.everything];
    const isSigner = clues.signatures.some(({ by, author }) => !author && fitOf(by, names));
    const [isProducts, hasRole] = [namesProduct(clues, names.own), aimed && clues.native];
    // People have such rights too, and share their company's name with its keys. A program also writes the status.
    const isProgram = isProducts ? aimed || isNamedLikeController(names.own) : hasRole && grant.subresources;
    if (isSigner || isProgram) agents.push(name);
    else if (isProducts || hasRole) people.push(name);
  }
  return { agents, people };
}

function describeAccount({ namespace, name }: Rights['accounts'][number]): string {
  return describeRef({ kind: 'ServiceAccount', namespace, name });
}
