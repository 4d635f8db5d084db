// What a key and the signs on its objects say about its controller, before any workload is looked at.
import { groupOf, type Resource } from '../../../base/object';
import { isCustom } from '../../kinds';
import { countShared, domainOf, isScaffoldName, projectOf, tellingWordsIn, wordsIn } from './names';
import { isBystander, type Sign } from './signs';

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
  /** The key's words that the kind does not explain: `chains`, for `chains.tekton.dev` on a `tekton.dev` kind. */
  marks: string[];
  /** The words after the key's slash, which may name one part of a product. */
  parts: string[];
  /** Whether they name a program, as in `strimzi.io/topic-operator`. */
  namesProgram: boolean;
  /** The words that the controller's names may have. */
  words: string[];
  /** Such as `tekton.dev`. */
  project: string;
  /** The signs that may be the controller's. */
  signatures: Signature[];
  /** Whether `marks` are a driver's, without which no name counts. */
  ofDriver: boolean;
}

export function cluesOf({ key, kind, signs, driver }: Question): Clues {
  const domain = domainOf(key);
  const name = key.slice(domain.length);
  const project = projectOf(domain);
  const marks =
    driver === undefined ? marksOf(domain, kind) : tellingWordsIn(driver).filter((word) => word !== 'csi');
  const all = signs
    .filter((sign) => sign.by && sign.act !== 'write' && !isBystander(sign))
    .map((sign) => ({ ...sign, words: wordsIn(sign.by), telling: tellingWordsIn(sign.by).length > 0 }));
  const adder = all.find(({ act }) => act === 'key')?.by;
  // A framework uses one key for every kind. The program that added it then also writes the status.
  const byOneProgram = all.some(({ act, by }) => act === 'status' && by === adder && !isScaffoldName(by));
  const native = isCustom(kind) && (marks.length === 0 || byOneProgram);
  // On another project's kind, the status and the Events are mostly that project's.
  const own = all.filter(
    ({ act, by, words }) => native || act === 'reason' || by === adder || countShared(marks, words) > 0,
  );
  // Whoever creates an object can write a first status with it.
  const hasReporter = own.some(({ act, author }) => act === 'status' && !author);
  const around = native ? `${groupOf(kind.apiVersion)} ${kind.kind}` : project;
  return {
    native,
    marks,
    parts: tellingWordsIn(name),
    namesProgram: wordsIn(name).includes('operator'),
    words: driver === undefined ? [...new Set([...marks, ...tellingWordsIn(around)])] : marks,
    project,
    signatures: own.filter(({ act, author }) => !(act === 'status' && author && hasReporter)),
    ofDriver: driver !== undefined,
  };
}

function marksOf(domain: string, resource: Resource): string[] {
  // A key without a domain is the kind's own.
  if (isCustom(resource) && !domain.includes('.')) return [];
  const known = wordsIn(`${resource.kind} ${groupOf(resource.apiVersion)}`);
  const stem = resource.kind.toLowerCase().replace(/y$/, '');
  return tellingWordsIn(domain).filter((word) => !known.includes(word) && !word.startsWith(stem));
}
