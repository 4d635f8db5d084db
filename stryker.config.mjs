// `npm run mutate` breaks each part in every small way, and checks that a test notices. For one part:
// `PART=lease npx stryker run`. The order of a part's suites does not matter: see __tests__/mutation/order.cjs.
import { fileURLToPath } from 'node:url';

const LOOP_SUITES = [
  'slots',
  'seams',
  'passed-delete',
  'meeting',
  'loop',
  'pacing',
  'running',
  'departed',
].map((suite) => `controller/${suite}`);
const RUN_SUITES = [
  'controller/beside-slow',
  'controller/resting',
  'registry/aborted',
  'registry/settling',
  'registry/late-replies',
  'registry/fights',
  'registry/handlers',
  'registry/detached',
  'registry/pause',
  'registry/repair-reports',
  'behaviour',
  ...LOOP_SUITES,
];

const PARTS = {
  schedule: { mutate: ['lib/registry/pacing/schedule.ts'], suites: ['registry/schedule'] },
  lease: {
    mutate: ['lib/controller/lease/election.ts', 'lib/controller/lease/term.ts'],
    suites: ['controller/lease/election', 'controller/lease/term'],
  },
  patches: {
    mutate: ['lib/cluster/{patches,guarded,last-key}.ts'],
    suites: ['cluster/patches', 'cluster/guarded', 'cluster/last-key', 'behaviour', 'properties/change-ops'],
  },
  plan: {
    mutate: ['lib/registry/plan/*.ts', 'lib/registry/stores/status.ts'],
    suites: ['registry/catch-up', 'registry/plan', 'registry/detached', 'behaviour', 'properties/steady'],
  },
  slots: {
    mutate: ['lib/registry/handlers/{slots,claims}.ts'],
    suites: ['registry/slot-queue', ...LOOP_SUITES],
  },
  queue: { mutate: ['lib/controller/work-queue.ts'], suites: ['controller/work-queue'] },
  dispatcher: {
    mutate: ['lib/controller/dispatcher.ts'],
    suites: [
      'controller/dispatcher',
      'controller/dispatcher-departures',
      'controller/dispatcher-log',
      ...LOOP_SUITES,
    ],
  },
  departures: {
    mutate: ['lib/controller/departed.ts'],
    suites: ['controller/departed-steps', 'controller/dispatcher-departures', ...LOOP_SUITES],
  },
  pacing: { mutate: ['lib/registry/pacing/{due,settle,obstacles}.ts'], suites: RUN_SUITES },
  pause: {
    mutate: ['lib/registry/pacing/{pause,news,reason}.ts'],
    suites: ['registry/news', 'registry/pause-answers', ...RUN_SUITES],
  },
  memory: {
    mutate: ['lib/registry/pacing/{memory,registry-memory,rewrites}.ts'],
    suites: ['registry/rewrites', 'registry/remembering', 'registry/memory', ...RUN_SUITES],
    testTimeout: 20_000,
  },
  run: { mutate: ['lib/registry/run.ts'], suites: RUN_SUITES },
};

const name = process.env.PART;
const part = PARTS[name];
if (!part) throw new Error(`Set PART to one of: ${Object.keys(PARTS).join(', ')}.`);

export default {
  mutate: part.mutate,
  // Most strings are messages. Those that are not are names of states, which the compiler checks.
  mutator: { excludedMutations: ['StringLiteral'] },
  ignoreStatic: true,
  testRunner: 'jest',
  jest: {
    enableFindRelatedTests: false,
    config: {
      roots: ['<rootDir>/__tests__/mutation'],
      testMatch: ['<rootDir>/__tests__/mutation/suites.ts'],
      transform: { 'suites\\.ts$': ['<rootDir>/__tests__/mutation/bundle.cjs', { suites: part.suites }] },
      testEnvironment: fileURLToPath(new URL('__tests__/mutation/environment.cjs', import.meta.url)),
      // A mutant that makes a test wait for ever should fail it quickly.
      testTimeout: part.testTimeout ?? 5000,
    },
    configFile: '__tests__/support/jest.mutation.json',
  },
  coverageAnalysis: 'perTest',
  ignorePatterns: ['.cache', 'dist'],
  tempDirName: `.cache/stryker/${name}`,
  // A second run tries again only the mutants that survived or whose code has changed. `--force` tries all.
  incremental: true,
  incrementalFile: `.cache/stryker/${name}.json`,
  reporters: ['clear-text', 'progress-append-only'],
  clearTextReporter: { allowColor: false, logTests: false, reportTests: false },
  timeoutMS: 10_000,
  // Jest keeps some of each run in memory, and a large heap makes the later ones slow.
  maxTestRunnerReuse: 60,
  concurrency: 2,
};
