import fc from 'fast-check';
import { listOf, oneOf, record, sometimes } from './generators';
import { holdsFor, useSimulatedTime } from './settings';
import { inFlight, keyOf, refOf, Timeline } from './timeline/timeline';

const IDS = ['a', 'b', 'c'];
const TIMEOUT_MS = 30_000;

useSimulatedTime();

describe('ending the loop', () => {
  const run = record({
    does: oneOf('succeed', 'succeed', 'succeed', 'wait', 'fail'),
    delayMs: oneOf(200),
    takesMs: oneOf(0, 130, 710, 4_300),
    setsStatus: fc.boolean(),
    deaf: fc.boolean(),
  });
  const scenarios = record({
    rules: listOf(
      record({ chained: fc.boolean(), concurrency: sometimes(oneOf(1), 4), script: listOf(run, 2, 1) }),
      3,
      2,
    ),
    deleted: listOf(oneOf(true, true, true, false), 4, 1),
    workers: sometimes(oneOf(1, 2), 2),
    wrapped: fc.boolean(),
    latencyMs: oneOf(0, 7),
    lastKey: oneOf('patch', 'update'),
    /** It ends this long after the start of the nth handler or request; with no delay, inside it. */
    nth: fc.integer({ min: 1, max: 12 }),
    afterMs: oneOf(undefined, undefined, 3, 401, 1_103),
  });

  async function playUntilEnded(
    scenario,
    reached,
    end: (timeline: Timeline, aborter: AbortController) => unknown,
  ) {
    const { deleted, workers, wrapped, latencyMs, lastKey, nth, afterMs } = scenario;
    const timeline = new Timeline(reached, latencyMs);
    const rules = scenario.rules.map(({ chained, concurrency, script }, index) => ({
      ...{ id: IDS[index], concurrency, timeoutMs: TIMEOUT_MS, script: (_, count) => script[count] },
      after: chained && index > 0 ? [keyOf(IDS[index - 1])] : [],
    }));
    for (const [index, isDeleted] of deleted.entries()) {
      timeline.create(`o${index}`, isDeleted ? rules.map(({ id }) => keyOf(id)) : []);
      if (isDeleted) timeline.delete(`o${index}`);
    }
    const aborter = new AbortController();
    const then = { runs: 0, requests: 0, running: undefined, doneAt: undefined };
    const endNow = () => {
      if (then.running) return;
      timeline.log('the loop is ended');
      const running = timeline.runs.filter(({ endedAt }) => endedAt === Infinity);
      Object.assign(then, { runs: timeline.runs.length, requests: timeline.requests.length, running });
      end(timeline, aborter);
    };
    let activities = 0;
    timeline.onActivity = () => {
      if (++activities !== nth) return;
      if (afterMs) setTimeout(endNow, afterMs);
      else endNow();
    };
    const registry = timeline.register(rules, { lastKey, condition: 'Cleanup' });
    timeline.start(
      registry,
      { concurrency: workers, signal: aborter.signal },
      wrapped ? () => undefined : undefined,
    );
    void timeline.loop.done.then(() => (then.doneAt = timeline.now));
    await timeline.until(() => then.running, 10_000);
    endNow();
    await timeline.until(() => false, 2 * TIMEOUT_MS);

    const { doneAt, running } = then;
    const { runs, reconciles, requests } = timeline;
    timeline.demand(runs.length === then.runs, 'no further handler starts');
    timeline.demand(doneAt !== undefined, '`done` resolves');
    timeline.demand(
      ![...runs, ...reconciles].some(({ endedAt }) => endedAt > doneAt),
      '`done` waits for all that is in flight',
    );
    timeline.demand(
      !requests.some(({ at, request }) => at > doneAt && request.kind !== 'Event'),
      'no request follows `done`',
    );
    timeline.demand(jest.getTimerCount() === 0, 'no timer is left');
    if (running.length > 0) reached.add('handler in flight');
    if (running.some(({ id }) => rules.some(({ after }) => after.includes(keyOf(id)))))
      reached.add('chain in flight');
    return { timeline, running, later: requests.slice(then.requests) };
  }

  test("its `signal` aborts the handlers' signals, and no handler or write starts", () =>
    holdsFor(
      scenarios,
      120,
      async (scenario, reached) => {
        const { timeline, running, later } = await playUntilEnded(scenario, reached, (_, aborter) =>
          aborter.abort(),
        );
        timeline.demand(
          running.every(({ signal }) => signal.aborted),
          "each running handler's signal aborts",
        );
        timeline.demand(
          later.every(({ request }) => request.verb === 'get'),
          'no write starts',
        );
      },
      ['handler in flight', 'chain in flight'],
    ));

  test('`stop()` lets running handlers finish and stores their removals, but starts no other', () =>
    holdsFor(
      scenarios,
      120,
      async (scenario, reached) => {
        const { timeline } = await playUntilEnded(scenario, reached, ({ loop }) => loop.stop());
        for (const { name, id, does, signal } of timeline.runs) {
          timeline.demand(!signal.aborted, "no handler's signal aborts", { name });
          if (does === 'succeed')
            timeline.demand(timeline.removedAt(name, id) < Infinity, `the removal of ${id} is stored`, {
              name,
            });
        }
      },
      ['handler in flight', 'chain in flight'],
    ));
});

