// What work costs in ways that depend less than its time on what else the machine is doing.
import { readdirSync, readFileSync } from 'node:fs';
import { apiOf } from '../../lib/cluster/client';
import { median, time } from './measure';

const MS_PER_TICK = 10;

/** The user and system time, in ms, of the kube-apiserver and etcd that this process started. Linux only. */
export function serverCpuMs() {
  const ticks = readdirSync('/proc').flatMap((pid) => {
    const [, parent, rest] = /^\d+ \((?:etcd|kube-apiserver)\) \S (\d+) (.*)/.exec(statOf(pid)) ?? [];
    if (Number(parent) !== process.pid) return [];
    const [user, system] = rest.split(' ').slice(9, 11);
    return Number(user) + Number(system);
  });
  if (ticks.length !== 2) throw new Error(`Found ${ticks.length} of the 2 server processes in /proc.`);
  return (ticks[0] + ticks[1]) * MS_PER_TICK;
}

function statOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch {
    return '';
  }
}

function cpuMs() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000 + serverCpuMs();
}

/** Logs the client's requests as `<verb> <kind>`. A list's further pages are logged as `page`. */
export function logRequests(client) {
  const { transport } = apiOf(client);
  const send = transport.send.bind(transport);
  const log = [];
  transport.send = (request) => {
    log.push(request.query?.continue ? 'page' : `${request.verb} ${request.kind.kind}`);
    return send(request);
  };
  return log;
}

/** The work's time, the CPU time of this process and the control plane, and what it added to the log. */
export async function costOf(log, work) {
  const [cpuBefore, logged] = [cpuMs(), log.length];
  const ms = await time(work);
  return { ms, cpu: cpuMs() - cpuBefore, requests: log.splice(logged) };
}

/**
 * Rows that compare `cost(count)` with `cost(count / 10)`, by their medians. The smaller is run several times
 * over in each round, since it is too short to measure once. Also gives the requests of the last larger run.
 */
export async function growth(name, count, cost) {
  const [SMALL_RUNS, ROUNDS] = [3, 3];
  const samples = { small: [], large: [] };
  async function sample(size, runs, into) {
    const costs = [];
    while (costs.length < runs) costs.push(await cost(size));
    const mean = (pick) => costs.reduce((sum, each) => sum + pick(each), 0) / runs;
    const { requests } = costs.at(-1);
    into.push({
      ms: mean(({ ms }) => ms),
      cpu: mean(({ cpu }) => cpu),
      sent: mean((it) => it.requests.length),
      requests,
    });
  }
  // The first round only warms up.
  for (let round = 0; round <= ROUNDS; round++) {
    await sample(count / 10, SMALL_RUNS, round ? samples.small : []);
    await sample(count, 1, round ? samples.large : []);
  }
  const middle = (size, what) => median(samples[size].map((each) => each[what]));
  const ratio = (what) => middle('large', what) / middle('small', what);
  const rows = [
    { name: `${name} / a tenth: time`, value: ratio('ms'), atMost: 12 },
    { name: `${name} / a tenth: CPU`, value: ratio('cpu'), atMost: 12 },
    { name: `${name} / a tenth: requests`, value: ratio('sent'), atMost: 12 },
    { name: `${name}: ms`, value: middle('large', 'ms') },
  ];
  return { rows, requests: samples.large.at(-1).requests };
}
