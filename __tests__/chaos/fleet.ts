import { fork } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { clock, waitFor } from './wait';

const LAST_LINES = 30;

/** The operator processes: one for each kubeconfig, in a slot that a new one takes when it is killed. */
export function startFleet(settings, kubeconfigs, cloud, { signal, fail }) {
  /** What the operators have said, and their deaths, each with its time: { type, at, ... }. */
  const reports = [];
  /** The lines that they have printed. */
  const log = [];
  let { release } = settings;
  let busy;

  function start(slot) {
    const own = { ...settings, release, kubeconfig: kubeconfigs[slot] };
    const child = fork(path.join(__dirname, 'operator.ts'), {
      // Without tsx's ES module hooks, client-node loads in about half the time.
      execArgv: ['--require', 'tsx/cjs', '--no-warnings'],
      env: { ...process.env, CHAOS_OPERATOR: JSON.stringify(own) },
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    const replica = { child, slot, ready: false, doomed: false, calls: 0 };
    createInterface(child.stderr).on('line', (line) => log.push(line));
    child.on('error', fail).on('close', (code, how) => {
      const lastWords = log.slice(-LAST_LINES).join('\n');
      if (!replica.doomed) fail(new Error(`An operator ended by itself (${how ?? code}):\n${lastWords}`));
    });
    child.on('message', (message) => {
      if (message.type === 'ready') return void (replica.ready = true);
      if (message.type) return void reports.push({ ...message, release: own.release });
      if (message.request.uid) (busy = replica).calls++;
      // The callback takes the error of a reply to a replica that has just been killed.
      cloud
        .call({ ...message.request, release: own.release })
        .then((outcome) => child.send({ id: message.id, outcome }, () => {}), fail);
    });
    return replica;
  }

  async function kill(replica) {
    replica.doomed = true;
    if (replica.child.kill('SIGKILL')) await once(replica.child, 'exit');
    reports.push({ type: 'killed', pid: replica.child.pid, at: clock() });
  }

  const replicas = kubeconfigs.map((_, slot) => start(slot));
  const allReady = () => replicas.every(({ ready }) => ready);
  return {
    reports,
    log,
    release: () => release,
    ready: () => waitFor(allReady, signal),
    /** The next replica to call the cloud once all are up. Where there is a leader, that is it. */
    async atWork() {
      await waitFor(allReady, signal);
      busy = undefined;
      return waitFor(() => replicas.includes(busy) && busy, signal);
    },
    /** Resolves when another replica calls the cloud. */
    async takenOver(replica) {
      const calls = () => replicas.reduce((sum, other) => sum + (other === replica ? 0 : other.calls), 0);
      const before = calls();
      await waitFor(() => calls() > before, signal);
    },
    async replace(replica) {
      await kill(replica);
      signal.throwIfAborted();
      replicas[replica.slot] = start(replica.slot);
    },
    /** Kills every replica, and starts the next release once `meanwhile` has ended. */
    async recreate(next, meanwhile) {
      await Promise.all(replicas.map(kill));
      await meanwhile();
      signal.throwIfAborted();
      release = next;
      for (const slot of replicas.keys()) replicas[slot] = start(slot);
    },
    close: () => Promise.all(replicas.map(kill)),
  };
}
