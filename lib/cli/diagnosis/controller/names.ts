// Nothing in Kubernetes ties a key to its controller. These are the clues that names give.

export interface Clues {
  /** The field manager, if it can be a program's own name. */
  program: string | undefined;
  /** The key's prefix, such as `storage.example.com`. */
  domain: string;
  /** The parts of the key that can name a product, such as `storage`. */
  words: string[];
}

/** Managers that a client library, a scaffold or a person's tool sets. They say nothing of the controller. */
const GENERIC_MANAGER =
  /^(kubectl.*|helm|terraform.*|hashicorp|pulumi.*|ansible|k9s|curl|mozilla|before-first-apply|unknown|manager|main|app|server|controller|operator|controller-manager|node|node-fetch|undici|axios|python.*|kopf|okhttp|fabric8.*|openapi-generator|swagger-codegen|go-http-client|kube-finalizers|kube-apiserver)$/;
/** These apply manifests that may carry anyone's key, and also own the keys of one domain. */
const DEPLOYERS: readonly [RegExp, string][] = [
  [/^argocd-/, 'argoproj.io'],
  [/^(kustomize|helm)-controller$/, 'fluxcd.io'],
];
const GENERIC_WORDS = new Set(
  'finalizer finalizers k8s x-k8s kubernetes sigs example com org net www api apps core operator controller github'.split(
    ' ',
  ),
);
/** A shorter name turns up inside others by chance. */
const MIN_LETTERS = 8;
const ROLE = /-(controller-manager|controller|operator|manager)$/;
/** Parts of a product that stay up while its controller is down. */
const SIDE_PART = /(^|-)(webhooks?|cainjector|ui|dashboard|metrics|exporter|proxy|redis)(-|$)/;

export function cluesFor(key: string, manager: string | null): Clues {
  const [domain = ''] = key.toLowerCase().split('/');
  const name = manager?.toLowerCase() ?? '';
  const deployed = DEPLOYERS.some(([tool, own]) => tool.test(name) && !isWithin(domain, own));
  const labels = domain.split('.');
  const words = (labels.length > 1 ? labels.slice(0, -1) : labels).map((label) => label.replace(ROLE, ''));
  return {
    program: name && !deployed && !GENERIC_MANAGER.test(name) ? name : undefined,
    domain,
    words: [...new Set(words)].filter((word) => word.length > 1 && !GENERIC_WORDS.has(word)),
  };
}

/** How surely a thing is the controller. */
export const Match = { none: 0, weak: 1, byDomain: 2, partOfName: 3, exact: 4 } as const;

/** `aliases` are a workload's other names: those of its app label, containers, images and commands. */
export function matchOf({ program, words }: Clues, name: string, aliases: readonly string[] = []): number {
  const names = [name, ...aliases];
  const resembles = names.some((other) =>
    [...words, ...(program ? [program, program.replace(ROLE, '')] : [])].some((word) => hasPart(other, word)),
  );
  if (!resembles) return names.some((other) => spellsOut(other, program)) ? Match.weak : Match.none;
  if (name === program) return Match.exact;
  if (SIDE_PART.test(name)) return Match.weak;
  // A one-word manager, such as "storage", is part of too many names.
  if (program && (aliases.includes(program) || (program.includes('-') && hasPart(name, program))))
    return Match.partOfName;
  // Where the manager has a name of its own, a workload of another name is likely another program.
  const stem = name.replace(ROLE, '').replace(ROLE, '');
  if (program) return stem !== name && stem === program.replace(ROLE, '') ? Match.byDomain : Match.weak;
  return stem !== name && stem === words[0] ? Match.byDomain : Match.weak;
}

/** Kubebuilder names a Lease `<hash>.<domain>`, and the operator's keys lie in that domain or under it. */
export function sharesDomain({ domain }: Clues, leaseName: string): boolean {
  const parent = leaseName.slice(leaseName.indexOf('.') + 1);
  return parent.includes('.') && (isWithin(domain, parent) || isWithin(leaseName, domain));
}

function isWithin(name: string, domain: string): boolean {
  return name === domain || name.endsWith(`.${domain}`);
}

/** `BucketOperator` and `Bucket Operator` cannot be a workload's name, which would be `bucket-operator`. */
function spellsOut(name: string, program = ''): boolean {
  const letters = (text: string): string => text.replace(/[^a-z0-9]/g, '');
  return letters(program).length >= MIN_LETTERS && letters(name).includes(letters(program));
}

function hasPart(name: string, part: string): boolean {
  const dashed = (text: string): string => `-${text.replace(/[._]/g, '-')}-`;
  return dashed(name).includes(dashed(part));
}
