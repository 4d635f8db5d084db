import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { shellWord } from '../../../lib/base/text';
import { fitted, table, tree, widthOf, wrap, wrapCommand } from '../../../lib/cli/layout';

const SEEDED = { seed: 5, numRuns: 300 };
const word = (maxLength) => fc.string({ unit: fc.constantFrom(...'ab-/é漢😀'), minLength: 1, maxLength });
const widest = (lines) => Math.max(...lines.map(widthOf));

it('wraps between words, and loses none', () => {
  const check = (words, width) => {
    const lines = wrap(words.join(' '), width, '- ');
    expect(widest(lines)).toBeLessThanOrEqual(width);
    expect(lines.flatMap((line) => line.slice(2).split(' '))).toEqual(words);
  };
  fc.assert(
    fc.property(
      fc.array(word(12), { minLength: 1, size: 'large' }),
      fc.integer({ min: 40, max: 120 }),
      check,
    ),
    SEEDED,
  );
});

it('fits a table of any cells, and loses no character', () => {
  const check = (rows, width) => {
    const lines = fitted(rows, width);
    expect(widest(lines.flat())).toBeLessThanOrEqual(width);
    expect(lines.map((row) => row.join('').replaceAll(' ', ''))).toEqual(rows.map((row) => row.join('')));
  };
  const row = fc.tuple(word(63), word(253), word(6));
  fc.assert(fc.property(fc.array(row, { minLength: 1 }), fc.integer({ min: 40, max: 120 }), check), SEEDED);
});

it('aligns columns after wide characters', () => {
  expect(
    table([
      ['漢字', 'x'],
      ['abc', 'y'],
    ]),
  ).toEqual(['漢字   x', 'abc    y']);
});

it("keeps a tree's lines unbroken where its text wraps", () => {
  const text = 'one two three four five six seven';
  expect(tree({ text: 'root', children: [{ text, children: [{ text: 'leaf' }] }, { text }] }, 32)).toEqual([
    'root',
    '├─ one two three four five six',
    '│  │ seven',
    '│  └─ leaf',
    '└─ one two three four five six',
    '     seven',
  ]);
});

it('wraps a command so that a shell reads the same words', () => {
  const words = fc.sample(fc.string({ unit: fc.constantFrom(...'a- \'"$\\') }), SEEDED);
  const lines = wrapCommand(`printf '%s\\n' ${words.map(shellWord).join(' ')}`, 80);
  expect(lines.length).toBeGreaterThan(10);
  expect(execFileSync('sh', ['-c', lines.join('\n')], { encoding: 'utf8' })).toBe(`${words.join('\n')}\n`);
});
