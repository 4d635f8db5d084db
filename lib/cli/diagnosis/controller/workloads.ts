// What runs in the cluster, as which ServiceAccount, and with which Leases.
import { type KubeObject, type ObjectRef, refTo, type Resource } from '../../../base/object';
import { conditionOf, groupBy, listAt, nameOf, numberAt, ownersOf, textAt, valueAt } from '../../fields';
import { POD } from '../../kinds';
import { UNFINISHED } from '../pods';
import type { ClusterReader } from '../reader';
import { type Lease, listLeases } from './leases';
import { type Names, namesOf, wordsIn } from './names';

const KINDS = [
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind })),
  { apiVersion: 'batch/v1', kind: 'CronJob' },
];
const APP_LABELS = ['app', 'app.kubernetes.io/name', 'k8s-app'];
const LEASE_SUFFIX = /(-(lock|lease|leader|election))+$/;

/** One of the kinds above, or a Pod that none of them runs. */
export interface Workload extends ObjectRef {
  names: Names;
  selector: unknown;
  /** Whether its Pods have several containers. */
  sidecars: boolean;
  wanted: number;
  ready: number;
  serviceAccount: string;
  /** Those that one of its Pods holds or last held, and those that are named after it. */
  leases: Lease[];
}

export interface Workloads {
  workloads: Workload[];
  /** The Leases that belong to none of them. */
  strays: Lease[];
  /** Whether every list was read, and whether any list of workloads was. */
  complete: boolean;
  visible: boolean;
}

/** In one namespace, or in all. */
export function listWorkloads(reader: ClusterReader, namespace?: string): Promise<Workloads> {
  return reader.once(`workloads ${namespace ?? ''}`, async () => {
    const [leases, ...lists] = await Promise.all([
      listLeases(reader, namespace),
      ...KINDS.map((kind) => reader.list(kind, { namespace }, (object) => toWorkload(kind, object))),
    ]);
    const workloads = lists.flatMap((list) => list ?? []);
    const strays = addLeases(workloads, leases?.all ?? []);
    const complete = leases !== undefined && lists.every(Boolean);
    return { workloads, strays, complete, visible: lists.some(Boolean) };
  });
}

/**
 * The same, with the Pods that no listed workload runs: bare and static ones, and those of Jobs and of other
 * controllers. It reads every Pod, so it is asked for only where the workloads give no answer.
 */
export function listWithPods(reader: ClusterReader, scope?: string): Promise<Workloads> {
  return reader.once(`workloads and pods ${scope ?? ''}`, async () => {
    const { workloads, strays, complete, visible } = await listWorkloads(reader, scope);
    const byName = groupBy(workloads, ({ name }) => name);
    const seen = new Set<string>();
    const pods = await reader.list(POD, { namespace: scope, fieldSelector: UNFINISHED }, (pod) => {
      const namespace = pod.metadata?.namespace;
      const account = textAt(pod, 'spec', 'serviceAccountName') || 'default';
      const runsIt = (other: Workload): boolean =>
        other.namespace === namespace && other.serviceAccount === account;
      if (prefixesOf(nameOf(pod)).some((name) => byName.get(name)?.some(runsIt))) return undefined;
      // One replica stands for its siblings.
      const owner = ownersOf(pod)[0]?.uid;
      if (owner && pod.metadata?.generateName && seen.size === seen.add(owner).size) return undefined;
      return toWorkload(POD, pod);
    });
    return {
      workloads: [...workloads, ...(pods ?? [])],
      strays: addLeases(pods ?? [], strays),
      complete: complete && pods !== undefined,
      visible,
    };
  });
}

/** Gives each Lease to its workload, and returns the rest. */
function addLeases(workloads: readonly Workload[], leases: readonly Lease[]): Lease[] {
  const byName = groupBy(workloads, ({ name }) => name);
  return leases.filter((lease) => {
    const isNear = ({ namespace }: Workload): boolean => namespace === lease.namespace;
    // `db-operator-7d9f-x2k` was no Pod of `db`, even if that is all that is left.
    const holders = prefixesOf(lease.holder)
      .filter((name) => !/^-(controller|operator|manager|webhook)\b/.test(lease.holder.slice(name.length)))
      .flatMap((name) => byName.get(name) ?? []);
    // Some controllers keep their Lease in kube-system.
    const owner =
      holders.find(isNear) ??
      byName.get(lease.name.replace(LEASE_SUFFIX, ''))?.find(isNear) ??
      (lease.namespace === 'kube-system' ? holders[0] : undefined);
    owner?.leases.push(lease);
    if (lease.program) owner?.names.aliases.push(wordsIn(lease.program));
    return !owner;
  });
}

/** `a-b_c`, `a-b`, `a`: the names of the workloads that a Pod or a holder may belong to, the likeliest first. */
function prefixesOf(name: string): string[] {
  return [...name.slice(0, 512).matchAll(/[-_.]|$/g)].map(({ index }) => name.slice(0, index)).reverse();
}

function toWorkload(kind: Resource, object: KubeObject): Workload {
  const isPod = kind === POD;
  const spec = valueAt(object, 'spec', 'jobTemplate', 'spec') ?? valueAt(object, 'spec');
  const template = isPod ? object : valueAt(spec, 'template');
  const containers = listAt(template, 'spec', 'containers');
  const images = containers.map((container) => textAt(container, 'image').replace(/(:[^/]*)?(@.*)?$/, ''));
  const aliases = [
    ...APP_LABELS.map((label) => textAt(template, 'metadata', 'labels', label)),
    ...containers.flatMap((container) => [
      textAt(container, 'name'),
      ...listAt(container, 'command').slice(0, 1).map(String),
    ]),
    ...images,
  ].map((alias) => alias.replace(/^.*\//, ''));
  const ref = refTo(kind, object);
  const wanted = numberAt(spec, 'replicas') ?? numberAt(object, 'status', 'desiredNumberScheduled') ?? 0;
  return {
    ...ref,
    names: namesOf(ref.name, aliases, [ref.namespace ?? '', ...images]),
    selector: valueAt(spec, 'selector'),
    sidecars: containers.length > 1,
    wanted: isPod ? 1 : wanted,
    ready:
      numberAt(object, 'status', 'readyReplicas') ??
      numberAt(object, 'status', 'numberReady') ??
      Number(isPod && textAt(conditionOf(object, 'Ready'), 'status') === 'True'),
    serviceAccount: textAt(template, 'spec', 'serviceAccountName') || 'default',
    leases: [],
  };
}
