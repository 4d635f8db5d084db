// Which workload runs a key's controller. Nothing in Kubernetes records that, so this weighs what is recorded.
import type { ObjectRef } from '../../../base/object';
import { type Clues, cluesOf, type Question, type Signature } from './clues';
import {
  countShared,
  Fit,
  fitOf,
  isNamedLikeController,
  isSidePart,
  type Names,
  projectOf,
  wordsIn,
} from './names';
import { Aim, type Grant, type Rights } from './rights';
import type { Workload } from './workloads';

const NO_GRANT: Grant = { aim: Aim.none, finalizers: false, status: false, atHome: false };

/** A workload, or a ServiceAccount that has the right although nothing runs as it. */
interface Party {
  ref: ObjectRef;
  workload?: Workload;
  names: Names;
  grant: Grant;
}

export interface Candidate extends Party {
  /** How well its names fit those that added the key or sent Events, and those that wrote the status. */
  asWriter: number;
  asReporter: number;
  /** Whether its rights and its names make it the likely controller, even if it signed nothing. */
  likely: boolean;
  /** Whether anything connects it with the key, other than a right that many have. */
  connected: boolean;
  /** Each number decides between candidates that the earlier ones leave equal. */
  rank: number[];
}

export interface Candidates {
  /** Those that the evidence points to, and cannot tell apart. */
  chosen: Candidate[];
  /** Others that could own the key, so that "running" is in doubt while one of them is down. */
  rivals: Candidate[];
  /** Whether they were chosen because they signed the object. */
  signed: boolean;
  /** Every one that may remove the key or is named like its controller, the likeliest first. */
  possible: Candidate[];
  /** The words that the controller's names may have. */
  words: string[];
}

export function candidatesFor(
  question: Question,
  workloads: readonly Workload[],
  rights?: Rights,
): Candidates {
  const clues = cluesOf(question);
  const possible = partiesOf(workloads, rights)
    .map((party) => weigh(party, clues))
    .filter(({ grant, connected }) => grant.aim || connected)
    .sort(byRank);
  const excused = wordsIn(
    [question.key, question.kind.kind, ...clues.signatures.map(({ by }) => by)].join(' '),
  );
  const eligible = possible.filter(({ names }) => !isSidePart(names, excused));
  // A program that has a name of its own, and that nothing in the cluster is named after.
  const missing = clues.signatures.filter(
    ({ act, telling, words }) =>
      act !== 'event' && telling && !possible.some(({ names }) => fitOf(words, names)),
  );
  const signers = eligible.filter(({ asWriter, asReporter }) => asWriter || asReporter);
  const signed = signers.length > 0;
  const chosen = signed
    ? amongSigners(signers, clues, missing)
    : amongOthers(eligible, clues, missing, rights);
  // One part of a product may add the key for another, which the key is then named after.
  const rivals = eligible.filter(
    (other) =>
      !chosen.includes(other) &&
      other.likely &&
      (!signed ||
        countShared(clues.parts, other.names.own) > countShared(clues.parts, chosen[0]?.names.own ?? [])),
  );
  return { chosen, rivals, signed, possible, words: clues.words };
}

function amongSigners(
  signers: readonly Candidate[],
  clues: Clues,
  missing: readonly Signature[],
): Candidate[] {
  const chosen = tiedForFirst(signers);
  const [first] = chosen;
  if (!first) return [];
  // An API server or a UI can add a key for a controller that has since been deleted.
  const isFrontEnd = !first.asReporter && !isNamedLikeController(first.names);
  if (isFrontEnd && missing.some(({ act }) => act === 'status')) return [];
  // A controller that added the key by itself may own it, although another writes the status.
  const added = clues.signatures.find(({ act, author, telling }) => act === 'key' && !author && telling);
  const fit = ({ names }: Candidate): number => (added ? fitOf(added.words, names) : Fit.none);
  const adder = signers.find(
    (other) => other.grant.aim && isNamedLikeController(other.names) && fit(other) > fit(first),
  );
  // An earlier installation can leave the bindings of its ServiceAccount behind.
  const installed = chosen.filter(({ workload }) => workload);
  return [
    ...(installed.length > 0 ? installed : chosen),
    ...(adder && !chosen.includes(adder) ? [adder] : []),
  ];
}

