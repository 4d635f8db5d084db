// Is a key's controller alive? This sorts the objects that hold the key into cases, and gives each its verdict.
import { type KubeObject, type Resource } from '../../../base/object';
import { groupBy, nameOf } from '../../fields';
import { isKind, typeName } from '../../kinds';
import type { Found } from '../../session';
import { eventsAbout } from '../events';
import { CLOUD, driverOf, knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import { assess, MAX_SHOWN } from './assess';
import type { Assessment, Controller } from './assessment';
import { listLeases } from './leases';
import { latestOfEach, type Sign, signsOn } from './signs';
import type { Case } from './silence';
import { listWorkloads } from './workloads';

export type { Assessment, Controller };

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
  // A cloud's controller manager is installed and uninstalled like any other.
  if (own && knownKey(key)?.component !== CLOUD) return new Map(objects.map(({ object }) => [object, own]));
  // The lists do not depend on each other, so they are all started before any is needed.
  void listWorkloads(reader);
  for (const one of await casesOf(reader, key, objects)) {
    const found = await assess(reader, one);
    const assessment = found.verdict === 'running' ? found : (own ?? found);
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
  if (component === CLOUD) return undefined;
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
      const signs = signsOn(object, eventsOf?.(object) ?? [], key);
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
