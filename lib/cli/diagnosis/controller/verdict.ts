// Is a key's controller alive? A wrong "absent" makes people force a key, so any doubt gives "unknown".
import { deletedAt, describeRef, type KubeObject } from '../../../base/object';
import { some } from '../../../base/text';
import { groupBy, listAt, textAt } from '../../fields';
import { age, type Step } from '../../layout';
import { kubectl, wordsFor } from '../../suggest';
import type { Detailed } from '../details';
import { knownKey } from '../known-keys';
import type { ClusterReader } from '../reader';
import { type KeySummary, reasonTime, summarizeKey } from '../summary';
import { type Lease, listLeases } from './leases';
import { type Clues, cluesFor, Match, matchOf, sharesDomain } from './names';
import { listPods, listWorkloads, stateOf, type Workload, type Workloads } from './workloads';

/** Each costs a list of Pods. */
const MAX_WORKLOADS = 3;
const LEASE_SUFFIX = /(-(lock|lease|leader|election))+$/;
/** Longer than most controllers' longest backoff. */
const RECENT_MS = 20 * 60_000;

export interface Controller {
  verdict: 'running' | 'down' | 'absent' | 'unknown';
  evidence: string[];
}

export interface Assessment extends Controller {
  /** What runs it, if that is known. */
  workload?: Workload | undefined;
  /** What brings it back, if it is down. */
  fix?: Step | undefined;
}

/** `objects` hold the key. A fresh report on one of them shows that a controller lives, wherever it runs. */
export async function assessController(
  reader: ClusterReader,
  { key, manager }: Pick<KeySummary, 'key' | 'manager'>,
  objects: readonly Detailed[],
): Promise<Assessment> {
  const known = knownKey(key);
  const assessment = await reader.once(`controller ${JSON.stringify([key, manager])}`, () =>
    known ? assessKubernetes(reader, known.component) : assess(reader, key, manager),
  );
  if (assessment.verdict !== 'absent') return assessment;
  const times = objects.flatMap(({ object, reports = [] }) => [
    reasonTime(object, key),
    ...reports.map(({ time }) => time),
    ...writesSinceDeletion(object, manager),
  ]);
  const recent = times.find((time) => time && Date.now() - Date.parse(time) < RECENT_MS);
  const unheard = reader.unchecked.some(({ kind }) => kind === 'Event');
  if (!recent && !unheard) return assessment;
  const doubt = recent ? `yet something reported on it ${age(recent)} ago` : 'but Events could not be read';
  return { verdict: 'unknown', evidence: [...assessment.evidence, doubt] };
}

/** A controller may show that it is at work only by a status that says nothing of note. */
function writesSinceDeletion(object: KubeObject, manager: string | null): string[] {
  return listAt(object, 'metadata', 'managedFields')
    .filter((entry) => textAt(entry, 'manager') === manager)
    .map((entry) => textAt(entry, 'time'))
    .filter((time) => Date.parse(time) > deletedAt(object));
}

/** One key may have been added by several managers. A verdict holds only if none of them contradicts it. */
export async function assessKey(
  reader: ClusterReader,
  key: string,
  objects: readonly Detailed[],
): Promise<Controller> {
  const byManager = groupBy(objects, ({ object }) => summarizeKey(object, key).manager ?? '');
  const controllers = await Promise.all(
    [...byManager].map(([manager, added]) =>
      assessController(reader, { key, manager: manager || null }, added),
    ),
  );
  const seen = controllers.filter(({ verdict }) => verdict === 'running' || verdict === 'down');
  const deciding = seen.length > 0 ? seen : controllers;
  const [verdict = 'unknown', ...others] = new Set(deciding.map((controller) => controller.verdict));
  return {
    verdict: others.length > 0 ? 'unknown' : verdict,
    evidence: [...new Set(deciding.flatMap(({ evidence }) => evidence))],
  };
}

/** `down: Deployment shop/operator is scaled to 0`. */
export function describeController({ verdict, evidence }: Controller): string {
  return `${verdict}: ${evidence.join('; ')}`;
}

/** A managed cluster hides its control plane, so Kubernetes' own components are never "absent". */
async function assessKubernetes(reader: ClusterReader, component: string): Promise<Assessment> {
  if (component === 'kube-apiserver') return { verdict: 'running', evidence: ['kube-apiserver answers'] };
  const leases = await listLeases(reader);
  const lease = leases?.find(({ namespace, name }) => namespace === 'kube-system' && name === component);
  if (!lease) return unknown(`no Lease of ${component} was seen`);
  return { verdict: lease.held ? 'running' : 'down', evidence: [lease.evidence] };
}

