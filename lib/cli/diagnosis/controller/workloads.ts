// What runs in the cluster, as which ServiceAccount, and with which Leases.
import { type KubeObject, type ObjectRef, refTo, type Resource } from '../../../base/object';
import { groupBy, listAt, nameOf, numberAt, textAt, valueAt } from '../../fields';
import { POD } from '../../kinds';
import type { ClusterReader } from '../reader';
import { selectorText } from '../selectors';
import { type Lease, listLeases } from './leases';
import { type Names, wordsIn } from './names';

const KINDS = [
  ...['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind })),
  { apiVersion: 'batch/v1', kind: 'CronJob' },
];
const APP_LABELS = ['app', 'app.kubernetes.io/name', 'k8s-app'];
const LEASE_SUFFIX = /(-(lock|lease|leader|election))+$/;

/** One of the kinds above, or a Pod that none of them runs. */
export interface Workload extends ObjectRef {
  names: Names;
  /** How to list its Pods. */
  pods: { labelSelector?: string; fieldSelector?: string };
  wanted: number;
  ready: number;
  serviceAccount: string;
  /** Those that one of its Pods holds or last held, and those that are named after it. */
  leases: Lease[];
}

export interface Workloads {
  workloads: Workload[];
  /** Whether every list was read. */
  complete: boolean;
}

export function listWorkloads(reader: ClusterReader): Promise<Workloads> {
  return reader.once('workloads', async () => {
    const [leases, ...lists] = await Promise.all([
      listLeases(reader),
      ...KINDS.map((kind) => reader.list(kind, {}, (object) => toWorkload(kind, object))),
    ]);
    const workloads = lists.flatMap((list) => list ?? []);
    addLeases(workloads, leases?.all ?? []);
    return { workloads, complete: leases !== undefined && lists.every(Boolean) };
  });
}

/**
 * The same, with the Pods that no listed workload runs: bare and static ones, and those of Jobs and of other
 * controllers. It reads every Pod, so it is asked for only where the workloads give no answer.
 */
export function listWithPods(reader: ClusterReader): Promise<Workloads> {
  return reader.once('workloads and pods', async () => {
    const { workloads, complete } = await listWorkloads(reader);
    const byName = groupBy(workloads, ({ name }) => name);
    const seen = new Set<string>();
    const options = { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' };
    const pods = await reader.list(POD, options, (pod) => {
      const namespace = pod.metadata?.namespace;
      const account = textAt(pod, 'spec', 'serviceAccountName') || 'default';
      const runsIt = (other: Workload): boolean =>
        other.namespace === namespace && other.serviceAccount === account;
      if (prefixesOf(nameOf(pod)).some((name) => byName.get(name)?.some(runsIt))) return undefined;
      // One replica stands for its siblings.
      const owner = textAt(listAt(pod, 'metadata', 'ownerReferences')[0], 'uid');
      if (owner && pod.metadata?.generateName && seen.size === seen.add(owner).size) return undefined;
      return toWorkload(POD, pod);
    });
    const taken = new Set(workloads.flatMap(({ leases }) => leases));
    addLeases(pods ?? [], (await listLeases(reader))?.all.filter((lease) => !taken.has(lease)) ?? []);
    return { workloads: [...workloads, ...(pods ?? [])], complete: complete && pods !== undefined };
  });
}

function addLeases(workloads: readonly Workload[], leases: readonly Lease[]): void {
  const byName = groupBy(workloads, ({ name }) => name);
  for (const lease of leases) {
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
  }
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
  ];
  const ref = refTo(kind, object);
  const wanted = numberAt(spec, 'replicas') ?? numberAt(object, 'status', 'desiredNumberScheduled') ?? 0;
  return {
    ...ref,
    names: {
      own: wordsIn(ref.name),
      aliases: [...new Set(aliases)].map((alias) => wordsIn(alias.replace(/^.*\//, ''))),
      context: [ref.namespace ?? '', ...images].flatMap(wordsIn),
    },
    pods: isPod
      ? { fieldSelector: `metadata.name=${ref.name}` }
      : { labelSelector: selectorText(valueAt(spec, 'selector')) },
    wanted: isPod ? 1 : wanted,
    ready: numberAt(object, 'status', 'readyReplicas') ?? numberAt(object, 'status', 'numberReady') ?? 0,
    serviceAccount: textAt(template, 'spec', 'serviceAccountName') || 'default',
    leases: [],
  };
}
