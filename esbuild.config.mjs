// tsc writes the types; this writes the code. Node spends longer finding and opening a hundred small files
// than running them, so each entry point becomes one file.
import { readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { build } from 'esbuild';

// So that a mock's error is an instance of the very class that users import.
const fromMainEntry = {
  name: 'from-main-entry',
  setup({ onResolve }) {
    onResolve({ filter: /\/registry\/(results\/error|finalizers)$/ }, () => ({
      path: '../index.js',
      external: true,
    }));
  },
};

// The few functions that are used of zod go in too, which saves loading and installing all of it.
const licence = readFileSync(new URL('node_modules/zod/LICENSE', import.meta.url), 'utf8');
const { dependencies, peerDependencies } = JSON.parse(
  readFileSync(new URL('package.json', import.meta.url), 'utf8'),
);

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  external: Object.keys({ ...dependencies, ...peerDependencies }),
  footer: { js: `/* Includes parts of zod.\n\n${licence}*/` },
  preserveSymlinks: true,
  outbase: 'lib',
  outdir: 'dist',
};

await Promise.all([
  build({
    ...shared,
    entryPoints: [{ in: 'lib/index.ts', out: 'library' }, 'lib/reporting/prometheus.ts', 'lib/cli/main.ts'],
  }),
  build({ ...shared, entryPoints: ['lib/testing/index.ts'], plugins: [fromMainEntry] }),
]);

// `import` scans a CommonJS entry point for its exports, so the one that everyone loads is kept short.
const names = Object.keys(createRequire(import.meta.url)('./dist/library.js'));
const lines = [
  "'use strict';",
  "Object.defineProperty(exports, '__esModule', { value: true });",
  "const library = require('./library.js');",
  ...names.map((name) => `exports.${name} = library.${name};`),
];
writeFileSync(new URL('dist/index.js', import.meta.url), `${lines.join('\n')}\n`);
