import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { waitFor } from './wait';

const REPLICAS = 3;

/** The operator processes. All are active at once: there is no leader election. */
export function startFleet(settings, cloud, { signal, fail }) {
  let kills = 0;

  function start() {
    const child = fork(path.join(__dirname, 'operator.ts'), {
      // Without tsx's ES module hooks, client-node loads in about half the time.
      execArgv: ['--require', 'tsx/cjs'],
      env: { ...process.env, CHAOS_OPERATOR: JSON.stringify(settings) },
      stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
    });
    const replica = { child, ready: false, working: false };
    child.on('error', fail).on('exit', (code, how) => {
      if (!child.killed) fail(new Error(`An operator ended by itself (${how ?? code}).`));
    });
    child.on('message', (message) => {
      if (message === 'ready') return void (replica.ready = true);
      replica.working = true;
      // The callback takes the error of a reply to a replica that has just been killed.
      cloud.call(message.request).then((outcome) => child.send({ id: message.id, outcome }, () => {}), fail);
    });
    return replica;
  }

  async function kill({ child }) {
    if (child.kill('SIGKILL')) await once(child, 'exit');
  }

  const replicas = Array.from({ length: REPLICAS }, start);
  const allReady = () => replicas.every(({ ready }) => ready);
  return {
    ready: () => waitFor(allReady, signal),
    /** Kills the replicas in turn, each at work and with the others up, and starts another in its place. */
    async killOne() {
      const index = kills % REPLICAS;
      await waitFor(() => allReady() && replicas[index].working, signal);
      await kill(replicas[index]);
      signal.throwIfAborted();
      kills++;
      replicas[index] = start();
    },
    kills: () => kills,
    close: () => Promise.all(replicas.map(kill)),
  };
}
