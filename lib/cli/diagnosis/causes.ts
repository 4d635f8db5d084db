// What each of Kubernetes' own keys is waiting for.
import type { KubeObject } from '../../base/object';
import { cut } from '../../base/text';
import { apiServiceOf } from '../catalog';
import { deletableKinds, isKind, pluralName } from '../kinds';
import { commandLine, type Found } from '../session';
import type { Inquiry } from './inquiry';
import { CLAIM_KEY, CRD_KEY, NAMESPACE_KEY, VOLUME_KEY } from './known-keys';
import { listAt, textAt, valueAt } from './summary';

export interface Step {
  advice: string;
  commands: string[];
}

export interface Note {
  message: string;
  next?: Step;
}

export interface Causes {
  blockers: Found[];
  notes?: Note[];
  /** Whether it is for the user to delete a live blocker. Otherwise Kubernetes does. */
  manual?: boolean;
}

const POD = { apiVersion: 'v1', kind: 'Pod' };
const CLAIM = { apiVersion: 'v1', kind: 'PersistentVolumeClaim' };
const API_SERVICE = { apiVersion: 'apiregistration.k8s.io/v1', kind: 'APIService' };
const MAX_CONDITION_LENGTH = 500;

export async function causesOf(inquiry: Inquiry, found: Found, key: string): Promise<Causes> {
  const { kind, object } = found;
  if (key === NAMESPACE_KEY && isKind(kind, 'Namespace')) return ofNamespace(inquiry, object);
  if (key === CRD_KEY && isKind(kind, 'CustomResourceDefinition', 'apiextensions.k8s.io'))
    return ofCrd(inquiry, object);
  if (key === CLAIM_KEY && isKind(kind, CLAIM.kind)) return ofClaim(inquiry, object);
  if (key === VOLUME_KEY && isKind(kind, 'PersistentVolume')) return ofVolume(inquiry, found);
  if (key === 'foregroundDeletion') return ofOwner(inquiry, object);
  return { blockers: [] };
}

async function ofNamespace(inquiry: Inquiry, namespace: KubeObject): Promise<Causes> {
  const [blockers, apis] = await Promise.all([
    inquiry.contents(textAt(namespace, 'metadata', 'name')),
    unavailableApis(inquiry),
  ]);
  // The two "Remaining" conditions only count the objects, so they matter only if we cannot see those.
  const conditions = listAt(namespace, 'status', 'conditions')
    .filter((condition) => textAt(condition, 'status') === 'True')
    .filter((condition) => blockers.length === 0 || !textAt(condition, 'type').endsWith('Remaining'))
    .map((condition) => ({ message: `${textAt(condition, 'type')}: ${messageIn(condition)}` }));
  return { blockers, notes: [...apis, ...conditions] };
}

/** The namespace controller must ask every API whether it holds anything, so one that is down stops it. */
async function unavailableApis(inquiry: Inquiry): Promise<Note[]> {
  const { session } = inquiry;
  const down = new Map<string, string>();
  for (const { code, apiVersion } of session.catalog.gaps) {
    if (code === 'API_DOWN') down.set(apiServiceOf(apiVersion), 'its discovery fails');
  }
  for (const service of await inquiry.list(API_SERVICE)) {
    const available = listAt(service, 'status', 'conditions').find(
      (entry) => textAt(entry, 'type') === 'Available',
    );
    if (textAt(available, 'status') !== 'False') continue;
    down.set(textAt(service, 'metadata', 'name'), `${textAt(available, 'reason')}: ${messageIn(available)}`);
  }
  return [...down].map(([name, why]) => ({
    message: `APIService ${name} is unavailable (${why})`,
    next: {
      advice: `No namespace can finish deleting while APIService ${name} is down. Repair the server behind it. If that was uninstalled, delete the APIService:`,
      commands: [commandLine(session, 'kubectl', 'delete', `apiservice/${name}`)],
    },
  }));
}

async function ofCrd(inquiry: Inquiry, crd: KubeObject): Promise<Causes> {
  const kind = deletableKinds(inquiry.session.catalog).find(
    (served) => pluralName(served) === crd.metadata?.name,
  );
  if (kind) return { blockers: await inquiry.instances(kind) };
  return {
    blockers: [],
    notes: [{ message: 'no version of this kind is served, so its objects cannot be listed' }],
  };
}

async function ofOwner(inquiry: Inquiry, { metadata }: KubeObject): Promise<Causes> {
  const blocks = (owner: unknown): boolean =>
    textAt(owner, 'uid') === metadata?.uid && valueAt(owner, 'blockOwnerDeletion') === true;
  const candidates = await inquiry.ownable(metadata?.namespace);
  return {
    blockers: candidates.filter(({ object }) => listAt(object, 'metadata', 'ownerReferences').some(blocks)),
  };
}

async function ofClaim(inquiry: Inquiry, { metadata }: KubeObject): Promise<Causes> {
  const claimOf = (pod: KubeObject, volume: unknown): string =>
    valueAt(volume, 'ephemeral')
      ? `${textAt(pod, 'metadata', 'name')}-${textAt(volume, 'name')}`
      : textAt(volume, 'persistentVolumeClaim', 'claimName');
  // A Pod that no node has taken does not hold a claim.
  const pods = (await inquiry.list(POD, metadata?.namespace)).filter(
    (pod) =>
      textAt(pod, 'spec', 'nodeName') &&
      listAt(pod, 'spec', 'volumes').some((volume) => claimOf(pod, volume) === metadata?.name),
  );
  return { blockers: pods.map((object) => ({ kind: POD, object })), manual: true };
}

async function ofVolume(inquiry: Inquiry, { kind, object }: Found): Promise<Causes> {
  const volume = await inquiry.get({ ...kind, name: textAt(object, 'metadata', 'name') });
  const [namespace, name, uid] = ['namespace', 'name', 'uid'].map((part) =>
    textAt(volume, 'spec', 'claimRef', part),
  );
  const claim = name && (await inquiry.get({ ...CLAIM, namespace, name }));
  return {
    blockers: claim && claim.metadata?.uid === uid ? [{ kind: CLAIM, object: claim }] : [],
    manual: true,
  };
}

function messageIn(condition: unknown): string {
  return cut(textAt(condition, 'message'), MAX_CONDITION_LENGTH);
}
