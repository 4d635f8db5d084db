import fc from 'fast-check';
import { merge } from '../../../lib/base/json';
import { changeOps } from '../../../lib/cluster/patches';
import { applyPatch } from '../../../lib/cluster/apply-patch';
import { expectReached, runs } from './settings';

// Few names, so that documents overlap, and each a trap for a JSON pointer or a JavaScript object.
const names = fc.constantFrom('a', 'b', '', 'x/y', '~0', '~1', '0', '-', '__proto__', 'constructor');
const leaves = fc.constantFrom(null, 0, 1, '', 'text', false, [], [null], [{ a: 1 }]);

function jsonObjects(depth = 2): fc.Arbitrary<Record<string, unknown>> {
  const values = depth === 0 ? leaves : fc.oneof(leaves, jsonObjects(depth - 1));
  return fc.array(fc.tuple(names, values), { maxLength: 4 }).map((entries) => Object.fromEntries(entries));
}

const isMap = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

/** Every leaf and every map with its path, in an order that the order of fields does not affect. */
function flatten(value, path = []): string[] {
  if (!isMap(value)) return [JSON.stringify([path, value])];
  const children = Object.entries(value).flatMap(([name, child]) => flatten(child, [...path, name]));
  return [JSON.stringify([path]), ...children].sort();
}

test("a merge patch sent as a JSON patch has the merge patch's effect, and none the second time", () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(fc.option(jsonObjects(), { nil: undefined }), jsonObjects(), (status, patch) => {
      const given = JSON.stringify([status, patch]);
      const wanted = merge(status, patch) as Record<string, unknown>;
      const ops = changeOps('/status', status, wanted);
      const patched = applyPatch(status ? { status } : {}, ops);
      expect(flatten(patched)).toEqual(flatten({ status: wanted }));
      expect(changeOps('/status', patched.status, merge(patched.status, patch) as never)).toEqual([]);
      expect(JSON.stringify([status, patch])).toBe(given);
      for (const { op } of ops) reached.add(op);
    }),
    runs(1_000),
  );
  expectReached(reached, ['test', 'add', 'remove']);
});

test('the patch keeps a field that a rival wrote after our read, or fails', () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(fc.option(jsonObjects(), { nil: undefined }), jsonObjects(), (status, patch) => {
      const ops = changeOps('/status', status, merge(status, patch) as never);
      const patched = applyPatch({ status: { ...status, rival: 'mine' } }, ops);
      if (patched) expect(patched.status.rival).toBe('mine');
      reached.add(patched ? 'kept' : 'failed');
    }),
    runs(300),
  );
  expectReached(reached, ['kept', 'failed']);
});
