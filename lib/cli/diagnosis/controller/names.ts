// What names can add to the evidence. They choose between workloads that may remove a key, and they cast doubt.

const CONTROLLER = new Set(['controller', 'controllers', 'operator', 'manager']);
/** Words that any program or key may have in its name, and those with which client libraries sign. */
const COMMON = new Set([
  ...CONTROLLER,
  ...'server main app apps api core system finalizer finalizers cleanup delete deletion protection'.split(
    ' ',
  ),
  ...'resources k8s x kubernetes kube sigs example github www com org net io dev sh co'.split(' '),
  ...'unknown go http client okhttp fabric8 open generator python requests kopf node fetch undici'.split(' '),
]);
/** Parts of a product that often share its ServiceAccount, and stay up while its controller is down. */
const SIDE_PART = new Set('webhook webhooks admission ui dashboard console exporter metrics'.split(' '));
/** A shorter word turns up inside others by chance. */
const MIN_LETTERS = 5;

/** What a workload is called, each name as its words. */
export interface Names {
  own: string[];
  /** Its app labels, containers, images and commands. */
  aliases: string[][];
  /** Its namespace, and its images' paths. */
  context: string[];
}

/** How well a name that a program signed with fits a workload. */
export const Fit = { none: 0, extended: 1, contained: 2, exact: 3 } as const;

/** `bucket-operator`, `BucketOperator` and `Bucket Operator` have the same words. */
export function wordsIn(name: string): string[] {
  return (
    name
      .replace(/([a-z])([A-Z])/g, '$1 $2')
      .toLowerCase()
      .match(/[a-z0-9]+/g) ?? []
  );
}

export function tellingWordsIn(name: string): string[] {
  return [...new Set(wordsIn(name))].filter((word) => !COMMON.has(word));
}

/** False for a name that any program may have, such as `manager`. */
export function isTelling(name: string): boolean {
  return wordsIn(name).some((word) => !COMMON.has(word));
}

export function namesOf(
  own: string,
  aliases: readonly string[] = [],
  context: readonly string[] = [],
): Names {
  return {
    own: wordsIn(own),
    aliases: [...new Set(aliases)].map(wordsIn),
    context: context.flatMap(wordsIn),
  };
}

/**
 * `gotk-kustomize-controller` extends `kustomize-controller`, and `prod-db-operator` contains `db-operator`. A
 * signature that adds a word of the `brand` to a name, as a provider's does to its product's, is another program's.
 */
export function fitOf(by: string, { own, aliases, context }: Names, brand: readonly string[] = []): number {
  if (!isTelling(by)) return Fit.none;
  const [signed, all] = [wordsIn(by), [...own, ...aliases.flat()]];
  if ([own, ...aliases].some((words) => words.join('') === signed.join(''))) return Fit.exact;
  const extra = signed.filter((word) => !all.includes(word) && !context.includes(word));
  if (!tellingWordsIn(by).some((word) => all.includes(word))) return Fit.none;
  if (extra.length === 0) return Fit.contained;
  const isExtended = isTelling(own.join(' ')) && own.every((word) => signed.includes(word));
  return isExtended && !extra.some((word) => brand.includes(word)) ? Fit.extended : Fit.none;
}

/** How much of a name these words explain: all of `bucket-operator`, and half of `bucket-cache`. */
export function shareOf(name: readonly string[], words: readonly string[]): number {
  if (!name.some((word) => words.includes(word))) return 0;
  return name.filter((word) => words.includes(word) || CONTROLLER.has(word)).length / name.length;
}

/** Helm puts a release's name before the product's: `prod-bucket-operator`. */
export function withoutRelease(name: readonly string[], brand: readonly string[]): readonly string[] {
  const start = name.findIndex((word) => brand.includes(word));
  return start > 0 && isNamedLikeController(name.slice(start)) ? name.slice(start) : name;
}

/** How many of the wanted words occur, alone or within a longer one. */
export function countShared(wanted: readonly string[], words: readonly string[]): number {
  const occurs = (word: string): boolean =>
    words.some((other) => other === word || (word.length >= MIN_LETTERS && other.includes(word)));
  return wanted.filter(occurs).length;
}

/** Whether a program is called as a project template calls it, and so like hundreds of others. */
export function isScaffoldName(name: string): boolean {
  return wordsIn(name).every((word) => CONTROLLER.has(word) || word === 'main');
}

export function isNamedLikeController(name: readonly string[]): boolean {
  return name.some((word) => CONTROLLER.has(word));
}

/** `excused` are the words of the key, its kind and its writers: a dashboard's operator is no side part. */
export function isSidePart(name: readonly string[], excused: readonly string[]): boolean {
  return name.some((word) => SIDE_PART.has(word) && countShared([word], excused) === 0);
}

/** The domain that a project owns: `fluxcd.io`, or under a shared one `cluster.x-k8s.io`. */
export function projectOf(domain: string): string {
  return domain
    .split('.')
    .slice(/(k8s|kubernetes)\.io$/.test(domain) ? -3 : -2)
    .join('.');
}

export function domainOf(key: string): string {
  return key.replace(/\/.*/, '').toLowerCase();
}
