// Is a key's controller alive? Taking it for gone makes people force its key, so that needs every look-up.
import { type KubeObject, type Resource } from '../../../base/object';
import { some } from '../../../base/text';
import { groupBy, nameOf } from '../../fields';
import { isCustom, isKind, pluralName, typeName, versionsOf } from '../../kinds';
import type { Found } from '../../session';
import { eventsAbout } from '../events';
import { driverOf, knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import { type Assessment, type Controller, decide, type Denial, MAX_SHOWN, undecided } from './assessment';
import { candidatesFor } from './candidates';
import { cluesOf, type Question } from './clues';
import { listLeases } from './leases';
import { type Access, accessTo, rightsOn } from './rights';
import { isControlPlanes, latestOfEach, senders, type Sign, writesTo } from './signs';
import { assessSilence } from './silence';
import { type Candidate, Tie } from './ties';
import { tracesOf } from './traces';
import { listWithPods, listWorkloads } from './workloads';

export type { Assessment, Controller };

/** The objects of one kind and namespace whose key one program added. They share a controller. */
interface Case extends Question {
  namespace: string | undefined;
  objects: KubeObject[];
  /** The latest signs on any object that was asked about, and whether Events could be read. */
  latest: Sign[];
  heard: boolean;
}

/**
 * The verdict for each of the objects, which hold the key. They are judged together, since a fresh sign on one
 * of them shows that the controller of all of them may be alive.
 */
export async function assessEach(
  reader: ClusterReader,
  key: string,
  objects: readonly Found[],
): Promise<Map<KubeObject, Assessment>> {
  const assessments = new Map<KubeObject, Assessment>();
  const own = await assessKubernetes(reader, key);
  if (own) return new Map(objects.map(({ object }) => [object, own]));
  // The lists do not depend on each other, so they are all started before any is needed.
  void listWorkloads(reader);
  for (const one of await casesOf(reader, key, objects)) {
    const assessment = await assess(reader, one);
    for (const object of one.objects) assessments.set(object, assessment);
  }
  return assessments;
}

/** One verdict for all the objects. It holds only if none of them contradicts it. */
export async function assessKey(
  reader: ClusterReader,
  key: string,
  objects: readonly Found[],
): Promise<Controller> {
  const all = [...new Set((await assessEach(reader, key, objects)).values())];
  const seen = all.filter(({ verdict }) => verdict === 'running' || verdict === 'down');
  const deciding = seen.length > 0 ? seen : all;
  const [verdict = 'unknown', ...others] = new Set(deciding.map((controller) => controller.verdict));
  const evidence = [...new Set(deciding.flatMap((controller) => controller.evidence))];
  return { verdict: others.length > 0 ? 'unknown' : verdict, evidence: evidence.slice(0, 2 * MAX_SHOWN) };
}

/** `down: Deployment shop/operator is scaled to 0`. */
export function describeController({ verdict, evidence }: Controller): string {
  return `${verdict}: ${evidence.join('; ')}`;
}

/** Undefined unless a part of the control plane removes the key. A managed cluster hides those. */
async function assessKubernetes(reader: ClusterReader, key: string): Promise<Assessment | undefined> {
  const component = knownKey(key)?.component;
  if (!component) return undefined;
  if (component === 'kube-apiserver')
    return { verdict: 'running', evidence: ['kube-apiserver answers'], workloads: [] };
  const leases = await listLeases(reader);
  const lease = leases?.all.find(({ namespace, name }) => namespace === 'kube-system' && name === component);
  if (lease?.held) return { verdict: 'running', evidence: [lease.evidence], workloads: [] };
  // A cloud's controller manager is installed and uninstalled like any other.
  if (component !== 'kube-controller-manager') return undefined;
  if (lease) return { verdict: 'down', evidence: [lease.evidence], workloads: [] };
  return { verdict: 'unknown', evidence: [`no Lease of ${component} was seen`], workloads: [] };
}

async function casesOf(reader: ClusterReader, key: string, objects: readonly Found[]): Promise<Case[]> {
  const signed: (Found & { signs: Sign[]; id: string })[] = [];
  let heard = true;
  for (const ofKind of groupBy(objects, ({ kind }) => typeName(kind)).values()) {
    const eventsOf = await eventsAbout(reader, ofKind);
    heard &&= eventsOf !== undefined;
    for (const { kind, object } of ofKind) {
      const signs = [...writesTo(object, key), ...senders(eventsOf?.(object) ?? [], key)];
      const adder = signs.find(({ act }) => act === 'key')?.by;
      const id = JSON.stringify([typeName(kind), scopeOf(kind, object), adder, driverOf(object, key)]);
      signed.push({ kind, object, signs, id });
    }
  }
  const latest = latestOfEach(signed.flatMap(({ signs }) => signs));
  return [...groupBy(signed, ({ id }) => id).values()].map((group) => {
    const [{ kind, object }] = group;
    return {
      key,
      kind,
      namespace: scopeOf(kind, object),
      driver: driverOf(object, key),
      objects: group.map((found) => found.object),
      signs: latestOfEach(group.flatMap(({ signs }) => signs)),
      latest,
      heard,
    };
  });
}

/** The namespace whose RoleBindings apply. Those of a Namespace apply to itself. */
function scopeOf(kind: Resource, object: KubeObject): string | undefined {
  return isKind(kind, 'Namespace') ? nameOf(object) : object.metadata?.namespace;
}

async function assess(reader: ClusterReader, one: Case): Promise<Assessment> {
  const [served] = versionsOf(reader.session.catalog, one.kind);
  const access = served && accessTo(served, one.driver !== undefined);
  const rights = access && (await rightsOn(reader, access, one.namespace, new Set(one.objects.map(nameOf))));
  // Whoever may not list the cluster's workloads may still see those beside the object.
  const scope = (await listWorkloads(reader)).visible ? undefined : reader.scopeFor(one.namespace);
  const clues = cluesOf(one);
  let listed = await listWorkloads(reader, scope);
  let found = candidatesFor(one, clues, listed, rights);
  const isSure = ({ tie, workload, grant }: Candidate): unknown =>
    tie === Tie.signed && workload && grant.aim;
  if (found.chosen.length === 0 || !found.chosen.every(isSure)) {
    listed = await listWithPods(reader, scope);
    found = candidatesFor(one, clues, listed, rights);
  }
  const denial = (candidate: Candidate): Denial | undefined =>
    access && rights && denialOf(candidate, access, one);
  const traces = tracesOf(clues, found, rights);
  const { agents, people, left } = traces;
  const unread = [
    scope && listed.visible && `anything outside namespace ${scope}`,
    !rights && 'RBAC',
    !listed.complete && 'some workloads or Leases',
    !one.heard && 'Events',
  ].flatMap((what) => what || []);

  // Where nothing signed, a workload with the right may only be the hub of an agent that runs outside.
  const mayBeAgent = agents.length > 0 || (people.length > 0 && found.missing.some(({ author }) => !author));
  const isOpen = mayBeAgent && !found.chosen.some(({ tie }) => tie === Tie.signed);
  const state = isOpen ? undefined : await decide(reader, found, denial);
  const held = found.leases.find((lease) => lease.held);
  const decided = state?.verdict === 'down' && held ? undefined : state;
  if (decided && unread.length === 0) return decided;
  // One namespace can show all of a controller that runs in it. Only its Lease shows that it is at work.
  if (decided && scope && listed.visible && (listed.complete || decided.verdict === 'down'))
    return { ...decided, isPodless: false };

  const open = await undecided(reader, found, denial);
  const { evidence } = open;
  if (unread.length > 0)
    return { ...open, evidence: [...evidence, `could not read ${unread.join(', ')}`], unseen: 'unread' };
  if (people.length > 0) evidence.push(`${some(people, MAX_SHOWN)} may write it`);
  const outside = [
    ...(held ? [held.evidence] : []),
    ...(agents.length > 0 ? [`${some(agents, MAX_SHOWN)} may write it from outside the cluster`] : []),
  ];
  evidence.push(...outside);
  // A role for the kind keeps the key on two of three grounds: few have one for a custom kind, a reason shows
  // that the controller saw the deletion, and nothing shows an uninstall. On fewer, its holder is only named.
  const grounds = [isCustom(one.kind), clues.explained, left.length === 0].filter(Boolean);
  const mayYetFinish = found.unexcluded.length > 0 && grounds.length >= 2;
  if (mayYetFinish || found.rivals.length > 0 || found.chosen.some(({ workload }) => workload))
    return { ...open, evidence: [...evidence, ...left], unseen: outside.length > 0 ? 'outside' : undefined };
  if (outside.length > 0 || knownKey(one.key)?.component || one.signs.some(isControlPlanes)) {
    if (outside.length === 0) evidence.push('the control plane may run it, out of sight', ...left);
    return { ...open, unseen: 'outside' };
  }
  return assessSilence(reader, { ...one, ...traces, clues, workloads: listed.workloads }, open);
}

function denialOf(
  { workload, grant }: Candidate,
  { kind, verbs }: Access,
  { namespace }: Case,
): Denial | undefined {
  if (!workload || grant.aim) return undefined;
  const account = `ServiceAccount ${workload.namespace ?? ''}/${workload.serviceAccount}`;
  const may = verbs.length > 1 ? `may neither ${verbs.join(' nor ')}` : `may not ${verbs.join()}`;
  const resource = pluralName(kind);
  return {
    workload,
    resource,
    text: `${account} ${may} ${resource}${namespace ? ` in namespace ${namespace}` : ''}`,
  };
}
