import { existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript';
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

/** The files of ours that a source file imports, each with the position of its name. */
function importsOf(file, text = readFileSync(file, 'utf8')) {
  return typescript.preProcessFile(text).importedFiles.flatMap(({ fileName, pos }) => {
    const stem = path.resolve(path.dirname(file), fileName);
    const target = fileName.startsWith('.') && [`${stem}.ts`, `${stem}/index.ts`].find(existsSync);
    return target ? [{ target, pos }] : [];
  });
}

// The published no-cycle rules pass over `import type`, which makes a reader go round just the same.
const noCycle = {
  create({ filename, sourceCode, report }) {
    const seen = new Set();
    function wayBack(file) {
      if (file === filename) return [file];
      if (seen.has(file)) return undefined;
      seen.add(file);
      for (const { target } of importsOf(file)) {
        const rest = wayBack(target);
        if (rest) return [file, ...rest];
      }
    }
    return {
      Program() {
        for (const { target, pos } of importsOf(filename, sourceCode.text)) {
          const cycle = wayBack(target)?.map((file) => path.relative(import.meta.dirname, file));
          if (cycle)
            report({ loc: sourceCode.getLocFromIndex(pos), message: `Import cycle: ${cycle.join(' > ')}.` });
        }
      },
    };
  },
};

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
    plugins: { local: { rules: { 'no-cycle': noCycle } } },
    rules: {
      'local/no-cycle': 'error',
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
