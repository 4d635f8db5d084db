// Every kind that the server serves. Aggregated discovery gives them in two requests; an older server
// needs one for each API group and version.
import * as z from 'zod/mini';
import { toFault } from '../base/fault';
import { groupOf } from '../base/object';
import { forEachBounded } from '../base/pool';
import { groupVersionPath } from '../cluster/discovery';
import type { HttpTransport } from '../cluster/http/http-transport';
import { refusalOf } from '../cluster/refusals';
import { bodyOf, isSuccess } from '../cluster/replies';
import type { RestMapping } from '../cluster/transport';
import { describeError } from './terminal';

export interface Kind extends RestMapping {
  singular: string;
  shortNames: readonly string[];
  verbs: readonly string[];
}

/** A part of the cluster that could not be read: one kind, or without `kind` a whole API. */
export interface Gap {
  apiVersion: string;
  kind?: string;
  code: string;
  message: string;
}

export interface Catalog {
  /** In the server's order of preference, and once for each version that serves them. */
  kinds: Kind[];
  gaps: Gap[];
}

/** An API group and version. `kinds` is absent until they are known. */
interface Served {
  apiVersion: string;
  kinds?: Kind[];
  gap?: Gap;
}

type Reader = Pick<HttpTransport, 'getPath'>;

const aggregated = (version: string): string =>
  `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`;
const ACCEPT = [aggregated('v2'), aggregated('v2beta1'), 'application/json'].join(',');

const names = z.nullish(z.array(z.string()));
const resourceSchema = z.object({
  resource: z.string(),
  responseKind: z.nullish(z.object({ kind: z.string() })),
  scope: z.string(),
  singularResource: z.optional(z.string()),
  shortNames: names,
  verbs: names,
});
const versionSchema = z.object({
  version: z.string(),
  freshness: z.optional(z.string()),
  resources: z.nullish(z.array(resourceSchema)),
});
const groupSchema = z.object({
  metadata: z.optional(z.object({ name: z.optional(z.string()) })),
  versions: z.nullish(z.array(versionSchema)),
});
const rootSchema = z.union([
  z.object({ items: z.nullable(z.array(groupSchema)) }),
  z.object({ versions: z.array(z.string()) }),
  z.object({ groups: z.array(z.object({ versions: z.array(z.object({ groupVersion: z.string() })) })) }),
]);
const legacyResourceSchema = z.object({
  name: z.string(),
  kind: z.string(),
  namespaced: z.boolean(),
  singularName: z.optional(z.string()),
  shortNames: names,
  verbs: names,
});
const legacySchema = z.object({ resources: z.nullable(z.array(legacyResourceSchema)) });

export async function loadCatalog(reader: Reader): Promise<Catalog> {
  const served = (await Promise.all(['/api', '/apis'].map((path) => loadRoot(reader, path)))).flat();
  const unknown = served.filter(({ kinds }) => !kinds);
  await forEachBounded(unknown, 16, async (entry) => {
    try {
      entry.kinds = await loadLegacy(reader, entry.apiVersion);
    } catch (err) {
      const { code } = toFault(err);
      const { apiVersion } = entry;
      entry.gap =
        code === 'SERVER_ERROR'
          ? down(apiVersion)
          : { apiVersion, code, message: describeError(err, `discover the kinds in ${apiVersion}`) };
    }
  });
  return { kinds: served.flatMap(({ kinds }) => kinds ?? []), gaps: served.flatMap(({ gap }) => gap ?? []) };
}

/** `v1beta1.metrics.k8s.io` for `metrics.k8s.io/v1beta1`. */
export function apiServiceOf(apiVersion: string): string {
  return `${apiVersion.slice(apiVersion.indexOf('/') + 1)}.${groupOf(apiVersion)}`;
}

async function loadRoot(reader: Reader, path: string): Promise<Served[]> {
  const root = await read(reader, path, rootSchema, ACCEPT);
  if ('versions' in root) return root.versions.map((apiVersion) => ({ apiVersion }));
  if ('groups' in root) {
    return root.groups.flatMap(({ versions }) =>
      versions.map(({ groupVersion }) => ({ apiVersion: groupVersion })),
    );
  }
  return (root.items ?? []).flatMap(({ metadata, versions }) =>
    (versions ?? []).map(({ version, freshness, resources }): Served => {
      const apiVersion = metadata?.name ? `${metadata.name}/${version}` : version;
      if (freshness === 'Stale') return { apiVersion, kinds: [], gap: down(apiVersion) };
      const kinds = (resources ?? []).flatMap(
        ({ resource, responseKind, scope, singularResource, ...rest }) => {
          if (!responseKind?.kind) return [];
          const { kind } = responseKind;
          const namespaced = scope === 'Namespaced';
          return toKind(apiVersion, {
            ...rest,
            name: resource,
            kind,
            namespaced,
            singularName: singularResource,
          });
        },
      );
      return { apiVersion, kinds };
    }),
  );
}

async function loadLegacy(reader: Reader, apiVersion: string): Promise<Kind[]> {
  const { resources } = await read(reader, groupVersionPath(apiVersion), legacySchema);
  return (resources ?? [])
    .filter(({ name }) => !name.includes('/'))
    .map((found) => toKind(apiVersion, found));
}

async function read<S extends z.ZodMiniType>(
  reader: Reader,
  path: string,
  schema: S,
  accept?: string,
): Promise<z.input<S>> {
  const action = `discover the APIs at ${path}`;
  const reply = await reader.getPath(path, accept);
  if (!isSuccess(reply)) throw refusalOf(action, reply);
  return bodyOf(reply, schema, () => action);
}

function toKind(apiVersion: string, found: z.input<typeof legacyResourceSchema>): Kind {
  const { name: plural, kind, namespaced, singularName, shortNames, verbs } = found;
  const singular = singularName || kind.toLowerCase();
  // No command writes a status, so subresources are not read.
  const served = { apiVersion, kind, plural, namespaced, hasStatus: false };
  return { ...served, singular, shortNames: shortNames ?? [], verbs: verbs ?? [] };
}

function down(apiVersion: string): Gap {
  const message = `The API ${apiVersion} is down, so its objects were not listed. Check the APIService ${apiServiceOf(apiVersion)}.`;
  return { apiVersion, code: 'API_DOWN', message };
}
