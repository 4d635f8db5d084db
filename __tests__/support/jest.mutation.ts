// The quick tests of the registry, which Stryker runs once for every mutant.
const suites = [
  'behaviour',
  'registry/detached',
  'cluster/guarded',
  'cluster/patches',
  'registry/plan',
  'properties/steady',
  'properties/change-ops',
];

export default {
  rootDir: '../..',
  transform: { '\\.ts$': ['ts-jest', { tsconfig: '<rootDir>/__tests__/tsconfig.json' }] },
  moduleNameMapper: {
    '^kube-finalizers$': '<rootDir>/lib/index.ts',
    '^kube-finalizers/testing$': '<rootDir>/lib/testing/index.ts',
  },
  // A mutant that makes a test wait for ever should fail it quickly.
  testTimeout: 2500,
  testMatch: suites.map((suite) => `<rootDir>/__tests__/unit/${suite}.test.ts`),
};
