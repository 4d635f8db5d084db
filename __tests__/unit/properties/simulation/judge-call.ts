// Judges what user code sees: each start of a handler or an `apply`, and each result.
import { isDeepStrictEqual } from 'node:util';
import { judgeCatchUpStart, judgeMissingKeys, judgeWait } from './judge-catch-up';
import { earlierThan, holds, isOwed, isUnmatched, lacksNoKey, matches, namesOf, rulesOf } from './policy';
import { isDeleted, keysOf, type World } from './world';

const SLOW_MS = 900;
const TIMER_SLACK_MS = 5;

const wasStored = (world: World, object) => world.history.some((copy) => isDeepStrictEqual(copy, object));

export function judgeStart(world: World, scenario, call, rule, object) {
  const { uid, resourceVersion } = object.metadata;
  world.demand(uid === call.uid, 'no handler runs on a namesake');
  // A duplicate can outlast its key's record. A record counts for a held key only if that is the last of ours.
  const isDuplicate =
    holds(object, rule) && rulesOf(scenario, call.layer).filter((one) => holds(object, one)).length > 1;
  world.demand(
    isOwed(object, rule) || isDuplicate,
    'a handler runs only for a key that is held, or on record as caught up',
  );
  world.demand(matches(object, rule) !== 'throw', 'no handler runs while its `when` throws');
  world.demand(!isUnmatched(object, rule, 'drop'), 'the handler of a dropped key never runs');
  world.demand(
    isDeleted(object) || isUnmatched(object, rule, 'cleanup'),
    'no handler runs on an object in use',
  );
  if (!call.detached) {
    const fresh =
      call.storedAtStart?.metadata.uid === uid &&
      +resourceVersion >= +call.storedAtStart.metadata.resourceVersion;
    // A handler is shown what it gave to `setStatus`, stored or not.
    const rest = (copy) => ({ ...copy, status: { ...copy.status, [rule.id]: undefined } });
    const whole = world.history.some((copy) => isDeepStrictEqual(rest(copy), rest(object)));
    world.demand(fresh && whole, 'a handler gets a copy that is no older than its call');
  }
  const previous = call.process.runs.findLast((run) => run.key === rule.key && run.uid === uid);
  world.demand(!previous || previous.endedAt, 'a handler does not start while it still runs');
  if (call.runs.get(rule.key)?.terminating === isDeleted(object)) judgeRerun(world, call, previous, object);

  // Keys never come back to a terminating object, so any stored version without them settles the matter.
  const stored = world.history.findLast(
    (copy) => copy.metadata.uid === uid && copy.metadata.resourceVersion === resourceVersion,
  );
  const earlier = earlierThan(scenario, rule);
  if (!isDeleted(object)) {
    const cleaning = earlier.filter((other) => holds(stored, other) && isUnmatched(stored, other, 'cleanup'));
    world.demand(cleaning.length === 0, 'a live cleanup waits for earlier cleanups');
    return;
  }
  judgeMissingKeys(world, scenario, call, rule, stored);
  judgeCatchUpStart(world, scenario, call, rule, stored);
  const inner = scenario.rules.filter(({ layer }) => layer > rule.layer);
  const isDropped = (other) => call.detached && isUnmatched(stored, other, 'drop');
  world.demand(
    !earlier.some((other) => isOwed(stored, other) && !isDropped(other)),
    '`after` waits for a stored removal',
  );
  world.demand(!inner.some((other) => holds(stored, other)), 'an outer cleanup waits for the inner keys');
  world.demand(
    ![rule, ...earlier].some(({ afterExternal }) => keysOf(stored).includes(afterExternal)),
    '`afterExternal` waits for the other key',
  );
  if (earlier.length > 0) world.reached.add('ordered handler');
  if (earlier.length > 0 && call.process.restarted) world.reached.add('ordered handler after a crash');
  if (inner.length > 0) world.reached.add('outer handler');
}

