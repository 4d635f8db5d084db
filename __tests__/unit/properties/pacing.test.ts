import fc from 'fast-check';
import { listOf, oneOf, record, sometimes } from './generators';
import { holdsFor, useSimulatedTime } from './settings';
import { judgePace } from './timeline/judge-pace';
import { keyOf, refOf, Timeline } from './timeline/timeline';

const NAME = 'photos';
const IDS = ['a', 'b', 'c'];

const took = {
  takesMs: oneOf(0, 0, 0, 0, 0, 0, 130, 710, 4_300, 41_000),
  setsStatus: oneOf(false, false, true),
};
const run = fc.oneof(
  record({ does: oneOf('wait'), delayMs: oneOf(200, 2_000, 17_000), ...took }),
  record({ does: oneOf('fail'), delayMs: sometimes(oneOf(200, 9_000, 60_000), 3), ...took }),
  record({ does: oneOf('fail'), ...took }),
);
const rule = record({
  script: listOf(run, 6),
  last: record({ ...took, takesMs: oneOf(0, 0, 710, 2_900) }),
  timeoutMs: oneOf(3_100, 30_000, 60_000),
  giveUpAfterMs: sometimes(oneOf(0, 3_050, 20_050), 3),
  giveUpOn: oneOf(undefined, 'unfinished', 'failed', 'failed'),
});
const scenarios = (...happenings: string[]) =>
  record({
    rules: listOf(rule, IDS.length, 1),
    annotate: oneOf(true, true, false),
    condition: oneOf(undefined, 'Cleanup'),
    events: oneOf('off', 'problems', 'all'),
    lastKey: oneOf('patch', 'update'),
    resyncMs: sometimes(oneOf(1_370), 4),
    wrapped: fc.boolean(),
    steps: listOf(record({ pauseMs: oneOf(37, 311, 1_013, 5_021), does: oneOf(...happenings) }), 6),
  });

async function play({ rules: drafts, steps, resyncMs, wrapped, ...options }, reached) {
  const timeline = new Timeline(reached);
  const rules = drafts.map(({ script, last, ...draft }, index) => ({
    ...draft,
    id: IDS[index],
    script: (_, count) => script[count] ?? last,
  }));
  const [changes, throttles] = [[], []];
  timeline.create(
    NAME,
    rules.map(({ id }) => keyOf(id)),
  );
  timeline.delete(NAME);
  timeline.start(timeline.register(rules, options), { resyncMs }, wrapped ? () => undefined : undefined);

  await timeline.play(steps, ({ does }) => {
    const at = timeline.now;
    if (does === 'enqueue') {
      timeline.log(`${NAME} is enqueued`);
      timeline.loop.enqueue(refOf(NAME));
      changes.push({ does, at });
    } else if (does === 'spec' || does === 'status') {
      const version = timeline.change(NAME, does, { rival: at });
      if (version) changes.push({ does, at, version });
    } else {
      const retryAfterMs = 32_000;
      const before = () => {
        timeline.log(`${NAME} is throttled`);
        throttles.push({ from: timeline.now, until: timeline.now + retryAfterMs });
      };
      timeline.cluster.inject({
        kind: 'Bucket',
        verb: does.split(' ')[1],
        times: 1,
        answer: 429,
        retryAfterMs,
        before,
      });
    }
  });
  await timeline.until(() => !timeline.get(NAME), 1_500_000);

  for (const { from, until } of throttles) {
    const early = timeline.requests.find(({ at }) => from < at && at < until - 10);
    timeline.demand(!early, 'no request is made before Retry-After has passed', early);
  }
  for (const one of rules) {
    const firstRunAt = timeline.runs.find(({ id }) => id === one.id)?.startedAt ?? 0;
    const deadlineAt = firstRunAt + (one.giveUpAfterMs ?? Infinity);
    judgePace(timeline, { name: NAME, changes, throttles, deadlineAt }, one);
  }
  timeline.demand(!timeline.get(NAME), 'the object goes in the end');
}

useSimulatedTime();

test('under the loop, each key runs when it is due or on a change, and at no other time', () =>
  holdsFor(scenarios('spec', 'status', 'status', 'enqueue'), 160, play, [
    ...['early on spec', 'early on status', 'early on enqueue', 'a status that is not heeded'],
    ...['early failure', 'third backoff', 'rerun beside a slow handler', 'removal beside a slow handler'],
    ...['given up after a wait', 'given up after a fail', 'kept waiting past the deadline'],
  ]));

test("the server's Retry-After is a floor under every key, and costs no finished handler a second run", () =>
  holdsFor(
    scenarios('throttle patch', 'throttle patch', 'throttle get', 'throttle update', 'spec', 'enqueue'),
    150,
    play,
    ['throttled removal'],
  ));
