// One replica, on the built package. It prints what it does, with the machine's true time.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import {
  connect,
  createFinalizers,
  loadKubeConfig,
  reconcileLoop,
  watch,
  whileLeader,
} from 'kube-finalizers';

const { kubeconfig, election, loop, skewMs = 0, rate = 1 } = JSON.parse(process.env.REPLICA);

const TrueDate = Date;
globalThis.Date = class extends TrueDate {
  constructor(...args) {
    super(...(args.length > 0 ? args : [Date.now()]));
  }
  static now = () => TrueDate.now() + skewMs;
};
const trueElapsed = performance.now.bind(performance);
performance.now = () => trueElapsed() * rate;

const say = (event, more = {}) => writeSync(1, `${JSON.stringify({ event, at: TrueDate.now(), ...more })}\n`);

async function work(signal) {
  // The time is taken before the check, so that a pause between the two cannot look like late work.
  for (let at = TrueDate.now(); !signal.aborted; at = TrueDate.now()) {
    say('work', { at });
    await delay(20);
  }
}

/** With `holdsUp`, the first handler succeeds only once it is aborted; if `stubborn`, once a pause is over. */
function runLoop(signal) {
  const [first, second] = ['test.example.com/first', 'test.example.com/second'];
  const finalizers = createFinalizers({ client });
  const firstHandler = async (_, context) => {
    const begun = TrueDate.now();
    say('handler', { key: first });
    if (loop.stubborn) endOfPause(begun);
    else if (loop.holdsUp) await once(context.signal, 'abort').then(() => say('aborted'));
  };
  finalizers.register(first, firstHandler, { timeoutMs: 600_000 });
  finalizers.register(second, () => void say('handler', { key: second }), { after: [first] });
  const configMaps = watch(
    client,
    { apiVersion: 'v1', kind: 'ConfigMap' },
    { namespace: election.namespace },
  );
  return reconcileLoop(configMaps, (object) => finalizers.finalize(object), { signal }).done;
}

/** It blocks, so that what follows the handler runs before any timer when the process resumes. */
function endOfPause(since) {
  const never = new Int32Array(new SharedArrayBuffer(4));
  for (let [last, now] = [since, since]; now - last < 4000; [last, now] = [now, TrueDate.now()])
    Atomics.wait(never, 0, 0, 5);
}

const client = connect(loadKubeConfig({ path: kubeconfig }));
const shutdown = new AbortController();
void once(process, 'SIGTERM').then(() => shutdown.abort());
const onError = ({ code, message }) => say('error', { code, message });

say('standing');
await whileLeader({ client, ...election, signal: shutdown.signal, onError }, async (signal) => {
  say('started');
  await (loop ? runLoop(signal) : work(signal));
  say('ended');
});
