// A whole operator process, beside the floor in bare.mjs and the program that BENCH_PEER names, such as one built
// on client-go.
//
// The peer reads the file in KUBECONFIG, and watches the plural in PLURAL of bars.example.com/v1 in every
// namespace. With 16 workers it adds the key bench.example.com/key to live objects and removes it from
// terminating ones. It prints the line FIRST at its first reconcile, and ends on SIGTERM.
import { accessSync, constants } from 'node:fs';
import path from 'node:path';
import { median } from '../measure';
import { withProcess } from './contender';
import { backlog, BAR, BIG, contended, createBig, live, memory } from './scenarios';

export const needsCluster = true;

const OURS = [process.execPath, path.join(__dirname, 'main.mjs')];
const BARE = [process.execPath, path.join(__dirname, 'bare.mjs')];
const ROUNDS = 5;

// Each row has its targets, as ratios to the floor (`bare`) or to the peer.
const ROWS = [
  ['adding', 'adding keys', 'a second', { bare: { atLeast: 0.9 } }],
  ['releasing', 'releasing, live', 'a second', { bare: { atLeast: 0.9 } }],
  ['backlog', 'releasing from a backlog, after start-up', 'a second', { bare: { atLeast: 0.9 } }],
  ['contended', 'releasing beside non-stop status writers', 'a second', { peer: { atLeast: 1 } }],
  ['cpu', 'CPU for adding and releasing', 'ms', { bare: { atMost: 1.4 } }],
  ['firstMs', 'from the start to the first reconcile', 'ms', { peer: { atMost: 3.5 } }],
  ['startCpu', 'CPU for start-up, imports included', 'ms'],
  ['resident', 'resident with 5,000 objects of 10 kB', 'MiB', { peer: { atMost: 0.65 } }],
  ['peak', 'peak resident with them', 'MiB'],
];
// The floor starts through client-node, so its start says nothing.
const START_UP = ['firstMs', 'startCpu'];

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
  const samples = { ours: [], peer: [], bare: [], metadataOnly: [] };

  async function alternate(scenario, starters) {
    const order = Object.entries(starters);
    for (let round = 0; round < ROUNDS; round++, order.reverse()) {
      for (const [name, start] of order) samples[name].push(await scenario(admin, start));
    }
  }

  await Promise.all([admin.installCrd(BAR), admin.installCrd(BIG)]);
  // Not counted: it warms the server up.
  await live(admin, contenders.ours);
  for (const scenario of [live, backlog]) await alternate(scenario, { ...contenders, bare: starter(BARE) });
  await alternate(contended, contenders);
  await createBig(admin);
  await alternate(memory, { ...contenders, metadataOnly: starter(OURS, { METADATA_ONLY: 'true' }) });

  const figure = (who, key) => median(samples[who].flatMap((sample) => sample[key] ?? []));
  function rowsOf(who, [key, name, unit, targets = {}]) {
    const rivals = Object.entries({ ...(!START_UP.includes(key) && { bare: 'floor' }), peer: 'peer' });
    return [
      { name: `${name}: ${unit}`, value: Math.round(figure(who, key)) },
      // A rival may not have run. A native program starts within one tick of the CPU clock, which gives no ratio.
      ...rivals
        .filter(([rival]) => figure(rival, key) > 0)
        .flatMap(([rival, label]) => [
          { name: `  the ${label}'s`, value: Math.round(figure(rival, key)) },
          { name: `  against the ${label}`, value: figure(who, key) / figure(rival, key), ...targets[rival] },
        ]),
    ];
  }
  return [
    ...ROWS.flatMap((row) => rowsOf('ours', row)),
    ...rowsOf('metadataOnly', ['resident', 'resident with metadataOnly', 'MiB', { peer: { atMost: 0.6 } }]),
  ];
}
