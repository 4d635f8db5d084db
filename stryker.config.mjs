// `npm run mutate`: breaks the plan and the patches in every small way, and checks that a test notices.
export default {
  mutate: ['lib/registry/plan.ts', 'lib/cluster/patches.ts', 'lib/cluster/guarded.ts'],
  testRunner: 'jest',
  jest: { configFile: '__tests__/support/jest.mutation.ts', enableFindRelatedTests: false },
  coverageAnalysis: 'perTest',
  ignorePatterns: ['.cache', 'dist'],
  tempDirName: '.cache/stryker',
  reporters: ['clear-text', 'progress-append-only'],
  clearTextReporter: { allowColor: false, logTests: false, reportTests: false },
  timeoutMS: 3000,
  concurrency: 2,
  incrementalFile: '.cache/stryker.json',
};
