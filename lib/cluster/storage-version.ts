// A write through one version of a custom resource drops the stored fields that this version lacks, even if it
// changes only the metadata. A write through the version that the kind is stored in drops nothing.
import { builtin } from '../base/builtin';
import { field } from '../base/json';
import { groupOf, type Resource } from '../base/object';
import type { Api } from './api';
import { groupVersionPath } from './discovery';
import { refusalOf } from './refusals';
import { isSuccess } from './replies';

/**
 * The served `apiVersion` that the kind is stored in. It is the kind's own if the server does not say, and
 * undefined if the storage version is not served. It reads only discovery, which needs no right.
 */
export async function storageVersionOf(
  api: Api,
  { apiVersion, kind }: Resource,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const group = groupOf(apiVersion);
  // A CRD's group has a dot.
  if (!group.includes('.')) return apiVersion;
  const resources = await discover(api, groupVersionPath(apiVersion), 'resources', signal);
  const stored = resources
    .filter((resource) => field(resource, 'kind') === kind)
    .map((resource) => field(resource, 'storageVersionHash'))
    .find(Boolean);
  if (!stored || stored === hashOf(apiVersion, kind)) return apiVersion;
  for (const version of await discover(api, `/apis/${group}`, 'versions', signal)) {
    const other = String(field(version, 'groupVersion'));
    if (stored !== hashOf(other, kind)) continue;
    // The group may serve this version for its other kinds alone.
    const served = await discover(api, groupVersionPath(other), 'resources', signal);
    if (served.some((resource) => field(resource, 'kind') === kind)) return other;
  }
  // Kubernetes stores some of its own kinds in an unserved beta version, and converts them without loss.
  return group.endsWith('.k8s.io') ? apiVersion : undefined;
}

async function discover(api: Api, path: string, list: string, signal?: AbortSignal): Promise<unknown[]> {
  const reply = await api.transport.getPath?.(path, undefined, signal);
  if (reply && !isSuccess(reply)) throw refusalOf(`discover the versions at ${path}`, reply);
  const items = field(reply?.body, list);
  return Array.isArray(items) ? (items as unknown[]) : [];
}

/** Discovery names the storage version only by this hash. */
function hashOf(apiVersion: string, kind: string): string {
  return builtin('crypto')
    .createHash('sha256')
    .update(`${apiVersion}/${kind}`)
    .digest()
    .toString('base64', 0, 8);
}
