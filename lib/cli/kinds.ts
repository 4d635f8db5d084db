import { Fault } from '../base/fault';
import { groupOf, type Resource } from '../base/object';
import { quote, some } from '../base/text';
import { apiServiceOf, type Catalog, type Kind } from './catalog';

export const NAMESPACE: Resource = { apiVersion: 'v1', kind: 'Namespace' };
export const POD: Resource = { apiVersion: 'v1', kind: 'Pod' };
export const CLAIM: Resource = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
export const VOLUME: Resource = { apiVersion: 'v1', kind: 'PersistentVolume' };
export const JOB: Resource = { apiVersion: 'batch/v1', kind: 'Job' };
export const CRD: Resource = { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition' };
export const API_SERVICE: Resource = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };

export function isCrd(resource: Resource): boolean {
  return isKind(resource, CRD.kind, groupOf(CRD.apiVersion));
}

export function isJob(resource: Resource): boolean {
  return isKind(resource, JOB.kind, 'batch');
}

export function isAttachment(resource: Resource): boolean {
  return isKind(resource, 'VolumeAttachment', 'storage.k8s.io');
}

/** Whether a kind is added by a CRD or an aggregated API. */
export function isCustom({ apiVersion }: Resource): boolean {
  return isCustomGroup(groupOf(apiVersion));
}

/** Kubernetes' own groups have no dot, or one label before `k8s.io`, which `rbac.authorization` exceeds. */
export function isCustomGroup(group: string): boolean {
  return (
    group.includes('.') && !/^(\w+\.authorization|\w+\.apiserver|(?!autoscaling)\w+)\.k8s\.io$/.test(group)
  );
}

/** Every served version of a kind, the preferred one first. */
export function versionsOf({ kinds }: Catalog, { apiVersion, kind }: Resource): Kind[] {
  return kinds.filter((served) => isKind(served, kind, groupOf(apiVersion)));
}

export function isKind(resource: Resource, kind: string, group = ''): boolean {
  return resource.kind === kind && groupOf(resource.apiVersion) === group;
}

/** `bucket.demo.example.com`, as kubectl prints a type. */
export function typeName({ apiVersion, kind }: Resource): string {
  return qualified(kind.toLowerCase(), apiVersion);
}

/** `buckets.demo.example.com`, which is also the name of its CRD. */
export function pluralName({ apiVersion, plural }: Kind): string {
  return qualified(plural, apiVersion);
}

/** Each kind whose objects can be terminating, in its preferred version. */
export function deletableKinds({ kinds }: Catalog): Kind[] {
  const deletable = preferred(
    kinds.filter(({ verbs }) => verbs.includes('list') && verbs.includes('delete')),
  );
  // Events are served under two groups, and are often the most numerous kind.
  const hasEvents = deletable.some((kind) => isKind(kind, 'Event'));
  return deletable.filter((kind) => !(hasEvents && isKind(kind, 'Event', 'events.k8s.io')));
}

/** The kind for a plural, singular, kind or short name, with or without `.group` or `.version.group`. */
export function resolveType({ kinds, gaps }: Catalog, type: string): Kind {
  const [name = '', ...rest] = type.toLowerCase().split('.');
  const suffix = rest.join('.');
  const inGroup = kinds.filter(
    ({ apiVersion }) =>
      rest.length === 0 || suffix === groupOf(apiVersion) || suffix === apiServiceOf(apiVersion),
  );
  const named = inGroup.filter(({ plural, singular, kind }) =>
    [plural, singular, kind.toLowerCase()].includes(name),
  );
  const matches = preferred(
    named.length > 0 ? named : inGroup.filter(({ shortNames }) => shortNames.includes(name)),
  );
  // Only Kubernetes' oldest groups have no dot. Between any others, a guess could write to the wrong object.
  const match =
    matches.length === 1 ? matches[0] : matches.find(({ apiVersion }) => !groupOf(apiVersion).includes('.'));
  if (match) return match;
  if (matches.length > 0) {
    throw new Fault(
      'UNKNOWN_KIND',
      `The type ${quote(type)} is ambiguous. Write one of: ${some(matches.map(pluralName))}.`,
    );
  }
  const unread = some(gaps.map(({ apiVersion }) => apiVersion));
  throw new Fault(
    'UNKNOWN_KIND',
    `The server has no type ${quote(type)}. "kubectl api-resources" lists its types.` +
      (unread && ` It may be in an API that is not answering: ${unread}.`),
  );
}

function qualified(name: string, apiVersion: string): string {
  return groupOf(apiVersion) ? `${name}.${groupOf(apiVersion)}` : name;
}

function preferred(kinds: readonly Kind[]): Kind[] {
  const seen = new Set<string>();
  return kinds.filter((kind) => !seen.has(pluralName(kind)) && seen.add(pluralName(kind)));
}
