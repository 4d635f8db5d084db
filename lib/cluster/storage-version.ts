// A write through one version of a custom resource drops the stored fields that this version lacks, even if it
// changes only the metadata. A write through the version that the kind is stored in drops nothing.
import { builtin } from '../base/builtin';
import { field } from '../base/json';
import { groupOf, type Resource } from '../base/object';
import type { Api } from './api';
import { groupVersionPath } from './discovery';
import { refusalOf } from './refusals';
import { isSuccess } from './replies';

const CRD = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };

/**
 * The `apiVersion` through which a write drops no field, or undefined for a CRD whose storage version is not
 * served. Discovery, which needs no right, usually says. If it does not, this reads the CRD, and may be refused.
 */
export async function storageVersionOf(
  api: Api,
  { apiVersion, kind }: Resource,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const group = groupOf(apiVersion);
  // A CRD's group has a dot.
  if (!group.includes('.')) return apiVersion;
  const served = await entryFor(api, apiVersion, kind, signal);
  const stored = field(served, 'storageVersionHash');
  if (!served || stored === hashOf(apiVersion, kind)) return apiVersion;
  if (!stored) {
    // An aggregated API may give no hash either.
    const name = `${String(field(served, 'name'))}.${group}`;
    return (await api.get({ ...CRD, name }, { metadataOnly: true, signal })) ? undefined : apiVersion;
  }
  const versions = await discover(api, `/apis/${group}`, 'versions', signal);
  const other = versions
    .map((version) => String(field(version, 'groupVersion')))
    .find((candidate) => stored === hashOf(candidate, kind));
  // Kubernetes stores some of its own kinds in an unserved beta version, and converts them without loss.
  return other && (await entryFor(api, other, kind, signal)) ? other : apiVersion;
}

async function entryFor(api: Api, apiVersion: string, kind: string, signal?: AbortSignal): Promise<unknown> {
  const resources = await discover(api, groupVersionPath(apiVersion), 'resources', signal);
  return resources.find((one) => field(one, 'kind') === kind && !String(field(one, 'name')).includes('/'));
}

async function discover(api: Api, path: string, list: string, signal?: AbortSignal): Promise<unknown[]> {
  const reply = await api.transport.getPath?.(path, undefined, signal);
  if (reply && !isSuccess(reply)) throw refusalOf(`discover the versions at ${path}`, reply);
  const items = field(reply?.body, list);
  return Array.isArray(items) ? (items as unknown[]) : [];
}

/** Discovery names the storage version only by this hash. */
export function hashOf(apiVersion: string, kind: string): string {
  return builtin('crypto')
    .createHash('sha256')
    .update(`${apiVersion}/${kind}`)
    .digest()
    .toString('base64', 0, 8);
}
