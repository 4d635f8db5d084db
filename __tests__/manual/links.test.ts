import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { filesUnder, parseMarkdown, ROOT } from '../support/snippets';

/** The manual is in the tarball, and a link to anything else would break once it is installed. */
const SHIPPED = /^(docs\/|README\.md$|CHANGELOG\.md$|LICENSE$)/;

const read = (page) => readFileSync(path.join(ROOT, page), 'utf8');

/** The anchors that GitHub makes from a page's headings. */
function anchorsOf(text) {
  const anchors = new Set();
  for (const line of parseMarkdown(text).prose.filter((line) => /^#+ /.test(line))) {
    const title = line.replace(/^#+ +|\]\(.*?\)/g, '').trim();
    const slug = title
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    let anchor = slug;
    for (let repeat = 1; anchors.has(anchor); repeat++) anchor = `${slug}-${repeat}`;
    anchors.add(anchor);
  }
  return anchors;
}

function brokenLinks(page, text = read(page)) {
  function resolves(link) {
    if (/^[a-z]+:/.test(link)) return true;
    const [file, anchor] = decodeURI(link).split('#');
    const target = file ? path.join(path.dirname(page), file) : page;
    if (file && (!SHIPPED.test(target) || !existsSync(path.join(ROOT, target)))) return false;
    return !anchor || !target.endsWith('.md') || anchorsOf(file ? read(target) : text).has(anchor);
  }
  return parseMarkdown(text).prose.flatMap((line, index) =>
    [...line.replace(/`[^`]*`/g, '').matchAll(/\]\(([^)\s]+)|^\[[^\]^]*\]: +(\S+)/g)]
      .map(([, inline, defined]) => inline ?? defined)
      .filter((link) => !resolves(link))
      .map((link) => `${page}:${index + 1}: ${link}`),
  );
}

test('every relative link and anchor in the manual resolves', () => {
  const pages = [...readdirSync(ROOT).filter((file) => file.endsWith('.md')), ...filesUnder('docs', '.md')];
  expect(pages.flatMap((page) => brokenLinks(page))).toEqual([]);
});

test('a link to a missing heading, or to a file that is not shipped, is reported with its line', () => {
  const text = [
    '# The `when` option, twice',
    '# The `when` option, twice',
    '[a](#the-when-option-twice-1) [b](examples/demo.ts) [c](https://example.com) `d[0](code)`',
    '[e](missing.md) [f](#missing) [g](../..)',
    '[h]: ../missing',
    '[i](../lib/index.ts)',
  ].join('\n');
  expect(brokenLinks('docs/page.md', text)).toEqual([
    'docs/page.md:4: missing.md',
    'docs/page.md:4: #missing',
    'docs/page.md:4: ../..',
    'docs/page.md:5: ../missing',
    'docs/page.md:6: ../lib/index.ts',
  ]);
});
