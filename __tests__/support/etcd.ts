import { readFileSync } from 'node:fs';
import path from 'node:path';

/** The address of a control plane's own etcd, which also answers in JSON. */
export function etcdOf(kubeconfigPath) {
  const log = readFileSync(path.join(path.dirname(kubeconfigPath), 'etcd.log'), 'utf8');
  const address = /advertise.client.urls\W+(http:\/\/127\.0\.0\.1:\d+)/i.exec(log)?.[1];
  if (!address) throw new Error("The log of the control plane's etcd does not give its address.");
  return address;
}

async function post(kubeconfigPath, route, key, body = {}) {
  const url = `${etcdOf(kubeconfigPath)}/v3/kv/${route}`;
  const reply = await fetch(url, { method: 'POST', body: JSON.stringify({ key: btoa(key), ...body }) });
  if (!reply.ok) throw new Error(`etcd answered ${route} with ${reply.status}.`);
  return reply.json();
}

/** Copies what etcd holds under one key. Resolves to a function that puts it back, at a newer revision. */
export async function backUp(kubeconfigPath, key) {
  const [{ value }] = (await post(kubeconfigPath, 'range', key)).kvs;
  return () => post(kubeconfigPath, 'put', key, { value });
}

/** Changes the bytes under one key, for a state that the API does not let anyone write. */
export async function rewrite(kubeconfigPath, key, change) {
  const [{ value }] = (await post(kubeconfigPath, 'range', key)).kvs;
  await post(kubeconfigPath, 'put', key, { value: btoa(change(atob(value))) });
}
