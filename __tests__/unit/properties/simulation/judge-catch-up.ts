// Judges `catchUp` against what really happened, which the library has to work out from traces.
import { earlierThan, holds, isOwed, laterThan, matches, namesOf, rulesOf } from './policy';
import { isDeleted, keysOf, recordOf, type World } from './world';

const versionsOf = (world: World, uid: string) =>
  world.history.filter(({ metadata }) => metadata.uid === uid);
const runsOf = (world: World, uid: string, rules) =>
  world.runs.filter((run) => run.uid === uid && rules.includes(run.rule));

const isUnset = (rule, { catchesUp }) => catchesUp && rule.catchUp === undefined;

/** A handler is about to start. An earlier key that the deletion overtook must have been decided on by someone. */
export function judgeMissingKeys(world: World, scenario, call, rule, stored) {
  const ending = versionsOf(world, call.uid).filter(isDeleted);
  for (const earlier of earlierThan(scenario, rule).filter((one) => isUnset(one, call.process))) {
    const overtaken = ending.every((copy) => !holds(copy, earlier) && matches(copy, earlier) === true);
    const begun = runsOf(world, call.uid, laterThan(scenario, earlier)).some((run) => run.terminating);
    // The saved annotation of a live cleanup looks like one that a person left behind.
    const hasTrace = [earlier, ...laterThan(scenario, earlier)].some(({ names }) =>
      names.some((name) => ending[0].metadata.annotations?.[`pending.${name}`]),
    );
    // So does one that was on its way when the deletion came.
    const wasOwedLive = versionsOf(world, call.uid).some(
      (copy) =>
        !isDeleted(copy) &&
        laterThan(scenario, earlier).some(
          (later) => later.unmatched === 'cleanup' && holds(copy, later) && matches(copy, later) === false,
        ),
    );
    world.demand(
      !overtaken || begun || hasTrace || wasOwedLive || recordOf(stored, earlier.key),
      'a key waits for a missing one that it comes after',
    );
    if (overtaken && recordOf(stored, earlier.key)) world.reached.add('a missing key that was skipped');
  }
}

/** A wait for a missing key needs a person, so it must have a cause. */
export function judgeWait(world: World, scenario, call, { object, err }, message) {
  const key = /^waiting for (\S+), which is missing/.exec(message)?.[1];
  // The answer to a stale, live copy repeats what was last known.
  if (!key || !isDeleted(object)) return;
  const rule = scenario.rules.find((one) => one.key === key);
  // So does the answer of a call that could not read the object.
  const isUnread = err?.errors.some((fault) => fault.key === undefined);
  const copies = isUnread ? versionsOf(world, call.uid).filter(isDeleted) : [object];
  const isMissing = copies.some(
    (copy) => !holds(copy, rule) && !recordOf(copy, key) && matches(copy, rule) !== false,
  );
  world.demand(
    isMissing && isUnset(rule, call.process),
    'only a wanted key with no `catchUp` and no record is waited for',
  );
  world.demand(
    !runsOf(world, call.uid, [rule]).some(
      (run) => run.terminating && run.remembered && run.call.process === call.process,
    ),
    'a key that this process saw go is not waited for',
  );
  world.awaited = { key, uid: call.uid };
}

/** A handler starts on this stored version of a terminating object. */
export function judgeCatchUpStart(world: World, scenario, call, rule, stored) {
  // A detached registry reads nothing, so it has to take its caller's word.
  if (!call.process.catchesUp || (call.detached && stored !== world.current)) return;
  const overtaken = rulesOf(scenario, call.layer).filter(
    (other) => other.catchUp && !holds(stored, other) && matches(stored, other) === true,
  );
  world.demand(
    overtaken.every(({ key }) => recordOf(stored, key)),
    'what is caught up is on record before any handler starts',
  );
  if (
    overtaken.some(
      (other) => laterThan(scenario, other).includes(rule) && recordOf(stored, other.key) === 'done',
    )
  )
    world.reached.add('handler after a caught-up key');
  if (holds(stored, rule)) return;

  // A process without `catchUp` keeps no records, so its runs can be told only from traces: see below.
  const known = (rules) =>
    runsOf(world, call.uid, rules).filter((run) => run.terminating && run.call.process.catchesUp);
  world.demand(
    known(laterThan(scenario, rule)).length === 0,
    'no key is caught up once a later one has started',
  );
  world.demand(
    !known([rule]).some((run) => run.remembered && run.call.process === call.process),
    'a key that this process saw go does not come back',
  );
  world.reached.add(call.process.restarted ? 'caught up after a crash' : 'caught up');
  if (scenario.upgrades) world.reached.add('caught up after an upgrade');
}

