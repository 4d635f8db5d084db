// An administrator who pastes each command that changes something, and a stand-in for the incident's controller.
import { afterTest } from '../../../support/real';
import { until } from '../../../support/until';
import { paste } from '../command';
import { createdAgo, deletedAgo } from '../staging';
import { CHANGE, REMOVAL } from './judge';
import { podNameOf } from './stage';

/** Resolves to whether the object has gone. */
export async function follow(admin, incident, text, options) {
  for (const line of text.split('\n').filter((one) => CHANGE.test(one) || REMOVAL.test(one))) {
    // Nothing here would start the new Pod.
    if (line.includes('rollout restart')) continue;
    // The server takes a moment to heed the step before, such as a webhook's deletion.
    await until(async () => (await paste(line, options)).code === 0, 15_000);
    const [, plural, name] = /create (clusterrole\w*) (\S+)/.exec(line) ?? [];
    if (name)
      afterTest(() => admin.request('DELETE', `/apis/rbac.authorization.k8s.io/v1/${plural}s/${name}`));
  }
  if (incident.mendable) await until(() => finish(admin, incident), 5000).catch(() => undefined);
  const reply = await admin.request('GET', await admin.pathOf(incident.object));
  return reply.status === 404;
}

/** Resolves to whether the steps say to ask again, and then makes that time have passed. */
export async function comeBack(admin, { kubeconfigPath }, { truth, object, deleted }, text) {
  // Only a controller that is gone is sure to stay quiet.
  const [, minutes] = (truth === 'gone' && /changed in (\d+)m, run this again/.exec(text)) || [];
  if (minutes) await deletedAgo(object, (deleted + Number(minutes) + 1) * 60, admin, kubeconfigPath);
  const [, name, namespace] =
    /after a restart, run this again[^]*rollout restart deployment\.apps\/(\S+) -n (\S+)/.exec(text) ?? [];
  if (name) {
    // No controller here replaces the Pod, so it is made to look half an hour old.
    const metadata = { namespace, name: podNameOf('Deployment', name) };
    await createdAgo({ apiVersion: 'v1', kind: 'Pod', metadata }, 1800, admin, kubeconfigPath);
    await deletedAgo(object, (deleted + 31) * 60, admin, kubeconfigPath);
  }
  return Boolean(minutes ?? name);
}

/** Removes the keys as the controller's own account, if it runs and has nothing to wait for. */
async function finish(admin, { object, others, workload, workloads }) {
  const { kind, namespace, name, account } = workloads.find((one) => one.name === workload);
  const { spec } = await admin.get({ apiVersion: 'apps/v1', kind, metadata: { namespace, name } });
  const awaited = await Promise.all(others.filter(({ waits }) => waits).map(admin.get));
  const current = await admin.get(object);
  const isPaused = Object.keys(current.metadata.annotations ?? {}).some((mark) => mark.endsWith('/paused'));
  if (spec.replicas === 0 || isPaused || awaited.some(Boolean)) return false;
  const as = { 'impersonate-user': `system:serviceaccount:${namespace}:${account}` };
  const released = { ...current, metadata: { ...current.metadata, finalizers: [] } };
  return (await admin.request('PUT', await admin.pathOf(object), released, as)).status === 200;
}
