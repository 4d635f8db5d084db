// Is a key's controller alive? A wrong "absent" makes people force a key, so any doubt gives "unknown".
import { deletedAt, type KubeObject, type Resource } from '../../../base/object';
import { publicText, some } from '../../../base/text';
import { groupBy, nameOf } from '../../fields';
import { isCustom, isKind, pluralName, typeName, versionsOf } from '../../kinds';
import { age } from '../../layout';
import type { Found } from '../../session';
import { driverOf, knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import { type Assessment, type Controller, decide, MAX_SHOWN, undecided } from './assessment';
import { type Candidate, type Candidates, candidatesFor } from './candidates';
import type { Question } from './clues';
import { listLeases } from './leases';
import { countShared, domainOf, tellingWordsIn, wordsIn } from './names';
import { Aim, type Rights, rightsOn } from './rights';
import { eventsAbout, latestOf, latestWrite, RECENT_MS, type Sign, writesTo } from './signs';
import { listWithPods, listWorkloads } from './workloads';

export type { Assessment, Controller };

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
  const denial = ({ workload, grant }: Candidate): string | undefined => {
    if (!workload || grant.aim || !rights) return undefined;
    const account = `ServiceAccount ${workload.namespace ?? ''}/${workload.serviceAccount}`;
    return `${account} may neither patch nor update ${plural}${one.namespace ? ` in namespace ${one.namespace}` : ''}`;
  };
  if (!rights || !listed.complete || !one.heard) {
    const unread = [
      !rights && 'RBAC',
      !listed.complete && 'some workloads or Leases',
      !one.heard && 'Events',
    ];
    const facts = [`could not read ${unread.filter(Boolean).join(', ')}`];
    return { ...(await undecided(reader, found, facts, denial)), unseen: false };
  }
  const decided = await decide(reader, found, denial);
  if (decided) return decided;

  const now = (await listLeases(reader))?.now ?? Date.now();
  if (found.possible.some(({ workload }) => workload)) {
    const outsiders = rights.outsiders.flatMap(({ name, grant }) => (grant.aim > Aim.everything ? name : []));
    const facts = [
      recently(one.latest, now),
      outsiders.length > 0 && `${some(outsiders, MAX_SHOWN)} may write it from outside the cluster`,
    ];
    return undecided(
      reader,
      found,
      facts.flatMap((fact) => fact || []),
      denial,
    );
  }
  const nothing = `no workload may patch or update ${plural}`;
  const doubt = await reasonToDoubt(reader, one, found, rights);
  if (doubt)
    return { verdict: 'unknown', evidence: [`${nothing}, but ${doubt}`], workloads: [], unseen: true };
  const quiet = `no controller has written or sent an Event for ${RECENT_MS / 60_000} minutes`;
  const deleted = one.objects.map(deletedAt).reduce((last, time) => (time > last ? time : last), 0);
  const outside =
    now - deleted < RECENT_MS
      ? `but the deletion is only ${age(deleted, now)} old, and one outside the cluster may yet act`
      : 'one that runs outside as an administrator would not show';
  return { verdict: 'absent', evidence: [`${nothing}, and ${quiet}; ${outside}`], workloads: [] };
}

/** Why a controller that is not in the cluster's workloads may be alive all the same. */
async function reasonToDoubt(
  reader: ClusterReader,
  { key, kind, signs, latest }: Case,
  { words, possible }: Candidates,
  { outsiders, accounts }: Rights,
): Promise<string | undefined> {
  const { all: leases = [], now = Date.now() } = (await listLeases(reader)) ?? {};
  const fresh = recently(latest, now);
  if (fresh) return fresh;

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
    ...outsiders.toSorted((a, b) => b.grant.aim - a.grant.aim).map(({ name }) => name),
    ...hidden.map(({ name }) => `ServiceAccount kube-system/${name}`),
  ];
  if (others.length > 0) return `${some(others, MAX_SHOWN)} may, from outside the cluster`;
  const isOwnDomain = /(^|\.)(k8s|kubernetes)\.io$/.test(domainOf(key)) && !isCustom(kind);
  if (knownKey(key) ?? (isOwnDomain || /^(kube|cloud)-(controller-manager|scheduler|apiserver)$/.test(adder)))
    return 'the control plane may, which can be out of sight';

  const elsewhere = await latestWrite(reader, kind, key);
  if (elsewhere === undefined) return `the other objects of kind ${kind.kind} could not be read`;
  const written = recently(elsewhere, now);
  return written && `${written}, to another object with this key`;
}

/** Says what the sign was, unless it is old. */
function recently(sign: Sign | null | undefined, now: number): string | undefined {
  if (!sign || now - sign.time >= RECENT_MS) return undefined;
  const act = sign.act === 'event' ? 'sent an Event' : 'wrote';
  return `${publicText(sign.by) || 'something'} ${act} ${age(sign.time, now)} ago`;
}
