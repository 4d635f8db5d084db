// Every property is seeded, so a run is repeatable. For another seed and twenty times the cases:
//   PROPERTY_SEED=7 PROPERTY_SCALE=20 npx jest __tests__/unit/properties
// PROPERTY_SHRINK=no shows the first failing case as it is, which is much quicker.
function wholeNumber(name: string): number {
  const text = process.env[name] || '1';
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new Error(`${name} must be a whole number from 1 to 999999999, not ${JSON.stringify(text)}.`);
}

const seed = wholeNumber('PROPERTY_SEED');
const scale = wholeNumber('PROPERTY_SCALE');

jest.setTimeout(Math.min(120_000 * scale, 2 ** 31 - 1));

/** The parameters for `fc.assert`. */
export function runs(count: number) {
  const endOnFailure = process.env.PROPERTY_SHRINK === 'no';
  return { seed, numRuns: count * scale, includeErrorInReport: true, endOnFailure };
}

/** A property proves nothing about a case that its generator never makes. */
export function expectReached(reached: Set<string>, cases: string[]) {
  expect({ neverReached: cases.filter((name) => !reached.has(name)) }).toEqual({ neverReached: [] });
}
