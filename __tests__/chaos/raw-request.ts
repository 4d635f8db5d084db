import { readFileSync } from 'node:fs';

/** An operator's request to the API server, made without the package. */
export async function rawRequest({ kubeconfig, timeoutMs }, method, path, body?, headers?) {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const reply = await fetch(clusters[0].cluster.server + path, {
    method,
    body: JSON.stringify(body),
    headers: {
      authorization: `Bearer ${users[0].user.token}`,
      'content-type': 'application/json',
      ...headers,
    },
    signal: AbortSignal.timeout(timeoutMs),
  });
  return { ok: reply.ok, status: reply.status, text: await reply.text() };
}
