// What the fake knows of Kubernetes' own kinds. It has one version of each, since it cannot convert.
import { groupOf, type Resource } from '../../base/object';
import type { RestMapping } from '../../cluster/transport';

const KINDS = {
  v1: {
    namespaced:
      'ConfigMap Endpoints Event LimitRange PersistentVolumeClaim/status Pod/status PodTemplate ' +
      'ReplicationController/status ResourceQuota/status Secret Service/status ServiceAccount',
    cluster: 'Namespace/status Node/status PersistentVolume/status',
  },
  'admissionregistration.k8s.io/v1': {
    cluster: 'MutatingWebhookConfiguration ValidatingWebhookConfiguration',
  },
  'apiextensions.k8s.io/v1': { cluster: 'CustomResourceDefinition/status' },
  'apps/v1': {
    namespaced: 'ControllerRevision DaemonSet/status Deployment/status ReplicaSet/status StatefulSet/status',
  },
  'autoscaling/v2': { namespaced: 'HorizontalPodAutoscaler/status' },
  'batch/v1': { namespaced: 'CronJob/status Job/status' },
  'coordination.k8s.io/v1': { namespaced: 'Lease' },
  'discovery.k8s.io/v1': { namespaced: 'EndpointSlice' },
  'networking.k8s.io/v1': { namespaced: 'Ingress/status NetworkPolicy', cluster: 'IngressClass' },
  'policy/v1': { namespaced: 'PodDisruptionBudget/status' },
  'rbac.authorization.k8s.io/v1': {
    namespaced: 'Role RoleBinding',
    cluster: 'ClusterRole ClusterRoleBinding',
  },
  'scheduling.k8s.io/v1': { cluster: 'PriorityClass' },
  'storage.k8s.io/v1': { cluster: 'StorageClass VolumeAttachment/status' },
};

export const BUILT_IN: readonly RestMapping[] = Object.entries(KINDS).flatMap(([apiVersion, scopes]) =>
  Object.entries(scopes).flatMap(([scope, names]) =>
    names.split(' ').map((name) => {
      const [kind = '', subresource] = name.split('/');
      const namespaced = scope === 'namespaced';
      return { apiVersion, kind, plural: pluralOf(kind), namespaced, hasStatus: subresource === 'status' };
    }),
  ),
);

const NEEDS_VERSION_TO_UPDATE = new Set([
  'CustomResourceDefinition',
  'Lease',
  'MutatingWebhookConfiguration',
  'PodDisruptionBudget',
  'ValidatingWebhookConfiguration',
  'VolumeAttachment',
]);

const RETURNED_BY_DELETE = new Set([
  'CustomResourceDefinition',
  'Namespace',
  'PersistentVolume',
  'PersistentVolumeClaim',
  'Pod',
  'PodTemplate',
  'ResourceQuota',
  'Service',
  'ServiceAccount',
  'StorageClass',
  'VolumeAttachment',
]);

const TAKES_BARE_KEYS = new Set([
  'CustomResourceDefinition',
  'Event',
  'Lease',
  'MutatingWebhookConfiguration',
  'PodDisruptionBudget',
  'ValidatingWebhookConfiguration',
]);

/** The server has more, but most of those select by a default, which the fake does not fill in. */
const SELECTABLE: Record<string, string[]> = {
  Event: ['reason', 'type', ...['kind', 'name', 'namespace', 'uid'].map((part) => `involvedObject.${part}`)],
  Pod: ['spec.nodeName', 'status.phase'],
  Secret: ['type'],
};

/** The usual plural of a kind. A CRD may choose another. */
export function pluralOf(kind: string): string {
  if (kind === 'Endpoints') return 'endpoints';
  const stem = kind
    .toLowerCase()
    .replace(/([^aeiou])y$/, '$1ie')
    .replace(/(s|x|ch|sh)$/, '$1e');
  return `${stem}s`;
}

export function isBuiltIn({ apiVersion, kind }: Resource): boolean {
  return BUILT_IN.some((known) => known.kind === kind && known.apiVersion === apiVersion);
}

/** Whether an update with no resourceVersion overwrites the object. Otherwise it is refused. */
export function allowsBlindUpdate(resource: Resource): boolean {
  return isBuiltIn(resource) && !NEEDS_VERSION_TO_UPDATE.has(resource.kind);
}

/** Whether a finished delete is answered with the object. Otherwise it is answered with a Status. */
export function returnsDeleted(resource: Resource): boolean {
  return isBuiltIn(resource) && RETURNED_BY_DELETE.has(resource.kind);
}

/** Whether a key without a domain is refused, unless it is one of Kubernetes' own. */
export function needsKeyDomain(resource: Resource): boolean {
  return isBuiltIn(resource) && !TAKES_BARE_KEYS.has(resource.kind);
}

/** Whether a name may be any segment of a path. Otherwise it must be a DNS name. */
export function hasLooseNames({ apiVersion, kind }: Resource): boolean {
  return groupOf(apiVersion) === 'rbac.authorization.k8s.io' || (apiVersion === 'v1' && kind === 'Event');
}

export function selectableFields(kind: RestMapping): string[] {
  const own = isBuiltIn(kind) ? SELECTABLE[kind.kind] : undefined;
  return ['metadata.name', ...(kind.namespaced ? ['metadata.namespace'] : []), ...(own ?? [])];
}
