// The queue for slots by itself, with stand-ins for the loop's jobs. ../controller/slots.test.ts has real loops.
import { SlotClaims } from '../../../lib/registry/handlers/claims';
import { Slots, SlotsByKey } from '../../../lib/registry/handlers/slots';

const loopOf = (workers = 16, elastic = true) => ({ workers, elastic });
let loop, log, jobs;
beforeEach(() => void ([loop, log, jobs] = [loopOf(), [], {}]));

/** The job of one object. Its `over` ends its latest invitation. */
function jobOf(id, inLoop = loop) {
  return (jobs[id] ??= {
    loop: inLoop,
    invite(onOver, patient) {
      log.push(patient ? `${id} again` : id);
      this.over = onOver;
    },
    nudge: () => log.push(`nudge ${id}`),
    afterBacklog(callback) {
      this.backlogDone = callback;
    },
  });
}
const ask = (slots, id, inLoop?) => slots.take(id, jobOf(id, inLoop), false);
const askAll = (slots, ids, inLoop?) => [...ids].map((id) => ask(slots, id, inLoop));

describe.each([
  ["the key's `concurrency`", (limit) => new Slots(limit)],
  ["the loop's workers", (limit) => ((loop = loopOf(limit)), new Slots(Infinity))],
])('bounded by %s', (_name, slotsOf) => {
  test('keeps each free slot for the next in line, and for nobody else', () => {
    const slots = slotsOf(2);
    const [a, b] = askAll(slots, 'abcde');
    a.release();
    expect({ log, turns: [...'cdz'].map((id) => slots.hasTurn(id, loop)) }).toEqual({
      log: ['c'],
      turns: [true, false, false],
    });
    expect(askAll(slots, 'df')).toEqual([undefined, undefined]);
    b.release();
    expect(askAll(slots, 'dc').map(Boolean)).toEqual([true, true]);
    expect({ log, turn: slots.hasTurn('c', loop) }).toEqual({ log: ['c', 'd'], turn: false });
  });

  test('passes an unused turn on, and then puts its object first and waits for it', () => {
    const slots = slotsOf(1);
    askAll(slots, 'abcd')[0].release();
    const { over } = jobs.b;
    over();
    expect(slots.hasTurn('b', loop)).toBe(true);
    const [c, b] = askAll(slots, 'cb');
    expect({ b, turn: slots.hasTurn('b', loop) }).toEqual({ turn: false });
    over();
    expect(slots.hasTurn('b', loop)).toBe(false);
    c.release();
    over();
    expect(log).toEqual(['b', 'c', 'b again']);
  });

  test('passes the turn on when an object leaves, and forgets one that only waited', () => {
    const slots = slotsOf(1);
    askAll(slots, 'abcde')[0].release();
    for (const id of 'zcb') slots.leave(id, loop);
    slots.leave('d', loopOf());
    slots.leave('d', loop);
    expect(log).toEqual(['b', 'd', 'e']);
  });

  test('invites everyone in a line that declines on the spot, however long it is', () => {
    const slots = slotsOf(1);
    const first = ask(slots, 'first');
    const invite = jest.fn((onOver) => onOver());
    for (let id = 0; id < 8000; id++) slots.take(String(id), { loop, invite }, false);
    first.release();
    expect(invite).toHaveBeenCalledTimes(8000);
  });
});

test('still invites those that missed a turn when the rest of the line has left', () => {
  const slots = new Slots(1);
  askAll(slots, 'abcde')[0].release();
  for (const id of 'bc') jobs[id].over();
  const [d] = askAll(slots, 'dbc');
  slots.leave('e', loop);
  d.release();
  ask(slots, 'b').release();
  expect(log).toEqual(['b', 'c', 'd', 'b again', 'c again']);
});

test('lets loops take turns, and passes over one whose workers are all in use', () => {
  const [slots, other] = [new Slots(2), loopOf(1)];
  const [a, x] = [ask(slots, 'a'), ask(slots, 'x', other)];
  askAll(slots, 'yz', other);
  askAll(slots, 'bcd');
  a.release();
  x.leaveLoop(false);
  x.release();
  ask(slots, 'y').release();
  expect(log).toEqual(['b', 'y', 'c']);
});

test("a call on its own worker needs only the key's slot, and a direct call takes no place", () => {
  const slots = new Slots(2);
  loop = loopOf(1, false);
  const a = ask(slots, 'a');
  const taken = [ask(slots, 'b'), slots.take('b', jobs.b, true), slots.take('direct', undefined, false)];
  a.release();
  expect({ taken: taken.map(Boolean), log }).toEqual({ taken: [false, true, false], log: [] });
});

