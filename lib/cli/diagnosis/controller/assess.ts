// From the candidates for a key's controller, and the state of each, to a verdict.
import { describeRef } from '../../../base/object';
import { some } from '../../../base/text';
import { pluralName, versionsOf } from '../../kinds';
import { nameOf } from '../../fields';
import { knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import type { Assessment, Denial } from './assessment';
import { type Candidate, type Candidates, candidatesFor } from './candidates';
import { cluesOf } from './clues';
import { rightsOn, WRITES } from './rights';
import { isControlPlanes } from './signs';
import { assessSilence, type Case } from './silence';
import { type State, stateOf } from './state';
import { listWithPods, listWorkloads, type Workload } from './workloads';

export const MAX_SHOWN = 3;

type Examined = State & Candidate & Pick<Assessment, 'denied'>;

/** Taking a controller for gone makes people force its key, so that needs every look-up. */
export async function assess(reader: ClusterReader, one: Case): Promise<Assessment> {
  const [kind] = versionsOf(reader.session.catalog, one.kind);
  // The CSI sidecars only ever patch.
  const verbs = one.driver === undefined ? WRITES : ['patch'];
  const rights =
    kind && (await rightsOn(reader, { kind, verbs }, one.namespace, new Set(one.objects.map(nameOf))));
  // Whoever may not list the cluster's workloads may still see those beside the object.
  const scope = (await listWorkloads(reader)).visible ? undefined : reader.scopeFor(one.namespace);
  const clues = cluesOf(one);
  let listed = await listWorkloads(reader, scope);
  let found = candidatesFor(clues, listed, rights);
  if (!found.chosen.some(({ signed, grant }) => signed.length > 0 && grant.aim)) {
    listed = await listWithPods(reader, scope);
    found = candidatesFor(clues, listed, rights);
  }
  const { possible, tied, outside, people, left } = found;
  const states: Examined[] = [];
  for (const candidate of possible.length > 0 ? possible : tied) {
    const isDenied = kind && rights && !candidate.grant.aim;
    const denied = isDenied
      ? denialOf(candidate.workload, verbs, pluralName(kind), one.namespace)
      : undefined;
    states.push({ ...candidate, ...(await stateOf(reader, candidate.workload)), denied });
  }
  states.sort((a, b) => Number(b.verdict === 'down') - Number(a.verdict === 'down'));
  const unread = [
    scope && listed.visible && `anything outside namespace ${scope}`,
    !rights && 'RBAC',
    !listed.complete && 'some workloads or Leases',
    !one.heard && 'Events',
  ].flatMap((what) => what || []);

  const decided = decide(found, states);
  if (decided && unread.length === 0) return decided;
  // One namespace can show all of a controller that runs in it. Only its Lease shows that it is at work.
  if (decided && scope && listed.visible && (listed.complete || decided.verdict === 'down'))
    return { ...decided, isPodless: false };

  const open = undecided(states, possible.length === 1);
  const { evidence } = open;
  if (unread.length > 0)
    return { ...open, evidence: [...evidence, `could not read ${unread.join(', ')}`], unseen: 'unread' };
  if (people.length > 0) evidence.push(`${some(people, MAX_SHOWN)} may write it`);
  if (outside.length > 0) return { ...open, evidence: [...evidence, ...outside], unseen: 'outside' };
  if (possible.length > 0) return { ...open, evidence: [...evidence, ...left] };
  if (!knownKey(one.key)?.component && !one.signs.some(isControlPlanes))
    return assessSilence(reader, { ...one, ...clues, ...found, workloads: listed.workloads }, open);
  evidence.push('the control plane may run it, out of sight', ...left);
  return { ...open, unseen: 'outside' };
}

/** `running` or `down`. Undefined unless the evidence points to workloads that are all in that state. */
function decide({ chosen, outside }: Candidates, all: readonly Examined[]): Assessment | undefined {
  const states = all.filter(({ workload }) => chosen.some((one) => one.workload === workload));
  const { verdict = 'unknown', fix, denied } = states[0] ?? {};
  // Of two installations in different states, either could be the one.
  if (verdict === 'unknown' || states.some((state) => state.verdict !== verdict)) return undefined;
  if (verdict === 'running' ? all[0]?.verdict === 'down' : outside.length > 0) return undefined;
  const rivals = all
    .filter((one) => verdict === 'running' && one.grant.aim && !states.includes(one))
    .map(({ workload }) => workload);
  return {
    verdict,
    rivals: rivals.slice(0, MAX_SHOWN),
    evidence: [
      ...states.flatMap(({ evidence }) => evidence),
      ...(denied ? [denied.text] : []),
      ...alsoPossible(rivals),
    ],
    workloads: states.map(({ workload }) => workload),
    fix,
    denied,
    isPodless: states.every(({ isPodless }) => isPodless),
  };
}

/** The likeliest candidates, each with its state. Only one that `isAlone` gets a step that changes it. */
function undecided(states: readonly Examined[], isAlone: boolean): Assessment {
  const shown = states.slice(0, MAX_SHOWN);
  const evidence = shown.map(
    (one) => `candidate: ${one.evidence.join(', ')}${one.denied ? `, but ${one.denied.text}` : ''}`,
  );
  evidence.push(...alsoPossible(states.slice(MAX_SHOWN).map(({ workload }) => workload)));
  const { fix, denied } = (isAlone && states[0]?.looksLikeOne && states[0]) || {};
  return { verdict: 'unknown', evidence, workloads: shown.map(({ workload }) => workload), fix, denied };
}

function alsoPossible(others: readonly Workload[]): string[] {
  return others.length > 0 ? [`also possible: ${some(others.map(describeRef), MAX_SHOWN)}`] : [];
}

function denialOf(workload: Workload, verbs: string[], resource: string, namespace?: string): Denial {
  const account = `ServiceAccount ${workload.namespace ?? ''}/${workload.serviceAccount}`;
  const may = verbs.length > 1 ? `may neither ${verbs.join(' nor ')}` : `may not ${verbs.join()}`;
  const text = `${account} ${may} ${resource}${namespace ? ` in namespace ${namespace}` : ''}`;
  return { workload, resource, text };
}
