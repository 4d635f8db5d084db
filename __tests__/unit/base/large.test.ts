import { privateCopy, shareLargeFields } from '../../../lib/base/large';

const make = () => ({
  metadata: { name: 'n' },
  spec: { size: 1, rules: Array.from({ length: 3000 }, (_, id) => ({ id })) },
});

test("a large object's copy equals it, and no change to the copy reaches it", () => {
  const original = make();
  const copy = privateCopy(original);
  expect([copy, structuredClone(copy)]).toEqual([original, original]);
  copy.metadata.name = 'other';
  copy.spec.size = 2;
  copy.spec.rules[0].id = -1;
  expect([original, copy.spec.size, copy.spec.rules[0]]).toEqual([make(), 2, { id: -1 }]);
  copy.spec = undefined;
  expect([original, copy.spec]).toEqual([make(), undefined]);
});

test('a reply shares a large field only while it is unchanged', () => {
  const [older, changed] = [make(), make()];
  changed.spec.rules[2999].id = -1;
  expect(shareLargeFields(make(), older).spec).toBe(older.spec);
  expect(shareLargeFields(changed, older).spec.rules[2999]).toEqual({ id: -1 });
});
