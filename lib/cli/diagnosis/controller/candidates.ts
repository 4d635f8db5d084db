// Which workload runs a key's controller. Nothing in Kubernetes records that, so this weighs what is recorded.
import { groupOf, type ObjectRef, type Resource } from '../../../base/object';
import { isCustom } from '../../kinds';
import {
  countShared,
  domainOf,
  Fit,
  fitOf,
  isNamedLikeController,
  isSidePart,
  type Names,
  projectOf,
  tellingWordsIn,
  wordsIn,
} from './names';
import { Aim, type Grant, type Rights } from './rights';
import { isBystander, type Sign } from './signs';
import type { Workload } from './workloads';

const NO_GRANT: Grant = { aim: Aim.none, finalizers: false, status: false, atHome: false };

export interface Question {
  key: string;
  kind: Resource;
  signs: readonly Sign[];
  /** The CSI driver that the key belongs to. The same sidecar runs in the Pods of every driver. */
  driver?: string | undefined;
}

/** A workload, or a ServiceAccount that has the right although nothing runs as it. */
export interface Candidate {
  ref: ObjectRef;
  workload?: Workload;
  names: Names;
  grant: Grant;
}

export interface Candidates {
  /** Those that the evidence points to, and cannot tell apart. */
  chosen: Candidate[];
  /** Whether they were chosen because they signed the object. */
  signed: boolean;
  /** Every one that may remove the key or is named like its controller, the likeliest first. */
  possible: Candidate[];
  /** The words that such a controller's name may have. */
  words: string[];
}

interface Weighed extends Candidate {
  /** How well it fits the names that added the key or sent Events, and those that wrote the status. */
  asWriter: number;
  asReporter: number;
  /** Whether it is likely to be the controller although it signed nothing. */
  fitting: boolean;
  /** Whether only its name speaks for it. */
  resembles: boolean;
  /** Each number decides between candidates that the earlier ones leave equal. */
  rank: number[];
}

/** What the key and the signs say, apart from any workload. */
interface Clues {
  /** Whether the key belongs to the project that defines the kind, whose controller also writes the status. */
  native: boolean;
  /** The key's words that the kind does not explain: `chains`, for `chains.tekton.dev` on a `tekton.dev` kind. */
  marks: string[];
  words: string[];
  project: string;
  signs: (Sign & { words: string[]; telling: boolean })[];
  driver: boolean;
}

export function candidatesFor(
  question: Question,
  workloads: readonly Workload[],
  rights?: Rights,
): Candidates {
  const clues = cluesOf(question);
  const excused = [
    ...wordsIn(`${question.key} ${question.kind.kind}`),
    ...clues.signs.flatMap(({ words }) => words),
  ];
  const all = everyCandidate(workloads, rights).map((candidate) => weigh(candidate, clues));
  const possible = all
    .filter(({ grant, asWriter, asReporter, resembles }) => grant.aim || asWriter || asReporter || resembles)
    .sort(byRank);
  const eligible = possible.filter(({ names }) => !isSidePart(names, excused));
  const result = { possible, words: clues.words };

  const signers = eligible.filter(({ asWriter, asReporter }) => asWriter || asReporter);
  const unmatched = clues.signs.filter(
    (sign) => sign.telling && !possible.some(({ names }) => fitOf(sign.words, names)) && sign.act !== 'event',
  );
  const [first] = signers;
  if (first) {
    // An API server or a UI can add a key for a controller that has since been deleted.
    const addedForAnother = !first.asReporter && unmatched.some(({ act }) => act === 'status');
    if (addedForAnother && !isNamedLikeController(first.names))
      return { ...result, chosen: [], signed: false };
    const chosen = tiedWithFirst(signers);
    // A controller that added the key itself may own it, although another writes the status.
    const adder = signers.find((candidate) => addedKey(candidate, clues));
    if (adder?.workload && adder.grant.aim && !chosen.includes(adder) && adder.asWriter > first.asWriter)
      chosen.push(adder);
    // An earlier installation can leave its ServiceAccount's bindings behind.
    const running = chosen.filter(({ workload }) => workload);
    return { ...result, chosen: running.length > 0 ? running : chosen, signed: true };
  }
  // The key is another project's, and its writer has a name of its own, which nothing here has.
  const stranger = !clues.native && unmatched.some(({ author }) => !author);
  const outside = rights?.outsiders.some(({ aim }) => aim > Aim.everything);
  const chosen = stranger || outside ? [] : tiedWithFirst(eligible.filter(({ fitting }) => fitting));
  // Among several parts of one product, the one that wrote may be the one that is missing.
  const rivals =
    eligible.filter(({ fitting }) => fitting).length > 1 && unmatched.some(({ author }) => !author);
  return { ...result, chosen: rivals && !chosen[0]?.grant.finalizers ? [] : chosen, signed: false };
}

