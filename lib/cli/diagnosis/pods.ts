// The Pods of a namespace, cut down to what a diagnosis needs of them.
import { type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { publicText } from '../../base/text';
import { conditionOf, createdAt, groupBy, listAt, numberAt, textAt } from '../fields';
import { POD } from '../kinds';
import { count } from '../layout';
import type { ClusterReader } from './reader';
import { selects } from './selectors';

export const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';
/** So many namespaces get a list of their own. A list of every Pod is large. */
const OWN_LISTS = 8;

export interface PodState {
  ref: ObjectRef;
  labels: Record<string, string>;
  node: string;
  created: number;
  ready: boolean;
  crashing: boolean;
  trouble: string;
}

/** The unfinished Pods that the selector matches. Undefined if they could not be listed. */
export async function podsIn(
  reader: ClusterReader,
  namespace: string,
  selector: unknown,
): Promise<PodState[] | undefined> {
  const scope = reader.scopeFor(namespace, 'pods', OWN_LISTS);
  const byNamespace = await reader.once(`pods ${scope ?? ''}`, async () => {
    const pods: PodState[] = [];
    const options = { namespace: scope, fieldSelector: UNFINISHED };
    const complete = await reader.forEach(POD, options, (pod) => pods.push(toPodState(pod)));
    return complete ? groupBy(pods, ({ ref }) => ref.namespace ?? '') : undefined;
  });
  return byNamespace && (byNamespace.get(namespace) ?? []).filter(({ labels }) => selects(selector, labels));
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
  const [labels, node] = [pod.metadata?.labels ?? {}, textAt(pod, 'spec', 'nodeName')];
  return { ref: refTo(POD, pod), labels, node, created: createdAt(pod), ready, crashing, trouble };
}
