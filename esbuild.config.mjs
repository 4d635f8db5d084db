// tsc writes the types; this writes the code. Node spends longer finding and opening a hundred small files
// than running them, so each entry point becomes one file. Only the parts of zod that are used go in, which
// saves users from loading and installing all of it.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import path from 'node:path';
import { build } from 'esbuild';

const { dependencies, peerDependencies } = JSON.parse(readFileSync('package.json', 'utf8'));
// debug uses supports-color if it happens to be installed.
const NEVER_BUNDLED = [...Object.keys(peerDependencies), 'supports-color'];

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

// A bundle that is an ES module has no `require`, so there each late load of a Node module becomes an import.
const requireAsImport = {
  name: 'require-as-import',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[^.]/ }, ({ kind, path }) =>
      kind === 'require-call' && isBuiltin(path) ? { path, namespace: 'builtin' } : undefined,
    );
    onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `import builtin from '${path}'; module.exports = builtin;`,
    }));
  },
};

/** The licences of this package and of those in an output file, in a comment that users' bundlers keep. */
function licencesOf({ inputs }) {
  const used = Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0);
  const folders = new Set(used.flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = ['.', ...folders].map((folder) => {
    const { name } = JSON.parse(readFileSync(path.join(folder, 'package.json'), 'utf8'));
    const licence = readdirSync(folder).find((file) => /^licen[cs]e/i.test(file));
    return `${name}:\n\n${readFileSync(path.join(folder, licence), 'utf8').trim()}`;
  });
  return `/*! ${notices.join('\n\nThis file includes parts of ')}\n*/\n`;
}

async function bundle(options) {
  const { outputFiles, metafile } = await build({
    bundle: true,
    platform: 'node',
    target: 'node20',
    external: Object.keys({ ...dependencies, ...peerDependencies }),
    preserveSymlinks: true,
    outbase: 'lib',
    outdir: 'dist',
    metafile: true,
    write: false,
    ...options,
  });
  for (const { path: file, text } of outputFiles) {
    const output = metafile.outputs[path.relative('.', file).replaceAll(path.sep, '/')];
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text + licencesOf(output), { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}

await Promise.all([
  bundle({
    entryPoints: [{ in: 'lib/index.ts', out: 'library' }, 'lib/reporting/prometheus.ts'],
  }),
  // The command holds all that it needs, since npm loses the dependencies in a global install from git.
  bundle({ entryPoints: ['lib/cli/main.ts'], external: NEVER_BUNDLED }),
  bundle({ entryPoints: ['lib/testing/index.ts'], plugins: [fromMainEntry] }),
  // For users' bundlers, which ask for the `module` condition. Node never loads these. The dependencies go in,
  // because they too call `require`.
  bundle({
    entryPoints: ['lib/index.ts', 'lib/testing/index.ts'],
    format: 'esm',
    splitting: true,
    external: NEVER_BUNDLED,
    plugins: [requireAsImport],
    outdir: 'dist/module',
    outExtension: { '.js': '.mjs' },
    chunkNames: 'shared',
  }),
]);

// `import` scans a CommonJS entry point for its exports, so the one that everyone loads is kept short.
const names = Object.keys(createRequire(import.meta.url)('./dist/library.js'));
const lines = [
  "'use strict';",
  "Object.defineProperty(exports, '__esModule', { value: true });",
  "const library = require('./library.js');",
  ...names.map((name) => `exports.${name} = library.${name};`),
];
writeFileSync('dist/index.js', `${lines.join('\n')}\n`);
