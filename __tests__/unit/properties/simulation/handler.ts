// Handlers that follow a script, and keep a ledger of what they really did.
import { sleep } from '../../../../lib/base/time';
import { judgeStart } from './judge-call';
import { calls, never } from './network';
import { holds } from './policy';
import { isDeleted, type World } from './world';

const HANG_MS = 45_000;
const WAIT_MS = 2_000;
const FIRST_BACKOFF_MS = 500;
const NONSENSE = [true, null, 'done', {}, { requeueAfter: 5 }, { statusCode: 200 }, { requeue: 0 }];

/** One for all processes, since the outside world does not restart with them. */
export function scriptedHandler(world: World, scenario, rule) {
  const script = [...rule.script];
  return async (object, { setStatus }) => {
    const call = calls.getStore();
    if (call.process.dead) return never();
    const { does = 'succeed', takesMs, setsStatus } = (!world.calm && script.shift()) || {};
    world.log(`${rule.key} starts on v${object.metadata.resourceVersion}, to ${does}`);
    judgeStart(world, scenario, call, rule, object);

    // Never the same twice, which is what could feed a hot loop.
    const serial = world.trace.length;
    const run = {
      does,
      /** Its process knows that the object held the key. */
      remembered: holds(object, rule),
      ...{ call, rule, key: rule.key, uid: call.uid, version: +object.metadata.resourceVersion },
      startedAt: Date.now(),
      leastDelayMs: does === 'wait' && takesMs < rule.timeoutMs ? WAIT_MS : FIRST_BACKOFF_MS,
      terminating: isDeleted(object),
      status: setsStatus && serial,
    };
    call.runs.set(rule.key, run);
    call.process.runs.push(run);
    world.runs.push(run);
    if (setsStatus) setStatus({ [rule.id]: serial });
    // The copy is the handler's own, so this must harm nobody.
    object.metadata.finalizers.length = 0;
    if (takesMs || does === 'hang') await sleep(does === 'hang' ? HANG_MS : takesMs);
    Object.assign(run, { endedAt: Date.now(), succeeded: does === 'succeed' });

    if (does === 'succeed') return undefined;
    if (does === 'wait') return { requeueAfterMs: WAIT_MS, message: `${serial} left` };
    if (does === 'return err') return { err: new Error(`failure ${serial}`) };
    if (does === 'talk nonsense') return NONSENSE[serial % NONSENSE.length];
    throw new Error(`failure ${serial}`);
  };
}
