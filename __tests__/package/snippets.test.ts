import { readdirSync } from 'node:fs';
import { compileSnippets, filesUnder, ROOT, snippetsOf } from '../support/snippets';

// docs/frameworks.md imports other packages, so frameworks.test.ts compiles it.
const pages = [
  ...readdirSync(ROOT).filter((file) => file.endsWith('.md')),
  ...filesUnder('docs', '.md').filter((page) => page !== 'docs/frameworks.md'),
];

test('every snippet and example in the manual compiles', () => {
  const snippets = pages.flatMap((page) => snippetsOf(page));
  const files = filesUnder('docs/examples', '.ts');
  expect(files).toContain('docs/examples/demo.ts');
  expect(compileSnippets(snippets, { files })).toEqual([]);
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

test('a block that is never closed is an error', () => {
  expect(() => snippetsOf('page.md', 'Text\n```ts\nlet x;\n')).toThrow('line 2 is never closed');
});
