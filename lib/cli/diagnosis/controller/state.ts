// Whether one workload is at work, going by its Pods and its Leases.
import { describeRef } from '../../../base/object';
import { count, type Step } from '../../layout';
import { kubectl, wordsFor } from '../../suggest';
import { podsIn, type PodState } from '../pods';
import type { ClusterReader } from '../reader';
import { isHeldBy, type Lease } from './leases';
import { RECENT_MS } from './signs';
import type { Workload } from './workloads';

export interface State {
  verdict: 'running' | 'down' | 'unknown';
  evidence: string[];
  /** What brings it back, if it is down. */
  fix?: Step;
  isPodless?: boolean;
}

export async function stateOf(reader: ClusterReader, workload: Workload): Promise<State> {
  const { flags } = reader.session;
  const name = describeRef(workload);
  if (workload.kind === 'CronJob') return { verdict: 'unknown', evidence: [`${name} runs on a schedule`] };
  const held = workload.leases.filter((lease) => lease.held);
  const stranger = held.find((lease) => !isHeldBy(lease, workload.name));
  const down = (evidence: string[], advice: string, command: string, isPodless = false): State =>
    stranger
      ? { verdict: 'unknown', evidence: [...evidence, `${stranger.evidence} by another program`] }
      : { verdict: 'down', evidence, fix: { advice, commands: [command] }, isPodless };

  if (workload.wanted === 0 && workload.kind !== 'DaemonSet') {
    return down(
      [`${name} is scaled to 0`, ...latest(workload.leases.filter((lease) => !lease.held))],
      `Scale ${name} up, once you know why it was stopped:`,
      kubectl(flags, 'scale', ...wordsFor(workload), '--replicas=1'),
      true,
    );
  }
  const pods = (await podsIn(reader, workload.namespace ?? '', workload.selector))?.filter(
    ({ ref }) => workload.kind !== 'Pod' || ref.name === workload.name,
  );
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
      pods.length === 0,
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
