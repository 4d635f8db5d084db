// An administrator who pastes each command that changes something, and a stand-in for the incident's controller.
import { afterTest } from '../../../support/real';
import { until } from '../../../support/until';
import { paste } from '../command';
import { CHANGE, REMOVAL } from './judge';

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
