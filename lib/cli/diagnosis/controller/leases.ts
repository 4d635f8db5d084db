import { describeRef, type KubeObject, type ObjectRef, refTo } from '../../../base/object';
import { listAt, numberAt, textAt, valueAt } from '../../fields';
import { age } from '../../layout';
import type { ClusterReader } from '../reader';
import { isTelling } from './names';
import { isPerson } from './signs';

const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
/** A standby needs a moment to take over, and clocks differ. */
const SLACK_MS = 15_000;
/** Some frameworks make a Lease's name from a package's whole path. */
const MAX_NAME_LENGTH = 40;

export interface Lease extends ObjectRef {
  holder: string;
  /** The name under which it is written. */
  manager: string;
  /** That name, if it is a program's own. Its keys usually bear the same. */
  program: string;
  held: boolean;
  /** How long ago it was renewed; NaN if it never was. */
  silentMs: number;
  evidence: string;
}

export interface Leases {
  all: Lease[];
  /** The cluster's time. */
  now: number;
}

/** The leader-election Leases of one namespace, or of all; undefined if they could not be listed. */
export function listLeases(reader: ClusterReader, namespace?: string): Promise<Leases | undefined> {
  return reader.once(`leases ${namespace ?? ''}`, async () => {
    const options = { namespace, fieldSelector: 'metadata.namespace!=kube-node-lease' };
    const all = await reader.list(LEASE, options, (lease) => lease);
    if (!all) return undefined;
    // Each API server renews a Lease every 10 s. That is the cluster's clock, and a laptop's may be far off.
    const beats = all.filter(isApiServer).map(renewedAt).filter(Number.isFinite);
    const now = beats.length > 0 ? Math.max(...beats) : Date.now();
    return { all: all.filter((lease) => !isApiServer(lease)).map((lease) => toLease(lease, now)), now };
  });
}

/** A holder's identity starts with its Pod's name, and that with its workload's. */
export function isHeldBy({ holder }: Lease, name: string): boolean {
  return holder.startsWith(name) && /^([-_.]|$)/.test(holder.slice(name.length));
}

function toLease(lease: KubeObject, now: number): Lease {
  const ref = refTo(LEASE, lease);
  const holder = textAt(lease, 'spec', 'holderIdentity');
  const renewed = renewedAt(lease);
  const lasts = (numberAt(lease, 'spec', 'leaseDurationSeconds') ?? 15) * 1000;
  const held = holder !== '' && now <= renewed + lasts + SLACK_MS;
  let state = 'has no holder';
  if (held) state = 'is held';
  else if (holder) state = `has expired${renewed ? ` (last renewed ${age(renewed, now)} ago)` : ''}`;
  const name = ref.name.length > MAX_NAME_LENGTH ? `a Lease in ${ref.namespace ?? ''}` : describeRef(ref);
  const renewer = listAt(lease, 'metadata', 'managedFields').find((entry) =>
    valueAt(entry, 'fieldsV1', 'f:spec', 'f:renewTime'),
  );
  const manager = textAt(renewer, 'manager');
  const program = isTelling(manager) && !isPerson({ by: manager }) ? manager : '';
  return { ...ref, holder, manager, program, held, silentMs: now - renewed, evidence: `${name} ${state}` };
}

function renewedAt(lease: KubeObject): number {
  return Date.parse(textAt(lease, 'spec', 'renewTime') || textAt(lease, 'spec', 'acquireTime'));
}

function isApiServer({ metadata }: KubeObject): boolean {
  return (
    metadata?.namespace === 'kube-system' && Boolean(metadata.labels?.['apiserver.kubernetes.io/identity'])
  );
}

/** The cluster's time, or this machine's if that cannot be read. */
export async function clusterTime(reader: ClusterReader): Promise<number> {
  return (await listLeases(reader))?.now ?? Date.now();
}
