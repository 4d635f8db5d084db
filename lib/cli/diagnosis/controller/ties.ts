// What ties one party to a key, and how much it looks like the controller. The right to write everything is no
// tie: GitOps and backup tools have that too.
import { isCustom } from '../../kinds';
import { type Clues, namesProduct } from './clues';
import * as name from './names';
import { Aim, type Grant } from './rights';
import { isOwnWork, type Sign } from './signs';
import type { Workload } from './workloads';

/** A workload, or a ServiceAccount that has the right although nothing runs as it. */
export interface Party extends Pick<Workload, 'names' | 'leases'> {
  grant: Grant;
}

/** `faint`: worth naming, but no reason to keep the key. `fair`: it may be the controller. `firm`: it explains the key. */
export const Tie = { none: 0, faint: 1, fair: 2, firm: 3 } as const;

export interface Weight {
  tie: number;
  points: number;
  /** Whether it is named like a controller, or has a Lease. */
  looksLikeOne: boolean;
  /** The signatures that fit its names. */
  signed: Sign[];
  /** Whether it has the right, and worked on the object under its own name. No trace of another rules it out. */
  isProven: boolean;
  /** Whether it does not look like a controller, and its name has words of its own, as an agent's has. */
  isPlain: boolean;
}

function weigh(party: Party, clues: Clues): Weight {
  const { names, leases, grant } = party;
  const { native, signatures } = clues;
  const aimed = grant.aim > Aim.everything;
  const leads = leases.flatMap((lease) => name.wordsIn(lease.name));
  const everyWord = [...names.own, ...names.aliases.flat(), ...names.context, ...leads];
  const looksLikeOne = name.isNamedLikeController(names.own) || leases.length > 0;
  const shareOf = (words: readonly string[]): number =>
    name.shareOf(name.withoutRelease(words, clues.brand), [...clues.brand, ...clues.parts]);
  const ownShare = shareOf(names.own);
  const isBranded = ownShare === 1 || namesProduct(clues, names.own);
  const mentionsProduct = namesProduct(clues, everyWord);
  // A Role goes with its namespace, and its holder then has only its names left to show.
  const mayHaveLostRight = looksLikeOne && (!grant.atHome || ownShare === 1);
  const isProducts = grant.aim
    ? isBranded ||
      mentionsProduct ||
      (aimed && (native ? grant.atHome : grant.projects.includes(clues.project)))
    : mayHaveLostRight &&
      (isBranded || mentionsProduct) &&
      [names.own, ...names.aliases].some((words) => shareOf(words) > 0.5);

  const fitOf = ({ by }: Sign): number => name.fitOf(by, names, clues.brand);
  // A product's name, and its operator's, are contained in the names of all that it runs.
  const isClose = (sign: Sign): boolean =>
    fitOf(sign) !== name.Fit.contained ||
    looksLikeOne ||
    (grant.aim > Aim.none && names.own.at(-1) === sign.by) ||
    (name.tellingWordsIn(sign.by).length > 1 && !name.isNamedLikeController(name.wordsIn(sign.by)));
  const signed = signatures.filter((sign) =>
    grant.aim
      ? fitOf(sign) && (aimed || isProducts || (isOwnWork(sign) && isClose(sign)))
      : mentionsProduct && fitOf(sign) >= (mayHaveLostRight ? name.Fit.contained : name.Fit.exact),
  );
  // Where a server adds the key and another program reports on the work, the second is the controller.
  const reports = signatures.filter(
    (sign) => isOwnWork(sign) && sign.act !== 'key' && name.isTelling(sign.by),
  );
  const isSigner = signed.some(
    (sign) =>
      isClose(sign) && (reports.length === 0 || reports.includes(sign) || (isOwnWork(sign) && looksLikeOne)),
  );
  const sharesWriter = signatures.some((sign) => isOwnWork(sign) && writesAs(party, sign));
  // A controller with no kinds and no name of its own exists for the built-in kinds that it may write.
  const hasNoOtherWork =
    looksLikeOne && grant.projects.length === 0 && !leases.some(({ program }) => program);
  const sendsEvents = signatures.some((sign) => sign.act === 'event' && fitOf(sign));

  const ties = holding([
    [isSigner, Tie.firm],
    // An add-on's key has words of its own, and the project's other controllers do not answer for it.
    [isProducts, clues.marks.length === 0 || name.countShared(clues.marks, everyWord) ? Tie.firm : Tie.fair],
    [signed.length > 0 || (grant.aim && (sendsEvents || sharesWriter)), Tie.fair],
    [aimed && name.countShared(clues.parts, names.own), Tie.fair],
    // Few have a role for a custom kind, and a reason shows that the key's controller saw the deletion.
    [
      aimed && (native || clues.anonymous),
      isCustom(clues.kind) || clues.explained || hasNoOtherWork ? Tie.fair : Tie.faint,
    ],
  ]);
  const points = holding([
    [signed.length > 0, isSigner ? 7 : 2],
    [looksLikeOne, 5],
    [isProducts && (aimed || isBranded), 3],
    [isBranded, ownShare === 1 ? 3 : 2],
    [sharesWriter || namesProduct(clues, leads), 3],
    [aimed, grant.aim === Aim.kind ? 3 : 1],
    [grant.subresources, 2],
    [!grant.aim, -4],
  ]).reduce((sum, more) => sum + more, 0);
  const isOtherDriver = clues.driver !== undefined && !mentionsProduct;
  const tie = isOtherDriver ? Tie.none : Math.max(Tie.none, ...ties);
  const isProven = grant.aim > Aim.none && isSigner && signed.some(isOwnWork);
  return { tie, points, looksLikeOne, signed, isProven, isPlain: !looksLikeOne && ownShare < 1 };
}

/** Whether a signature also renews its Lease, or added another key that is named after it. A template's name is anyone's. */
function writesAs({ names, leases }: Party, { by, otherKeys }: Sign): boolean {
  if (name.isScaffoldName(by)) return false;
  const domains = name.tellingWordsIn((otherKeys?.() ?? []).map(name.domainOf).join(' '));
  return leases.some(({ manager }) => manager === by) || name.countShared(domains, names.own) > 0;
}

function holding(rules: readonly [condition: unknown, value: number][]): number[] {
  return rules.flatMap(([condition, value]) => (condition ? value : []));
}

/** Those that something ties to the key, the likeliest first. */
export function rank<T extends Party>(parties: readonly T[], clues: Clues): (T & Weight)[] {
  return parties
    .flatMap((party) => {
      const weight = weigh(party, clues);
      return weight.tie ? { ...party, ...weight } : [];
    })
    .sort((a, b) => b.tie - a.tie || b.points - a.points);
}
