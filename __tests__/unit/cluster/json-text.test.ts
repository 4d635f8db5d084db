import fc from 'fast-check';
import { goJson, withMetadata } from '../../../lib/cluster/json-text';

const text = fc.string({
  unit: fc.constantFrom('"', '\\', '{', '}', '[', ']', '<', '&', '\u2028', 'metadata'),
});
const value = fc.oneof(
  text,
  fc.jsonValue({ maxDepth: 2 }),
  fc.record({ metadata: fc.dictionary(text, text) }),
);

test('goJson escapes what Go escapes, and means the same', () => {
  expect(goJson('<>&\u2028\u2029é')).toBe('"\\u003c\\u003e\\u0026\\u2028\\u2029é"');
  fc.assert(fc.property(text, (given) => void expect(JSON.parse(goJson(given))).toBe(given)));
});

test('withMetadata replaces the top-level metadata and no other byte', () => {
  const json = value.map((given) => JSON.stringify(given));
  fc.assert(
    fc.property(json, json, fc.dictionary(text, value), (before, after, old) => {
      const around = (metadata) =>
        `{"a":${before},"b":"metadata","c":[9007199254740993], "metadata" : ${metadata},"spec":${after}}`;
      expect(withMetadata(around(JSON.stringify(old)), { name: '$&' })).toBe(around('{"name":"$&"}'));
    }),
  );
});
