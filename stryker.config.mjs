// `npm run mutate` breaks each part in every small way, and checks that a test notices. For one part:
// `PART=lease npx stryker run`.
const PARTS = {
  schedule: { mutate: ['lib/registry/pacing/schedule.ts'], suites: ['registry/schedule'] },
  lease: {
    mutate: ['lib/controller/lease/election.ts', 'lib/controller/lease/term.ts'],
    suites: ['controller/lease/election', 'controller/lease/term'],
  },
  plan: {
    mutate: [
      'lib/registry/plan/plan.ts',
      'lib/registry/plan/catch-up.ts',
      'lib/cluster/patches.ts',
      'lib/cluster/guarded.ts',
    ],
    suites: [
      'behaviour',
      'registry/detached',
      'registry/plan',
      'cluster/guarded',
      'cluster/patches',
      'cluster/last-key',
      'properties/steady',
      'properties/change-ops',
    ],
  },
};

const part = PARTS[process.env.PART];
if (!part) throw new Error(`Set PART to one of: ${Object.keys(PARTS).join(', ')}.`);

export default {
  mutate: part.mutate,
  testRunner: 'jest',
  jest: {
    enableFindRelatedTests: false,
    config: {
      transform: { '\\.ts$': ['ts-jest', { tsconfig: '<rootDir>/__tests__/tsconfig.json' }] },
      moduleNameMapper: {
        '^kube-finalizers$': '<rootDir>/lib/index.ts',
        '^kube-finalizers/testing$': '<rootDir>/lib/testing/index.ts',
      },
      // A mutant that makes a test wait for ever should fail it quickly.
      testTimeout: 2500,
      testMatch: part.suites.map((suite) => `<rootDir>/__tests__/unit/${suite}.test.ts`),
    },
    configFile: '__tests__/support/jest.mutation.json',
  },
  coverageAnalysis: 'perTest',
  ignorePatterns: ['.cache', 'dist'],
  tempDirName: '.cache/stryker',
  reporters: ['clear-text', 'progress-append-only'],
  clearTextReporter: { allowColor: false, logTests: false, reportTests: false },
  timeoutMS: 10_000,
  concurrency: 2,
};
