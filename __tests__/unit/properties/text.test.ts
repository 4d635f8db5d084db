import fc from 'fast-check';
import { publicText } from '../../../lib/base/text';
import { runs } from './settings';

const TRIGGERS = ['Bearer ', 'eyJ', '://', '@', 'token=', 'secret":', 'password: ', '-', '.', ' ', '"'];
const HAZARDS = ['\n', '\r', '\x1b[2J', '\x9b', '\0', '\u2028', '\u202e', '\u2066', '\ud83d', '\ude00', '😀'];

const texts = fc.string({
  unit: fc.oneof(fc.constantFrom(...TRIGGERS, ...HAZARDS), fc.string({ unit: 'binary', maxLength: 3 })),
  maxLength: 300,
  size: 'max',
});

function isPrintable(char: string) {
  const code = char.codePointAt(0);
  const ranges = [
    [0, 0x1f],
    [0x7f, 0x9f],
    [0x2028, 0x202e],
    [0x2066, 0x2069],
    [0xd800, 0xdfff],
  ];
  return !ranges.some(([from, to]) => code >= from && code <= to);
}

test('any text becomes one printable line of at most 256 characters', () => {
  fc.assert(
    fc.property(texts, (text) => {
      const shown = publicText(text);
      expect(shown.length).toBeLessThanOrEqual(256);
      expect([...shown].filter((char) => !isPrintable(char))).toEqual([]);
    }),
    runs(300),
  );
});

test('harmless text is kept', () => {
  const words = fc.constantFrom(
    '3',
    'objects',
    'left:',
    'token',
    'expired',
    'https://example.com/a?b=c',
    '桶',
  );
  fc.assert(
    fc.property(fc.array(words, { maxLength: 9 }), (list) => {
      expect(publicText(list.join(' '))).toBe(list.join(' '));
    }),
    runs(200),
  );
});

test('no part of a secret in a common form survives, wherever the cut falls', () => {
  const forms = fc.constantFrom(
    ...['Bearer $', 'Authorization: Basic $', 'eyJ$.$.$', 'postgres://admin:$@db/shop', 'password: $'],
    ...['https://example.com/?token=$&x=1', 'X-Amz-Signature=$', '{"api_key": "$"}', 'Set-Cookie: id=$'],
    ...['-----BEGIN PRIVATE KEY-----\n$', 'HTTP-Code: 403\nBody: "$"'],
  );
  // Nothing but the secret holds a Q. The last two leads shrink a long way when they are cleaned.
  const leads = fc.oneof(
    fc.nat(300).map((length) => 'x'.repeat(length)),
    fc.integer({ min: 1_950, max: 2_050 }).map((length) => ' '.repeat(length)),
    fc.integer({ min: 1_950, max: 2_050 }).map((length) => `token=${'x'.repeat(length)}`),
  );
  fc.assert(
    fc.property(leads, forms, fc.stringMatching(/^(Q[a-z0-9]){8,30}$/), (lead, form, secret) => {
      expect(publicText(`${lead} ${form.replaceAll('$', secret)} failed`)).not.toContain('Q');
    }),
    runs(1_000),
  );
});

// No clock is needed: the patterns' work is bounded if they never see more than the start of the text.
test('text built to make a pattern backtrack is read no further than its start', () => {
  const units = fc.string({ unit: fc.constantFrom(...TRIGGERS, 'a', '1'), minLength: 1, maxLength: 3 });
  fc.assert(
    fc.property(units, (unit) => {
      const text = unit.repeat(100_000);
      const replace = jest.spyOn(String.prototype, 'replace');
      publicText(text);
      const lengths = replace.mock.contexts.map((subject) => String(subject).length);
      replace.mockRestore();
      expect(lengths).not.toEqual([]);
      expect(Math.max(...lengths)).toBeLessThan(10_000);
    }),
    runs(100),
  );
});
