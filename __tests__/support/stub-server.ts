// For replies that no healthy API server gives.
import http from 'node:http';
import { connect } from 'kube-finalizers';
import { KEY } from './connecting';
import { listen } from './listeners';

export const SECRET = 's3cret';
export const LIVE = {
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'one', namespace: 'shop', uid: 'uid-1' },
  data: { password: SECRET },
};
export const withMetadata = (metadata) => ({ ...LIVE, metadata: { ...LIVE.metadata, ...metadata } });
export const STORED = withMetadata({ finalizers: [KEY] });
export const DELETED = withMetadata({ finalizers: [KEY], deletionTimestamp: '2020-01-01T00:00:00Z' });

export const kubeConfigFor = (server, proxyUrl?) => ({
  getCurrentCluster: () => ({ server, proxyUrl }),
  applyToHTTPSOptions: (options) => void (options.headers.Authorization = `Bearer ${SECRET}`),
});

/** An answer for `stub.answer`. */
export const reply = (status, body?, headers?) => (outgoing) =>
  outgoing.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

/** A server that lists ConfigMaps in `discovery`, and leaves every other request to `answer(response)`. */
export async function startStub(answer, options?) {
  const server = http.createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
    incoming.resume().on('end', () => {
      if (incoming.url === '/api/v1') return stub.discovery(outgoing);
      stub.requests.push(`${incoming.method} ${incoming.url}`);
      stub.answer(outgoing);
    });
  });
  const listener = await listen(server);
  const stub = Object.assign(listener, {
    answer,
    discovery: reply(200, { resources: [{ name: 'configmaps', kind: 'ConfigMap', namespaced: true }] }),
    requests: [],
    client: connect(kubeConfigFor(`http://127.0.0.1:${listener.port}`), options),
  });
  return stub;
}
