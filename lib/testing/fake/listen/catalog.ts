import * as z from 'zod/mini';
import { Fault } from '../../../base/fault';
import { groupOf, type Resource } from '../../../base/object';
import { quote } from '../../../base/text';
import { resourceEntries, textSchema } from '../../../base/validate';
import { hashOf } from '../../../cluster/storage-version';
import type { RestMapping } from '../../../cluster/transport';
import { BUILT_IN, pluralOf } from '../built-in';
import { Refused } from '../refused';
import type { Storage } from '../storage';

const VERBS = ['create', 'delete', 'deletecollection', 'get', 'list', 'patch', 'update', 'watch'];

export const kindSchema = z.strictObject(
  {
    ...resourceEntries,
    plural: textSchema(/^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$/, "must be in lower case, like 'buckets'"),
    namespaced: z.optional(z.boolean()),
  },
  'must be { apiVersion, kind, plural }, perhaps with `namespaced`',
);

/** The kinds that a server has URLs for, and the discovery documents that list them. */
export class Catalog {
  private readonly declared = [...BUILT_IN];

  constructor(
    private readonly storage: Storage,
    kinds: readonly z.output<typeof kindSchema>[],
  ) {
    for (const { apiVersion, kind, plural, ...given } of kinds) {
      const sibling = this.declared.find((known) => isSameKind(known, { apiVersion, kind }));
      const scope = sibling?.namespaced ?? storage.shelf({ apiVersion, kind }).namespaced;
      const namespaced = given.namespaced ?? scope ?? true;
      if (namespaced !== (scope ?? namespaced)) {
        const problem = `is already known as ${scope ? 'namespaced' : 'cluster-scoped'}`;
        throw new Fault(
          'INVALID_OPTION',
          `listen: ${kind} ${problem}. Correct \`namespaced\`, or its objects.`,
        );
      }
      const rival = this.declared.find(
        (known) =>
          groupOf(known.apiVersion) === groupOf(apiVersion) &&
          (known.kind === kind) !== (known.plural === plural),
      );
      if (rival) {
        const problem = `${kind} cannot be ${plural}, since ${rival.kind} is ${rival.plural}`;
        throw new Fault('INVALID_OPTION', `listen: ${problem}. Give each kind one plural of its own.`);
      }
      if (this.declared.some((known) => known.kind === kind && known.apiVersion === apiVersion)) continue;
      this.declared.push({ apiVersion, kind, plural, namespaced, hasStatus: true });
    }
    // So that `cluster.create` refuses an object which no URL would reach.
    for (const kind of this.declared.slice(BUILT_IN.length)) storage.shelf(kind).namespaced = kind.namespaced;
  }

  /** Throws if the kind is not served. */
  find(apiVersion: string, plural: string): RestMapping {
    const inGroup = this.all().filter((known) => groupOf(known.apiVersion) === groupOf(apiVersion));
    const kind = inGroup.find((known) => known.plural === plural && known.apiVersion === apiVersion);
    if (kind) return kind;
    // It may be another version of a kind that is here, or the true plural of one whose plural was guessed.
    // A controller would take a 404 to mean that such an object is gone.
    const mayBeHere = inGroup.some((known) => known.plural === plural || !this.declared.includes(known));
    throw notServed(`${plural} in ${apiVersion}`, mayBeHere ? 400 : 404);
  }

  /** Those that were declared, and every other that has had an object. */
  private all(): RestMapping[] {
    const seen = [...this.storage.shelves.values()].flatMap(({ kind, apiVersions, namespaced = true }) =>
      [...apiVersions].map((apiVersion) => ({
        apiVersion,
        kind,
        plural: pluralOf(kind),
        namespaced,
        hasStatus: true,
      })),
    );
    return [
      ...this.declared,
      ...seen.filter((kind) => !this.declared.some((known) => isSameKind(known, kind))),
    ];
  }

  /** The document at `/api` or `/apis`, or for a group or version below them. Undefined if there is none. */
  describe([root, ...rest]: readonly string[]): object | undefined {
    const name = rest.join('/');
    const all = this.all().filter(({ apiVersion }) => apiVersion.includes('/') === (root === 'apis'));
    const versions = [...new Set(all.map(({ apiVersion }) => apiVersion))];
    if (versions.includes(name)) {
      const resources = all
        .filter(({ apiVersion }) => apiVersion === name)
        .flatMap((kind) => resourcesOf(kind));
      return { apiVersion: 'v1', kind: 'APIResourceList', groupVersion: name, resources };
    }
    if (root === 'api')
      return name ? undefined : { kind: 'APIVersions', versions, serverAddressByClientCIDRs: [] };
    const groups = [...new Set(versions.map(groupOf))].map((group) => describeGroup(group, versions));
    if (!name) return { apiVersion: 'v1', kind: 'APIGroupList', groups };
    const group = groups.find((one) => one.name === name);
    return group && { apiVersion: 'v1', kind: 'APIGroup', ...group };
  }
}

export function notServed(what: string, code = 404): Refused {
  const fix = 'Name each custom kind in listen({ kinds: [{ apiVersion, kind, plural }] })';
  return new Refused(code, `fakeCluster does not serve ${quote(what)}. ${fix}.`);
}

function isSameKind(one: Resource, other: Resource): boolean {
  return one.kind === other.kind && groupOf(one.apiVersion) === groupOf(other.apiVersion);
}

function resourcesOf({ apiVersion, kind, plural, namespaced, hasStatus }: RestMapping): object[] {
  // No version drops a field here, so each can pass for the one that is stored.
  const storageVersionHash = hashOf(apiVersion, kind);
  const main = {
    name: plural,
    singularName: kind.toLowerCase(),
    namespaced,
    kind,
    verbs: VERBS,
    storageVersionHash,
  };
  const status = {
    name: `${plural}/status`,
    singularName: '',
    namespaced,
    kind,
    verbs: ['get', 'patch', 'update'],
  };
  return hasStatus ? [main, status] : [main];
}

function describeGroup(
  name: string,
  apiVersions: readonly string[],
): { name: string; versions: object[]; preferredVersion: object | undefined } {
  const versions = apiVersions
    .filter((apiVersion) => groupOf(apiVersion) === name)
    .map((groupVersion) => ({ groupVersion, version: groupVersion.slice(name.length + 1) }));
  return { name, versions, preferredVersion: versions[0] };
}
