// What ties one party to a key, and how much it looks like the controller. The right to write everything is no
// tie: GitOps and backup tools have that too.
import { isCustom } from '../../kinds';
import { type Clues, namesProduct } from './clues';
import * as name from './names';
import { Aim, type Grant } from './rights';
import type { Sign } from './signs';
import type { Workload } from './workloads';

/** A workload, or a ServiceAccount that has the right although nothing runs as it. */
export interface Party extends Pick<Workload, 'names' | 'leases'> {
  grant: Grant;
}

/** `faint`: worth naming, but no reason to keep the key. `fair`: it may be the controller. `firm`: no other is needed to explain the key. */
export const Tie = { none: 0, faint: 1, fair: 2, firm: 3 } as const;

export interface Weight {
  tie: number;
  points: number;
  /** Whether it is named like a controller, or has a Lease. */
  looksLikeOne: boolean;
  /** The signatures that fit its names. */
  signed: Sign[];
  /** How many of the key's own words its name has. */
  parts: number;
}

export function weigh(party: Party, clues: Clues): Weight {
  const { names, leases, grant } = party;
  const { key, kind, native, anonymous, signatures } = clues;
  const aimed = grant.aim > Aim.everything;
  const leads = leases.flatMap((lease) => name.wordsIn(lease.name));
  const everyWord = [...names.own, ...names.aliases.flat(), ...names.context, ...leads];
  const looksLikeOne = name.isNamedLikeController(names.own) || leases.length > 0;
  const shareOf = (words: readonly string[]): number => name.shareOf(words, [...clues.brand, ...clues.parts]);
  const isNamedAfter = shareOf(names.own) === 1;
  const isBranded = isNamedAfter || namesProduct(clues, names.own);
  const hasProjectsRole = native ? grant.atHome : grant.projects.includes(name.projectOf(name.domainOf(key)));
  // One whose Role has gone, as it does with a namespace, has only its names left to show.
  const isProducts = grant.aim
    ? isBranded || namesProduct(clues, everyWord) || (aimed && hasProjectsRole)
    : looksLikeOne && !grant.atHome && [names.own, ...names.aliases].some((words) => shareOf(words) > 0.5);

  // A product's name is contained in those of all its parts, and of all that it runs.
  const fitOf = ({ by }: Sign): number => name.fitOf(by, names, clues.brand);
  const isClose = (sign: Sign): boolean =>
    fitOf(sign) !== name.Fit.contained || looksLikeOne || name.tellingWordsIn(sign.by).length > 1;
  // Tools that apply, restore or police objects sign them too, and add the keys of other controllers.
  const isWork = ({ act, author }: Sign): boolean => act !== 'event' && !author;
  const signed = signatures.filter((sign) =>
    grant.aim
      ? fitOf(sign) && (aimed || isProducts || (isWork(sign) && isClose(sign)))
      : fitOf(sign) >= (looksLikeOne && !grant.atHome ? name.Fit.contained : name.Fit.exact) &&
        namesProduct(clues, everyWord),
  );
  // Where one program adds the key and another reports on the work, the second is the likelier.
  const reports = signatures.filter((sign) => isWork(sign) && sign.act !== 'key' && name.isTelling(sign.by));
  const isMain = (sign: Sign): boolean =>
    isClose(sign) && (reports.length === 0 || reports.includes(sign) || (isWork(sign) && looksLikeOne));
  const isSigner = signed.some(isMain);
  const sharesWriter = signatures.some((sign) => isWork(sign) && writesAs(party, sign));

  const points = sum([
    [isSigner, 7],
    [!isSigner && signed.length > 0, 2],
    [looksLikeOne, 5],
    [isProducts && (aimed || isBranded), 3],
    [sharesWriter || namesProduct(clues, leads), 3],
    [isBranded, 2],
    [isNamedAfter, 1],
    [aimed, grant.aim === Aim.kind ? 3 : 1],
    [grant.subresources, 2],
    [!grant.aim, -4],
  ]);
  // An add-on's key has words of its own, and the project's other controllers do not answer for it.
  const answers = clues.marks.length === 0 || name.countShared(clues.marks, everyWord) > 0;
  const sendsEvents = signatures.some((sign) => sign.act === 'event' && fitOf(sign));
  // Few have a role for a custom kind, and a reason shows that the key's controller saw the deletion.
  const byRole = aimed && (native || anonymous);
  const tie = Math.max(
    sum([[byRole, isCustom(kind) || clues.explained ? Tie.fair : Tie.faint]]),
    sum([[isProducts || signed.length > 0 || (grant.aim && (sendsEvents || sharesWriter)), Tie.fair]]),
    sum([[isSigner || (isProducts && answers), Tie.firm]]),
  );
  const isOtherDriver = clues.driver !== undefined && !namesProduct(clues, everyWord);
  return {
    tie: isOtherDriver ? Tie.none : tie,
    points,
    looksLikeOne,
    signed,
    parts: name.countShared(clues.parts, names.own),
  };
}

/** Whether a signature also renews its Lease, or added another key that is named after it. A template's name is anyone's. */
function writesAs({ names, leases }: Party, { by, otherKeys }: Sign): boolean {
  if (name.isScaffoldName(by)) return false;
  const domains = name.tellingWordsIn((otherKeys?.() ?? []).map(name.domainOf).join(' '));
  return leases.some(({ manager }) => manager === by) || name.countShared(domains, names.own) > 0;
}

function sum(rules: readonly [holds: unknown, points: number][]): number {
  return rules.reduce((total, [holds, points]) => total + (holds ? points : 0), 0);
}
