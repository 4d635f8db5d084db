import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { compileSnippets, ROOT, snippetsOf, usesFramework } from '../support/snippets';

const PAGE = 'docs/frameworks.md';
const examples = snippetsOf(PAGE).filter(usesFramework);
const FOLDER = path.join(ROOT, '.cache/frameworks');
const FRAMEWORKS = { pepr: '1.1.4', '@dot-i/k8s-operator': '1.3.9' };
// Named too, or @dot-i/k8s-operator's older client-node would take its place at the top.
const dependencies = { ...FRAMEWORKS, '@kubernetes/client-node': '1.4.0' };

beforeAll(() => {
  const manifest = JSON.stringify({ private: true, dependencies });
  // Written last, so that an install that was cut short is done again.
  const stamp = path.join(FOLDER, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(path.join(FOLDER, 'package.json'), manifest);
  const flags = ['--ignore-scripts', '--legacy-peer-deps', '--no-audit', '--no-fund', '--no-package-lock'];
  execFileSync('npm', ['install', '--prefix', FOLDER, ...flags], { cwd: FOLDER, stdio: 'pipe' });
  writeFileSync(stamp, manifest);
}, 600_000);

test("the page's examples compile against the frameworks' published types", () => {
  expect(compileSnippets(examples, { from: FOLDER })).toEqual([]);
});

test.each(Object.entries(FRAMEWORKS))(
  'the page has an example for %s, and names version %s',
  (name, version) => {
    expect(examples.filter(({ code }) => code.includes(`from '${name}'`))).toHaveLength(1);
    expect(readFileSync(path.join(ROOT, PAGE), 'utf8')).toContain(`${name} ${version}`);
  },
);

test("a call that a framework's types do not have is an error", () => {
  const misspelt = examples.map((snippet) => ({
    ...snippet,
    code: snippet.code.replace('.IsDeleted(', '.IsRemoved(').replace('this.watchResource(', 'this.observe('),
  }));
  expect(compileSnippets(misspelt, { from: FOLDER })).toEqual(
    expect.arrayContaining([expect.stringContaining("'IsRemoved'"), expect.stringContaining("'observe'")]),
  );
});
