import fc from 'fast-check';
import { createFinalizers, finalizerKey } from 'kube-finalizers';
import { keyProblem } from '../../../lib/base/key';
import { expectReached, runs } from './settings';

const LOWER = 'abcdefghijklmnopqrstuvwxyz0123456789';
const EITHER = LOWER + LOWER.toUpperCase();

/** Not empty, from the alphabet, with the `inside` characters allowed anywhere but at the ends. */
function isWord(text: string, alphabet: string, inside: string) {
  const allowed = (at: number) => (at === 0 || at === text.length - 1 ? alphabet : alphabet + inside);
  return text !== '' && text.split('').every((char, at) => allowed(at).includes(char));
}

// Kubernetes' "qualified name", without regular expressions. It puts no limit on one label of the domain.
function isQualifiedName(key: string) {
  const slash = key.indexOf('/');
  const name = key.slice(slash + 1);
  if (name.length > 63 || !isWord(name, EITHER, '-_.')) return false;
  return (
    slash < 0 ||
    (slash <= 253 &&
      key
        .slice(0, slash)
        .split('.')
        .every((label) => isWord(label, LOWER, '-')))
  );
}

/** Text from the alphabet, often within a character or two of the limit. */
const textNear = (limit: number, alphabet: string) =>
  fc
    .tuple(
      fc.string({ unit: fc.constantFrom(...alphabet), maxLength: 6 }),
      fc.constantFrom(0, 0, limit - 1, limit, limit + 1),
    )
    .map(([text, length]) => text.padEnd(length, 'x'));

const keys = fc
  .tuple(
    fc.option(textNear(253, 'abz09ab.-')),
    textNear(63, 'aZ09aZ._-'),
    fc.constantFrom('', '', '', '', '', '', ...'/A_. \n\0é\u212a\u017f٣'),
    fc.nat(),
  )
  .map(([domain, name, typo, at]) => {
    const key = domain === null ? name : `${domain}/${name}`;
    const place = at % (key.length + 1);
    return key.slice(0, place) + typo + key.slice(place);
  });

test('a key is legal exactly when Kubernetes says so, and `register` also wants a domain', () => {
  const reached = new Set<string>();
  fc.assert(
    fc.property(fc.oneof(keys, keys, keys, fc.string({ unit: 'binary' })), (key) => {
      const legal = isQualifiedName(key);
      expect(keyProblem(key) === undefined).toBe(legal);
      const register = () => createFinalizers().register(key, () => undefined);
      if (legal && key.includes('/')) register();
      else expect(register).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }));
      const slash = key.indexOf('/');
      reached.add(`${legal}: domain of ${slash}`).add(`${legal}: name of ${key.length - slash - 1}`);
    }),
    runs(1_000),
  );
  expectReached(reached, [
    'true: domain of 253',
    'false: domain of 254',
    'true: name of 63',
    'false: name of 64',
  ]);
});

describe('finalizerKey', () => {
  const kinds = fc.stringMatching(/^[A-Z]([A-Za-z0-9-]{0,61}[a-z0-9])?$/);
  const groups = fc
    .tuple(
      fc.stringMatching(/^[a-z]([.-]?[a-z0-9]){0,4}\.io$/),
      fc.constantFrom(0, 190, 240, 253),
      fc.constantFrom('x', 'x.', 'x-'),
    )
    .map(([group, length, filler]) => group.padStart(length, filler));

  test('gives every legal kind a legal key, the same in each version and another for another group', () => {
    const reached = new Set<string>();
    fc.assert(
      fc.property(kinds, groups, (kind, group) => {
        const key = finalizerKey({ apiVersion: `${group}/v1`, kind });
        expect(isQualifiedName(key)).toBe(true);
        expect(finalizerKey({ apiVersion: `${group}/v2beta1`, kind })).toBe(key);
        expect(finalizerKey({ apiVersion: `${group.slice(0, -1)}x/v1`, kind })).not.toBe(key);
        const fits = kind.length + group.length < 253;
        if (fits) expect(key).toBe(`${kind.toLowerCase()}.${group}/finalizer`);
        reached.add(fits ? 'fits' : 'shortened');
      }),
      runs(300),
    );
    expectReached(reached, ['fits', 'shortened']);
  });

  test('keeps a legal purpose as it is, and refuses any other', () => {
    fc.assert(
      fc.property(keys, (purpose) => {
        const make = () => finalizerKey({ apiVersion: 'v1', kind: 'Secret' }, purpose);
        if (isQualifiedName(`secret.core/${purpose}`)) expect(make()).toBe(`secret.core/${purpose}`);
        else expect(make).toThrow(expect.objectContaining({ code: 'INVALID_KEY' }));
      }),
      runs(300),
    );
  });
});
