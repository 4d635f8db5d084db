/**
 * @jest-config-loader-options {"transpileOnly": true}
 */
import { availableParallelism } from 'node:os';
import type { Config } from 'jest';

// The workers inherit these. With every core busy, helper threads for garbage only add work.
process.execArgv.push('--max-semi-space-size=64', '--single-threaded-gc');

const shared = {
  // Types are checked by tsc, on the source alone.
  transform: { '\\.ts$': ['ts-jest', { tsconfig: '<rootDir>/__tests__/tsconfig.json' }] },
  testEnvironment: '<rootDir>/__tests__/support/environment.cjs',
  // In jest's sandbox each use of a global is a slow look-up. No test replaces these.
  sandboxInjectedGlobals: [
    'Array',
    'Boolean',
    'JSON',
    'Map',
    'Math',
    'Number',
    'Object',
    'Promise',
    'Set',
    'String',
    'Symbol',
  ],
  moduleNameMapper: {
    '^kube-finalizers$': '<rootDir>/lib/index.ts',
    '^kube-finalizers/testing$': '<rootDir>/lib/testing/index.ts',
    '^kube-finalizers/prometheus$': '<rootDir>/lib/reporting/prometheus.ts',
    '^@kubernetes/client-node$': '<rootDir>/__tests__/support/client-node.cjs',
  },
  modulePathIgnorePatterns: ['<rootDir>/.cache', '<rootDir>/dist'],
} satisfies Config;

const withCluster = {
  ...shared,
  testEnvironmentOptions: { clientNode: true },
  globalSetup: '<rootDir>/__tests__/support/global-setup.ts',
  globalTeardown: '<rootDir>/__tests__/support/global-teardown.ts',
} satisfies Config;

const config: Config = {
  // This only ends a test that hangs. It is long because the workers and their servers share the cores.
  testTimeout: 300_000,
  testSequencer: '<rootDir>/__tests__/support/sequencer.cjs',
  // Many tests wait for a server, so more workers than cores still pay.
  maxWorkers: Math.min(availableParallelism() + 3, 8),
  reporters: ['default', '<rootDir>/__tests__/support/reporter.cjs'],
  projects: [
    {
      ...shared,
      displayName: 'unit',
      testMatch: ['<rootDir>/__tests__/unit/**/*.test.ts', '<rootDir>/docs/examples/**/*.test.ts'],
    },
    {
      ...withCluster,
      displayName: 'integration',
      testMatch: ['<rootDir>/__tests__/integration/**/*.test.ts'],
    },
    { ...shared, displayName: 'manual', testMatch: ['<rootDir>/__tests__/manual/**/*.test.ts'] },
    // These install the package, and other versions of Node and Kubernetes: `npm run test:package`.
    { ...withCluster, displayName: 'package', testMatch: ['<rootDir>/__tests__/package/**/*.test.ts'] },
  ],
};

export default config;
