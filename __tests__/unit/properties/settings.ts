// Every property is seeded, so a run is repeatable. For another seed and twenty times the cases:
//   PROPERTY_SEED=7 PROPERTY_SCALE=20 npx jest __tests__/unit/properties
// PROPERTY_SHRINK=no shows the first failing case as it is, which is much quicker.
import fc from 'fast-check';

function wholeNumber(name: string): number {
  const text = process.env[name] || '1';
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new Error(`${name} must be a whole number from 1 to 999999999, not ${JSON.stringify(text)}.`);
}

const seed = wholeNumber('PROPERTY_SEED');
const scale = wholeNumber('PROPERTY_SCALE');

jest.setTimeout(Math.min(400_000 * scale, 2 ** 31 - 1));

/** The parameters for `fc.assert`. */
export function runs(count: number) {
  const endOnFailure = process.env.PROPERTY_SHRINK === 'no';
  return { seed, numRuns: count * scale, includeErrorInReport: true, endOnFailure };
}

/** A property proves nothing about a case that its generator never makes. */
export function expectReached(reached: Set<string>, cases: string[]) {
  expect({ neverReached: cases.filter((name) => !reached.has(name)) }).toEqual({ neverReached: [] });
}

/** For a file whose properties play out over time. */
export function useSimulatedTime() {
  beforeAll(() => {
    jest.useFakeTimers();
    // Counted, since a loop that spins on a timer shows in nothing else.
    jest.spyOn(globalThis, 'setTimeout');
    // Jitter would make a seed unrepeatable.
    jest.spyOn(Math, 'random').mockReturnValue(0.5);
    jest.spyOn(process, 'emitWarning').mockImplementation(() => undefined);
  });

  afterAll(() => {
    jest.restoreAllMocks();
    jest.useRealTimers();
  });
}

/** Plays `count` scenarios, which between them must meet each of the `cases`. */
export async function holdsFor(scenarios, count: number, play, cases: string[]) {
  const reached = new Set<string>();
  await fc.assert(
    fc.asyncProperty(scenarios, async (scenario) => {
      jest.clearAllMocks();
      await play(scenario, reached);
      expect(jest.mocked(setTimeout).mock.calls.filter(([, ms]) => ms <= 1).length).toBeLessThan(100);
    }),
    // Bias favours short lists, in which little can go wrong. Shrinking still finds the short story.
    { ...runs(count), unbiased: true },
  );
  expectReached(reached, cases);
}
