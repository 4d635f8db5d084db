// What a key and the signs on its objects say about its controller, before any workload is looked at.
import { groupOf, type Resource } from '../../../base/object';
import { isCustom } from '../../kinds';
import {
  countShared,
  domainOf,
  Fit,
  fitOf,
  isScaffoldName,
  type Names,
  projectOf,
  tellingWordsIn,
  wordsIn,
} from './names';
import { isBystander, isPerson, type Sign } from './signs';
import type { Workload } from './workloads';

export interface Question {
  key: string;
  kind: Resource;
  signs: readonly Sign[];
  /** The CSI driver that the key belongs to. The same sidecar runs in the Pods of every driver. */
  driver?: string | undefined;
}

export interface Signature extends Sign {
  words: string[];
  /** False for a name that any program may have, such as `manager`. */
  telling: boolean;
}

export interface Clues {
  /** Whether the key belongs to the project that defines the kind, whose controller also writes the status. */
  native: boolean;
  /** Whether it may: it has that project's domain, or was added under the name that writes the status. */
  perhapsNative: boolean;
  /** The key's words that the kind does not explain: `chains`, for `chains.tekton.dev` on a `tekton.dev` kind. */
  marks: string[];
  /** The words after the key's slash, which may name one part of a product. */
  parts: string[];
  /** Whether they name a program, as in `strimzi.io/topic-operator`. */
  namesProgram: boolean;
  /** The words that the controller's names may have. */
  words: string[];
  /** Those that name its product. A kind's name does not: many products have an Application or a Cluster. */
  brand: string[];
  /** Such as `tekton.dev`. */
  project: string;
  /** The signs that may be the controller's. */
  signatures: Signature[];
  /** Whether `marks` are a driver's, without which no name counts. */
  ofDriver: boolean;
  /** Whether the key was added or explained only under names that any program may have, or under none. */
  anonymous: boolean;
  /** Whether a program gave a reason for the key. It then writes again only when the reason changes. */
  explained: boolean;
  /** The signs of adding and explaining it, unless under a template's name. A default name still links one program's writes. */
  writers: Signature[];
}

export function cluesOf({ key, kind, signs, driver }: Question): Clues {
  const domain = domainOf(key);
  const name = key.slice(domain.length);
  const [project, group] = [projectOf(domain), groupOf(kind.apiVersion)];
  const all = signs
    .filter((sign) => sign.by && sign.act !== 'write' && !isBystander(sign))
    .map((sign) => ({ ...sign, words: wordsIn(sign.by), telling: tellingWordsIn(sign.by).length > 0 }));
  const byHand = signs.some((sign) => sign.act === 'key' && isPerson(sign));
  // A controller's key without a domain is its kind's own. A person's is anyone's.
  const isBare = isCustom(kind) && !domain.includes('.') && !byHand;
  const marks = driver === undefined ? marksOf(isBare ? '' : domain, kind) : driverWords(driver);
  const adder = all.find(({ act }) => act === 'key')?.by;
  const byOneName = all.some(({ act, by }) => act === 'status' && by === adder);
  const atHome = isBare || project === projectOf(group);
  // A framework uses one key for every kind. The program that added it then also writes the status.
  const native =
    isCustom(kind) &&
    ((marks.length === 0 && (atHome || !byHand)) || (byOneName && !isScaffoldName(adder ?? '')));
  // On another project's kind, the status and the Events are mostly that project's.
  const own = all.filter(
    ({ act, by, words }) => native || act === 'reason' || by === adder || countShared(marks, words) > 0,
  );
  // Whoever creates an object can write a first status with it.
  const hasReporter = own.some(({ act, author }) => act === 'status' && !author);
  const around = driver === undefined ? tellingWordsIn(native ? `${group} ${kind.kind}` : project) : [];
  const words = [...new Set([...marks, ...around])];
  const owner = wordsIn(native ? projectOf(group) : project);
  const writers = all.filter(({ act }) => act === 'key' || act === 'reason');
  const isUnsigned = signs.some(({ act, by }) => act === 'key' && !by);
  return {
    native,
    perhapsNative: native || (isCustom(kind) && (atHome || byOneName)),
    marks,
    parts:
      driver === undefined
        ? tellingWordsIn(name).filter((word) => isCustom(kind) || word !== kind.kind.toLowerCase())
        : [],
    namesProgram: wordsIn(name).includes('operator'),
    words,
    brand: words.filter((word) => owner.includes(word) || !wordsIn(kind.kind).includes(word)),
    project,
    signatures: own.filter(({ act, author }) => !(act === 'status' && author && hasReporter)),
    ofDriver: driver !== undefined,
    anonymous:
      (isUnsigned || writers.some(({ telling }) => !telling)) &&
      !writers.some(({ telling, author }) => telling && !author),
    explained: writers.some(({ act }) => act === 'reason'),
    writers: writers.filter(({ by, author }) => !author && !isScaffoldName(by)),
  };
}

/** A signature that adds a word of the kind's group to a product's name, as a provider's does, is another program's. */
export function signatureFit({ words }: Clues, signed: readonly string[], names: Names): number {
  const fit = fitOf(signed, names);
  const isExtra = (word: string): boolean =>
    words.includes(word) && ![...names.own, ...names.context].includes(word);
  return fit === Fit.extended && signed.some(isExtra) ? Fit.none : fit;
}

/** Kubebuilder names a Lease `<hash>.<domain>`. */
export function namesProject({ project }: Clues, lease: string): boolean {
  return lease.includes('.') && projectOf(lease) === project;
}

/** Whether a name's words have those of a program that worked on the object. */
export function namesSigner({ signatures }: Clues, words: readonly string[]): boolean {
  return signatures.some(
    ({ by, telling, author }) =>
      telling && !author && tellingWordsIn(by).every((word) => words.includes(word)),
  );
}

/** Whether the key's writer also renews a workload's Lease, or added another key that is named after the workload. */
export function sharesWriter({ writers }: Clues, { names, leases }: Workload): boolean {
  return writers.some(
    ({ by, otherKeys }) =>
      leases.some(({ manager }) => manager === by) ||
      countShared(tellingWordsIn((otherKeys?.() ?? []).map(domainOf).join(' ')), names.own) > 0,
  );
}

export function namesProduct(clues: Clues, words: readonly string[]): boolean {
  if (clues.ofDriver) return namesDriver(clues, words);
  return namesSigner(clues, words) || countShared(clues.brand, words) > 0;
}

/** Whether a name's words are the driver's. Two drivers of one vendor differ in their first word. */
export function namesDriver({ marks }: Clues, words: readonly string[]): boolean {
  const [first] = marks;
  if (first === undefined) return true;
  return (
    words.some((word) => word.startsWith(first) || word.endsWith(first)) ||
    countShared(marks, words) * 2 > marks.length
  );
}

function driverWords(driver: string): string[] {
  return tellingWordsIn(driver).filter((word) => word !== 'csi' && word !== 'driver');
}

function marksOf(domain: string, resource: Resource): string[] {
  const known = wordsIn(`${resource.kind} ${groupOf(resource.apiVersion)}`);
  const stem = resource.kind.toLowerCase().replace(/y$/, '');
  return tellingWordsIn(domain).filter((word) => !known.includes(word) && !word.startsWith(stem));
}
