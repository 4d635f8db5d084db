import fc from 'fast-check';
import { isSteady, makePlan } from '../../../lib/registry/plan/plan';
import { toRegistration } from '../../../lib/registry/keys/registration';
import { Registrations } from '../../../lib/registry/keys/registrations';
import { expectReached, runs } from './settings';

const rule = fc.record({
  unmatched: fc.constantFrom(undefined, 'drop', 'cleanup', 'keep'),
  verdict: fc.constantFrom(true, true, false, false, undefined),
  holdsKey: fc.boolean(),
  holdsFormerName: fc.constantFrom(false, false, false, true),
});
const others = fc.subarray(['rival.io/x', 'retired', 'ours.io/0'], { maxLength: 2 });

test('the fast path is taken for exactly those live objects whose plan is empty', () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(fc.array(rule, { maxLength: 3 }), others, (drafts, otherKeys) => {
      const finalizers = [...otherKeys];
      let book = new Registrations().withRetired('retired');
      for (const [index, { unmatched, verdict, holdsKey, holdsFormerName }] of drafts.entries()) {
        const [key, former] = [`ours.io/${index}`, `old-${index}`];
        const options = { unmatched, when: unmatched && (() => verdict), formerly: [former] };
        book = book.with(toRegistration(key, () => undefined, options));
        if (holdsKey) finalizers.push(key);
        if (holdsFormerName) finalizers.push(former);
      }
      const object = { metadata: { finalizers } };
      const next = makePlan(book, object, { finished: new Set(), keepOutdated: false });
      const work = ['add', 'remove', 'run', 'blocked', 'undecided'].filter((part) => next[part].length > 0);
      expect(isSteady(book, object)).toBe(work.length === 0);
      if (work.length === 0) expect(next.keys).toEqual(finalizers);
      reached.add(work.join() || `nothing for ${drafts.length} keys`);
    }),
    runs(1_500),
  );
  expectReached(reached, ['nothing for 2 keys', 'add', 'remove', 'run', 'undecided']);
});
