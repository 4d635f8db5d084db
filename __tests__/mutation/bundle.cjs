// Jest loads every module afresh for each mutant. One bundle loads many times faster than its 200 modules.
const { join } = require('node:path');
const { buildSync } = require('esbuild');

const ROOT = join(__dirname, '../..');

module.exports = {
  /** The test file is a stand-in for the `suites`. Each gets a `describe`, which keeps its hooks to itself. */
  process(_source, _path, { transformerConfig: { suites } }) {
    const contents = suites
      .map((suite) => `describe('${suite}', () => void require('./__tests__/unit/${suite}.test.ts'));`)
      .join('\n');
    const { outputFiles } = buildSync({
      stdin: { contents, resolveDir: ROOT },
      absWorkingDir: ROOT,
      alias: { 'kube-finalizers': './lib/index.ts', 'kube-finalizers/testing': './lib/testing/index.ts' },
      external: ['@kubernetes/client-node'],
      define: { 'import.meta.url': '__filename' },
      bundle: true,
      platform: 'node',
      target: 'node20',
      write: false,
    });
    return { code: outputFiles[0].text };
  },
  // The files that are bundled differ from one run to the next.
  getCacheKey: () => `${process.pid}-${performance.timeOrigin}`,
};
