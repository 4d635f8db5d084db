// Works out when each run of one key of one object is due, and compares that with when it came.
import type { Timeline } from './timeline';

/** How long a handler may hold up its siblings. */
export const SIBLING_MS = 1_000;
const SLACK_MS = 10;

const backoffMs = (failures: number) => Math.min(500 * 2 ** (failures - 1), 300_000);

/** `story` has the object's `name`, its `changes` and `throttles`, and the key's `deadlineAt`. */
export function judgePace(timeline: Timeline, story, rule) {
  const { name, changes, deadlineAt } = story;
  const all = timeline.runs.filter((run) => run.name === name);
  const runs = all.filter(({ id }) => id === rule.id);
  /** A sibling that has only just started is waited for, so that the two can share a patch. */
  const lagAt = (at: number) =>
    all.some(
      ({ id, startedAt, endedAt }) =>
        id !== rule.id && startedAt <= at + SLACK_MS && at < Math.min(endedAt, startedAt + SIBLING_MS),
    )
      ? SIBLING_MS
      : 0;
  /** The latest that something due at this time may happen. */
  const latestFor = (dueAt: number) => {
    let at = dueAt + lagAt(dueAt);
    for (const { from, until } of story.throttles)
      if (from <= at + SLACK_MS && dueAt < until) at = Math.max(at, until + SIBLING_MS + lagAt(until));
    return at + SLACK_MS;
  };

  // That wait blurs when an answer is taken in, so the next due time is known between two bounds.
  let [soonest, latest] = [
    { failures: 0, at: 0 },
    { failures: 0, at: 0 },
  ];
  for (const [index, run] of runs.entries()) {
    const { does, endedAt, delayMs = 0 } = run;
    if (endedAt === Infinity) return;
    const next = runs[index + 1];
    const nextAt = next?.startedAt ?? Infinity;
    const removedAt = timeline.removedAt(name, rule.id);
    const demand = (holds, claim: string, at: number) =>
      timeline.demand(holds, `${rule.id}: ${claim}`, { name, at });
    const takenAt = endedAt + lagAt(endedAt);

    const mayGiveUp = does === 'fail' || (does === 'wait' && rule.giveUpOn !== 'failed');
    if (does === 'succeed' || (mayGiveUp && endedAt >= deadlineAt)) {
      demand(!next, 'a finished handler does not run again, even if its removal was throttled', nextAt);
      demand(
        Math.min(removedAt, timeline.now) <= latestFor(endedAt),
        'a removal waits at most 1 s for a sibling',
        endedAt,
      );
      if (removedAt > takenAt + SIBLING_MS && next === undefined) timeline.reached.add('throttled removal');
      if (all.some((other) => other.startedAt <= endedAt && other.endedAt > removedAt))
        timeline.reached.add('removal beside a slow handler');
      if (does !== 'succeed') timeline.reached.add(`given up after a ${does}`);
      return;
    }
    if (!next && removedAt < Infinity) {
      demand(
        mayGiveUp && takenAt >= deadlineAt,
        'a key is given up only after its deadline, and as `giveUpOn` says',
        removedAt,
      );
      return;
    }
    if (endedAt >= deadlineAt) timeline.reached.add('kept waiting past the deadline');

    if (does === 'wait') {
      [soonest, latest] = [
        { failures: 0, at: endedAt + delayMs },
        { failures: 0, at: takenAt + delayMs },
      ];
    } else {
      const surelyDue = endedAt >= latest.at - SLACK_MS / 2;
      const surelyEarly = takenAt < soonest.at - SLACK_MS;
      if (surelyEarly && soonest.failures > 0) timeline.reached.add('early failure');
      [soonest, latest] = [
        afterFailure(soonest, endedAt, delayMs, !surelyDue),
        afterFailure(latest, takenAt, delayMs, surelyEarly && soonest.failures > 0),
      ];
    }
    if (mayGiveUp) soonest.at = Math.min(soonest.at, deadlineAt);
    if (mayGiveUp && takenAt < deadlineAt) latest.at = Math.min(latest.at, deadlineAt);

    const unseen = changes.filter(({ version, at }) =>
      version ? version > run.version : at >= run.startedAt,
    );
    const counted = unseen.filter(({ does: what }) => what !== 'status' || does !== 'fail');
    const heard = counted.find(({ at }) => at <= nextAt);
    demand(
      heard || nextAt >= soonest.at - SLACK_MS,
      `without a change, no run comes before ${soonest.at} ms`,
      nextAt,
    );
    // Two slow keys must not keep one call open by turns, so each may wait for twice its own longest run.
    const longestMs = Math.max(...runs.slice(0, index + 1).map((one) => one.endedAt - one.startedAt));
    const turnAfter = (at: number) => {
      const beside = all.filter(
        (other) => other.id !== rule.id && other.startedAt <= at + SIBLING_MS && at < other.endedAt,
      );
      const turns = beside.map((other) => Math.min(other.endedAt, other.startedAt + 2 * longestMs));
      return longestMs < SIBLING_MS ? at : Math.max(at, ...turns);
    };
    demand(
      Math.min(nextAt, timeline.now) <= latestFor(turnAfter(latest.at)),
      'a key that is due runs',
      latest.at,
    );
    // An `enqueue` at the very start of a run may have come before it.
    const sure = counted.find(({ version, at }) => version || at > run.startedAt);
    if (sure) {
      const at = Math.max(sure.at, takenAt);
      demand(
        Math.min(nextAt, timeline.now) <= latestFor(turnAfter(at)),
        `a key runs on a change (${sure.does})`,
        at,
      );
    }

    if (!next) return;
    if (nextAt < soonest.at - SLACK_MS) timeline.reached.add(`early on ${heard.does}`);
    else if (unseen.some(({ at }) => at < soonest.at - SIBLING_MS))
      timeline.reached.add('a status that is not heeded');
    if (soonest.failures > 2) timeline.reached.add('third backoff');
    if (all.some((other) => other.startedAt <= run.startedAt && other.endedAt > nextAt + SIBLING_MS))
      timeline.reached.add('rerun beside a slow handler');
  }
}

/** A failure ahead of its time adds no backoff. */
export function afterFailure(due, at: number, floorMs: number, early: boolean) {
  if (early && due.failures > 0) return { failures: due.failures, at: Math.max(due.at, at + floorMs) };
  return { failures: due.failures + 1, at: at + Math.max(floorMs, backoffMs(due.failures + 1)) };
}
