import { describeRef, type KubeObject, type ObjectRef, refTo, type Resource } from '../../../base/object';
import { publicText } from '../../../base/text';
import { conditionOf, listAt, nameOf, numberAt, textAt, valueAt } from '../../fields';
import { POD } from '../../kinds';
import { count, type Step } from '../../layout';
import { kubectl, wordsFor } from '../../suggest';
import type { ClusterReader } from '../reader';
import { selectorText } from '../selectors';

const KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind }));
const REPLICATORS = ['ReplicaSet', 'StatefulSet', 'DaemonSet', 'Job'];
const APP_LABELS = ['app', 'app.kubernetes.io/name', 'k8s-app'];

/** A Deployment, StatefulSet or DaemonSet, or a Pod that none of them runs. */
export interface Workload extends ObjectRef {
  aliases: string[];
  /** How to list its Pods. */
  pods: { labelSelector?: string; fieldSelector?: string };
  wanted: number;
  ready: number;
  serviceAccount: string;
}

interface WorkloadState {
  up: boolean;
  evidence: string[];
  /** What brings it back, if it is down. */
  fix?: Step;
}

export interface Workloads {
  workloads: Workload[];
  /** Whether every kind could be listed. */
  complete: boolean;
}

export async function listWorkloads(reader: ClusterReader): Promise<Workloads> {
  const lists = await Promise.all(
    KINDS.map((kind) => reader.list(kind, {}, (object) => toWorkload(kind, object))),
  );
  return { workloads: lists.flatMap((list) => list ?? []), complete: lists.every(Boolean) };
}

/**
 * Pods as workloads: bare and static ones, and those of other controllers. The `replicas` are too many to judge
 * by, but not all of them have a workload above: a ReplicaSet may be a Rollout's, and a Job a CronJob's.
 */
export async function listPods(reader: ClusterReader): Promise<Workloads & { replicas: Workload[] }> {
  const all = await reader.list(POD, { metadataOnly: true }, (pod) => {
    const isReplica = listAt(pod, 'metadata', 'ownerReferences').some((owner) =>
      REPLICATORS.includes(textAt(owner, 'kind')),
    );
    const pods = { fieldSelector: `metadata.name=${nameOf(pod)}` };
    const state = { wanted: 1, ready: 0, serviceAccount: '' };
    return { isReplica, workload: { ...refTo(POD, pod), aliases: appNames(pod), pods, ...state } };
  });
  const those = (wanted: boolean): Workload[] =>
    (all ?? []).flatMap(({ isReplica, workload }) => (isReplica === wanted ? workload : []));
  return { workloads: those(false), replicas: those(true), complete: all !== undefined };
}

export async function stateOf(reader: ClusterReader, workload: Workload): Promise<WorkloadState> {
  const { flags } = reader.session;
  const name = describeRef(workload);
  if (workload.wanted === 0 && workload.kind !== 'DaemonSet') {
    const commands = [kubectl(flags, 'scale', ...wordsFor(workload), '--replicas=1')];
    const fix = { advice: `Scale ${name} up, so that it can finish its cleanup:`, commands };
    return { up: false, evidence: [`${name} is scaled to 0`], fix };
  }
  const pods =
    (await reader.list(POD, { namespace: workload.namespace, ...workload.pods }, toPodState)) ?? [];
  const ready = pods.length > 0 ? pods.filter((pod) => pod.ready).length : workload.ready;
  const troubled = pods.find(({ crashing }) => crashing) ?? pods.find(({ trouble }) => trouble);
  const evidence = [
    `${name} has ${ready} of ${count(workload.wanted, 'Pod')} ready`,
    ...(troubled ? [`${describeRef(troubled.ref)} ${troubled.trouble}`] : []),
  ];
  if (ready > 0) return { up: true, evidence };
  const command = troubled?.crashing
    ? kubectl(flags, 'logs', ...wordsFor(troubled.ref), '--all-containers', '--previous')
    : kubectl(flags, 'describe', ...wordsFor(troubled?.ref ?? workload));
  const advice = `Repair ${name}, so that it can finish its cleanup. See why it is not ready:`;
  return { up: false, evidence, fix: { advice, commands: [command] } };
}

function toWorkload(kind: Resource, object: KubeObject): Workload {
  const template = valueAt(object, 'spec', 'template');
  const lastPart = (path: unknown): string =>
    String(path)
      .replace(/^.*\//, '')
      .replace(/[:@].*/, '');
  const programs = listAt(template, 'spec', 'containers').flatMap((container) => [
    textAt(container, 'name'),
    lastPart(textAt(container, 'image')),
    lastPart(listAt(container, 'command')[0] ?? ''),
  ]);
  return {
    ...refTo(kind, object),
    aliases: [...appNames(template), ...programs].filter(Boolean),
    pods: { labelSelector: selectorText(valueAt(object, 'spec', 'selector')) },
    wanted: numberAt(object, 'spec', 'replicas') ?? numberAt(object, 'status', 'desiredNumberScheduled') ?? 0,
    ready: numberAt(object, 'status', 'readyReplicas') ?? numberAt(object, 'status', 'numberReady') ?? 0,
    serviceAccount: textAt(template, 'spec', 'serviceAccountName') || 'default',
  };
}

function appNames(pod: unknown): string[] {
  return APP_LABELS.map((label) => textAt(pod, 'metadata', 'labels', label)).filter(Boolean);
}

function toPodState(pod: KubeObject): { ref: ObjectRef; ready: boolean; crashing: boolean; trouble: string } {
  const containers = ['initContainerStatuses', 'containerStatuses'].flatMap((name) =>
    listAt(pod, 'status', name),
  );
  const waiting = containers.find((container) => textAt(container, 'state', 'waiting', 'reason'));
  const reason = publicText(textAt(waiting, 'state', 'waiting', 'reason'));
  const crashing = reason === 'CrashLoopBackOff';
  let trouble = reason && `is waiting (${reason})`;
  if (crashing)
    trouble = `is crash-looping (${reason}, ${count(numberAt(waiting, 'restartCount') ?? 0, 'restart')})`;
  if (textAt(conditionOf(pod, 'PodScheduled'), 'status') === 'False') trouble = 'cannot be scheduled';
  const ready = textAt(conditionOf(pod, 'Ready'), 'status') === 'True' && !pod.metadata?.deletionTimestamp;
  return { ref: refTo(POD, pod), ready, crashing, trouble };
}
