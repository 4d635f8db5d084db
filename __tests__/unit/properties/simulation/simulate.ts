// Plays one scenario on jest's fake timers: first the faults, then the calm in which everything must finish.
import { scriptedHandler } from './handler';
import { Network } from './network';
import { type Mode, Operator } from './operator';
import { allNames, holds, isUnmatched, lacksNoKey, matches } from './policy';
import { isDeleted, keysOf, recordOf, World } from './world';

/** Three times the longest backoff. */
const PATIENCE_MS = 900_000;

/** Throws, with the whole story, if a guarantee is broken. Adds the cases that it met to `reached`. */
export async function simulate(scenario, mode: Mode, reached: Set<string>) {
  jest.clearAllTimers();
  jest.setSystemTime(Date.UTC(2030, 0));
  const world = new World(scenario, reached);
  const handlers = new Map(scenario.rules.map((rule) => [rule.key, scriptedHandler(world, scenario, rule)]));
  const network = new Network(world, scenario, strike);
  const start = (restarted = false) => new Operator(world, scenario, mode, network, handlers, restarted);
  let operator = start();

  function strike(what: string) {
    if (world.calm) return;
    world.log(what);
    if (what === 'abort') operator.abort();
    if (what === 'break the watch') operator.informer?.fail();
    if (what !== 'crash') return;
    operator.crash();
    operator = start(true);
  }

  /** As an administrator would who reads that a key waits for a missing one. */
  function followAdvice() {
    const { awaited, current } = world;
    if (awaited && awaited.uid === current?.metadata.uid && !recordOf(current, awaited.key))
      world.rival({ does: 'skip', name: awaited.key });
  }

  /** Calls again only if asked to, or if the object changed. A loop is left to wake itself. */
  async function until(done: () => boolean, claim: string) {
    let dueAt = 0;
    let seen;
    const deadline = Date.now() + PATIENCE_MS;
    for (let stepMs = 50; !done() && Date.now() < deadline; stepMs *= 1.3) {
      followAdvice();
      if (mode !== 'loop' && world.current && (Date.now() >= dueAt || seen !== world.current)) {
        [dueAt, seen] = [Infinity, world.current];
        void operator.reconcile(seen).then((result) => {
          if (result?.requeue) dueAt = Math.min(dueAt, Date.now() + (result.requeueAfterMs ?? 0));
        });
      }
      await jest.advanceTimersByTimeAsync(Math.round(stepMs));
    }
    world.demand(done(), claim);
  }

  for (const [index, { rival, strikes, age, pauseMs }] of scenario.steps.entries()) {
    if (index === scenario.deletedAt) world.rival({ does: 'delete' });
    if (rival) world.rival(rival);
    if (strikes) strike(strikes);
    if (mode !== 'loop') void operator.reconcile(world.history.at(-1 - age) ?? world.history[0]);
    if (pauseMs !== undefined) await jest.advanceTimersByTimeAsync(pauseMs);
  }

  world.calm = true;
  world.log('calm');
  await until(
    () => isAtRest(scenario, world.current),
    'once faults stop, the keys become what they should be',
  );
  world.rival({ does: 'delete' });
  for (const { id } of scenario.rules)
    if (world.current?.spec[id] === 'throw') world.rival({ does: 'flip', id, to: true });
  await jest.advanceTimersByTimeAsync(0);
  for (const name of keysOf(world.current))
    if (!allNames(scenario).includes(name)) world.rival({ does: 'remove', name });
  await until(() => !world.current, 'once faults stop, a terminating object finishes');

  operator.crash();
  if (world.violations.length > 0)
    throw new Error([`Not true: ${world.violations[0]}`, ...world.trace.slice(0, 200)].join('\n'));
}

/** Nothing is left that the operator could do without another's help. */
function isAtRest(scenario, object) {
  const { rules } = scenario;
  if (!object || rules.some((rule) => matches(object, rule) === 'throw')) return true;
  const ours = keysOf(object).filter((name) => allNames(scenario).includes(name));
  if (isDeleted(object))
    return ours.length === 0 || rules.some((rule) => keysOf(object).includes(rule.afterExternal));
  const unwanted = (rule) =>
    holds(object, rule) && (isUnmatched(object, rule, 'drop') || isUnmatched(object, rule, 'cleanup'));
  return (
    lacksNoKey(object, rules) &&
    !rules.some(unwanted) &&
    ours.every((name) => rules.some(({ key }) => key === name))
  );
}
