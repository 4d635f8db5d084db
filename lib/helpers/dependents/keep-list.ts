import { shapeProblem } from '../../base/identity';
import { groupOf, type KubeObject, type ObjectRef, type Resource } from '../../base/object';
import { quote } from '../../base/text';
import { invalid, kindOf, mayBe } from '../arguments';
import type { Settings } from './settings';

/**
 * Checks `prune`'s `keep`, and resolves to the test of whether a child is in it. An entry that could never match
 * throws, because the child that it was meant for would be deleted.
 */
export async function readKeepList(
  settings: Settings,
  keep: unknown,
  signal: AbortSignal | undefined,
): Promise<(child: ObjectRef) => boolean> {
  if (!Array.isArray(keep))
    throw invalid(`prune: \`keep\` must be a list of objects, not ${quote(keep)}. Pass [] to keep none.`);
  const kept = new Map<string, Set<string | undefined>>();
  for (const [index, entry] of keep.entries()) {
    const { kind, namespace, name } = await readEntry(settings, entry, `prune: keep[${index}]`, signal);
    const id = idOf(kind, name);
    kept.set(id, (kept.get(id) ?? new Set<string | undefined>()).add(namespace));
  }
  return (child) => {
    const namespaces = kept.get(idOf(child, child.name));
    // The server drops the namespace from a cluster-scoped manifest.
    return (
      namespaces !== undefined &&
      (!child.namespace || namespaces.has(child.namespace) || namespaces.has(undefined))
    );
  };
}

async function readEntry(
  { api, kinds }: Settings,
  entry: unknown,
  where: string,
  signal: AbortSignal | undefined,
): Promise<{ kind: Resource; namespace: string | undefined; name: string }> {
  const problem = shapeProblem(entry);
  if (problem) throw invalid(`${where} is unusable. ${problem}`);
  const object = entry as KubeObject;
  const text = (value: unknown, part: string): string => {
    if (typeof value === 'string' && value) return value;
    throw invalid(`${where} has no ${part}. Give each entry its apiVersion, kind, namespace and name.`);
  };
  text(object.apiVersion, 'apiVersion');
  text(object.kind, 'kind');
  const name = text(object.metadata?.name, 'metadata.name');
  const kind = kinds.find((listed) => mayBe(object, listed));
  if (!kind)
    throw invalid(`${where} is ${kindOf(object)}, which is not in \`kinds\`. Correct it, or leave it out.`);
  const namespace = object.metadata?.namespace;
  if (!namespace) {
    const address = { ...kind, name };
    // If the scope cannot be learnt now, the entry keeps its name in every namespace.
    const served = await api.transport.serve(address, signal).catch(() => undefined);
    if (!served?.namespaced) return { kind, namespace: undefined, name };
  }
  return { kind, namespace: text(namespace, 'metadata.namespace'), name };
}

function idOf({ apiVersion, kind }: Resource, name: string): string {
  return `${groupOf(apiVersion)}/${kind}/${name}`;
}
