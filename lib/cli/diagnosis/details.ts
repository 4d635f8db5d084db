// Adds what a metadata list leaves out. The requests grow with the number of kinds, and not of objects.
import { isTerminating, type KubeObject, refTo } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { publicText } from '../../base/text';
import type { Address } from '../../cluster/api';
import { conditionOf, groupBy, listAt, textAt } from '../fields';
import { isAttachment, isKind, NAMESPACE, typeName } from '../kinds';
import { age } from '../layout';
import type { Found } from '../session';
import { sharedNamespace } from '../suggest';
import { knownKey } from './known-keys';
import type { Answer, ClusterReader } from './reader';
import { bestReports, conditionReports, eventReport, type Report } from './reports';
import { keysOf } from './summary';

const EVENT = { apiVersion: 'v1', kind: 'Event' };
const NODE = { apiVersion: 'v1', kind: 'Node' };
const KINDS_AT_ONCE = 4;

export interface NodeState {
  name: string;
  /** Such as `no longer exists`. null if it is Ready, or could not be read. */
  problem: string | null;
}

export interface Detailed extends Found {
  /** Its namespace's labels; null if the namespace no longer exists. */
  namespaceLabels?: Answer<Record<string, string>>;
  /** A Namespace's `spec.finalizers`. */
  specKeys?: string[];
  /** Where a Pod runs, or a VolumeAttachment attaches. */
  node?: NodeState;
  reports?: Report[];
}

/** Live objects get only what their namespace says. */
export async function withDetails(reader: ClusterReader, found: readonly Found[]): Promise<Detailed[]> {
  const all: Detailed[] = found.map((entry) => ({ ...entry, specKeys: specKeysOf(entry) }));
  const terminating = all.filter(({ object }) => isTerminating(object));
  await Promise.all([
    addNamespaces(reader, all),
    forEachBounded(
      groupBy(terminating, ({ kind }) => typeName(kind)).values(),
      KINDS_AT_ONCE,
      async (group) => {
        await Promise.all([addStatus(reader, group), addEvents(reader, group)]);
      },
    ),
  ]);
  await addNodes(reader, terminating);
  return all;
}

export async function nodeStates(
  reader: ClusterReader,
  names: string[],
): Promise<(name: string) => NodeState> {
  const problemOf = await reader.getMany(
    names.map((name) => ({ ...NODE, name })),
    nodeProblem,
  );
  return (name) => {
    const problem = problemOf({ ...NODE, name });
    return { name, problem: problem === null ? 'no longer exists' : problem || null };
  };
}

export function detachError(attachment: KubeObject): string {
  return publicText(textAt(attachment, 'status', 'detachError', 'message'));
}

export function specKeysOf({ kind, object }: Found): string[] {
  return isKind(kind, 'Namespace') ? listAt(object, 'spec', 'finalizers').map(String) : [];
}

async function addNamespaces(reader: ClusterReader, all: Detailed[]): Promise<void> {
  const addressOf = ({ object }: Found): Address => ({
    ...NAMESPACE,
    name: object.metadata?.namespace ?? '',
  });
  const namespaced = all.filter(({ object }) => object.metadata?.namespace);
  const labelsOf = await reader.getMany(namespaced.map(addressOf), ({ metadata }) => metadata?.labels ?? {}, {
    metadataOnly: true,
  });
  for (const entry of namespaced) entry.namespaceLabels = labelsOf(addressOf(entry));
}

async function addStatus(reader: ClusterReader, group: [Detailed, ...Detailed[]]): Promise<void> {
  const [{ kind }] = group;
  // These have no status, and a Secret's data is none of our business.
  if (isKind(kind, 'Secret') || isKind(kind, 'ConfigMap')) return;
  const onNode = isKind(kind, 'Pod') || isAttachment(kind);
  const wanted = onNode || isKind(kind, 'Namespace') ? group : group.filter(mayBeExplained);
  const detailsOf = await reader.getMany(
    wanted.map(({ object }) => refTo(kind, object)),
    (whole) => ({
      uid: whole.metadata?.uid,
      specKeys: specKeysOf({ kind, object: whole }),
      nodeName: onNode ? textAt(whole, 'spec', 'nodeName') : '',
      reports: statusReports({ kind, object: whole }),
    }),
  );
  for (const entry of wanted) {
    const details = detailsOf(refTo(kind, entry.object));
    if (!details || details.uid !== entry.object.metadata?.uid) continue;
    entry.specKeys = details.specKeys;
    if (details.nodeName) entry.node = { name: details.nodeName, problem: null };
    addReports(entry, details.reports);
  }
}

function statusReports({ kind, object }: Found): Report[] {
  // Every Pod that shuts down is "not Ready".
  if (isKind(kind, 'Pod')) return [];
  // A Namespace's other conditions only count what is left in it.
  if (isKind(kind, 'Namespace'))
    return conditionReports(object).filter(({ title }) => title.includes('Failure='));
  const message = isAttachment(kind) && detachError(object);
  return message
    ? [{ source: 'condition', title: 'detachError', message, time: null }]
    : conditionReports(object);
}

async function addEvents(reader: ClusterReader, group: Detailed[]): Promise<void> {
  const wanted = group.filter(mayBeExplained);
  const [first] = wanted;
  if (!first) return;
  const byUid = new Map(wanted.map((entry) => [entry.object.metadata?.uid, entry]));
  const options = {
    namespace: sharedNamespace(wanted.map(({ object }) => object.metadata ?? {})),
    fieldSelector: `type=Warning,involvedObject.kind=${first.kind.kind}`,
  };
  await reader.forEach(EVENT, options, (event) => {
    const entry = byUid.get(textAt(event, 'involvedObject', 'uid'));
    const report = entry && eventReport(event, entry.object);
    if (report) addReports(entry, [report]);
  });
}

async function addNodes(reader: ClusterReader, all: Detailed[]): Promise<void> {
  const stateOf = await nodeStates(
    reader,
    all.flatMap(({ node }) => node?.name ?? []),
  );
  for (const entry of all) if (entry.node) entry.node = stateOf(entry.node.name);
}

/** Most of Kubernetes' own keys wait for other objects, and nothing on this one says more. */
function mayBeExplained({ kind, object }: Found): boolean {
  return isKind(kind, 'Pod') || keysOf(object).some((key) => knownKey(key)?.reported ?? !knownKey(key));
}

function addReports(entry: Detailed, reports: readonly Report[]): void {
  if (reports.length > 0) entry.reports = bestReports([...(entry.reports ?? []), ...reports]);
}

function nodeProblem(node: KubeObject): string {
  const ready = conditionOf(node, 'Ready');
  if (textAt(ready, 'status') === 'True') return '';
  const [since, message] = [textAt(ready, 'lastTransitionTime'), publicText(textAt(ready, 'message'))];
  return `is NotReady${since && ` (for ${age(since)})`}${message && `: ${message.replace(/\.$/, '')}`}`;
}
