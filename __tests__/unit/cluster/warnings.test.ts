import { ServerWarnings } from '../../../lib/cluster/http/warnings';

function shownFor(...headers) {
  const shown = [];
  const warnings = new ServerWarnings((text) => shown.push(text.replace('The API server warns: ', '')));
  for (const header of headers) warnings.hear(Buffer.from(header).toString('latin1'));
  return shown;
}

test('shows each warning once, as its text, redacted', () => {
  const first = String.raw`299 - "field \"a\", é", 299 - "token=s3cret"`;
  expect(shownFor(first, first, '110 cache "Response is stale"', '299 - ""')).toEqual([
    'field "a", é',
    'token=[redacted]',
  ]);
});

test('stops at 100 warnings, and says where the rest are', () => {
  const shown = shownFor(...Array.from({ length: 300 }, (_, index) => `299 - "object ${index}"`));
  expect({ count: shown.length, last: shown.at(-1) }).toEqual({
    count: 100,
    last: expect.stringContaining('DEBUG'),
  });
});
