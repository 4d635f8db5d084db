// Which workload runs a key's controller. Nothing in Kubernetes records that, so this weighs what is recorded.
import { type Clues, namesProduct, namesProject, type Question, type Signature, signatureFit } from './clues';
import type { Lease } from './leases';
import { countShared, Fit, fitOf, isNamedLikeController, isSidePart, wordsIn } from './names';
import { Aim, type Grant, NO_GRANT, type Rights } from './rights';
import { type Candidate, type Party, Tie, weigh } from './ties';
import type { Workload, Workloads } from './workloads';

export interface Candidates {
  /** Those that the evidence points to, and cannot tell apart. */
  chosen: Candidate[];
  /** Other workloads that could own the key. It stays while there is one, and one that is down puts "running" in doubt. */
  rivals: Candidate[];
  /** Every one that something ties to the key, the likeliest first. */
  tied: Candidate[];
  /** Those that only an anonymous writer's name could have ruled out. */
  unexcluded: Candidate[];
  /** The programs that wrote under a name of their own, and that nothing in the cluster is named after. */
  missing: Signature[];
  /** The Leases that are tied to the key, and belong to no workload. */
  leases: Lease[];
}

export function candidatesFor(
  { key, kind }: Question,
  clues: Clues,
  { workloads, strays }: Workloads,
  rights: Rights | undefined,
): Candidates {
  const all = partiesOf(workloads, rights).map((party) => weigh(party, clues));
  const tied = all.filter(({ tie }) => tie).sort(byRank);
  const missing = clues.signatures.filter(
    ({ act, telling, words }) =>
      act !== 'event' &&
      telling &&
      !all.some(({ tie, grant, names }) => (tie || grant.aim) && signatureFit(clues, words, names)),
  );
  // Whoever applied the object need not be its controller.
  const stranger = missing.find(({ author }) => !author);
  const leases = leasesOf(clues, strays);
  const hasLeft = leases.length > 0 && leases.every(({ held }) => !held);
  const excused = wordsIn([key, kind.kind, ...clues.signatures.map(({ by }) => by)].join(' '));
  const eligible = tied.filter(
    (one) =>
      one.tie >= Tie.fair &&
      !isSidePart(one.names, excused) &&
      (!stranger || mayBeStranger(one, stranger)) &&
      (!hasLeft || !one.workload || maySucceed(one)),
  );
  const signers = eligible.filter(({ tie }) => tie === Tie.signed);
  const chosen =
    signers.length > 0 ? amongSigners(signers, clues) : amongOthers(eligible, clues, stranger !== undefined);
  const rivals = eligible.filter(
    (other) => other.workload && !chosen.includes(other) && (!chosen[0] || rivalOf(chosen[0], other, clues)),
  );
  const unexcluded = tied.filter(
    ({ mayBeAnonymous, names }) => mayBeAnonymous && !isSidePart(names, excused),
  );
  return { chosen, rivals, tied, unexcluded, missing, leases };
}

/** A program's name need not be its workload's. But an API server, a UI or a product's core outlasts its parts. */
function mayBeStranger(candidate: Candidate, { words }: Signature): boolean {
  const { workload, names, grant, tie, branded, namedAfter, reports } = candidate;
  if (!workload || reports) return true;
  const isOne = isNamedLikeController(names);
  if (tie === Tie.signed) return isOne;
  if (workload.leases.some(({ program }) => program.length > 0)) return false;
  if (tie < Tie.likely) return isOne && namedAfter;
  if (grant.aim < Aim.kind) return isOne && branded;
  return isOne || ((grant.status || grant.finalizers) && !isNamedLikeController({ own: words }));
}

/** Whether it may have taken over from a controller that left. An agent or a server of the product stays behind. */
function maySucceed({ grant, tie, looksLikeOne, namedAfter }: Candidate): boolean {
  return grant.aim ? looksLikeOne || namedAfter || tie === Tie.signed : namedAfter;
}