/** A call stays open for a slow handler, and meanwhile its siblings keep their own times. */
function judgeRerun(world: World, call, previous, object) {
  const besideSlow = call.process.runs.some(
    (run) =>
      run.call === call &&
      run.key !== previous.key &&
      (run.endedAt ?? Date.now()) >= Math.max(previous.endedAt, run.startedAt + SLOW_MS),
  );
  const deadlineAt = Date.parse(object.metadata.deletionTimestamp) + previous.rule.giveUpAfterMs;
  const due =
    Date.now() >= previous.startedAt + previous.leastDelayMs - TIMER_SLACK_MS ||
    Date.now() >= deadlineAt - TIMER_SLACK_MS;
  const changed = world.history.some(
    ({ metadata }) => +metadata.resourceVersion > previous.version && world.writers.get(metadata) !== call,
  );
  world.demand(besideSlow, 'a retried write reruns no handler');
  world.demand(due || changed, 'beside a slow handler, a sibling runs again only when due or on a change');
}

/** `layers` are the registries whose wrappers enclose this `apply`. */
export function judgeApply(world: World, scenario, layers: number[], object) {
  const rules = layers.flatMap((layer) => rulesOf(scenario, layer));
  world.reached.add('apply');
  world.demand(!isDeleted(object) && wasStored(world, object), '`apply` gets a live, stored copy');
  world.demand(lacksNoKey(object, rules), '`apply` runs only once the keys around it are stored');
}

export function judgeResult(world: World, scenario, call, result) {
  const { proceed, requeue, requeueAfterMs, err, state, object, added, removed, pending } = result;
  const unstored = call.detached && (result.updated || result.statusUpdated);
  world.demand(!err || (requeue && !proceed), '`err` comes with `requeue`, and without `proceed`');
  world.demand(
    requeue ? requeueAfterMs > 0 && requeueAfterMs < Infinity : requeueAfterMs === undefined,
    '`requeueAfterMs` comes with `requeue`',
  );
  world.demand(requeue || (pending.length === 0 && state !== 'finalizing'), 'unfinished work is requeued');
  world.demand(proceed || requeue || state !== 'live', 'a live object proceeds or is requeued');
  world.demand(
    !err?.errors.some(({ code }) => code === 'UNEXPECTED'),
    'nothing unexpected is thrown, as by a change to the argument',
  );
  world.demand(object.metadata.uid === call.uid, '`object` is never a namesake');
  world.demand(
    unstored ||
      wasStored(world, object) ||
      object === call.given ||
      isDeepStrictEqual(object, call.lastReply),
    '`object` is a whole copy that the server held',
  );
  world.demand(
    call.detached ||
      (added.every((key) => call.added.has(key)) && removed.every((key) => call.removed.has(key))),
    '`added` and `removed` name only what this call did',
  );

  const stored = world.current?.metadata.uid === call.uid ? world.current : undefined;
  if (state === 'gone') world.demand(!stored, '`gone` is true');
  if (state === 'finalized' && !call.detached) {
    const left = namesOf(scenario, call.layer).filter((name) => keysOf(stored).includes(name));
    world.demand(!stored || (isDeleted(stored) && left.length === 0), '`finalized` is true');
  }
  // A detached registry forgets an object here, though its caller may yet fail to store it.
  if (state === 'finalized')
    for (const run of call.process.runs) if (run.uid === call.uid) run.remembered = false;
  if (proceed) {
    // What the caller now provisions, no earlier run has cleaned up.
    const wanted = rulesOf(scenario, call.layer).filter((rule) => matches(object, rule) === true);
    for (const run of call.process.runs)
      if (run.uid === call.uid && wanted.includes(run.rule)) run.undone = true;
    const undoing = call.process.runs.filter((run) => run.uid === call.uid && !run.endedAt);
    world.demand(
      !undoing.some((run) => run.rule.layer === call.layer),
      'nothing is provisioned while a cleanup still runs',
    );
    const keysStored = wasStored(world, object) || (call.detached && !result.updated);
    world.demand(state === 'live' && !isDeleted(object), 'only a live object proceeds');
    world.demand(
      keysStored && lacksNoKey(object, rulesOf(scenario, call.layer)),
      '`proceed` is true only when the keys are stored',
    );
    world.demand(!call.knownEnded, 'an object that was seen terminating never proceeds');
  }

  for (const { message } of pending) judgeWait(world, scenario, call, result, message);
  world.reached.add(proceed ? 'proceed' : state);
  if (call.knownEnded && !isDeleted(call.given)) world.reached.add('live copy after a terminating one');
  for (const { reason } of pending) world.reached.add(reason);
  for (const { code } of err?.errors ?? []) world.reached.add(code);
}
