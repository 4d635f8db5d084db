import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { findBinary } from '../../../lib/testing/binaries';
import { startProxy } from '../../support/proxy';
import { admin, afterTest, kubeconfigPath } from '../../support/real';
import { until } from '../../support/until';

export const LEASE = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' };
export const leaseRules = (verbs) => [{ apiGroups: ['coordination.k8s.io'], resources: ['leases'], verbs }];

function launch(program, args, options) {
  const child = spawn(program, args, options);
  const closed = once(child, 'close');
  const kill = (signal) => (child.kill(signal), closed);
  afterTest(() => kill('SIGKILL'));
  return { child, kill };
}

/** A Lease of its own, and ways to start processes that stand for it. */
export async function stageElection({ leaseMs = 3000 } = {}) {
  const place = { namespace: await admin.namespace(), name: 'operator' };
  const lease = { ...LEASE, metadata: place };
  const events = [];
  const spec = async () => (await admin.get(lease))?.spec;

  /** Resolves once the replica stands. Each reaches the server through a proxy of its own. */
  async function replica(identity, settings = {}) {
    const proxy = await startProxy(admin);
    afterTest(() => proxy.close());
    const kubeconfig = `${kubeconfigPath}-${place.namespace}-${identity}`;
    writeFileSync(kubeconfig, admin.kubeconfig({ cluster: proxy.cluster }));
    const election = { ...place, identity, leaseMs };
    const { child, kill } = launch(process.execPath, [path.join(__dirname, 'replica.mjs')], {
      env: { REPLICA: JSON.stringify({ kubeconfig, election, ...settings }) },
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    createInterface(child.stdout).on('line', (line) => events.push({ identity, ...JSON.parse(line) }));
    const said = (event) => events.filter((entry) => entry.identity === identity && entry.event === event);
    await until(() => said('standing').length > 0);
    return {
      proxy,
      kill,
      said,
      /** Resolves to the first work that it does from now on. */
      works: (since = Date.now()) => until(() => said('work').find(({ at }) => at >= since)),
      partition: (action = 'stall') => (proxy.intercept = () => action),
      heal: () => (proxy.intercept = undefined),
    };
  }

  /** client-go's own election, in a kube-controller-manager whose one controller has nothing to do. */
  function goContender() {
    const flags = {
      kubeconfig: kubeconfigPath,
      'secure-port': 0,
      controllers: 'ttl',
      'leader-elect-resource-namespace': place.namespace,
      'leader-elect-resource-name': place.name,
      'leader-elect-lease-duration': '6s',
      'leader-elect-renew-deadline': '4s',
      'leader-elect-retry-period': '250ms',
    };
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const { child, kill } = launch(findBinary('kube-controller-manager'), args, { env: {} });
    let log = '';
    child.stderr.on('data', (chunk) => (log += chunk));
    return { kill, logs: (pattern) => until(() => pattern.test(log)) };
  }

  /** Resolves when the Lease has been written this many more times. */
  async function renewals(count) {
    const seen = new Set();
    await until(async () => seen.add((await spec()).renewTime).size > count);
  }

  /** Work done by one replica after another had started to lead. */
  function overlaps() {
    let leader;
    return events
      .toSorted((a, b) => a.at - b.at)
      .filter(({ event, identity }) => {
        if (event === 'started') leader = identity;
        return ['work', 'handler'].includes(event) && identity !== leader;
      });
  }

  return { place, lease, spec, replica, goContender, renewals, overlaps };
}