function cluesOf({ key, kind, signs, driver }: Question): Clues {
  const domain = domainOf(key);
  const ofKind = wordsIn(`${kind.kind} ${groupOf(kind.apiVersion)}`);
  const isExplained = (word: string): boolean =>
    ofKind.includes(word) ||
    word.replace(/e?s$/, '').startsWith(kind.kind.toLowerCase().replace(/e?s?$/, ''));
  const marks = tellingWordsIn(driver ?? (domain.includes('.') || !isCustom(kind) ? domain : '')).filter(
    (word) => !isExplained(word) && !(driver && word === 'csi'),
  );
  const named = signs.map((sign) => ({
    ...sign,
    words: wordsIn(sign.by),
    telling: tellingWordsIn(sign.by).length > 0,
  }));
  const adders = new Set(named.flatMap(({ act, by }) => (act === 'key' ? by : [])));
  // Frameworks use one key for every kind, and then the program that added it also writes the status.
  const byOneProgram = named.some(({ act, by, telling }) => act === 'status' && telling && adders.has(by));
  const native = isCustom(kind) && (marks.length === 0 || byOneProgram);
  const speaksForKey = (sign: Clues['signs'][number]): boolean =>
    sign.act === 'key' ||
    sign.act === 'reason' ||
    native ||
    adders.has(sign.by) ||
    countShared(marks, sign.words) > 0;
  const relevant = named.filter(
    (sign) => sign.by && sign.act !== 'write' && !isBystander(sign) && speaksForKey(sign),
  );
  // Whoever creates an object can write a first status with it.
  const hasReporter = relevant.some(({ act, author }) => act === 'status' && !author);
  const ofProject = tellingWordsIn(`${groupOf(kind.apiVersion)} ${kind.kind}`);
  return {
    native,
    marks,
    words: [...new Set([...marks, ...(native ? ofProject : tellingWordsIn(projectOf(domain)))])].filter(
      (word) => !driver || marks.includes(word),
    ),
    project: projectOf(domain),
    signs: relevant.filter(({ act, author }) => !(act === 'status' && author && hasReporter)),
    driver: driver !== undefined,
  };
}

function everyCandidate(workloads: readonly Workload[], rights: Rights | undefined): Candidate[] {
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

function weigh(candidate: Candidate, clues: Clues): Weighed {
  const { names, grant, workload } = candidate;
  const leases = workload?.leases ?? [];
  const everyWord = [
    ...names.own,
    ...names.aliases.flat(),
    ...names.context,
    ...leases.flatMap(({ name }) => wordsIn(name)),
  ];
  const inName = countShared(clues.words, names.own);
  const related = countShared(clues.words, everyWord) > 0;
  const aimed = grant.aim > Aim.everything;
  const looksLikeOne = isNamedLikeController(names) || leases.length > 0;
  const leadsProject = leases.some(({ name }) => name.includes('.') && projectOf(name) === clues.project);

  const fit = (...acts: Sign['act'][]): number =>
    clues.signs.reduce<number>((best, { act, words, telling }) => {
      if (!telling || !acts.includes(act) || (clues.driver && !related)) return best;
      const level = fitOf(words, names);
      // A tool that applies manifests may write anything, and so adds the keys of other controllers.
      if (act === 'key' && !related && !(aimed && !appliesManifests(clues))) return best;
      // Without the right, it takes a close fit: what an operator runs is often named after it.
      const close = level === Fit.exact || (level >= Fit.contained && looksLikeOne);
      return grant.aim || close ? Math.max(best, level) : best;
    }, Fit.none);
  const [asWriter, asReporter] = [fit('key', 'event'), fit('status', 'reason')];

  const resembles = looksLikeOne && (inName > 0 || leadsProject);
  // An add-on's key has words of its own, and the project's other controllers do not answer for it.
  const isOurs = clues.native ? related || grant.atHome : countShared(clues.marks, everyWord) > 0;
  const fitting =
    isOurs &&
    (aimed
      ? looksLikeOne || grant.finalizers || grant.status || inName > 0
      : looksLikeOne && inName > 0 && (grant.aim > Aim.none || leadsProject));
  // A scaffold's program is called `manager` or `controller`, which still tells it from its webhook.
  const isProgram = clues.signs.some(({ words, telling }) => !telling && fitOf(words, names) === Fit.exact);
  const rank = [
    grant.aim > Aim.none,
    asReporter > Fit.none,
    clues.driver && countShared(clues.marks, everyWord),
    asReporter,
    asWriter,
    fitting,
    aimed,
    !clues.native && countShared(clues.marks, everyWord),
    grant.finalizers,
    isProgram,
    isNamedLikeController(names),
    grant.status,
    inName,
    looksLikeOne,
    grant.aim,
  ].map(Number);
  return { ...candidate, asWriter, asReporter, fitting, resembles, rank };
}

function appliesManifests({ signs }: Clues): boolean {
  return signs.some(({ act, author }) => act === 'key' && author);
}

function addedKey({ names }: Candidate, { signs }: Clues): boolean {
  return (
    isNamedLikeController(names) &&
    signs.some(
      ({ act, author, telling, words }) => act === 'key' && !author && telling && fitOf(words, names),
    )
  );
}

function byRank(a: Weighed, b: Weighed): number {
  return b.rank.map((value, at) => value - (a.rank[at] ?? 0)).find(Boolean) ?? 0;
}

function tiedWithFirst(sorted: readonly Weighed[]): Weighed[] {
  const [first] = sorted;
  return first ? sorted.filter((other) => byRank(first, other) === 0) : [];
}
