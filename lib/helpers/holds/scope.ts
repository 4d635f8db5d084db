import type { Resource } from '../../base/object';
import type { Api } from '../../cluster/api';

/** The checked options of one `createHolds`. No annotation may direct a request outside them. */
export interface Scope {
  api: Api;
  owner: Resource;
  kinds: readonly Resource[];
  key: string;
  namespaces: readonly string[] | undefined;
}

/** Cluster-scoped objects, which have no namespace, are not affected by `namespaces`. */
export function covers({ namespaces }: Scope, namespace: string | undefined): boolean {
  return !namespace || !namespaces || namespaces.includes(namespace);
}

/** The namespaces to list a kind in. `undefined` stands for the whole cluster. */
export async function namespacesFor(
  { api, namespaces }: Scope,
  kind: Resource,
  signal: AbortSignal | undefined,
): Promise<readonly (string | undefined)[]> {
  return namespaces && (await api.transport.serve(kind, signal)).namespaced ? namespaces : [undefined];
}