test.each([
  ['a slow handler in a fixed loop', true, false, []],
  ['a slow handler in an elastic loop', true, true, ['b']],
  ['a quick handler in a fixed loop', false, false, ['b']],
])(
  "%s frees its loop's share once, after the backlog if it kept a worker",
  (_name, slow, elastic, atOnce) => {
    const slots = new Slots(Infinity);
    const [a] = askAll(slots, 'abc', loopOf(1, elastic));
    a.leaveLoop(slow);
    a.release();
    expect(log).toEqual(atOnce);
    jobs.a.backlogDone?.();
    expect(log).toEqual(['b']);
  },
);

test('a slot that was never used is free at once, in a fixed loop too', () => {
  askAll(new Slots(Infinity), 'ab', loopOf(1, false))[0].release();
  expect(log).toEqual(['b']);
});

test('tells each in line once that every slot is stuck, and no longer says so when one ends', () => {
  const slots = new Slots(2);
  const [a, b] = askAll(slots, 'abcd');
  a.markStuck();
  expect({ allStuck: slots.allStuck, log }).toEqual({ allStuck: false, log: [] });
  b.markStuck();
  ask(slots, 'e');
  a.release();
  expect(slots.allStuck).toBe(false);
  ask(slots, 'c').release();
  ask(slots, 'd').markStuck();
  expect({ allStuck: slots.allStuck, log }).toEqual({
    allStuck: true,
    log: ['nudge c', 'nudge d', 'c', 'd'],
  });
});

test('does not tell one in line again when the slots are stuck once more', () => {
  const slots = new Slots(1);
  const [a] = askAll(slots, 'abc');
  a.markStuck();
  a.release();
  ask(slots, 'b').markStuck();
  expect(log).toEqual(['nudge b', 'nudge c', 'b']);
});

test('still invites the rest when one leaves a line in which as many have missed a turn as have not', () => {
  const slots = new Slots(1);
  askAll(slots, 'abcde')[0].release();
  jobs.b.over();
  const [c] = askAll(slots, 'cb');
  slots.leave('e', loop);
  c.release();
  expect({ log, elsewhere: slots.hasTurn('b', loopOf()) }).toEqual({
    log: ['b', 'c', 'b again'],
    elsewhere: false,
  });
});

describe("one call's claims", () => {
  const [ONE, TWO] = ['one', 'two'].map((key) => ({ key, concurrency: 1 }));
  let slots;
  beforeEach(() => void (slots = new SlotsByKey()));
  const claimsOf = (id, job = jobOf(id), running = {}) =>
    new SlotClaims({
      slots,
      job,
      known: { schedule: { isDue: () => true }, id, peek: (key) => running[key] },
    });

  test('are taken once, and given back unless a handler has used them', () => {
    const [a, b] = [claimsOf('a'), claimsOf('b')];
    expect([a.take([ONE, TWO], false), a.take([ONE, TWO], false)]).toEqual([
      [ONE, TWO],
      [ONE, TWO],
    ]);
    expect({ ready: b.take([ONE, TWO], false), turn: b.hasTurn(), stuck: b.stuck() }).toEqual({
      ready: [],
      turn: false,
      stuck: 0,
    });
    b.tidy();
    a.use('one').markStuck();
    a.tidy();
    a.tidy();
    expect({
      turn: b.hasTurn(),
      stuck: b.stuck(),
      ready: b.take([ONE, TWO], false),
      other: claimsOf('c').take([TWO], false),
    }).toEqual({ turn: true, stuck: 1, ready: [TWO], other: [] });
  });

  test('give up a place that is no longer wanted', () => {
    const [a, b, c] = [...'abc'].map((id) => claimsOf(id));
    for (const claims of [a, b, c]) claims.take([ONE], false);
    b.take([], false);
    b.tidy();
    a.tidy();
    expect(log).toEqual(['c']);
  });

  test('need no slot beside an earlier run of the same handler', () => {
    claimsOf('a').take([ONE], false);
    expect(claimsOf('b', jobOf('b'), { one: { runningSince: 0 } }).take([ONE], false)).toEqual([ONE]);
  });

  test.each([
    [true, false, 1],
    [true, true, 0],
    [false, false, 0],
  ])(
    "beside a slow handler (%s) in an elastic loop (%s) exceed the loop's workers by %i",
    (besideSlow, elastic, more) => {
      loop = loopOf(1, elastic);
      const key = { key: 'any' };
      claimsOf('a').take([key], false);
      expect(claimsOf('b').take([key], besideSlow)).toHaveLength(more);
    },
  );

  test('of a direct call never have a turn', () => {
    claimsOf('a').take([ONE], false);
    const direct = new SlotClaims({ slots, known: { id: 'b', peek: () => undefined } });
    expect({ ready: direct.take([ONE], true), turn: direct.hasTurn() }).toEqual({ ready: [], turn: false });
  });
});
