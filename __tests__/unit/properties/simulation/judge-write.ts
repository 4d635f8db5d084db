// Judges each change that the operator made to the stored object.
import { judgeCatchUpWrite } from './judge-catch-up';
import { isOwed, isUnmatched, namesOf, rulesOf } from './policy';
import { isDeleted, keysOf, recordOf, type World } from './world';

/** `after` is undefined if the write removed the last key. */
export function judgeWrite(world: World, scenario, call, before, after) {
  const [had, has] = [keysOf(before), keysOf(after)];
  if (after) world.writers.set(after.metadata, call);
  const ours = namesOf(scenario, call.layer);
  const foreign = (keys) => keys.filter((key) => !ours.includes(key)).join();
  world.demand(before.metadata.uid === call.uid, 'nothing is written to a namesake');
  world.demand(foreign(had) === foreign(has), "others' keys are not lost, resurrected or reordered");
  world.demand(!after || othersData(before) === othersData(after), "others' fields are untouched");

  const rules = rulesOf(scenario, call.layer);
  const count = (keys, name) => keys.filter((key) => key === name).length;
  for (const name of ours) {
    if (count(has, name) < count(had, name)) call.removed.add(name);
    if (count(had, name) > 1 && !has.includes(name)) world.reached.add('duplicates removed');
    if (count(has, name) > count(had, name)) {
      call.added.add(name);
      world.demand(count(has, name) === 1, 'no duplicate is made');
      world.demand(
        rules.some(({ key }) => key === name),
        'no former or retired name is added',
      );
    }
    const note = (object) => object?.metadata.annotations?.[`pending.${name}`];
    if (note(after) && note(after) !== note(before)) {
      world.reached.add('annotation');
      world.demand(
        has.includes(name) || recordOf(after, name) === 'pending',
        'only a key that is held is explained',
      );
    }
  }

  for (const rule of rules) {
    const removed = rule.names.some((name) => had.includes(name) && !has.includes(name));
    const ended = isOwed(before, rule) && !isOwed(after, rule);
    if (!removed && !ended) continue;
    const reason = reasonToRemove(world, call, rule, before, after);
    world.demand(reason, 'a key goes only after its handler succeeded, or by a policy');
    world.reached.add(`removed: ${reason}`);
  }
  if (isDeleted(before)) judgeCatchUpWrite(world, scenario, call, before, after);
}

function reasonToRemove(world: World, call, rule, before, after) {
  if (recordOf(before, rule.key) === 'done') return 'it only kept the object';
  if (recordOf(after, rule.key) !== 'done') {
    if (keysOf(after).includes(rule.key)) return 'renamed';
    // A name that someone doubled while our write was on its way takes a second write.
    const isDoubled = (name) => keysOf(before).indexOf(name) !== keysOf(before).lastIndexOf(name);
    if (rule.names.some((name) => keysOf(after).includes(name) && !isDoubled(name))) return undefined;
  }
  if (isUnmatched(before, rule, 'drop')) return 'dropped';

  const last = call.process.runs.findLast(({ key, uid }) => key === rule.key && uid === call.uid);
  const run = last?.undone ? undefined : last;
  // What was cleaned up on the live object may have been made again since.
  if (run?.succeeded && run.terminating === isDeleted(before)) {
    const stored = [...world.history, call.storing].some((copy) => copy?.status?.[rule.id] === run.status);
    world.demand(!run.status || stored, "a handler's status is stored before its key goes");
    if (run.status) world.reached.add('status before removal');
    if (isDeleted(before)) return 'cleaned up';
    return isUnmatched(before, rule, 'cleanup') ? 'cleaned up while live' : undefined;
  }
  const overdue = Date.now() >= Date.parse(before.metadata.deletionTimestamp) + rule.giveUpAfterMs;
  // A run from an earlier call that still hangs is a try too, since it cannot be started again.
  const hung = call.process.runs.some(
    (old) => old.key === rule.key && old.uid === call.uid && (old.endedAt ?? Infinity) >= call.startedAt,
  );
  const waits = run?.does === 'wait' && run.endedAt - run.startedAt < rule.timeoutMs;
  if (waits && rule.giveUpOn === 'failed') return undefined;
  return overdue && (run?.terminating || hung) ? 'given up' : undefined;
}

function othersData({ spec, metadata, status }) {
  const rivals = (map) => Object.keys(map ?? {}).filter((name) => name.startsWith('rival'));
  const conditions = (status?.conditions ?? []).filter(({ type }) => type.startsWith('rival'));
  return JSON.stringify([spec, rivals(metadata.annotations), rivals(status), conditions]);
}
