import {
  bears,
  damageOf,
  heldSpec,
  observe,
  pauseAfter,
  releasedSpec,
  timingFor,
} from '../../../../lib/controller/lease/election';

const timing = timingFor(15_000);
const TIME = '2001-01-01T00:00:00.000000Z';
const LATER = '2001-01-01T00:00:02.000000Z';
const claim = { holderIdentity: 'a', acquireTime: TIME };
const held = { ...claim, renewTime: TIME, leaseDurationSeconds: 40, leaseTransitions: 3 };

describe('timing', () => {
  test("is client-go's by default", () => {
    expect(timing).toEqual({ durationSeconds: 15, termMs: 10_000, intervalMs: 2000, attemptMs: 5000 });
  });

  test.each([
    [1000, 2],
    [2000, 3],
    [3000, 3],
    [4001, 5],
  ])('a lease of %d ms is stored as %d s, at least a second more than the term', (leaseMs, seconds) => {
    expect(timingFor(leaseMs).durationSeconds).toBe(seconds);
  });

  test('pauses grow with each failure, up to the duration', () => {
    expect([1, 2, 3, 6, 5000].map((n) => pauseAfter(n, timing))).toEqual([2500, 3000, 4000, 15_000, 15_000]);
  });
});

describe('a Lease is free', () => {
  /** Each spec is seen a second after the last, the first at 1 s. */
  const freeAt = (...specs) =>
    specs.reduce((last, spec, index) => observe(last, spec, (index + 1) * 1000, timing), undefined).freeAt;

  test.each([
    ['at once if there is none', [undefined], 1000],
    ['at once if it is empty', [{}], 1000],
    ['at once if its holder is null', [{ ...held, holderIdentity: null }], 1000],
    ['at once if it was empty and is gone', [{}, undefined], 2000],
    ['at once when its holder has released it', [held, releasedSpec(held, LATER)], 2000],
    ['at once if it was released and then deleted', [held, releasedSpec(held, LATER), undefined], 3000],
    ["after the holder's duration, however old its renewTime", [held], 41_000],
    ['no later for a renewTime in the future', [{ ...held, renewTime: '2999-01-01T00:00:00Z' }], 41_000],
    ['no later for being read again', [held, { ...held }], 41_000],
    ['later after each renewal', [held, { ...held, renewTime: LATER }], 42_000],
    ['after our own duration if it names none', [{ holderIdentity: 'a' }], 16_000],
    ['after our own duration if its holder is no text', [{ holderIdentity: 0 }], 16_000],
    ['after our own duration if it was deleted under its holder', [held, undefined, undefined], 17_000],
    ['after our own duration if its holder was blanked', [held, { ...held, holderIdentity: '' }], 17_000],
    ['after our own duration if it was deleted and applied again', [held, undefined, {}], 18_000],
  ])('%s', (_, specs, expected) => {
    expect(freeAt(...specs)).toBe(expected);
  });
});

test('a claim is known by its identity and its time together', () => {
  expect(bears(held, claim)).toBe(true);
  expect(bears({ ...held, holderIdentity: 'b' }, claim)).toBe(false);
  expect(bears({ ...held, acquireTime: LATER }, claim)).toBe(false);
  expect(bears({}, undefined)).toBe(false);
});

describe('what is written', () => {
  const other = { holderIdentity: 'b', acquireTime: LATER };
  const fresh = { renewTime: LATER, leaseDurationSeconds: 15 };

  test('a renewal keeps the count of transitions, and fields that we do not know', () => {
    const spec = { ...held, strategy: 'OldestEmulationVersion' };
    expect(heldSpec(spec, claim, LATER, timing)).toEqual({ ...spec, ...fresh });
  });

  test.each([
    [undefined, 0],
    [{}, 1],
    ['junk', 1],
    [held, 4],
    [{ leaseTransitions: -5 }, 1],
    [{ leaseTransitions: '7' }, 1],
    [{ leaseTransitions: 2 ** 31 - 1 }, 2 ** 31 - 1],
  ])('taking %j counts %d transitions', (spec, leaseTransitions) => {
    expect(heldSpec(spec, other, LATER, timing)).toEqual({ ...other, ...fresh, leaseTransitions });
  });

  test('a release names no holder and lasts a second', () => {
    const expected = { ...held, holderIdentity: '', leaseDurationSeconds: 1, renewTime: LATER };
    expect(releasedSpec(held, LATER)).toEqual(expected);
  });
});

describe('damage', () => {
  test.each([[undefined], [{}], [held], [{ ...held, leaseDurationSeconds: 3600 }]])('%j has none', (spec) => {
    expect(damageOf(spec, timing)).toBeUndefined();
  });

  test.each([
    [{ holderIdentity: 7 }, /spec.holderIdentity.* 40 s/],
    [{ leaseDurationSeconds: undefined }, /valid spec.leaseDurationSeconds.* 15 s/],
    [{ leaseDurationSeconds: 0 }, /valid spec.leaseDurationSeconds/],
    [{ leaseDurationSeconds: '40' }, /valid spec.leaseDurationSeconds/],
    [{ leaseDurationSeconds: 3601 }, /over an hour.* 3601 s/],
    [{ renewTime: undefined }, /spec.renewTime/],
    [{ renewTime: 'soon' }, /spec.renewTime/],
  ])('%j is named, with what comes of it', (change, expected) => {
    expect(damageOf({ ...held, ...change }, timing)).toMatch(expected);
  });
});
