// Is a key's controller alive? A wrong "absent" makes people force a key, so any doubt gives "unknown".
import { describeRef, type KubeObject, type Resource } from '../../../base/object';
import { publicText, some } from '../../../base/text';
import { groupBy, nameOf } from '../../fields';
import { isCustom, isKind, pluralName, typeName, versionsOf } from '../../kinds';
import { age, type Step } from '../../layout';
import type { Found } from '../../session';
import { driverOf, knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import { type Candidate, type Candidates, candidatesFor, type Question } from './candidates';
import { listLeases } from './leases';
import { countShared, domainOf, tellingWordsIn, wordsIn } from './names';
import { Aim, type Rights, rightsOn } from './rights';
import { eventsAbout, latestOf, latestWrite, RECENT_MS, type Sign, writesTo } from './signs';
import { type State, stateOf } from './state';
import { listWithPods, listWorkloads, type Workload } from './workloads';

/** Each costs a list of Pods. */
const MAX_SHOWN = 3;

export interface Controller {
  verdict: 'running' | 'down' | 'absent' | 'unknown';
  evidence: string[];
}

export interface Assessment extends Controller {
  /** What runs it; under `unknown`, what may. */
  workloads: Workload[];
  /** What brings back those that are down. */
  fix?: Step | undefined;
  /** Says so if it may not remove the key. */
  denied?: string | undefined;
  /** Under `unknown`: nothing that runs in the cluster looks like it. */
  unseen?: boolean;
}

/** The objects of one kind and namespace whose key one program added. They share a controller. */
interface Case extends Question {
  namespace: string | undefined;
  objects: KubeObject[];
  /** The latest sign on any object that was asked about, and whether Events could be read. */
  latest: Sign | undefined;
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
  if (lease) return { verdict: lease.held ? 'running' : 'down', evidence: [lease.evidence], workloads: [] };
  if (component !== 'kube-controller-manager') return undefined;
  return { verdict: 'unknown', evidence: [`no Lease of ${component} was seen`], workloads: [] };
}

async function casesOf(reader: ClusterReader, key: string, objects: readonly Found[]): Promise<Case[]> {
  const signed: (Found & { signs: Sign[]; id: string })[] = [];
  let heard = true;
  for (const ofKind of groupBy(objects, ({ kind }) => typeName(kind)).values()) {
    const eventsOf = await eventsAbout(reader, ofKind[0].kind, ofKind, key);
    heard &&= eventsOf !== undefined;
    for (const { kind, object } of ofKind) {
      const signs = [...writesTo(object, key), ...(eventsOf?.(object) ?? [])];
      const adder = signs.find(({ act }) => act === 'key')?.by;
      const id = JSON.stringify([typeName(kind), scopeOf(kind, object), adder, driverOf(object, key)]);
      signed.push({ kind, object, signs, id });
    }
  }
  const latest = latestOf(signed.flatMap(({ signs }) => signs));
  return [...groupBy(signed, ({ id }) => id).values()].map((group) => {
    const [{ kind, object }] = group;
    const signs = new Map(
      group.flatMap(({ signs: all }) => all.map((sign) => [`${sign.act} ${sign.by}`, sign] as const)),
    );
    return {
      key,
      kind,
      namespace: scopeOf(kind, object),
      driver: driverOf(object, key),
      objects: group.map((found) => found.object),
      signs: [...signs.values()],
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
  const rights = served && (await rightsOn(reader, served, one.namespace, new Set(one.objects.map(nameOf))));
  let listed = await listWorkloads(reader);
  let found = candidatesFor(one, listed.workloads, rights);
  if (!found.signed || !found.chosen.every(({ workload, grant }) => workload && grant.aim)) {
    listed = await listWithPods(reader);
    found = candidatesFor(one, listed.workloads, rights);
  }
  const plural = served ? pluralName(served) : one.kind.kind;
  if (!rights || !listed.complete || !one.heard) {
    const missing = rights ? `not all ${one.heard ? 'workloads and Leases' : 'Events'}` : 'RBAC';
    return undecided(reader, found, [`${missing} could ${rights ? '' : 'not '}be read`]);
  }

  const { chosen } = found;
  const workloads = chosen.flatMap(({ workload }) => workload ?? []);
  if (workloads.length > 0 && workloads.length === chosen.length && chosen.length <= MAX_SHOWN) {
    const states = await Promise.all(workloads.map((workload) => stateOf(reader, workload)));
    const [verdict = 'unknown', ...others] = new Set(states.map((state) => state.verdict));
    // Two installations in different states: either could be the one.
    if (verdict !== 'unknown' && others.length === 0) {
      const denied = chosen.some(({ grant }) => grant.aim) ? undefined : denial(workloads, plural, one);
      const evidence = [...states.flatMap((state) => state.evidence), ...(denied ? [denied] : [])];
      return { verdict, evidence, workloads, fix: fixOf(states), denied };
    }
  }
  if (found.possible.some(({ workload }) => workload)) return undecided(reader, found, []);

  const nothing = `no workload may patch or update ${plural}`;
  const doubt = await reasonToDoubt(reader, one, found, rights);
  if (doubt)
    return { verdict: 'unknown', evidence: [`${nothing}, but ${doubt}`], workloads: [], unseen: true };
  const quiet = `no controller has written or sent an Event for ${RECENT_MS / 60_000} minutes`;
  return { verdict: 'absent', evidence: [`${nothing}, and ${quiet}`], workloads: [] };
}

/** Shows the likeliest candidates, each with its state. */
async function undecided(
  reader: ClusterReader,
  { chosen, possible }: Candidates,
  gaps: string[],
): Promise<Assessment> {
  const vacant = chosen.filter(({ workload }) => !workload).map(({ ref }) => describeRef(ref));
  const likely = [...new Set([...chosen, ...possible])].filter(({ workload }) => workload);
  const workloads = likely.slice(0, MAX_SHOWN).flatMap(({ workload }) => workload ?? []);
  const states = await Promise.all(workloads.map((workload) => stateOf(reader, workload)));
  const isGeneral = (candidate: Candidate | undefined): boolean =>
    candidate?.grant.aim === Aim.everything && !chosen.includes(candidate);
  const evidence = [
    ...gaps,
    ...(vacant.length > 0 ? [`nothing runs as ${some(vacant, MAX_SHOWN)}, which has its rights`] : []),
    ...states.map(
      (state, at) =>
        `${isGeneral(likely[at]) ? 'has broad rights' : 'candidate'}: ${state.evidence.slice(0, 2).join(', ')}`,
    ),
    ...(likely.length > MAX_SHOWN ? [`and ${likely.length - MAX_SHOWN} more`] : []),
  ];
  const unseen =
    gaps.length === 0 &&
    (vacant.length === chosen.length ? vacant.length > 0 || likely.every(isGeneral) : false);
  return {
    verdict: 'unknown',
    evidence,
    workloads,
    fix: fixOf(states.filter((_, at) => !isGeneral(likely[at]))),
    unseen,
  };
}

/** Why a controller that is not in the cluster's workloads may be alive all the same. */
async function reasonToDoubt(
  reader: ClusterReader,
  { key, kind, signs, latest }: Case,
  { words, possible }: Candidates,
  { outsiders, accounts }: Rights,
): Promise<string | undefined> {
  const { all: leases = [], now = Date.now() } = (await listLeases(reader)) ?? {};
  const recently = (sign: Sign | null | undefined): string | undefined =>
    sign && now - sign.time < RECENT_MS
      ? `${publicText(sign.by) || 'something'} ${sign.act === 'event' ? 'sent an Event' : 'wrote'} ${age(sign.time, now)} ago`
      : undefined;
  if (recently(latest)) return recently(latest);

  const adder = signs.find(({ act }) => act === 'key')?.by ?? '';
  const wanted = [...words, ...(adder.startsWith('kubectl') ? [] : tellingWordsIn(adder))];
  const lease = leases.find(({ held, name }) => held && countShared(wanted, wordsIn(name)) > 0);
  if (lease) return lease.evidence;
  // A managed control plane runs its controllers out of sight, often as accounts in kube-system.
  const hidden = accounts.filter(
    ({ namespace, name, installed }) =>
      namespace === 'kube-system' && !installed && possible.some(({ ref }) => ref.name === name),
  );
  const others = [
    ...outsiders.toSorted((a, b) => b.aim - a.aim).map(({ name }) => name),
    ...hidden.map(({ name }) => `ServiceAccount kube-system/${name}`),
  ];
  if (others.length > 0) return `${some(others, MAX_SHOWN)} may, from outside the cluster`;
  const isOwnDomain = /(^|\.)(k8s|kubernetes)\.io$/.test(domainOf(key)) && !isCustom(kind);
  if (knownKey(key) ?? (isOwnDomain || /^(kube|cloud)-(controller-manager|scheduler|apiserver)$/.test(adder)))
    return 'the control plane may, which can be out of sight';

  const elsewhere = await latestWrite(reader, kind, key);
  if (elsewhere === undefined) return `the other objects of kind ${kind.kind} could not be read`;
  return recently(elsewhere) && `${recently(elsewhere) ?? ''}, to another object with this key`;
}

function denial([workload]: readonly Workload[], plural: string, { namespace }: Case): string {
  const account = `ServiceAccount ${workload?.namespace ?? ''}/${workload?.serviceAccount ?? ''}`;
  return `${account} may neither patch nor update ${plural}${namespace ? ` in namespace ${namespace}` : ''}`;
}

function fixOf(states: readonly State[]): Step | undefined {
  return states.find(({ fix }) => fix)?.fix;
}
