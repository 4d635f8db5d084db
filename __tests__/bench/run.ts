// `npm run bench` runs every benchmark; `npm run bench -- steady loop` runs some. It measures the built package.
import { existsSync } from 'node:fs';
import os from 'node:os';
import { startControlPlane } from 'kube-finalizers/testing';
import { adminFor, installTestKinds } from '../support/admin';
import { ensureBinaries, NO_BINARIES } from '../support/binaries';

// Each module exports `run`, which resolves to rows of { name, value, atMost?, atLeast? }. One that exports
// `needsCluster` gets { admin, kubeconfigPath } for a control plane of its own, started with its `apiServerArgs`.
const BENCHMARKS = [
  'steady',
  'import',
  'throughput',
  'requests',
  'loop',
  'own-loop',
  'keys',
  'chain',
  'heap',
  'scale',
  'dependents',
  'orphans',
  'operator',
  'holds',
  'mass-deletion',
  'stuck',
  'remove',
  'fake',
];

async function onControlPlane(run, options) {
  if (!ensureBinaries()) throw new Error(NO_BINARIES);
  const plane = await startControlPlane({
    tempDir: existsSync('/dev/shm') ? '/dev/shm' : undefined,
    ...options,
  });
  const admin = adminFor(plane.kubeconfigPath);
  try {
    await installTestKinds(admin);
    return await run({ admin, kubeconfigPath: plane.kubeconfigPath });
  } finally {
    admin.close();
    await plane.stop();
  }
}

function print({ name, value, atMost = Infinity, atLeast = -Infinity }) {
  const met = value <= atMost && value >= atLeast;
  const target = atMost < Infinity ? `at most ${atMost}` : atLeast > -Infinity ? `at least ${atLeast}` : '';
  const figure = Number.isInteger(value) ? String(value) : value.toFixed(2);
  console.log(`  ${name.padEnd(78)}${figure.padStart(10)}  ${target}${met ? '' : '  MISSED'}`);
  if (!met) process.exitCode = 1;
}

async function main(names) {
  const unknown = names.filter((name) => !BENCHMARKS.includes(name));
  if (unknown.length > 0)
    throw new Error(`No benchmark ${unknown.join(', ')}. There are: ${BENCHMARKS.join(', ')}.`);
  console.log(`Node ${process.version}, ${os.availableParallelism()} cores, ${os.cpus()[0]?.model}`);
  for (const name of names) {
    console.log(`\n${name}`);
    // eslint-disable-next-line @typescript-eslint/no-require-imports
    const { run, needsCluster, apiServerArgs } = require(`./${name}`);
    (needsCluster ? await onControlPlane(run, { controllers: false, apiServerArgs }) : await run()).forEach(
      print,
    );
  }
}

main(process.argv.length > 2 ? process.argv.slice(2) : BENCHMARKS).catch((err) => {
  console.error(err);
  process.exit(1);
});
