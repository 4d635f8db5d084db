// Plays one scenario, stops the faults, and demands that everything finishes and nothing is left over.
import { keysOf, RESOURCE } from '../simulation/world';
import { NAMES } from './scenario';
import { Stage } from './stage';

/**
 * Above the longest delay that a scenario can build up, and the time that its objects take one by one. It is below
 * the longest backoff, 5 minutes, so that an object which only a fallback timer would rescue counts as stuck.
 */
const PATIENCE_MS = 240_000;
/** Nobody tells the registry of a former leader's own loop that its objects went, so it looks every 15 minutes. */
const FORMER_LEADER_MS = 2_000_000;
/** No watch sees this kind. */
const PROBE = { ...RESOURCE, kind: 'Probe' };
const PROBE_MS = 1_500;
const UNTOLD = /the loop stopped before it could tell every registry/;
const EXPECTED_ERRORS = ['HANDLER_FAILED', 'HANDLER_TIMEOUT', 'SERVER_ERROR', 'UNREACHABLE'];

export async function simulate(scenario, reached) {
  const stage = new Stage(scenario, reached);
  const eventually = async (claim, unmet, patienceMs = PATIENCE_MS) => {
    await stage.until(() => (stage.followAdvice(), unmet().length === 0), patienceMs);
    stage.demandSafety();
    stage.demand(unmet().length === 0, claim, { name: unmet()[0]?.name });
  };
  const unless = (holds) => (holds ? [] : [{}]);
  const { lives, replicas, keys } = stage;

  for (const name of NAMES.slice(0, scenario.objects)) stage.add(name);
  stage.handOver('abort', replicas[0]);
  await stage.play(scenario.steps, (step) => stage.act(step));
  await jest.advanceTimersByTimeAsync(5_000);

  stage.calm = true;
  stage.log('the faults stop');
  const deleted = () => lives.filter(({ deletedAt }) => deletedAt !== undefined);
  const unfinished = () => deleted().filter(({ gone }) => !gone);
  if (unfinished().length > 0) reached.add('an object unfinished when the faults stop');
  await eventually('every deleted object finishes', unfinished);
  await eventually('every live object is provisioned', () =>
    lives.filter(({ gone, provisioned }) => !gone && provisioned.size < keys.length),
  );
  stage.deleteAll();
  await eventually('every deleted object finishes', unfinished);

  const leaks = ({ provisioned, cleaned, skipped }) =>
    [...provisioned].some((key) => !cleaned.has(key) && !skipped.has(key));
  // The loop cannot know of a call that is made after its reconcile has returned, nor of a delete that its
  // watch had not shown when the term ended.
  const unseen = ({ uid, passedIn: term }) => term.stopping && !term.sawGo.has(uid);
  const owed = (life) => !life.forced && (!life.passed || (stage.awaits && !unseen(life)));
  // A loop that stops before it has found the registry can only tell `onError`.
  const isAbout = (life, { err, uid }) => life.passed && uid === life.uid && UNTOLD.test(err.message);
  await eventually('what was provisioned is cleaned up, or reported as skipped', () =>
    lives.filter((life) => owed(life) && leaks(life) && !stage.errors.some((one) => isAbout(life, one))),
  );
  await eventually('all work ends', () => unless(stage.working === 0 && stage.leader.leads));
  const pending = () => lives.filter(({ uid }) => replicas.some(({ gauge }) => isIn(gauge, uid)));
  await eventually(
    'no gauge shows a gone object as pending',
    pending,
    stage.ownLoop ? FORMER_LEADER_MS : PATIENCE_MS,
  );

  await countSlots(stage, stage.leader);
  stage.leader.resign('abort');
  await eventually('every loop ends', () => replicas.filter(({ term }) => term && !term.done));
  for (const replica of replicas) await countSlots(stage, replica);
  // Outside `reconcileLoop`, a registry's check for absent callers may still be set. It keeps no process alive.
  if (stage.ownLoop) await jest.advanceTimersByTimeAsync(PATIENCE_MS);
  stage.demand(jest.getTimerCount() === 0, 'no timer is left');

  for (const { err, name, at } of stage.errors.filter((one) => !lives.some((life) => isAbout(life, one)))) {
    const codes = (err.errors ?? [err]).map(({ code }) => code);
    const expected = codes.every((code) => EXPECTED_ERRORS.includes(code));
    stage.demand(expected, `only what went wrong is reported, not: ${err.stack}`, { name, at });
  }
  noteCases(stage);
}

const isIn = (gauge, uid) => [...gauge].some((id) => id.startsWith(uid));

/** A slot that was never given back shows as one handler too few. */
async function countSlots(stage, replica) {
  for (const { keys, finalizers } of replica.registries) {
    for (const key of keys.filter(({ concurrency }) => concurrency)) {
      let [running, most, left] = [0, 0, key.concurrency];
      stage.probe = async (probed) => {
        if (probed !== key) return;
        most = Math.max(most, ++running);
        await stage.sleep(PROBE_MS);
        running--;
      };
      const finish = async (name) => {
        const metadata = { name, finalizers: finalizers.keys(), deletionTimestamp: new Date().toISOString() };
        let object = stage.cluster.create({ ...PROBE, metadata });
        for (let calls = 0; keysOf(object).length > 0 && calls < 20; calls++) {
          ({ object } = await finalizers.finalize(object));
          await stage.sleep(20);
        }
        left--;
      };
      for (let count = 0; count < key.concurrency; count++) void finish(`probe-${count}`);
      await stage.until(() => left === 0, PATIENCE_MS);
      const free = most === key.concurrency && stage.cluster.list(PROBE).length === 0;
      stage.demand(free, `every slot of ${key.key} is free again on replica ${replica.id}`);
    }
  }
  stage.probe = undefined;
}

function noteCases({ scenario, lives, replicas, reached }) {
  const { route, ending } = scenario.reconcile;
  const runs = lives.flatMap((life) => life.runs);
  const cases = {
    [scenario.loop]: true,
    [route]: true,
    [ending]: true,
    'two registries': replicas[0].registries.length === 2,
    'a handler that outlasts its signal': runs.some(({ aborted }) => aborted),
    'an object finished by another replica': lives.some(
      (life) => new Set(life.runs.map(({ replica }) => replica)).size === 2,
    ),
    'a forced key': lives.some(({ forced }) => forced),
    'a repair': lives.some(({ passed, cleaned }) => passed && cleaned.size > 0),
  };
  for (const [name, met] of Object.entries(cases)) if (met) reached.add(name);
}
