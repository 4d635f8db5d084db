import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import {
  compileSnippets,
  fileNameOf,
  filesUnder,
  parseMarkdown,
  ROOT,
  snippetsOf,
  usesFramework,
} from '../support/snippets';

const pages = [...readdirSync(ROOT).filter((file) => file.endsWith('.md')), ...filesUnder('docs', '.md')];

/** A reader copies these whole, so they may assume no name. */
const isProgram = ({ page, code }) =>
  ['README.md', 'docs/testing.md'].includes(page) ||
  fileNameOf(code) !== undefined ||
  /new KubeConfig\(\)|loadKubeConfig\(/.test(code);
// Those that import another framework are compiled by frameworks.test.ts, which installs it.
const snippets = pages.flatMap((page) => snippetsOf(page)).filter((snippet) => !usesFramework(snippet));

test("the manual's whole programs and examples compile", () => {
  const files = filesUnder('docs/examples', '.ts');
  expect(files).toContain('docs/examples/demo.ts');
  expect(compileSnippets(snippets.filter(isProgram), { files })).toEqual([]);
});

test("the manual's short examples compile with the names that they assume", () => {
  const short = snippets.filter((snippet) => !isProgram(snippet));
  expect(compileSnippets(short, { files: ['__tests__/support/manual.d.ts'] })).toEqual([]);
});

test('a page says which names its examples assume', () => {
  const unsaid = compileSnippets(snippets).flatMap((error) => {
    const [, page, name] = /^(.*?):\d+: .*(?:Cannot find name|shorthand property) '(\w+)'/.exec(error) ?? [];
    if (!name) return [];
    const { prose } = parseMarkdown(readFileSync(path.join(ROOT, page), 'utf8'));
    return prose.some((line) => /\bassume/.test(line) && line.includes(`\`${name}\``))
      ? []
      : [`${page}: ${name}`];
  });
  expect([...new Set(unsaid)]).toEqual([]);
});

test('the reference names every export, option and error code', () => {
  const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
  const reports = filesUnder('__tests__/api', '.api.md').map(read).join('\n');
  const namesIn = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name);
  const options = reports.match(/^export \w+ \w+Options\b[^]*?^\}\)?;?$/gm).join('\n');
  const names = [
    ...namesIn(reports, /^export \w+ (\w+)/gm),
    ...namesIn(options, /^ +(\w+)\??:/gm),
    ...namesIn(reports, /'([A-Z_]+)'/g),
  ];
  expect(names).toEqual(expect.arrayContaining(['watch', 'giveUpOn', 'leaseMs', 'LEASE_LOST']));
  const words = new Set(
    (read('docs/api.md') + read('docs/options.md'))
      .match(/`[^`]+`/g)
      .join()
      .match(/\w+/g),
  );
  expect(names.filter((name) => !words.has(name))).toEqual([]);
});

test('each optional option has an entry with its type, default and example', () => {
  const reports = filesUnder('__tests__/api', '.api.md').map((file) =>
    readFileSync(path.join(ROOT, file), 'utf8'),
  );
  const types = reports.join('\n').match(/^export \w+ \w+Options\b[^]*?^\}\)?;?$/gm);
  const names = new Set(types.join('\n').match(/(?<=^ {4})\w+(?=\?:)/gm));
  expect([...names]).toEqual(expect.arrayContaining(['giveUpOn', 'leaseMs']));
  const page = readFileSync(path.join(ROOT, 'docs/options.md'), 'utf8');
  const hasEntry = (name) =>
    new RegExp(`^### \`${name}\`\n\nType: .*Default: .*Example: \`${name}: `, 'm').test(page);
  expect([...names].filter((name) => !hasEntry(name))).toEqual([]);
});

test('each snippet is a strict module of its own, and an error gives its page and line', () => {
  const text = `# A page
~~~ts
import { createFinalizers } from 'kube-finalizers';
const finalizers = createFinalizers();
expect(await finalizers.finalize({})).toBeDefined();
~~~
~~~sh
npm test
~~~
1. In a list:
   ~~~typescript
   import { noSuchExport } from 'kube-finalizers/testing';
   finalizers.keys();
   const untyped = (object) => object;
   ~~~
`.replaceAll('~', '`');
  expect(compileSnippets(snippetsOf('docs/page.md', text))).toEqual([
    expect.stringMatching(/^docs\/page.md:12: TS2305 .*noSuchExport/),
    "docs/page.md:13: TS2304 Cannot find name 'finalizers'.",
    expect.stringMatching(/^docs\/page.md:14: TS7006 /),
  ]);
});

test('two blocks with one file name are an error, or only one would be compiled', () => {
  const [snippet] = snippetsOf('docs/page.md', '```ts\n// main.ts\n```\n');
  expect(() => compileSnippets([snippet, snippet])).toThrow('same file name');
});

test('a block that is never closed is an error', () => {
  expect(() => snippetsOf('page.md', 'Text\n```ts\nlet x;\n')).toThrow('line 2 is never closed');
});