test('a live object is reconciled on each resync and `enqueue`, one run at a time, and never otherwise', () => {
  const scenarios = record({
    resyncMs: sometimes(oneOf(1_000, 7_000), 2),
    takesMs: oneOf(0, 130, 2_310),
    steps: listOf(record({ pauseMs: oneOf(0, 37, 1_013, 5_021), name: oneOf('o0', 'o1', 'unknown') }), 8),
  });
  const play = async ({ resyncMs, takesMs, steps }, reached) => {
    const timeline = new Timeline(reached);
    const names = ['o0', 'o1'];
    for (const name of names) timeline.create(name, [keyOf('a')]);
    const apply = () => (takesMs ? new Promise<void>((resolve) => setTimeout(resolve, takesMs)) : undefined);
    timeline.start(timeline.register([{ id: 'a', script: () => undefined }]), { resyncMs }, apply);
    const calls = [];
    await timeline.play(steps, ({ name }) => {
      calls.push({ name, at: timeline.now, before: timeline.reconciles.length });
      timeline.loop.enqueue(refOf(name));
    });
    await timeline.until(() => false, 15_000);

    timeline.demand(timeline.requests.length === 0, 'a steady object costs no request');
    timeline.demand(
      timeline.reconciles.every(({ name }) => names.includes(name)),
      'an unknown name is ignored',
    );
    for (const name of names) {
      const jobs = timeline.reconciles.filter((job) => job.name === name);
      const own = calls.filter((call) => call.name === name);
      for (const { at, before } of own) {
        const next = timeline.reconciles.slice(before).find((job) => job.name === name);
        timeline.demand(next?.startedAt <= at + takesMs, '`enqueue` is followed by a reconcile', {
          name,
          at,
        });
        reached.add(next.startedAt > at ? 'enqueued while running' : 'enqueued');
      }
      for (const [index, { startedAt: at, endedAt }] of jobs.entries()) {
        const asked = own.some((call) => call.at <= at && call.at >= jobs[index - 1]?.startedAt);
        timeline.demand(index === 0 || asked || at % resyncMs === 0, 'each reconcile has a cause', {
          name,
          at,
        });
        timeline.demand(inFlight(jobs, at).length <= 1, 'one run at a time', { name, at });
        if (!resyncMs) continue;
        const nextAt = jobs[index + 1]?.startedAt ?? timeline.now;
        timeline.demand(nextAt <= endedAt + resyncMs, 'no resync is missed', { name, at });
        if (index > 0 && !asked) reached.add('resync');
      }
    }
  };
  return holdsFor(scenarios, 40, play, ['enqueued', 'enqueued while running', 'resync']);
});
