// The quick tests of the registry, which Stryker runs once for every mutant.
const suites = ['behaviour', 'detached', 'handlers', 'plan', 'register'];

export default {
  rootDir: '../..',
  transform: { '\\.ts$': ['ts-jest', { tsconfig: '<rootDir>/__tests__/tsconfig.json' }] },
  moduleNameMapper: {
    '^kube-finalizers$': '<rootDir>/lib/index.ts',
    '^kube-finalizers/testing$': '<rootDir>/lib/testing/index.ts',
  },
  testMatch: suites.map((suite) => `<rootDir>/__tests__/unit/${suite}.test.ts`),
};
