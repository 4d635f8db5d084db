// A whole operator process, beside the program that BENCH_PEER names, such as one built on client-go. Its memory
// is also compared with that of release 0.3.0. BENCH_ROUNDS sets how often each is measured, and BENCH_PROFILE
// names a folder for CPU profiles of our processes.
//
// The peer reads the file in KUBECONFIG, and watches the plural in PLURAL of bars.example.com/v1 in every
// namespace. With 16 workers it adds the key bench.example.com/key to live objects and removes it from
// terminating ones. It prints the line FIRST at its first reconcile, and ends on SIGTERM.
import { accessSync, constants } from 'node:fs';
import path from 'node:path';
import { buildRelease } from '../../package/release';
import { median } from '../measure';
import { withProcess } from './contender';
import { backlog, contended, createWorkloads, installKinds, LARGE, live, memory, SMALL } from './scenarios';

export const needsCluster = true;

const { BENCH_ROUNDS = '5', BENCH_PROFILE } = process.env;
const PROFILING = BENCH_PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${BENCH_PROFILE}`] : [];
const OURS = [process.execPath, ...PROFILING, path.join(__dirname, 'main.mjs')];
const RIVALS = { peer: 'the peer', release: 'release 0.3.0' };

// Each row is a figure of a scenario, with its targets as ratios to a rival.
const ROWS = [
  ['2 kB, cold: keys added a second', 'large', ({ cold }) => cold.adding],
  ['2 kB, cold: objects released a second', 'large', ({ cold }) => cold.releasing],
  ['2 kB, warm: keys added a second', 'large', ({ warm }) => warm.adding, { peer: { atLeast: 0.95 } }],
  [
    '2 kB, warm: objects released a second',
    'large',
    ({ warm }) => warm.releasing,
    { peer: { atLeast: 0.95 } },
  ],
  ['2 kB, warm: ms of CPU', 'large', ({ warm }) => warm.cpu],
  [
    '2 kB, a backlog, from the start: released a second',
    'backlog',
    ({ backlog }) => backlog,
    { peer: { atLeast: 0.85 } },
  ],
  ['small, cold: keys added a second', 'small', ({ cold }) => cold.adding],
  ['small, cold: objects released a second', 'small', ({ cold }) => cold.releasing],
  ['small, warm: keys added a second', 'small', ({ warm }) => warm.adding, { peer: { atLeast: 0.9 } }],
  [
    'small, warm: objects released a second',
    'small',
    ({ warm }) => warm.releasing,
    { peer: { atLeast: 0.7 } },
  ],
  ['small, warm: ms of CPU', 'small', ({ warm }) => warm.cpu],
  ['small, beside non-stop status writers: released a second', 'contended', ({ contended }) => contended],
  ['ms from the start to the first reconcile', 'small', ({ firstMs }) => firstMs],
  [
    'MiB resident with 5,000 Deployments',
    'memory',
    ({ resident }) => resident,
    { peer: { atMost: 0.5 }, release: { atMost: 0.75 } },
  ],
  ['MiB at the peak', 'memory', ({ peak }) => peak],
];

function peerCommand() {
  const peer = process.env.BENCH_PEER;
  if (!peer)
    return void console.log('  BENCH_PEER names no program, so the comparisons with a peer are skipped.');
  try {
    accessSync(peer, constants.X_OK);
  } catch (cause) {
    throw new Error(`BENCH_PEER must be the path of a program, and ${peer} cannot be run.`, { cause });
  }
  return [path.resolve(peer)];
}

export async function run({ admin, kubeconfigPath }) {
  if (process.platform !== 'linux') {
    console.log('  Skipped: it reads CPU time and memory from /proc, which only Linux has.');
    return [];
  }
  const starter =
    (command, env = {}) =>
    ({ kind }, work) => {
      const names = { KIND: kind, PLURAL: `${kind.toLowerCase()}s` };
      return withProcess(command, { KUBECONFIG: kubeconfigPath, ...names, ...env }, work);
    };
  const peer = peerCommand();
  const contenders = { ours: starter(OURS), ...(peer && { peer: starter(peer) }) };
  const release = starter(OURS, { PACKAGE: path.join(await buildRelease('0.3.0'), 'dist/index.js') });

  /** Each contender's results, one for each round. */
  async function alternate(scenario, starters = contenders) {
    const samples = {};
    const order = Object.entries(starters);
    for (let round = 0; round < Number(BENCH_ROUNDS); round++, order.reverse()) {
      for (const [name, start] of order) (samples[name] ??= []).push(await scenario(start));
    }
    return samples;
  }

  await installKinds(admin);
  // Not counted: it warms the server up.
  await backlog(admin, contenders.ours);
  const results = {
    large: await alternate((start) => live(admin, start, LARGE)),
    backlog: await alternate((start) => backlog(admin, start)),
    small: await alternate((start) => live(admin, start, SMALL)),
    contended: await alternate((start) => contended(admin, start)),
  };
  await createWorkloads(admin);
  results.memory = await alternate((start) => memory(admin, start), { ...contenders, release });

  return ROWS.flatMap(([name, scenario, pick, targets = {}]) => {
    const figure = (who) => median((results[scenario][who] ?? []).map(pick));
    // A rival may not have run, or may have released nothing, which gives no ratio.
    const rivals = Object.entries(RIVALS).filter(([rival]) => figure(rival) > 0);
    return [
      { name, value: Math.round(figure('ours')) },
      ...rivals.flatMap(([rival, label]) => [
        { name: `  ${label}'s`, value: Math.round(figure(rival)) },
        { name: `  against ${label}`, value: figure('ours') / figure(rival), ...targets[rival] },
      ]),
    ];
  });
}
