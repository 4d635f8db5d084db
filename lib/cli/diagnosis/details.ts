// Adds what a metadata list leaves out. The requests grow with the number of kinds, and not of objects.
import { groupOf, isTerminating, type KubeObject, refTo } from '../../base/object';
import { forEachBounded } from '../../base/pool';
import { publicText } from '../../base/text';
import type { Address } from '../../cluster/api';
import { conditionOf, groupBy, listAt, textAt, valueAt } from '../fields';
import { isAttachment, isCrd, isCustom, isKind, NAMESPACE, typeName } from '../kinds';
import { age } from '../layout';
import { isPause } from '../pauses';
import type { Found } from '../session';
import { domainOf, projectOf } from './controller/names';
import { isKubernetes } from './controller/signs';
import type { Detailed, NodeState, Pause } from './detailed';
import { eventsAbout } from './events';
import { knownKey } from './known-keys';
import type { ClusterReader } from './reader';
import { bestReports, conditionReports, eventReport, type Report } from './reports';
import { keysOf } from './summary';

const NODE = { apiVersion: 'v1', kind: 'Node' };
const KINDS_AT_ONCE = 4;

export type { Detailed, NodeState, Pause };

/** Live objects get only what their namespace says. */
export async function withDetails(reader: ClusterReader, found: readonly Found[]): Promise<Detailed[]> {
  const all: Detailed[] = found.map((entry) => ({ ...entry, specKeys: specKeysOf(entry) }));
  const terminating = all.filter(({ object }) => isTerminating(object));
  for (const entry of terminating) addPauses(entry);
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
  const stateOf = await nodeStates(
    reader,
    terminating.flatMap(({ node }) => node?.name ?? []),
  );
  for (const entry of terminating) if (entry.node) entry.node = stateOf(entry.node.name);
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

/** Kubernetes' own controllers heed no such mark. */
function addPauses(entry: Detailed): void {
  const { annotations, labels } = entry.object.metadata ?? {};
  const projects = keysOf(entry.object).flatMap((key) => (knownKey(key) ? [] : projectOf(domainOf(key))));
  if (projects.length === 0) return;
  const group = projectOf(groupOf(entry.kind.apiVersion));
  for (const [place, marks] of [
    ['annotation', annotations],
    ['label', labels],
  ] as const) {
    for (const [name, value] of Object.entries(marks ?? {})) {
      // A tool that applies the object has switches of its own, such as `reconcile: disabled`.
      const applies =
        /pause/i.test(name) ||
        !name.includes('/') ||
        [group, ...projects].includes(projectOf(domainOf(name)));
      if (applies && isPause(name, value)) (entry.pauses ??= []).push({ place, name });
    }
  }
}

async function addNamespaces(reader: ClusterReader, all: Detailed[]): Promise<void> {
  const addressOf = ({ object }: Found): Address => ({
    ...NAMESPACE,
    name: object.metadata?.namespace ?? '',
  });
  const namespaced = all.filter(({ object }) => object.metadata?.namespace);
  const namespaceOf = await reader.getMany(
    namespaced.map(addressOf),
    (namespace) => ({ labels: namespace.metadata?.labels ?? {}, closed: isTerminating(namespace) }),
    { metadataOnly: true },
  );
  for (const entry of namespaced) entry.namespace = namespaceOf(addressOf(entry));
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
      paused: isCustom(kind) && valueAt(whole, 'spec', 'paused') === true,
      reports: statusReports({ kind, object: whole }),
    }),
  );
  for (const entry of wanted) {
    const details = detailsOf(refTo(kind, entry.object));
    if (!details || details.uid !== entry.object.metadata?.uid) continue;
    entry.specKeys = details.specKeys;
    if (details.nodeName) entry.node = { name: details.nodeName, problem: null };
    if (details.paused) (entry.pauses ??= []).push({ place: 'field', name: 'spec.paused' });
    addReports(entry, details.reports);
  }
}

export function statusReports({ kind, object }: Found): Report[] {
  // Every Pod that shuts down is "not Ready".
  if (isKind(kind, 'Pod')) return [];
  // Its conditions are False while all is well. One that only counts objects says less than the one on their keys.
  if (isKind(kind, 'Namespace'))
    return conditionReports(object).filter(({ title }) => /(Failure|FinalizersRemaining)=True/.test(title));
  if (isCrd(kind)) return conditionReports(object).filter(({ title }) => !/InProgress|Pending/.test(title));
  const message = isAttachment(kind) && detachError(object);
  return message
    ? [{ source: 'condition', title: 'detachError', message, time: null }]
    : conditionReports(object);
}

async function addEvents(reader: ClusterReader, group: Detailed[]): Promise<void> {
  const [first, ...others] = group.filter(mayBeExplained);
  const eventsOf = first && (await eventsAbout(reader, [first, ...others]));
  if (!eventsOf) return;
  for (const entry of [first, ...others]) {
    // The kubelet and the scheduler tell of every Pod's ordinary life.
    const events = eventsOf(entry.object).filter((event) => event.isWarning || !isKubernetes(event));
    addReports(
      entry,
      events.flatMap((event) => eventReport(event, entry.object) ?? []),
    );
  }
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