/** A vendor's other programs have its name in their Leases too. */
function leasesOf(clues: Clues, strays: readonly Lease[]): Lease[] {
  return strays.filter(({ name, holder, program }) => {
    const words = program.length > 0 && !clues.ofDriver ? program : wordsIn(`${name} ${holder}`);
    return namesProduct(clues, words) || namesProject(clues, name);
  });
}

function amongSigners(signers: readonly Candidate[], { signatures }: Clues): Candidate[] {
  const chosen = tiedForFirst(signers);
  // A controller that added the key by itself may own it, although another writes the status.
  const added = signatures.find(({ act, author, telling }) => act === 'key' && !author && telling);
  const fit = (one: Candidate | undefined): number =>
    added && one ? fitOf(added.words, one.names) : Fit.none;
  const adder = signers.find(
    (other) => other.grant.aim && isNamedLikeController(other.names) && fit(other) > fit(chosen[0]),
  );
  return adder && !chosen.includes(adder) ? [...chosen, adder] : chosen;
}

/** Where no signature fits, as when the manager is only called `manager`, the rights decide. */
function amongOthers(all: readonly Candidate[], { native }: Clues, stranger: boolean): Candidate[] {
  const likely = all.filter(({ tie }) => tie === Tie.likely);
  const chosen = tiedForFirst(likely);
  // The program that wrote may be an add-on, or one of a product's several parts, and the only one that is gone.
  const { aim, finalizers, status } = chosen[0]?.grant ?? NO_GRANT;
  const isAlone = native && aim === Aim.kind && (finalizers || (status && likely.length === 1));
  return stranger && !isAlone && chosen.some(({ workload }) => workload) ? [] : chosen;
}

function rivalOf(first: Candidate, other: Candidate, { parts }: Clues): boolean {
  if (!first.workload && !maySucceed(other)) return false;
  if (first.tie !== Tie.signed)
    return Boolean(first.workload) || other.grant.aim === Aim.kind || other.branded;
  // One part of a product may add the key for another, which the key is then named after.
  if (countShared(parts, other.names.own) > countShared(parts, first.names.own)) return true;
  // A product's name fits each of its parts, and the one that fails is the one to look at.
  const { workload } = other;
  const fails = workload !== undefined && workload.wanted > 0 && workload.ready === 0;
  return other.tie === Tie.signed && (first.workload ? fails : isNamedLikeController(other.names));
}

function partiesOf(workloads: readonly Workload[], rights: Rights | undefined): Party[] {
  const used = new Set(
    workloads.map(({ namespace = '', serviceAccount }) => `${namespace}/${serviceAccount}`),
  );
  // Where RBAC cannot be read, whatever looks like a controller may have the right.
  const assumed = ({ names, leases }: Workload): Grant =>
    isNamedLikeController(names) || leases.length > 0 ? { ...NO_GRANT, aim: Aim.everything } : NO_GRANT;
  return [
    ...workloads.map((workload) => ({
      ref: workload,
      workload,
      names: workload.names,
      grant: rights?.of(workload.namespace ?? '', workload.serviceAccount) ?? assumed(workload),
    })),
    ...(rights?.accounts ?? [])
      .filter(({ namespace, name }) => !used.has(`${namespace}/${name}`))
      .map(({ namespace, name }) => ({
        ref: { apiVersion: 'v1', kind: 'ServiceAccount', namespace, name, uid: '' },
        names: { own: wordsIn(name), aliases: [], context: wordsIn(namespace) },
        grant: rights?.of(namespace, name) ?? NO_GRANT,
      })),
  ];
}

function byRank(a: Candidate, b: Candidate): number {
  return b.rank.map((value, at) => value - (a.rank[at] ?? 0)).find(Boolean) ?? 0;
}

/** An earlier installation can leave the bindings of its ServiceAccount behind, so a workload wins a tie. */
function tiedForFirst(sorted: readonly Candidate[]): Candidate[] {
  const [first] = sorted;
  const best = first ? sorted.filter((other) => byRank(first, other) === 0) : [];
  return best.some(({ workload }) => workload) ? best.filter(({ workload }) => workload) : best;
}
