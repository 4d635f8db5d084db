import fc from 'fast-check';
import { listOf, oneOf, record, sometimes } from './generators';
import { holdsFor, useSimulatedTime } from './settings';
import { SIBLING_MS } from './timeline/judge-pace';
import { inFlight, keyOf, Timeline } from './timeline/timeline';

const DEFAULT_WORKERS = 16;
const namesOf = (count: number, prefix = 'o') =>
  Array.from({ length: count }, (_, index) => `${prefix}${index}`);
const sleep = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

function judgeBound(timeline: Timeline, spans, bound: number, claim: string) {
  // One that takes no time is in flight too, beside all that were started before it and end later.
  for (const [index, { startedAt: at }] of spans.entries()) {
    const others = inFlight(spans.slice(0, index), at).length;
    timeline.demand(others < bound, claim, { at });
    if (others + 1 === bound && bound > 1) timeline.reached.add(`full: ${claim}`);
  }
}

const KEY_BOUND = "a key's handlers in flight stay within its `concurrency`";
const LOOP_BOUND = "reconciles in flight stay within the loop's `concurrency`";

useSimulatedTime();

describe("a key's `concurrency`", () => {
  const run = record({
    does: oneOf('succeed', 'succeed', 'wait', 'fail'),
    delayMs: oneOf(200, 6_000),
    takesMs: oneOf(0, 130, 710, 2_300, 4_300, 9_000),
    deaf: fc.boolean(),
  });
  const scenarios = record({
    slots: oneOf(1, 2, 3),
    workers: sometimes(oneOf(1, 2, 4), 2),
    giveUpAfterMs: sometimes(oneOf(0), 3),
    sibling: oneOf('none', 'beside', 'before', 'bounded'),
    wrapped: fc.boolean(),
    objects: listOf(record({ pauseMs: oneOf(0, 0, 0, 311, 2_003), script: listOf(run, 2, 1) }), 10, 3),
    steps: listOf(
      record({ pauseMs: oneOf(0, 137, 2_300), does: oneOf('force', 'force key', 'spec'), index: fc.nat(9) }),
      4,
    ),
  });

  async function play({ slots, workers, giveUpAfterMs, sibling, wrapped, objects, steps }, reached) {
    const timeline = new Timeline(reached);
    const names = namesOf(objects.length);
    const script = (name, count) => objects[names.indexOf(name)].script[count];
    const after = sibling === 'before' ? [keyOf('b')] : [];
    const rules: object[] = [{ id: 'a', concurrency: slots, timeoutMs: 5_000, giveUpAfterMs, after, script }];
    if (sibling === 'bounded') rules.push({ id: 'b', concurrency: 1, script: () => ({ takesMs: 1_700 }) });
    else if (sibling !== 'none') rules.push({ id: 'b', script: () => undefined });
    const keys = rules.map(({ id }) => keyOf(id));
    for (const name of names) timeline.create(name, keys);
    timeline.start(timeline.register(rules), { concurrency: workers }, wrapped ? () => undefined : undefined);

    const [deletedAt, touched, forced] = [new Map(), new Set(), new Set()];
    await timeline.play(
      objects.map(({ pauseMs }, index) => ({ pauseMs, name: names[index] })),
      ({ name }) => {
        timeline.delete(name);
        deletedAt.set(name, timeline.now);
      },
    );
    await timeline.play(steps, ({ does, index }) => {
      const name = names[index % names.length];
      touched.add(name);
      if (does === 'spec') return timeline.change(name, 'spec', { rival: timeline.now });
      forced.add(name);
      const left = timeline
        .get(name)
        ?.metadata['finalizers'].filter((key) => does !== 'force' && key !== keyOf('a'));
      return timeline.change(name, 'metadata', { finalizers: left });
    });
    await timeline.until(() => !names.some((name) => timeline.get(name)), 280_000);

    const runs = timeline.runs.filter(({ id }) => id === 'a');
    judgeBound(timeline, runs, slots, KEY_BOUND);
    if (workers) judgeBound(timeline, timeline.reconciles, workers, LOOP_BOUND);
    const ends = [...timeline.runs, ...timeline.reconciles].flatMap(({ startedAt, endedAt }) => [
      startedAt,
      endedAt,
    ]);
    /** A slot and a worker were both free for all of this time. */
    const idle = (from: number, to: number) =>
      [from, ...ends.filter((at) => from < at && at <= to)].every(
        (at) =>
          inFlight(runs, at).length < slots &&
          inFlight(timeline.reconciles, at).length < (workers ?? DEFAULT_WORKERS),
      );
    for (const name of names) {
      const firstAt = runs.find((one) => one.name === name)?.startedAt ?? Infinity;
      const removedAt = timeline.removedAt(name, 'a');
      const [from, to] = [deletedAt.get(name), Math.min(firstAt, removedAt, timeline.now)];
      timeline.demand(
        forced.has(name) || firstAt <= removedAt,
        'a key is never given up for want of a slot',
        { name },
      );
      // The object that a slot is kept for may be waiting for a sibling, or for a worker.
      const graceMs = 2 * SIBLING_MS;
      for (const at of new Set([from, ...ends.filter((end) => from < end)]))
        timeline.demand(
          at + graceMs >= to || !idle(at, at + graceMs),
          `${name} does not wait while a slot is free`,
          { at },
        );
      if (from === to) continue;
      reached.add(firstAt > removedAt ? 'forced while queued' : 'queued');
      if (giveUpAfterMs === 0) reached.add('queued past the deadline');
      if (touched.has(name) || sibling !== 'none') continue;
      const requests = timeline.requests.filter((request) => request.name === name && request.at < to);
      // Behind handlers that are all past their timeout, one annotation says why.
      const explains = ({ request: { verb }, at }) =>
        verb === 'patch' &&
        inFlight(runs, at).filter(({ startedAt }) => at - startedAt > 5_000).length === slots;
      const [early] = requests.slice(requests[0] && explains(requests[0]) ? 1 : 0);
      timeline.demand(!early, 'waiting for a slot costs no request', early);
      const busy = timeline.reconciles.find(
        (job) => job.name === name && job.startedAt < Math.min(job.endedAt, to),
      );
      timeline.demand(!busy, 'waiting for a slot holds no worker', { name });
      reached.add('queued alone');
    }
    timeline.demand(!names.some((name) => timeline.get(name)), 'every object goes in the end');
  }

  test('is never passed, and its queue is free and loses nobody', () =>
    holdsFor(scenarios, 120, play, [
      ...['queued', 'queued alone', 'queued past the deadline', 'forced while queued'],
      ...[`full: ${KEY_BOUND}`, `full: ${LOOP_BOUND}`],
    ]));
});

