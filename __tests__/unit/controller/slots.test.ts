// The queue for a key's slots, under reconciles that do more than call `finalize`.
import { AsyncLocalStorage } from 'node:async_hooks';
import { A, B, done, hangs } from '../../behaviour/world';
import { gate } from '../../support/until';
import { takes, tick, timed, untilAborted, useLoop } from './loop-support';

const bed = useLoop();
const namesOf = (handler) => handler.mock.calls.map(([{ metadata }]) => metadata.name).join('');

test.each([
  ['waits before it', (finalize) => (object) => takes(600)().then(() => finalize(object))],
  ['waits after it', (finalize) => (object) => finalize(object).then(takes(600))],
  [
    'leaves it to a timer',
    (finalize) => (object) => takes(600)().then(() => void setTimeout(finalize, 300, object)),
  ],
])('serves everyone in order when the reconcile %s', async (_name, reconcileOf) => {
  for (const name of 'abc') bed.deleted(name, [A]);
  const a = timed(takes(100));
  await bed.start(reconcileOf(bed.registry({ [A]: [a, { concurrency: 1 }] }).finalize));
  await tick(5000);
  expect({ order: namesOf(a), most: a.most, left: bed.holding(A) }).toEqual({
    order: 'abc',
    most: 1,
    left: 0,
  });
});

test('keeps a free slot for the first in line, however long its reconcile takes', async () => {
  for (const name of 'ab') bed.deleted(name, [A]);
  const a = timed(takes(100));
  const { finalize } = bed.registry({ [A]: [a, { concurrency: 1 }] });
  let slow = false;
  await bed.start((object) =>
    takes(slow && object.metadata.name === 'b' ? 5000 : 0)().then(() => finalize(object)),
  );
  slow = true;
  await tick(200);
  bed.deleted('c', [A]);
  await tick(6000);
  expect(namesOf(a)).toBe('abc');
});

test('keeps no slot for an object that has changed in line, and whose reconcile hangs', async () => {
  const [, second] = [...'abc'].map((name) => bed.deleted(name, [A]));
  const a = timed(takes(100));
  const { finalize } = bed.registry({ [A]: [a, { concurrency: 1 }] });
  await bed.start((object) => (object.spec ? hangs() : finalize(object)));
  bed.change(second, { spec: 1 });
  await tick(1000);
  expect(namesOf(a)).toBe('ac');
});

test('gives a slot to a key that waits beside a slow one', async () => {
  for (const name of 'ab') bed.deleted(name, [A, B]);
  const a = timed(takes(200));
  await bed.start(bed.registry({ [A]: [a, { concurrency: 1 }], [B]: takes(20_000) }).finalize);
  await tick(3000);
  expect({ a: bed.holding(A), b: bed.holding(B) }).toEqual({ a: 0, b: 2 });
});

test.each([
  [undefined, 4],
  [2, 2],
  [10, 10],
])(
  "with a `concurrency` of %s, runs %i of a key's handlers at once, under a loop with 4 workers",
  async (concurrency, most) => {
    bed.many(20, [A]);
    const a = timed(takes(5000));
    await bed.start(bed.registry({ [A]: [a, { concurrency }] }).finalize, { concurrency: 4 });
    await tick(60_000);
    expect({ most: a.most, left: bed.holding(A) }).toEqual({ most, left: 0 });
  },
);

test('lets no hanging key starve a quick one, when its `concurrency` is that of the loop', async () => {
  bed.many(20, [A, B]);
  await bed.start(bed.registry({ [A]: [untilAborted, { concurrency: 2 }], [B]: done }).finalize, {
    concurrency: 2,
  });
  await tick(31_000);
  expect(bed.holding(B)).toBe(0);
});

test('says why an object waits, once, when a handler that never settles keeps the only slot', async () => {
  const [first, second] = bed.many(2, [A]);
  await bed.start(
    bed.registry({ [A]: [hangs, { concurrency: 1, timeoutMs: 100, giveUpAfterMs: 0 }] }).finalize,
  );
  await tick(2000);
  const third = bed.deleted('n', [A]);
  await tick(1_000_000);
  const why = (object) => bed.cluster.get(object).metadata.annotations[`pending.${A}`];
  expect({
    first: bed.keys(first),
    reasons: [why(second), why(third)],
    requests: bed.requests().filter(({ name }) => name === second.metadata.name).length,
  }).toEqual({
    first: undefined,
    reasons: Array(2).fill(expect.stringMatching(/^waiting: waits for a slot.*ignored its timeout/)),
    requests: 1,
  });
});

test("keeps a running handler's slot from one loop to the next, and none of the first loop's places", async () => {
  for (const name of 'abc') bed.deleted(name, [A]);
  const [a, term] = [timed(takes(1000)), new AbortController()];
  const { finalize } = bed.registry({ [A]: [a, { concurrency: 1 }] });
  await bed.start(finalize, { signal: term.signal });
  term.abort();
  await bed.start(finalize);
  await tick(5000);
  expect({ times: a.times, most: a.most, left: bed.holding(A) }).toEqual({
    times: [0, 1000, 2000, 3000],
    most: 1,
    left: 0,
  });
});

describe('a direct call', () => {
  function twoCalls(handler) {
    const { finalize } = bed.registry({ [A]: [handler, { concurrency: 1 }] });
    return bed.many(2, [A]).map((object) => finalize(bed.cluster.get(object)));
  }

  test('waits briefly for a slot', async () => {
    const [, second] = twoCalls(takes(100));
    await tick(200);
    expect(await second).toMatchObject({ state: 'finalized' });
  });

  test('then asks to be called again, and no handler starts once it has returned', async () => {
    const a = timed(takes(5000));
    const [, second] = twoCalls(a);
    await tick(1000);
    expect(await second).toMatchObject({ requeue: true, pending: [{ key: A, reason: 'waiting' }] });
    await tick(60_000);
    expect({ runs: namesOf(a), left: bed.holding(A) }).toEqual({ runs: 'w0', left: 1 });
  });
});

test("starts each reconcile in the loop's own context, not in that of the one that freed its slot", async () => {
  for (const name of 'ab') bed.deleted(name, [A]);
  const [span, inherited] = [new AsyncLocalStorage(), new Set()];
  const gates = [gate(), gate()];
  const handler = ({ metadata }) => gates['ab'.indexOf(metadata.name)];
  const { finalize } = bed.registry({ [A]: [handler, { concurrency: 1 }] });
  const reconcile = (object) => (
    inherited.add(span.getStore()),
    span.run(object.metadata.name, finalize, object)
  );
  await span.run('loop', () => bed.start(reconcile));
  for (const one of gates) one.open();
  await tick();
  expect({ inherited: [...inherited], left: bed.holding(A) }).toEqual({ inherited: ['loop'], left: 0 });
});

test('objects whose reads fail do not pass slots to and fro for ever, through two registries', async () => {
  bed.many(3, [A, B]);
  const registries = [A, B].map((key) => bed.registry({ [key]: [done, { concurrency: 1 }] }));
  bed.cluster.inject({ verb: 'get', answer: 403, times: 500 });
  await bed.start(async (object) => {
    for (const { finalize } of registries) await finalize(object);
  });
  expect(bed.requests().filter(({ verb }) => verb === 'get').length).toBeLessThan(30);
});