async function assess(reader: ClusterReader, key: string, manager: string | null): Promise<Assessment> {
  const clues = cluesFor(key, manager);
  const [listed, allLeases] = await Promise.all([listWorkloads(reader), listLeases(reader)]);
  const leases = allLeases ?? [];
  let candidates = rank(clues, listed, leases);
  let complete = listed.complete && allLeases !== undefined;
  if (candidates.sure.length === 0) {
    const pods = await listPods(reader);
    candidates = rank(clues, { ...pods, workloads: [...listed.workloads, ...pods.workloads] }, leases);
    complete &&= pods.complete;
  }
  const { sure, possible } = candidates;
  const belongsTo = (workload: Workload, lease: Lease): boolean =>
    isHolder(workload, lease, listed.workloads) ||
    (lease.namespace === workload.namespace && lease.name.replace(LEASE_SUFFIX, '') === workload.name);
  const own = leases.filter(
    (lease) => isNamedFor(clues, lease) || sure.some((workload) => belongsTo(workload, lease)),
  );
  if (sure.length > 0 || own.length > 0) return judge(reader, sure, own, complete);

  const hints = [
    ...possible,
    ...leases.filter((lease) => sharesDomain(clues, lease.name) || matchOf(clues, lease.name)),
  ];
  if (hints.length === 0) {
    const { replicas } = await listPods(reader);
    hints.push(...replicas.filter(({ name, aliases }) => matchOf(clues, name, aliases)));
  }
  if (hints.length > 0) return unknown(`only the name suggests ${some(hints.map(describeRef), 3)}`);
  if (!complete) return unknown('not all workloads and Leases could be listed');
  const names = [...(clues.program ? [clues.program] : []), ...clues.words];
  const nothing = `no workload, Pod or Lease is named like ${names.join(' or ') || key}`;
  if (clues.program)
    return { verdict: 'absent', evidence: [`${nothing}; one outside the cluster would not show`] };
  const why = manager
    ? `the manager "${manager}" does not name a controller`
    : 'the server has no record of who added the key';
  return unknown(`${why}, and ${nothing}`);
}

function rank(
  clues: Clues,
  { workloads }: Workloads,
  leases: Lease[],
): { sure: Workload[]; possible: Workload[] } {
  const related = leases.filter((lease) => sharesDomain(clues, lease.name));
  const named = leases.filter((lease) => isNamedFor(clues, lease));
  const scored = workloads.map((workload) => {
    const holds = (lease: Lease): boolean => isHolder(workload, lease, workloads);
    const match = matchOf(clues, workload.name, workload.aliases);
    // A company's operators share its domain. It takes the key's most specific word as well to single one out.
    const corroborated =
      !clues.program &&
      related.some(holds) &&
      matchOf({ ...clues, words: clues.words.slice(0, 1) }, workload.name) > 0;
    return { workload, match: corroborated || named.some(holds) ? Math.max(match, Match.byDomain) : match };
  });
  const best = scored.reduce<number>((most, { match }) => Math.max(most, match), Match.byDomain);
  const at = (level: number): Workload[] =>
    scored.flatMap(({ workload, match }) => (match === level ? workload : []));
  return { sure: at(best), possible: at(Match.weak) };
}

async function judge(
  reader: ClusterReader,
  sure: Workload[],
  leases: Lease[],
  complete: boolean,
): Promise<Assessment> {
  if (sure.length > MAX_WORKLOADS) return unknown(`it could be any of ${some(sure.map(describeRef), 3)}`);
  const states = await Promise.all(sure.map((workload) => stateOf(reader, workload)));
  const evidence = [
    ...states.flatMap((state) => state.evidence),
    ...leases.slice(0, 3).map((lease) => lease.evidence),
  ];
  const up = states.filter((state) => state.up).length;
  const held = leases.some((lease) => lease.held);
  const [workload] = sure;
  // Two installations in different states, or a Lease that someone else holds: either could be the one.
  if (up < states.length && (up > 0 || held)) return { verdict: 'unknown', evidence };
  if (held || (up > 0 && leases.length === 0)) return { verdict: 'running', evidence, workload };
  if (!workload) return { verdict: complete ? 'down' : 'unknown', evidence };
  const fix = states[0]?.fix ?? {
    advice: `${describeRef(workload)} is ready but does not renew its Lease, so it does no work. Read its log:`,
    commands: [kubectl(reader.session.flags, 'logs', ...wordsFor(workload))],
  };
  return { verdict: 'down', evidence, workload, fix };
}

function isNamedFor(clues: Clues, { name }: Lease): boolean {
  return name === clues.domain || matchOf(clues, name) >= Match.partOfName;
}

/** A holder's identity starts with its Pod's name, and that with its workload's: the longest that fits. */
function isHolder(workload: Workload, { namespace, holder }: Lease, all: readonly Workload[]): boolean {
  const fits = ({ name }: Workload): boolean =>
    holder.startsWith(name) && /^([-_]|$)/.test(holder.slice(name.length));
  if (namespace !== workload.namespace || !fits(workload)) return false;
  return !all.some(
    (other) => other.namespace === namespace && other.name.length > workload.name.length && fits(other),
  );
}

function unknown(why: string): Assessment {
  return { verdict: 'unknown', evidence: [why] };
}
