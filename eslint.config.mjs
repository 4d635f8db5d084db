import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

// Each folder of lib, and the folders that it may import.
const layers = {
  base: [],
  cluster: ['base'],
  reporting: ['base', 'cluster'],
  registry: ['base', 'cluster', 'reporting'],
  wrappers: ['base', 'cluster', 'registry'],
  controller: ['base', 'cluster', 'registry'],
  helpers: ['base', 'cluster', 'reporting', 'registry'],
  testing: ['base', 'cluster', 'registry', 'controller'],
  cli: ['base', 'cluster', 'reporting'],
};

const oneWay = Object.entries(layers).map(([layer, allowed]) => {
  const others = Object.keys(layers).filter((other) => other !== layer && !allowed.includes(other));
  const patterns = [
    {
      regex: `^(\\.\\./)+((${others.join('|')})/|index$)`,
      message: `lib/${layer} may import only: ${allowed.join(', ') || 'itself'}.`,
    },
  ];
  if (layer !== 'cli') {
    patterns.push({
      regex: '^@kubernetes/client-node',
      message: "client-node is ESM-only: even a type import breaks users' jest and CommonJS builds.",
    });
  }
  return { files: [`lib/${layer}/**`], rules: { 'no-restricted-imports': ['error', { patterns }] } };
});

const testGlobals = Object.fromEntries(
  [
    ...Object.getOwnPropertyNames(globalThis),
    ...['require', 'module', '__dirname', '__filename'],
    ...['jest', 'describe', 'it', 'test', 'expect', 'beforeAll', 'beforeEach', 'afterAll', 'afterEach'],
  ].map((name) => [name, 'readonly']),
);

export default defineConfig(
  { ignores: ['dist', 'coverage', '.cache'] },
  js.configs.recommended,
  {
    extends: [ts.configs.recommended],
    rules: { 'no-undef': 'off' },
  },
  {
    files: ['lib/**'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      // A handler that returns nothing is the common case, so `void` belongs in its union.
      '@typescript-eslint/no-invalid-void-type': 'off',
    },
  },
  // The compiler does not check the tests, so a missing import would show only when its line ran.
  { files: ['__tests__/**'], languageOptions: { globals: testGlobals }, rules: { 'no-undef': 'error' } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  oneWay,
);
