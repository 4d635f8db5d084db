// From the candidates for a key's controller, and the state of each, to a verdict.
import { describeRef } from '../../../base/object';
import { some } from '../../../base/text';
import type { Step } from '../../layout';
import type { ClusterReader } from '../reader';
import type { Candidates } from './candidates';
import { type State, stateOf } from './state';
import type { Candidate } from './ties';
import type { Workload } from './workloads';

export const MAX_SHOWN = 3;

export interface Controller {
  verdict: 'running' | 'down' | 'absent' | 'unknown';
  evidence: string[];
}

/** A right that a workload lacks, without which it cannot remove the key. */
export interface Denial {
  workload: Workload;
  /** Such as `buckets.demo.example.com`. */
  resource: string;
  text: string;
}

export interface Assessment extends Controller {
  /** What runs it; under `unknown`, what may. */
  workloads: Workload[];
  /** What brings it back, if it is down; under `unknown`, if the only candidate is. */
  fix?: Step | undefined;
  denied?: Denial | undefined;
  /** Under `down`: whether it has no Pod at all, and every look-up could be made. */
  isPodless?: boolean;
  /** Set if it looks gone. That is certain enough for `absent` only if there is no candidate at all. */
  gone?: Gone;
  /** Under `unknown`: whether it seems to run outside the cluster, or look-ups failed. */
  unseen?: 'outside' | 'unread' | undefined;
}

export interface Gone {
  /** How long it is until nothing has been heard of it for long enough. */
  waitMs: number;
  /** The namespaces in which it left traces. */
  homes: string[];
  /** Who could still be its controller, although little says so. */
  suspects: string[];
  /** Whether a person's tool wrote the key, and nothing shows that it ever had a controller. */
  byHand: boolean;
}

type DenialOf = (candidate: Candidate) => Denial | undefined;

interface Examined extends State {
  workload: Workload;
  denied: Denial | undefined;
}

/** `running` or `down`. Undefined unless the evidence points to workloads that are all in that state. */
export async function decide(
  reader: ClusterReader,
  { chosen, rivals }: Candidates,
  denialOf: DenialOf,
): Promise<Assessment | undefined> {
  const states = await examine(reader, chosen, denialOf);
  const [first] = states;
  if (!first || first.verdict === 'unknown' || states.length < chosen.length) return undefined;
  // Two installations in different states: either could be the one.
  if (states.some(({ verdict }) => verdict !== first.verdict)) return undefined;
  if (first.verdict === 'running' && (await examine(reader, rivals, denialOf)).some(isDown)) return undefined;
  const { verdict, fix, denied } = first;
  return {
    verdict,
    evidence: [...states.flatMap(({ evidence }) => evidence), ...(denied ? [denied.text] : [])],
    workloads: states.map(({ workload }) => workload),
    fix,
    denied,
    isPodless: states.every(({ isPodless }) => isPodless),
  };
}

/** `unknown`, with the likeliest candidates, each with its state. One that is down leads. */
export async function undecided(
  reader: ClusterReader,
  { chosen, rivals, tied }: Candidates,
  denialOf: DenialOf,
): Promise<Assessment> {
  const serious = [...chosen, ...rivals].filter(({ workload }) => workload);
  const all = serious.length > 0 ? serious : tied.filter(({ workload }) => workload);
  const states = await examine(reader, all, denialOf);
  const shown = states.slice(0, MAX_SHOWN);
  const rest = states.slice(MAX_SHOWN).map(({ workload }) => describeRef(workload));
  const only = serious.length === 1 && serious[0]?.looksLikeOne ? states[0] : undefined;
  return {
    verdict: 'unknown',
    evidence: [
      ...shown.map(
        ({ evidence, denied }) => `candidate: ${evidence.join(', ')}${denied ? `, but ${denied.text}` : ''}`,
      ),
      ...(rest.length > 0 ? [`also possible: ${some(rest, MAX_SHOWN)}`] : []),
    ],
    workloads: shown.map(({ workload }) => workload),
    fix: only?.fix,
    denied: only?.denied,
  };
}

async function examine(
  reader: ClusterReader,
  candidates: readonly Candidate[],
  denialOf: DenialOf,
): Promise<Examined[]> {
  const states: Examined[] = [];
  for (const candidate of candidates) {
    const { workload } = candidate;
    if (workload)
      states.push({ ...(await stateOf(reader, workload)), workload, denied: denialOf(candidate) });
  }
  return states.sort((a, b) => Number(isDown(b)) - Number(isDown(a)));
}

function isDown({ verdict }: State): boolean {
  return verdict === 'down';
}
