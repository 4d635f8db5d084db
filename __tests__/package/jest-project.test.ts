// Follows "Test it" as a reader would: in an ordinary CommonJS project, with its files and commands as printed.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { nodeOf } from '../support/binaries';
import { INSTALL_TIMEOUT_MS, pack, run, scratchFolder, shellIn } from '../support/installed';
import { blocksUnder, fileNameOf, parseMarkdown, ROOT } from '../support/snippets';

const PAGE = 'docs/testing.md';
const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, PAGE), 'utf8'));
const PROJECTS = [
  { major: 20, clientNode: 1, typescript: 5, module: 'commonjs', moduleResolution: 'node' },
  { major: 24, clientNode: 2, typescript: 6, module: 'nodenext', moduleResolution: 'nodenext' },
];

let tarball;
beforeAll(async () => {
  tarball = await pack();
}, INSTALL_TIMEOUT_MS);

for (const { major, clientNode, typescript, ...options } of PROJECTS) {
  const node = nodeOf(major);
  (node ? test : test.skip)(
    `the page's tests pass on Node ${major}, with client-node ${clientNode} and TypeScript ${typescript}`,
    async () => {
      const cwd = scratchFolder();
      const write = (name, text) => writeFileSync(path.join(cwd, name), text);
      const npm = { cwd, env: { npm_config_prefer_offline: 'true', npm_config_audit: 'false' } };
      write('package.json', '{ "private": true }');
      write(
        'tsconfig.json',
        JSON.stringify({ compilerOptions: { target: 'es2022', strict: true, ...options } }),
      );
      await run(
        'npm',
        ['install', tarball, `@kubernetes/client-node@${clientNode}`, `typescript@${typescript}`],
        npm,
      );

      await run('sh', ['-ec', blocksUnder(PAGE, 'Set up jest')[0].code], npm);
      for (const { code } of blocks) if (fileNameOf(code)) write(fileNameOf(code), code);
      const flags = ['--json', '--runInBand', '--cacheDirectory=.jest'];
      const results = JSON.parse(await run('jest', flags, shellIn(cwd, { node, env: { NODE_OPTIONS: '' } })));
      expect(results).toMatchObject({ success: true, numPassedTestSuites: 3, numPassedTests: 4 });
    },
    INSTALL_TIMEOUT_MS,
  );
}
