// What ties one party to a key. The right to write its objects does not: GitOps and backup tools have that too.
import type { ObjectRef } from '../../../base/object';
import { type Clues, namesDriver, namesProject, sharesWriter, type Signature, signatureFit } from './clues';
import { countShared, Fit, fitOf, isNamedLikeController, type Names, tellingWordsIn, wordsIn } from './names';
import { Aim, type Grant } from './rights';
import type { Workload } from './workloads';

/** A workload, or a ServiceAccount that has the right although nothing runs as it. */
export interface Party {
  ref: ObjectRef;
  workload?: Workload;
  names: Names;
  grant: Grant;
}

/**
 * `faint`: worth naming, but no reason to keep the key. `fair`: it may well be the controller. `likely`: its
 * rights and its names point to it. `signed`: so does a name on the object.
 */
export const Tie = { none: 0, faint: 1, fair: 2, likely: 3, signed: 4 } as const;

export interface Candidate extends Party {
  tie: number;
  /** Whether its own name has the product's. */
  branded: boolean;
  /** Whether it is named like a controller, or has a Lease. */
  looksLikeOne: boolean;
  /** Whether all of its name is the key's or the kind's. */
  namedAfter: boolean;
  /** Whether it wrote the status or the key's reason. */
  reports: boolean;
  /** Whether it runs with a role for the kind, and the key's writer left no name to tell the two apart. */
  mayBeAnonymous: boolean;
  /** Each number decides between candidates that the earlier ones leave equal. */
  rank: number[];
}

export function weigh(party: Party, clues: Clues): Candidate {
  const { names, grant, workload } = party;
  const leases = workload?.leases.map(({ name }) => name) ?? [];
  const everyWord = [...names.own, ...names.aliases.flat(), ...names.context, ...leases.flatMap(wordsIn)];
  const aimed = grant.aim > Aim.everything;
  const words = aimed ? clues.words : clues.brand;
  const [inName, marks] = [countShared(words, names.own), countShared(clues.marks, everyWord)];
  const share = shareOfName(names, clues);
  const related =
    countShared(words, everyWord) > 0 ||
    (aimed && (clues.perhapsNative ? clues.native && grant.atHome : grant.projects.includes(clues.project)));
  const looksLikeOne = isNamedLikeController(names) || leases.length > 0;
  const leadsProject = leases.some((name) => namesProject(clues, name));

  const fitTo = ({ act, author, words: signed, telling }: Signature): number => {
    // Tools that apply, restore or police objects sign them too, and add the keys of other controllers.
    const isOwnWork = act !== 'event' && (aimed || (grant.aim > Aim.none && !author));
    const fit = telling && (related || isOwnWork) ? signatureFit(clues, signed, names) : Fit.none;
    // Without the right it takes a close fit, since what an operator runs is often named after it.
    return grant.aim || fit === Fit.exact || (fit >= Fit.contained && looksLikeOne) ? fit : Fit.none;
  };
  const bestFit = (...acts: Signature['act'][]): number =>
    Math.max(Fit.none, ...clues.signatures.filter(({ act }) => acts.includes(act)).map(fitTo));
  const [asWriter, asReporter] = [bestFit('key', 'event'), bestFit('status', 'reason')];
  const isOtherProgram = clues.namesProgram && countShared(clues.parts, everyWord) < clues.parts.length;
  const mayBeAnonymous =
    workload !== undefined && aimed && clues.anonymous && (clues.explained || !isOtherProgram);

  function tieOf(): number {
    if (clues.ofDriver && !namesDriver(clues, everyWord)) return Tie.none;
    if (asWriter + asReporter > 0) return Tie.signed;
    // An add-on's key has words of its own, and the project's other controllers do not answer for it.
    const answers = clues.native ? related : marks > 0;
    const standsOut = aimed
      ? looksLikeOne || grant.finalizers || grant.status || inName > 0
      : looksLikeOne && inName > 0 && (grant.aim > Aim.none || leadsProject);
    if (answers && standsOut && !isOtherProgram) return Tie.likely;
    const hasKindsName = clues.native && countShared(clues.words, names.own) > 0;
    const mayBeIt = aimed
      ? (clues.perhapsNative ? grant.atHome || (grant.status && looksLikeOne) : related) ||
        countShared(clues.parts, names.own) > 0
      : grant.aim > Aim.none && (inName > 0 || (related && (looksLikeOne || hasKindsName)) || share === 1);
    // One whose Role has gone, as it does with a namespace, has only its names left to show.
    const isBare = !grant.aim && grant.projects.length === 0 && isNamedLikeController(names);
    const lostItsRight = isBare && share >= 0.5;
    const fits = clues.signatures.filter(({ words: signed }) => fitOf(signed, names) > Fit.none);
    const sendsEvents = grant.aim > Aim.none && fits.some(({ act }) => act === 'event');
    const writesAlike = grant.aim > Aim.none && workload && clues.anonymous && sharesWriter(clues, workload);
    if ((mayBeIt || lostItsRight || sendsEvents || writesAlike || clues.ofDriver) && !isOtherProgram)
      return Tie.fair;
    // A name such as `manager` fits many.
    const isNear = grant.aim ? related || (aimed && (clues.native || fits.length > 0)) : leadsProject;
    return isNear || mayBeAnonymous || (isBare && share > 0) ? Tie.faint : Tie.none;
  }

  const tie = tieOf();
  const rank = [
    clues.ofDriver && marks,
    grant.aim > Aim.none,
    asReporter,
    asWriter,
    tie,
    aimed,
    !clues.native && marks,
    grant.finalizers,
    // A Deployment may be called just `controller`, like its program, beside a `webhook` and an `autoscaler`.
    clues.signatures.some((signature) => fitOf(signature.words, names) === Fit.exact),
    isNamedLikeController(names),
    grant.status,
    inName,
    looksLikeOne,
    grant.aim,
  ].map(Number);
  const branded = countShared(clues.brand, names.own) > 0;
  return {
    ...party,
    tie,
    branded,
    looksLikeOne,
    namedAfter: share === 1,
    reports: asReporter > Fit.none,
    mayBeAnonymous,
    rank,
  };
}

/** How much of a name is the key's or the kind's: all of `bucket-operator`, but half of `argocd-application-controller`. */
function shareOfName({ own }: Names, { words, parts }: Clues): number {
  const telling = tellingWordsIn(own.join(' '));
  return (
    telling.filter((word) => words.includes(word) || parts.includes(word)).length / (telling.length || 1)
  );
}
