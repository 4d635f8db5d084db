import { WIDGET } from '../support/admin';
import { loadKubeConfig } from '../support/kubeconfig';
import { customInformer } from '../support/own-loop';
import { admin, proxiedClient } from '../support/real';

function callOf({ method, path }) {
  if (path.includes('/events')) return 'event';
  if (path.includes('/status')) return 'status';
  if (method === 'PUT') return 'update';
  return /\/widgets(\?|$)/.test(path) ? 'list' : method.toLowerCase();
}

export async function realWorld() {
  const namespace = await admin.namespace();
  const { client, proxy } = await proxiedClient();
  const faults = [];
  proxy.intercept = async (request) => {
    const call = request.discovery ? 'discovery' : callOf(request);
    const fault = faults.find(
      (entry) => entry.call === call && entry.times > 0 && request.body.includes(entry.containing),
    );
    if (!fault) return undefined;
    fault.times--;
    await fault.before?.();
    const headers = fault.retryAfterMs && { 'retry-after': String(fault.retryAfterMs / 1000) };
    return (
      { unreachable: 'reset', lost: 'lose' }[fault.answer] ??
      (fault.answer && { status: fault.answer, headers })
    );
  };
  return {
    client,
    async create(metadata = {}, { status, ...fields } = {}) {
      const object = await admin.create({
        ...WIDGET,
        ...fields,
        metadata: { namespace, name: 'widget', ...metadata },
      });
      return status ? admin.patch(object, { status }, '/status') : object;
    },
    get: (object) => admin.get({ ...object, ...WIDGET }),
    edit: (object, patch) => admin.patch(object, patch),
    setStatus: (object, status) => admin.patch(object, { status }, '/status'),
    async delete(object) {
      const reply = await admin.delete(object);
      return reply.kind === 'Status' ? undefined : reply;
    },
    events: () => admin.list({ apiVersion: 'v1', kind: 'Event' }, namespace),
    informer: () => customInformer(loadKubeConfig(admin.kubeconfig()), WIDGET, namespace),
    calls: () => proxy.requests.map(callOf),
    on(call, fault) {
      const entry = { call, times: Infinity, containing: '', ...fault };
      faults.push(entry);
      return () => (entry.times = 0);
    },
  };
}