/** Where no signature fits, as when the manager is only called `manager`, the rights decide. */
function amongOthers(
  all: readonly Candidate[],
  { native, words }: Clues,
  missing: readonly Signature[],
  rights: Rights | undefined,
): Candidate[] {
  const likely = all.filter((candidate) => candidate.likely);
  const chosen = tiedForFirst(likely);
  // The program that wrote may be an add-on, or one of a product's several parts, and the only one that is gone.
  const hasRivals = !native || (likely.length > 1 && !chosen[0]?.grant.finalizers);
  const isUnaccountedFor = missing.some(({ author }) => !author);
  if (hasRivals && isUnaccountedFor) return [];
  // People have such rights too. An agent also writes the status, is named for the project, or has signed.
  const runsOutside = rights?.outsiders.some(
    ({ name, grant }) =>
      !name.startsWith('Group system:serviceaccounts') &&
      grant.aim > Aim.everything &&
      (isUnaccountedFor ||
        (native && (grant.status || grant.finalizers)) ||
        countShared(words, wordsIn(name)) > 0),
  );
  return runsOutside ? [] : chosen;
}

function partiesOf(workloads: readonly Workload[], rights: Rights | undefined): Party[] {
  const used = new Set(
    workloads.map(({ namespace = '', serviceAccount }) => `${namespace}/${serviceAccount}`),
  );
  const grantOf = (namespace: string, account: string): Grant => rights?.of(namespace, account) ?? NO_GRANT;
  return [
    ...workloads.map((workload) => ({
      ref: workload,
      workload,
      names: workload.names,
      grant: grantOf(workload.namespace ?? '', workload.serviceAccount),
    })),
    ...(rights?.accounts ?? [])
      .filter(({ namespace, name }) => !used.has(`${namespace}/${name}`))
      .map(({ namespace, name }) => ({
        ref: { apiVersion: 'v1', kind: 'ServiceAccount', namespace, name, uid: '' },
        names: { own: wordsIn(name), aliases: [], context: wordsIn(namespace) },
        grant: grantOf(namespace, name),
      })),
  ];
}

function weigh(party: Party, clues: Clues): Candidate {
  const { names, grant, workload } = party;
  const leases = workload?.leases.map(({ name }) => name) ?? [];
  const everyWord = [...names.own, ...names.aliases.flat(), ...names.context, ...leases.flatMap(wordsIn)];
  const [inName, marks] = [countShared(clues.words, names.own), countShared(clues.marks, everyWord)];
  const related = countShared(clues.words, everyWord) > 0 || (clues.native && grant.atHome);
  const aimed = grant.aim > Aim.everything;
  const looksLikeOne = isNamedLikeController(names) || leases.length > 0;
  // Kubebuilder names a Lease `<hash>.<domain>`.
  const leadsProject = leases.some((name) => name.includes('.') && projectOf(name) === clues.project);

  const fitTo = ({ act, author, words, telling }: Signature): number => {
    // Tools that apply, restore or police objects sign them too, and add the keys of other controllers.
    const addedItsOwn = (act === 'key' || act === 'reason') && !author && aimed && !clues.ofDriver;
    const fit = telling && (related || addedItsOwn) ? fitOf(words, names) : Fit.none;
    // Without the right it takes a close fit, since what an operator runs is often named after it.
    return grant.aim || fit === Fit.exact || (fit >= Fit.contained && looksLikeOne) ? fit : Fit.none;
  };
  const bestFit = (...acts: Signature['act'][]): number =>
    Math.max(Fit.none, ...clues.signatures.filter(({ act }) => acts.includes(act)).map(fitTo));
  const [asWriter, asReporter] = [bestFit('key', 'event'), bestFit('status', 'reason')];

  // An add-on's key has words of its own, and the project's other controllers do not answer for it.
  const likely =
    (clues.native ? related : marks > 0) &&
    (!clues.namesProgram || countShared(clues.parts, everyWord) === clues.parts.length) &&
    (aimed
      ? looksLikeOne || grant.finalizers || grant.status || inName > 0
      : looksLikeOne && inName > 0 && (grant.aim > Aim.none || leadsProject));
  const connected =
    (aimed && (clues.native || related)) ||
    asWriter + asReporter > 0 ||
    (looksLikeOne && (inName > 0 || leadsProject));
  const rank = [
    grant.aim > Aim.none && connected,
    asReporter > Fit.none,
    clues.ofDriver && marks,
    asReporter,
    asWriter,
    likely,
    connected,
    aimed,
    !clues.native && marks,
    grant.finalizers,
    // A Deployment may be called just `controller`, like its program, beside a `webhook` and an `autoscaler`.
    clues.signatures.some(({ words }) => fitOf(words, names) === Fit.exact),
    isNamedLikeController(names),
    grant.status,
    inName,
    looksLikeOne,
    grant.aim,
  ].map(Number);
  return { ...party, asWriter, asReporter, likely, connected, rank };
}

function byRank(a: Candidate, b: Candidate): number {
  return b.rank.map((value, at) => value - (a.rank[at] ?? 0)).find(Boolean) ?? 0;
}

function tiedForFirst(sorted: readonly Candidate[]): Candidate[] {
  const [first] = sorted;
  return first ? sorted.filter((other) => byRank(first, other) === 0) : [];
}
