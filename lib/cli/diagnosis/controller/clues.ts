// What a key and the signs on its objects say about its controller, before any workload is looked at.
import { groupOf, type Resource } from '../../../base/object';
import { isCustom } from '../../kinds';
import {
  countShared,
  domainOf,
  isScaffoldName,
  isTelling,
  projectOf,
  tellingWordsIn,
  wordsIn,
} from './names';
import { isBystander, isPerson, type Sign } from './signs';

export interface Question {
  key: string;
  kind: Resource;
  signs: readonly Sign[];
  /** The CSI driver that the key belongs to. The same sidecar runs in the Pods of every driver. */
  driver?: string | undefined;
}

export interface Clues extends Question {
  /** Whether the key belongs to the project that defines the kind, whose controller also writes the status. */
  native: boolean;
  /** The words that name the product. A kind's name does not: many products have an Application or a Cluster. */
  brand: string[];
  /** Those that set an add-on apart: `chains`, for `chains.tekton.dev` on a `tekton.dev` kind. */
  marks: string[];
  /** The words that may name one part of the product: those after the key's slash, and a native kind's. */
  parts: string[];
  /** Such as `tekton.dev`. */
  project: string;
  /** The signs that may be the controller's. */
  signatures: Sign[];
  /** Whether the key was added or explained only under names that any program may have, or under none. */
  anonymous: boolean;
  /** Whether a program gave a reason for the key. It then writes again only when the reason changes. */
  explained: boolean;
}

export function cluesOf(question: Question): Clues {
  const { key, kind, signs, driver } = question;
  const [domain, group] = [domainOf(key), groupOf(kind.apiVersion)];
  const all = signs.filter((sign) => sign.act !== 'write' && !isBystander(sign));
  const adder = all.find(({ act }) => act === 'key')?.by;
  const known = wordsIn(`${kind.kind} ${group}`);
  const stem = kind.kind.toLowerCase().replace(/y$/, '');
  const isNew = (word: string): boolean => !known.includes(word) && !word.startsWith(stem);
  const own = tellingWordsIn(driver?.replace(/csi|driver/g, '') ?? domain).filter(isNew);
  // A framework uses one key for every kind. The program that added it then also writes the status.
  const byOneName = all.some(({ act, by }) => act === 'status' && by === adder && !isScaffoldName(by));
  // A controller's key without a domain is its kind's own. A person's is anyone's.
  const isKinds = signs.some((sign) => sign.act === 'key' && isPerson(sign))
    ? own.length === 0 && isOfProject(kind, key)
    : own.length === 0 || !domain.includes('.');
  const native = isCustom(kind) && (byOneName || isKinds);
  const marks = native ? [] : own;
  const writers = all.filter(({ act }) => act === 'key' || act === 'reason');
  const named = writers.filter(({ by }) => isTelling(by));
  return {
    ...question,
    native,
    marks,
    project: projectOf(domain),
    brand: [
      ...(domain.includes('.') || !native ? own : []),
      ...tellingWordsIn(driver === undefined ? projectOf(native ? group : domain) : ''),
      ...(native ? tellingWordsIn(group).filter((word) => !wordsIn(kind.kind).includes(word)) : []),
    ],
    parts: tellingWordsIn(`${key.slice(domain.length)} ${native ? kind.kind : ''}`).filter(
      (word) => driver === undefined && (isCustom(kind) || isNew(word)),
    ),
    // On another project's kind, the status and the Events are mostly that project's.
    signatures: all.filter(
      ({ act, by }) =>
        by && (native || act === 'reason' || by === adder || countShared(marks, wordsIn(by)) > 0),
    ),
    anonymous: named.length < writers.length && named.every(({ author }) => author),
    explained: writers.some(({ act }) => act === 'reason'),
  };
}

/** Whether a kind and a key are of one project, going by their domains. */
export function isOfProject({ apiVersion }: Resource, key: string): boolean {
  return projectOf(groupOf(apiVersion)) === projectOf(domainOf(key));
}

/** Whether names have the product's word. Two drivers of one vendor differ in their first. */
export function namesProduct({ driver, brand }: Clues, words: readonly string[]): boolean {
  const [first = ''] = brand;
  if (driver === undefined) return countShared(brand, words) > 0;
  return (
    words.some((word) => word.startsWith(first) || word.endsWith(first)) ||
    countShared(brand, words) * 2 > brand.length
  );
}
