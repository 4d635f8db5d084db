import { fakeCluster } from 'kube-finalizers/testing';
import { merge } from '../../lib/base/json';
import { WIDGET } from '../support/admin';

function callOf({ verb, kind, subresource }) {
  return kind === 'Event' ? 'event' : (subresource ?? verb);
}

export function fakeWorld() {
  const cluster = fakeCluster();
  const edit = async (object, patch) => cluster.update(merge(cluster.get(object), patch));
  return {
    client: cluster.client,
    create: async (metadata = {}, fields = {}) =>
      cluster.create({ ...WIDGET, ...fields, metadata: { namespace: 'shop', name: 'widget', ...metadata } }),
    get: async (object) => cluster.get({ ...object, ...WIDGET }),
    edit,
    setStatus: (object, status) => edit(object, { status }),
    async delete(object) {
      cluster.delete(object);
      return cluster.get(object);
    },
    events: async () => cluster.list({ apiVersion: 'v1', kind: 'Event' }),
    informer: () => cluster.informer(WIDGET),
    calls: () => cluster.requests.map(callOf),
    on: (call, { containing = '', ...fault }) =>
      cluster.inject({
        ...fault,
        match: (request) =>
          callOf(request) === call && JSON.stringify(request.body ?? '').includes(containing),
      }),
  };
}
