import type { KubeObject } from '../../base/object';
import { PROVISIONED_BY } from '../trim';

/** What one of Kubernetes' own keys means. */
interface KnownKey {
  /** Why it is still there. */
  reason: string;
  /** What to do when nothing else explains it. */
  next: string;
  /** What follows if it is removed by hand. */
  skipped: string;
  /** What shows that it has nothing left to wait for. Without this, its removal is never offered. */
  spent?: string;
  /** The part of the control plane that removes it, if one does. That is also the name of its Lease. */
  component?: string;
  /** Whether that reports its failures in conditions or Events, which then say more than `reason`. */
  reported?: true;
}

/** In a Namespace's `spec.finalizers`, and not in its metadata. */
export const NAMESPACE_KEY = 'kubernetes';
export const CRD_KEY = 'customresourcecleanup.apiextensions.k8s.io';
export const CLAIM_KEY = 'kubernetes.io/pvc-protection';
export const VOLUME_KEY = 'kubernetes.io/pv-protection';
const PROVISIONER_KEY = 'external-provisioner.volume.kubernetes.io/finalizer';
const ATTACHER_PREFIX = 'external-attacher/';
export const CLOUD = 'cloud-controller-manager';

const BY_CONTROLLER_MANAGER = {
  next: 'Check that kube-controller-manager is running, and read its log.',
  component: 'kube-controller-manager',
};

const RECLAIM: KnownKey = {
  reason: 'waits for the storage behind the volume to be deleted',
  next: "Read the volume's Events, and the log of its provisioner.",
  skipped: 'The storage behind the volume may never be deleted.',
  reported: true,
};

/** Its keys are `external-attacher/<driver>`. */
export const ATTACHER: KnownKey = {
  reason: 'waits for the volume to be detached from its node',
  next: "Read the log of the CSI driver's controller, in its csi-attacher container.",
  skipped: 'The volume may stay attached to its node, where nothing will detach it.',
  reported: true,
};

const KNOWN: Record<string, KnownKey> = {
  [NAMESPACE_KEY]: {
    reason: 'waits for everything in the namespace to be deleted',
    ...BY_CONTROLLER_MANAGER,
    reported: true,
    skipped: 'In metadata.finalizers this key stands for no cleanup by Kubernetes.',
  },
  [CRD_KEY]: {
    reason: 'waits for every object of this kind to be deleted',
    next: "Read the CRD's status conditions, and kube-apiserver's log.",
    component: 'kube-apiserver',
    reported: true,
    skipped: 'Objects of this kind stay in etcd, unseen, and return if the CRD is installed again.',
  },
  foregroundDeletion: {
    reason: 'waits for the dependents that block their owner to be deleted',
    ...BY_CONTROLLER_MANAGER,
    spent: 'kube-controller-manager is running, and has had nothing to wait for',
    skipped: 'The object goes before its dependents, which are then deleted in the background.',
  },
  orphan: {
    reason: 'waits for the garbage collector to detach its dependents',
    ...BY_CONTROLLER_MANAGER,
    skipped: 'Dependents that were meant to be kept will be DELETED by the garbage collector.',
  },
  [CLAIM_KEY]: {
    reason: 'waits until no Pod uses the claim',
    ...BY_CONTROLLER_MANAGER,
    spent: 'no Pod on any node still uses the claim',
    skipped: 'The claim can go while a Pod uses it, and its data may be deleted.',
  },
  [VOLUME_KEY]: {
    reason: 'waits until no claim is bound to the volume',
    ...BY_CONTROLLER_MANAGER,
    spent: 'no claim is bound to the volume',
    skipped: 'The volume can go while a claim is bound to it, which leaves the claim Lost.',
  },
  'kubernetes.io/vac-protection': {
    reason: 'waits until no volume or claim uses the class',
    ...BY_CONTROLLER_MANAGER,
    next: 'Move the volumes and claims that name this class to another.',
    skipped: 'Volumes and claims may be left naming a class that does not exist.',
  },
  'kubernetes.io/pv-controller': { ...RECLAIM, component: BY_CONTROLLER_MANAGER.component },
  [PROVISIONER_KEY]: RECLAIM,
  'batch.kubernetes.io/job-tracking': {
    reason: 'waits for the Job controller to count the Pod',
    ...BY_CONTROLLER_MANAGER,
    spent: "the Pod's Job has finished, or no longer exists",
    skipped: 'The Job may miscount this Pod, and run its work again.',
  },
  'service.kubernetes.io/load-balancer-cleanup': {
    reason: "waits for the cloud's load balancer to be deleted",
    next: "Read the Service's Events, and the log of the cloud controller manager.",
    component: CLOUD,
    reported: true,
    spent:
      "the cloud's console shows that the load balancer has gone, or no cloud controller manager runs any more",
    skipped: "The cloud's load balancer may be left running, and billed.",
  },
  'networking.k8s.io/service-cidr-finalizer': {
    reason: 'waits until no Service has an address that only this range covers',
    ...BY_CONTROLLER_MANAGER,
    next: 'Delete the Services in this range, or add a ServiceCIDR that covers them.',
    skipped: 'Services may be left with addresses outside every range.',
  },
  'scheduling.k8s.io/podgroup-protection': {
    reason: 'waits until no unfinished Pod belongs to the group',
    ...BY_CONTROLLER_MANAGER,
    next: 'Let the Pods of this group finish, or delete them.',
    skipped: 'Pods may be left naming a group that does not exist, and are then not scheduled.',
  },
  'resource.kubernetes.io/delete-protection': {
    reason: "waits for the claim's devices to be released",
    ...BY_CONTROLLER_MANAGER,
    next: "Delete the Pods in the claim's status.reservedFor.",
    skipped: 'Its devices may be handed out again while they are in use.',
  },
};

export function knownKey(key: string): KnownKey | undefined {
  if (key.startsWith(ATTACHER_PREFIX)) return ATTACHER;
  return Object.hasOwn(KNOWN, key) ? KNOWN[key] : undefined;
}

/** The CSI driver whose sidecar removes the key, if it is such a key. Empty if the object does not say which. */
export function driverOf({ metadata }: KubeObject, key: string): string | undefined {
  if (key.startsWith(ATTACHER_PREFIX)) return key.slice(ATTACHER_PREFIX.length);
  return key === PROVISIONER_KEY ? (metadata?.annotations?.[PROVISIONED_BY] ?? '') : undefined;
}
