// One replica, on the built package. It prints what it does, with the machine's true time.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { KubeConfig } from '@kubernetes/client-node';
import { connect, whileLeader } from 'kube-finalizers';

const { kubeconfig, election, skewMs = 0, rate = 1 } = JSON.parse(process.env.REPLICA);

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

const kubeConfig = new KubeConfig();
kubeConfig.loadFromString(kubeconfig);
const client = connect(kubeConfig);
const shutdown = new AbortController();
void once(process, 'SIGTERM').then(() => shutdown.abort());
const onError = ({ code, message }) => say('error', { code, message });

say('standing');
await whileLeader({ client, ...election, signal: shutdown.signal, onError }, async (signal) => {
  say('started');
  await work(signal);
  say('ended');
});