/** One of our writes to a terminating object. */
export function judgeCatchUpWrite(world: World, scenario, call, before, after) {
  const versions = versionsOf(world, call.uid);
  const ending = versions.filter(isDeleted);
  const letsGo = !keysOf(after).some((name) => namesOf(scenario, call.layer).includes(name));
  for (const rule of rulesOf(scenario, call.layer)) {
    const [was, is] = [recordOf(before, rule.key), recordOf(after, rule.key)];
    const later = laterThan(scenario, rule);
    if (after && (was === 'done' || was === 'skipped'))
      world.demand(is === was, 'an end that is on record stays so');
    // The release before the upgrade skips missing keys, and its last write can land after the next has begun.
    const isOldWrite = call.process.dead && !call.process.catchesUp;
    if (after && letsGo && !isOldWrite && keysOf(before).length > keysOf(after).length)
      world.demand(is !== 'pending', 'nothing is left pending when our last key goes');
    if (is === 'done' && holds(after, rule)) world.reached.add('a finished key keeps the object');
    if (was === 'skipped' && ending.some((copy) => recordOf(copy, rule.key) === 'pending'))
      world.reached.add('cancelled');

    if (is === 'pending' && !was) {
      world.demand(rule.catchUp && !holds(before, rule), 'only a `catchUp` key that is missing is caught up');
      const explanation = (name: string) => before.metadata.annotations?.[`pending.${name}`];
      const leftTrace = (other) =>
        other.names.some((name) => /^(waiting|failed)/.test(explanation(name))) ||
        (!other.catchUp && !holds(before, other) && matches(before, other) === true);
      world.demand(
        !runsOf(world, call.uid, later).some((run) => run.terminating && leftTrace(run.rule)),
        "no key is caught up once an earlier version's run of a later one shows",
      );
      world.demand(
        !rule.names.some(explanation),
        'a forced key that left its explanation does not come back',
      );
      world.demand(
        !ending.some((copy, index) => {
          const next = ending[index + 1];
          return (
            holds(copy, rule) &&
            next &&
            !holds(next, rule) &&
            world.writers.get(next.metadata)?.process.catchesUp
          );
        }),
        'a finished key is not taken for one that was never held',
      );
    }

    const overtaken = rule.catchUp && call.process.catchesUp && !versions.some((copy) => holds(copy, rule));
    const givesUp = !was && (letsGo || is === 'skipped') && is !== 'pending';
    if (!overtaken || !givesUp || !ending.every((copy) => matches(copy, rule) === true)) continue;
    // A later key that is missing may have finished, for all that anyone can tell.
    const mayHaveStarted = (other) =>
      runsOf(world, call.uid, [other]).length > 0 ||
      other.names.some((name) => before.metadata.annotations?.[`pending.${name}`]) ||
      (!isOwed(before, other) &&
        (ending.some((copy) => holds(copy, other)) ||
          (!other.catchUp && ending.some((copy) => matches(copy, other) !== false))));
    const outerRan = scenario.rules.some(
      (other) => other.layer < rule.layer && runsOf(world, call.uid, [other]).length > 0,
    );
    const inDoubt = outerRan || later.some(mayHaveStarted) || (later.length > 0 && scenario.upgrades);
    world.demand(inDoubt, 'a key that can safely be caught up is never lost');
    world.reached.add('too late to catch up');
  }
}
