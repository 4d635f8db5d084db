// The keys of Kubernetes' own APIs that keep an object while others name it.
import type { KubeObject, Resource } from '../../base/object';
import { listAt, nameOf, textAt, valueAt } from '../fields';
import { CLAIM, POD } from '../kinds';
import { CLAIM_KEY } from './known-keys';

export interface Users {
  kind: Resource;
  /** The names of the objects that this one keeps, in its own namespace if they have one. */
  keeps: (user: KubeObject) => string[];
}

const SNAPSHOT = { apiVersion: 'snapshot.storage.k8s.io/v1', kind: 'VolumeSnapshot' };
const GATEWAY = { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'Gateway' };

const COPIES: Users = {
  kind: CLAIM,
  keeps: (claim) =>
    textAt(claim, 'status', 'phase') === 'Pending' ? [textAt(claim, 'spec', 'dataSource', 'name')] : [],
};

export const USERS: ReadonlyMap<string, Users> = new Map([
  [CLAIM_KEY, { kind: POD, keeps: claimsOf }],
  ['snapshot.storage.kubernetes.io/pvc-as-source-protection', { kind: SNAPSHOT, keeps: sourceOf }],
  ['snapshot.storage.kubernetes.io/volumesnapshot-as-source-protection', COPIES],
  ['provisioner.storage.kubernetes.io/cloning-protection', COPIES],
  [
    'gateway-exists-finalizer.gateway.networking.k8s.io',
    { kind: GATEWAY, keeps: (gateway) => [textAt(gateway, 'spec', 'gatewayClassName')] },
  ],
]);

/** A Pod that no node has taken holds no claim. */
function claimsOf(pod: KubeObject): string[] {
  if (!textAt(pod, 'spec', 'nodeName')) return [];
  return listAt(pod, 'spec', 'volumes').flatMap((volume) =>
    valueAt(volume, 'ephemeral')
      ? `${nameOf(pod)}-${textAt(volume, 'name')}`
      : textAt(volume, 'persistentVolumeClaim', 'claimName') || [],
  );
}

function sourceOf(snapshot: KubeObject): string[] {
  if (valueAt(snapshot, 'status', 'readyToUse') === true) return [];
  return [textAt(snapshot, 'spec', 'source', 'persistentVolumeClaimName')];
}
