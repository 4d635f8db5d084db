// From the candidates for a key's controller, and the state of each, to a verdict.
import { describeRef } from '../../../base/object';
import { some } from '../../../base/text';
import type { Step } from '../../layout';
import type { ClusterReader } from '../reader';
import type { Candidate, Candidates } from './candidates';
import { type State, stateOf } from './state';
import type { Workload } from './workloads';

/** Each costs a list of Pods. */
export const MAX_SHOWN = 3;

export interface Controller {
  verdict: 'running' | 'down' | 'absent' | 'unknown';
  evidence: string[];
}

export interface Assessment extends Controller {
  /** What runs it; under `unknown`, what may. */
  workloads: Workload[];
  /** What brings back those that are down. */
  fix?: Step | undefined;
  /** Says so if it, or the likeliest candidate, may not remove the key. */
  denied?: string | undefined;
  /** Under `unknown`: nothing that runs in the cluster looks like it. */
  unseen?: boolean;
}

/** Says so if the candidate may not remove the key. */
type Denial = (candidate: Candidate) => string | undefined;

interface Examined extends State {
  candidate: Candidate;
  workload: Workload;
}

/** `running` or `down`. Undefined unless the evidence points to workloads that are all in that state. */
export async function decide(
  reader: ClusterReader,
  { chosen, rivals }: Candidates,
  denial: Denial,
): Promise<Assessment | undefined> {
  const states = await examine(reader, chosen);
  const [first] = states;
  if (!first || first.verdict === 'unknown' || states.length < chosen.length) return undefined;
  // Two installations in different states: either could be the one.
  if (states.some(({ verdict }) => verdict !== first.verdict)) return undefined;
  if (first.verdict === 'running' && (await examine(reader, rivals)).some(isDown)) return undefined;
  const denied = denial(first.candidate);
  return {
    verdict: first.verdict,
    evidence: [...states.flatMap(({ evidence }) => evidence), ...(denied ? [denied] : [])],
    workloads: states.map(({ workload }) => workload),
    fix: first.fix,
    denied,
  };
}

/** `unknown`, with these facts and the likeliest candidates, each with its state. */
export async function undecided(
  reader: ClusterReader,
  { chosen, rivals, possible }: Candidates,
  facts: readonly string[],
  denial: Denial,
): Promise<Assessment> {
  const vacant = chosen.flatMap(({ workload, ref }) => (workload ? [] : describeRef(ref)));
  const all = [...new Set([...chosen, ...rivals, ...possible])].filter(({ workload }) => workload);
  const connected = all.filter((candidate) => candidate.connected);
  // Those that only have the right, as a backup tool has, are candidates where there is no better.
  const states = await examine(reader, connected.length > 0 ? connected : all);
  states.sort((a, b) => Number(isDown(b)) - Number(isDown(a)));
  const rest = all.filter((candidate) => !states.some((state) => state.candidate === candidate));
  const describe = ({ candidate, evidence }: Examined): string => {
    const denied = denial(candidate);
    return `${candidate.connected ? 'candidate' : 'may write it'}: ${evidence.join(', ')}${denied ? `, but ${denied}` : ''}`;
  };
  const [likeliest] = connected;
  return {
    verdict: 'unknown',
    evidence: [
      ...(vacant.length > 0 ? [`nothing runs as ${some(vacant, MAX_SHOWN)}, which has its rights`] : []),
      ...states.map(describe),
      ...(rest.length > 0
        ? [
            `also possible: ${some(
              rest.map(({ ref }) => describeRef(ref)),
              MAX_SHOWN,
            )}`,
          ]
        : []),
      ...facts,
    ],
    workloads: states.map(({ workload }) => workload),
    fix: likeliest && states[0]?.fix,
    denied: likeliest && denial(likeliest),
    unseen: chosen.length > 0 ? vacant.length === chosen.length : !likeliest,
  };
}

/** The state of the first few workloads among the candidates. */
function examine(reader: ClusterReader, candidates: readonly Candidate[]): Promise<Examined[]> {
  const installed = candidates.flatMap((candidate) =>
    candidate.workload ? { candidate, workload: candidate.workload } : [],
  );
  return Promise.all(
    installed.slice(0, MAX_SHOWN).map(async (one) => ({ ...one, ...(await stateOf(reader, one.workload)) })),
  );
}

function isDown({ verdict }: State): boolean {
  return verdict === 'down';
}
