// Follows "Test it" as a reader would: in an ordinary CommonJS project, with its files and commands as printed.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { INSTALL_TIMEOUT_MS, pack, run, scratchFolder } from '../support/installed';
import { blocksUnder, fileNameOf, parseMarkdown, ROOT } from '../support/snippets';

const PAGE = 'docs/testing.md';
const { blocks } = parseMarkdown(readFileSync(path.join(ROOT, PAGE), 'utf8'));
const cwd = scratchFolder();
const write = (name, text) => writeFileSync(path.join(cwd, name), text);

beforeAll(async () => {
  const options = { cwd, env: { npm_config_prefer_offline: 'true', npm_config_audit: 'false' } };
  write('package.json', '{ "private": true }');
  await run('npm', ['install', await pack(), '@kubernetes/client-node@1'], options);
  await run('sh', ['-ec', blocksUnder(PAGE, 'Set up jest')[0].code], options);
  for (const { code } of blocks) if (fileNameOf(code)) write(fileNameOf(code), code);
}, INSTALL_TIMEOUT_MS);

test.each([{ module: 'commonjs' }, { module: 'nodenext', moduleResolution: 'nodenext' }])(
  "the page's tests pass, with client-node, in a project that compiles to $module",
  async (options) => {
    write(
      'tsconfig.json',
      JSON.stringify({ compilerOptions: { target: 'es2022', strict: true, ...options } }),
    );
    const flags = ['--json', '--runInBand', '--cacheDirectory=.jest'];
    const results = JSON.parse(await run('npx', ['jest', ...flags], { cwd, env: { NODE_OPTIONS: '' } }));
    expect(results).toMatchObject({ success: true, numPassedTestSuites: 3, numPassedTests: 4 });
  },
);
