import { execFileSync } from 'node:child_process';
import fc from 'fast-check';
import { shellWord } from '../../../lib/base/text';
import { parseTarget, parseTimeout } from '../../../lib/cli/arguments';
import { age } from '../../../lib/cli/layout';
import { safeJson } from '../../../lib/cli/terminal';

const SEEDED = { seed: 5, numRuns: 500 };

describe('arguments', () => {
  it('reads type/name and type name alike, and nothing longer', () => {
    const word = fc.string({ minLength: 1 }).filter((text) => !text.includes('/'));
    const check = (type, name) => {
      expect(parseTarget([`${type}/${name}`])).toEqual({ type, name });
      expect(parseTarget([type, name])).toEqual({ type, name });
      for (const words of [
        [type],
        [`${type}/`],
        [`/${name}`],
        [`${type}/${name}`, name],
        [type, name, name],
      ]) {
        expect(parseTarget(words)).toBeUndefined();
      }
    };
    fc.assert(fc.property(word, word, check), SEEDED);
  });

  it('adds up the parts of a duration', () => {
    const check = (h, m, s, ms) => {
      expect(parseTimeout(`${h}h${m}m${s}s${ms}ms`)).toBe(((h * 60 + m) * 60 + s) * 1000 + ms);
    };
    fc.assert(
      fc.property(fc.nat(99), fc.nat(99), fc.nat(99), fc.integer({ min: 1, max: 999 }), check),
      SEEDED,
    );
    expect(['30', '1.5s', '0', '9999h'].map(parseTimeout)).toEqual([30_000, 1500, 2 ** 31 - 1, 2 ** 31 - 1]);
  });

  it.each(['', 's', '-1s', '1d', '1s ', 'x1s', '1m30', '1.5'])('refuses the duration %j', (text) => {
    expect(() => parseTimeout(text)).toThrow('like 30s');
  });

  it('quotes a word so that a shell reads it back unchanged', () => {
    const words = fc.sample(fc.string({ unit: fc.constantFrom(...'a1 \'"$*?~=#\\{},é') }), SEEDED);
    const script = `printf '%s\\n' ${words.map(shellWord).join(' ')}`;
    expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' })).toBe(`${words.join('\n')}\n`);
  });
});

describe('output', () => {
  it('writes JSON that parses to the true value and holds no control character', () => {
    const char = fc.oneof(fc.nat(0xff), fc.integer({ min: 0x2000, max: 0x206f }), fc.nat(0xffff));
    const check = (text) => {
      const written = safeJson({ [text]: text });
      expect(JSON.parse(written)).toEqual({ [text]: text });
      expect(written.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]/u);
    };
    fc.assert(fc.property(fc.string({ unit: char.map((code) => String.fromCharCode(code)) }), check), SEEDED);
  });

  it.each([
    [-30, '0s'],
    [59, '59s'],
    [61, '1m1s'],
    [3601, '1h'],
    [400 * 86_400 + 7200, '400d2h'],
  ])('shows an age of %d seconds as %s', (seconds, shown) => {
    expect(age('1970-01-01T00:00:00Z', seconds * 1000)).toBe(shown);
  });
});
