// Waits that end on a node: a Pod that must be stopped or evicted, and a volume that must be detached.
import { describeRef, type KubeObject, type ObjectRef, refTo } from '../../base/object';
import { some } from '../../base/text';
import { nameOf, numberAt, textAt, valueAt } from '../fields';
import { isKind } from '../kinds';
import { age } from '../layout';
import { kubectl, whyCommand, wordsFor } from '../suggest';
import { detachError, nodeStates, type NodeState } from './details';
import type { Note } from './notes';
import { podsIn } from './pods';
import type { ClusterReader } from './reader';
import type { Summary } from './summary';

const ATTACHMENT = { apiVersion: 'storage.k8s.io/v1', kind: 'VolumeAttachment' };
const BUDGET = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' };

/** What a terminating object waits for on a node, apart from its keys. */
export async function nodeNotes(reader: ClusterReader, summary: Summary): Promise<Note[]> {
  if (isKind(summary, 'PersistentVolume')) return attachmentNotes(reader, summary);
  const { node } = summary;
  if (isKind(summary, 'Pod')) return podNotes(reader, summary);
  return node?.problem ? [{ message: `it attaches a volume to ${describeNode(node)}` }] : [];
}

/** Why a terminating Pod is still there, if its keys do not say. */
export function podWait({ shuttingDown, deletionTimestamp, deletedAt, node }: Summary): string | undefined {
  // The kubelet confirms by deleting the Pod again, with no grace period. Then only keys hold it.
  if (!deletedAt) return undefined;
  const kubelet = `waits for its node's kubelet to confirm that its containers have stopped`;
  if (node?.problem) return `${kubelet}, but node ${node.name} ${node.problem}`;
  if (!shuttingDown) return kubelet + (node ? ` (node ${node.name})` : '');
  return `shutting down, with ${age(Date.now(), Date.parse(deletionTimestamp ?? ''))} of its grace period left`;
}

function podNotes({ session: { flags } }: ClusterReader, pod: Summary): Note[] {
  const message = podWait(pod);
  if (!message) return [];
  if (pod.node?.problem) {
    const advice =
      `Bring node ${pod.node.name} back. Only if its machine is off for good, delete its Pods without the ` +
      'kubelet: on a machine that still runs, their containers would go on writing.';
    const commands = [kubectl(flags, 'delete', ...wordsFor(pod), '--force', '--grace-period=0')];
    return [{ message, next: { advice, commands } }];
  }
  if (pod.shuttingDown) return [{ message, next: { advice: 'Wait for Pods to shut down.', commands: [] } }];
  const advice =
    "Check that the Pod's node is Ready, and read its kubelet's log and the Pod's Events. Restart a kubelet or a container runtime that hangs:";
  return [{ message, next: { advice, commands: [kubectl(flags, 'describe', ...wordsFor(pod))] } }];
}

/** A controller that deletes a Node first evicts its Pods, and a disruption budget can refuse that for ever. */
export async function drainNotes(reader: ClusterReader, node: string): Promise<Note[]> {
  const budgets = await reader.list(BUDGET, {}, (budget) => {
    const selector = valueAt(budget, 'spec', 'selector');
    const refuses = selector && !numberAt(budget, 'status', 'disruptionsAllowed');
    return refuses ? { ref: refTo(BUDGET, budget), selector } : undefined;
  });
  const notes: Note[] = [];
  for (const { ref, selector } of budgets ?? []) {
    const pods =
      (await podsIn(reader, ref.namespace ?? '', selector))?.filter((pod) => pod.node === node) ?? [];
    if (pods.length === 0) continue;
    const names = some(
      pods.map((pod) => describeRef(pod.ref)),
      3,
    );
    const advice =
      `Let ${describeRef(ref)} allow an eviction: get more of its Pods ready elsewhere, or loosen it. ` +
      'Only if you accept the outage that it prevents, delete the Pod, which no budget stops:';
    const commands = pods.map((pod) => kubectl(reader.session.flags, 'delete', ...wordsFor(pod.ref)));
    notes.push({
      message: `${describeRef(ref)} allows no eviction of ${names}, so the node cannot be drained`,
      next: { advice, commands },
    });
  }
  return notes;
}

async function attachmentNotes(reader: ClusterReader, volume: ObjectRef): Promise<Note[]> {
  const { flags } = reader.session;
  const attachments = (await reader.index(ATTACHMENT, {}, toAttachment, 'volume'))?.get(volume.name) ?? [];
  const stateOf = await nodeStates(
    reader,
    attachments.map(({ node }) => node),
  );
  return attachments.map(({ name, node, error, terminating }) => {
    const state = stateOf(node);
    const address = { ...ATTACHMENT, name };
    let next = {
      advice: `The volume is detached once no Pod on node ${node} uses it. See what holds the attachment:`,
      commands: [whyCommand(flags, address)],
    };
    if (state.problem && !terminating) {
      next = {
        advice: `Bring node ${node} back. Only if its machine is off for good, have the volume detached:`,
        commands: [kubectl(flags, 'delete', ...wordsFor(address))],
      };
    }
    const failure = error && `; detaching fails: ${error}`;
    return { message: `VolumeAttachment ${name} attaches it to ${describeNode(state)}${failure}`, next };
  });
}

function toAttachment(object: KubeObject): {
  name: string;
  volume: string;
  node: string;
  error: string;
  terminating: boolean;
} {
  return {
    name: nameOf(object),
    volume: textAt(object, 'spec', 'source', 'persistentVolumeName'),
    node: textAt(object, 'spec', 'nodeName'),
    error: detachError(object),
    terminating: Boolean(object.metadata?.deletionTimestamp),
  };
}

function describeNode({ name, problem }: NodeState): string {
  return `node ${name}${problem ? `, which ${problem}` : ''}`;
}