describe('fair sharing', () => {
  const SLOW_MS = 20_000;
  const scenarios = record({
    /** The work of which there is too much. */
    flood: fc.subarray(['a', 'b', 'apply'], { minLength: 1 }),
    size: fc.integer({ min: 18, max: 40 }),
    workers: sometimes(oneOf(1, 2, 5), 2),
    hangs: fc.boolean(),
    newcomerAfterMs: oneOf(0, 450, 7_000, 33_000),
  });

  async function play({ flood, size, workers, hangs, newcomerAfterMs }, reached) {
    const timeline = new Timeline(reached);
    const slowly = () => ({ takesMs: hangs ? 2 * SLOW_MS : SLOW_MS - 1 });
    const rules = [
      ...['a', 'b'].map((id) => ({ id, timeoutMs: SLOW_MS, script: slowly })),
      { id: 'quick', script: () => undefined },
    ];
    const apply = ({ metadata }) => (metadata.name.startsWith('apply') ? sleep(SLOW_MS) : undefined);
    const crowd = flood.flatMap((work) => namesOf(size, work).map((name) => ({ name, work })));
    const all = rules.map(({ id }) => keyOf(id));
    for (const { name, work } of crowd) {
      timeline.create(name, work === 'apply' ? all : [keyOf(work), keyOf('quick')]);
      if (work !== 'apply') timeline.delete(name);
    }
    timeline.start(timeline.register(rules, { events: 'off' }), { concurrency: workers }, apply);

    // Each newcomer is the only work of its kind.
    const at = newcomerAfterMs;
    await timeline.play([{ pauseMs: at }], () => {
      if (!flood.includes('apply')) timeline.create('live');
      timeline.create('ending', [keyOf('quick')]);
      timeline.delete('ending');
    });
    // With a hard bound it waits for a worker, and for one turn of each other kind of work.
    const turnsMs = workers ? (flood.length + 2) * SLOW_MS : 0;
    // Until a key has been seen to be slow, its objects cannot be told from the others.
    const learningMs = flood.length * 3 * SIBLING_MS;
    const quickGone = (name) => timeline.removedAt(name, 'quick') < Infinity;
    const terminating = ['ending', ...crowd.filter(({ work }) => work !== 'apply').map(({ name }) => name)];
    await timeline.until(() => false, turnsMs + learningMs);

    if (workers) judgeBound(timeline, timeline.reconciles, workers, LOOP_BOUND);
    const live = timeline.get('live');
    timeline.demand(
      !live || live.metadata['finalizers']?.length === all.length,
      'a new object gets its keys',
      { name: 'live' },
    );
    const starved = terminating.find((name) => !quickGone(name));
    timeline.demand(!starved, 'a quick key goes from every object', { name: starved });

    await timeline.until(() => false, (workers ? flood.length + 2 : 1) * SLOW_MS);
    for (const work of flood) {
      const spans =
        work === 'apply'
          ? timeline.reconciles.filter((job) => job.live)
          : timeline.runs.filter(({ id }) => id === work);
      const served = new Set(spans.map(({ name }) => name)).size;
      timeline.demand(served > (workers ? 1 : 8), `the slow work of ${work} is not starved either`);
    }
    reached.add(`${workers ? 'bounded' : 'default'} beside ${flood.length}`);
  }

  test('no kind of work starves another, and an explicit bound is never passed for it', () =>
    holdsFor(scenarios, 25, play, [
      'bounded beside 1',
      'bounded beside 2',
      'default beside 1',
      'default beside 2',
      `full: ${LOOP_BOUND}`,
    ]));
});
