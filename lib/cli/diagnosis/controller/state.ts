// Whether one workload is at work, going by its Pods and its Leases.
import { describeRef, type KubeObject, type ObjectRef, refTo } from '../../../base/object';
import { publicText } from '../../../base/text';
import { conditionOf, listAt, numberAt, textAt } from '../../fields';
import { POD } from '../../kinds';
import { count, type Step } from '../../layout';
import { kubectl, wordsFor } from '../../suggest';
import type { ClusterReader } from '../reader';
import { isHeldBy, type Lease } from './leases';
import { RECENT_MS } from './signs';
import type { Workload } from './workloads';

export interface State {
  verdict: 'running' | 'down' | 'unknown';
  evidence: string[];
  /** What brings it back, if it is down. */
  fix?: Step;
}

interface PodState {
  ref: ObjectRef;
  ready: boolean;
  crashing: boolean;
  trouble: string;
}

export async function stateOf(reader: ClusterReader, workload: Workload): Promise<State> {
  const { flags } = reader.session;
  const name = describeRef(workload);
  if (workload.kind === 'CronJob') return { verdict: 'unknown', evidence: [`${name} runs on a schedule`] };
  const held = workload.leases.filter((lease) => lease.held);
  const stranger = held.find((lease) => !isHeldBy(lease, workload.name));
  const down = (evidence: string[], advice: string, command: string): State =>
    stranger
      ? { verdict: 'unknown', evidence: [...evidence, `${stranger.evidence} by another program`] }
      : { verdict: 'down', evidence, fix: { advice, commands: [command] } };

  if (workload.wanted === 0 && workload.kind !== 'DaemonSet') {
    return down(
      [`${name} is scaled to 0`, ...latest(workload.leases.filter((lease) => !lease.held))],
      `Scale ${name} up, once you know why it was stopped:`,
      kubectl(flags, 'scale', ...wordsFor(workload), '--replicas=1'),
    );
  }
  const pods = await reader.list(POD, { namespace: workload.namespace, ...workload.pods }, toPodState);
  const ready = pods?.length ? pods.filter((pod) => pod.ready).length : workload.ready;
  const troubled = pods?.find(({ crashing }) => crashing) ?? pods?.find(({ trouble }) => trouble);
  const evidence = [
    `${name} has ${ready} of ${count(workload.wanted, 'Pod')} ready`,
    ...(troubled ? [`${describeRef(troubled.ref)} ${troubled.trouble}`] : []),
  ];
  if (!pods) return { verdict: 'unknown', evidence };
  const podOf = (lease: Lease): PodState | undefined => pods.find(({ ref }) => isHeldBy(lease, ref.name));
  // A Pod that fails its readiness probe may lead all the same.
  const leads = held.some((lease) => podOf(lease)?.trouble === '');
  if (ready === 0 && !leads) {
    return down(
      evidence,
      `Repair ${name}, so that it can finish its cleanup. See why it is not ready:`,
      troubled?.crashing
        ? kubectl(flags, 'logs', ...wordsFor(troubled.ref), '--all-containers', '--previous')
        : kubectl(flags, 'describe', ...wordsFor(troubled?.ref ?? workload)),
    );
  }
  if (held.length > 0) return { verdict: 'running', evidence: [...evidence, ...latest(held)] };
  // Nothing deletes a Lease. One that a former Pod left long ago may be from a version that still used it.
  const lapsed = workload.leases.filter((lease) => podOf(lease) ?? lease.silentMs < RECENT_MS);
  if (lapsed.length === 0) return { verdict: 'running', evidence };
  return down(
    [...evidence, ...latest(lapsed)],
    `${name} is ready but does not renew its Lease, so it does no work. Read its log:`,
    kubectl(flags, 'logs', ...wordsFor(workload)),
  );
}

function latest(leases: readonly Lease[]): string[] {
  return leases
    .toSorted((a, b) => a.silentMs - b.silentMs)
    .slice(0, 1)
    .map(({ evidence }) => evidence);
}

function toPodState(pod: KubeObject): PodState {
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
